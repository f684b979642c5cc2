from .commands import Consult as Consult, Measure as Measure
from .doubt import GUARD_FLOOR_S as GUARD_FLOOR_S
from .oracles import Watch as Watch
from .record import (
    Began as Began,
    Delay as Delay,
    Entry as Entry,
    Message as Message,
    Mishap as Mishap,
    Opinion as Opinion,
    Received as Received,
    Sent as Sent,
    Steered as Steered,
    Woke as Woke,
    unpack as unpack,
)
from .transcript import Transcript as Transcript
from .troubles import Troubles as Troubles
from .verdicts import Job as Job, Result as Result, Sketch as Sketch, Verdict as Verdict, in_words as in_words
