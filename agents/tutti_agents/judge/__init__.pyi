from .checks import Checker as Checker
from .commands import Consult as Consult, Knock as Knock, Latency as Latency, Measure as Measure, Waiting as Waiting
from .doubt import GUARD_FLOOR_S as GUARD_FLOOR_S, LONGEST_EXCUSE_S as LONGEST_EXCUSE_S
from .judge import Halt as Halt, Judge as Judge
from .oracles import Answer as Answer, Watch as Watch
from .record import ABANDONED as ABANDONED, Began as Began, DISRUPTIONS as DISRUPTIONS, Delay as Delay, Entry as Entry
from .record import HALTED as HALTED, KINDS as KINDS, LOST as LOST, MALFORMED as MALFORMED, Message as Message
from .record import Mishap as Mishap, Opinion as Opinion, Received as Received, Record as Record, Sent as Sent
from .record import Steered as Steered, TIME_UP as TIME_UP, Transcript as Transcript, UNSENDABLE as UNSENDABLE
from .record import Woke as Woke, unpack as unpack
from .verdicts import Deadline as Deadline, Defect as Defect, Job as Job, Result as Result, Sketch as Sketch
from .commands import Release as Release
from .beside import Beside as Beside
from .commands import Fetch as Fetch
from .record import CLEARED as CLEARED, DEAF as DEAF, HEARING as HEARING, Stored as Stored
from .retained import retained_task as retained_task
from .doubt import RULES as RULES
from .record import DOUBTED as DOUBTED, UNDECODABLE as UNDECODABLE, UNHEARD as UNHEARD
from .verdicts import Evidence as Evidence, STALLED as STALLED, Stall as Stall
from .verdicts import Troubles as Troubles, Verdict as Verdict, Violation as Violation, in_words as in_words
from .record import Primer as Primer
