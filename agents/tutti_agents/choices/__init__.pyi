from .playback import Cue as Cue
from .recording import Case as Case, Step as Step
from .rows import Expectation as Expectation, Row as Row
from .streams import Choices as Choices, first_seed as first_seed, shares as shares
