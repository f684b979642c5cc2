from .numbers import Numbers as Numbers
from .recording import Case as Case, Cue as Cue, Opening as Opening, Recording as Recording, Step as Step
from .recording import MOST_STEPS as MOST_STEPS
from .rows import Expectation as Expectation, Row as Row
from .steering import Costs as Costs, Steerer as Steerer
from .streams import Choices as Choices, Progress as Progress, STREAMS as STREAMS, Source as Source, Stream as Stream
from .streams import generator as generator, shares as shares
