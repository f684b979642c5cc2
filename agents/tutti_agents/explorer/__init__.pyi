from .acts import SCREEN as SCREEN, Act as Act, Exploring as Exploring, Pointer as Pointer, acts_of as acts_of
from .atlas import Atlas as Atlas, Move as Move, Road as Road, Site as Site
from .features import FEATURES as FEATURES, ROLE_COLUMNS as ROLE_COLUMNS, Array as Array, describe as describe
from .rankings import (
    SHIPPED as SHIPPED,
    Learned as Learned,
    Ranking as Ranking,
    largest_interactive as largest_interactive,
    learned as learned,
    ranking_named as ranking_named,
    weigh as weigh,
)
from .screens import (
    BACK as BACK,
    RESTART as RESTART,
    Action as Action,
    Screen as Screen,
    fingerprint as fingerprint,
    make_screen as make_screen,
)
from .search import Search as Search, deed_of as deed_of
from .texts import text_for as text_for
from .troubles import CRASH as CRASH, SERVER_ERROR as SERVER_ERROR, UNCAUGHT_ERROR as UNCAUGHT_ERROR, Trouble as Trouble
from .ui_trees import read_node as read_node, read_screen as read_screen, walk as walk
from .views import (
    HISTORY as HISTORY,
    MOST_ELEMENTS as MOST_ELEMENTS,
    PREDICTED as PREDICTED,
    Box as Box,
    Deed as Deed,
    Element as Element,
    Kind as Kind,
    Name as Name,
    View as View,
    area as area,
    centre as centre,
)
