from .oracles import GUARD_FLOOR_S as GUARD_FLOOR_S, Sketch as Sketch, Watch as Watch, in_words as in_words
from .record import Message as Message
from .transcript import Transcript as Transcript
