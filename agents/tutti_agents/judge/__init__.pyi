from .doubt import GUARD_FLOOR_S as GUARD_FLOOR_S
from .oracles import Watch as Watch
from .record import Message as Message
from .transcript import Transcript as Transcript
from .troubles import Troubles as Troubles
from .verdicts import Sketch as Sketch, in_words as in_words
