"""When each scenario of an open load is to start. A time comes from the index, so error never adds up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

LATEST_START_S = 1.0  # after which an arrival counts as dropped
DROPPED = "an arrival found no room to start within 1 s of its time"


@dataclass(frozen=True, slots=True)
class Ramp:
    duration_s: float  # infinite for a rate that never changes
    from_per_s: float
    to_per_s: float

    def count_by(self, elapsed_s: float) -> float:
        elapsed_s = min(elapsed_s, self.duration_s)
        return elapsed_s * (self.from_per_s + (self.to_per_s - self.from_per_s) * elapsed_s / self.duration_s / 2)


def time_of(ramps: Sequence[Ramp], index: float) -> float:
    start_s = 0.0
    for ramp in ramps:
        if ramp.duration_s == math.inf or index < ramp.count_by(ramp.duration_s):
            slope = (ramp.to_per_s - ramp.from_per_s) / ramp.duration_s
            rate_then = math.sqrt(max(0.0, ramp.from_per_s**2 + 2 * slope * index))
            return start_s + (2 * index / (ramp.from_per_s + rate_then) if index > 0 else 0)
        index -= ramp.count_by(ramp.duration_s)
        start_s += ramp.duration_s
    return start_s
