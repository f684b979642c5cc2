from .playback import Cue as Cue
from .recording import Case as Case, Recording as Recording, Step as Step
from .rows import Expectation as Expectation, Row as Row
from .streams import (
    Choices as Choices,
    Stream as Stream,
    first_seed as first_seed,
    generator as generator,
    shares as shares,
)
