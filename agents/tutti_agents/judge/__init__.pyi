from .commands import Consult as Consult, Measure as Measure
from .doubt import GUARD_FLOOR_S as GUARD_FLOOR_S
from .oracles import Watch as Watch
from .record import Began as Began, Delay as Delay, Entry as Entry, Message as Message, Mishap as Mishap
from .record import Opinion as Opinion, Received as Received, Sent as Sent, Steered as Steered, Transcript as Transcript
from .record import Woke as Woke, unpack as unpack
from .verdicts import Job as Job, Result as Result, Sketch as Sketch, Troubles as Troubles, Verdict as Verdict
from .verdicts import in_words as in_words
