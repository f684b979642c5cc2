from .acts import Act as Act, ERROR as ERROR, Exploring as Exploring, Pointer as Pointer, SCREEN as SCREEN
from .acts import acts_of as acts_of
from .atlas import Atlas as Atlas, Move as Move, Road as Road, Site as Site
from .features import Array as Array, FEATURES as FEATURES, HEURISTIC as HEURISTIC, describe as describe
from .guesses import Ranking as Ranking
from .meanings import words_of as words_of
from .memory import Memory as Memory
from .network import Learned as Learned, SHIPPED as SHIPPED, learned as learned
from .rankings import largest_interactive as largest_interactive, ranking_named as ranking_named
from .rankings import weigh as weigh
from .screens import Action as Action, BACK as BACK, RESTART as RESTART, Screen as Screen, fingerprint as fingerprint
from .screens import FieldState as FieldState, gist as gist, make_screen as make_screen
from .search import Search as Search, deed_of as deed_of
from .texts import DICTATED as DICTATED, text_for as text_for, texts_for as texts_for
from .troubles import CRASH as CRASH, SERVER_ERROR as SERVER_ERROR, Trouble as Trouble, UNCAUGHT_ERROR as UNCAUGHT_ERROR
from .ui_trees import read_node as read_node, read_screen as read_screen, walk as walk
from .views import Box as Box, Deed as Deed, Element as Element, HISTORY as HISTORY, Kind as Kind
from .views import MOST_ELEMENTS as MOST_ELEMENTS, Name as Name, PREDICTED as PREDICTED, View as View, area as area
from .views import centre as centre
