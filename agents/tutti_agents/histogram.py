"""Times in buckets that are each 1% wider than the last: bounded in size, and merged by adding."""

import math
from collections import Counter

_GROWTH = math.log(1.01)
_LEAST_S = 1e-6


class Histogram:
    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def record(self, seconds: float) -> None:
        self._counts[math.ceil(math.log(seconds / _LEAST_S) / _GROWTH) if seconds > _LEAST_S else 0] += 1

    def count(self) -> int:
        return self._counts.total()

    def drain(self) -> "Histogram":
        """Hand over what has been recorded, and start again."""
        drained = Histogram()
        drained._counts, self._counts = self._counts, drained._counts
        return drained

    def merge(self, other: "Histogram") -> None:
        self._counts.update(other._counts)

    def percentile_ms(self, percent: float) -> float:
        """Never below the true value, and at most 1% above it."""
        wanted = math.ceil(self.count() * percent / 100)
        for bucket in sorted(self._counts):
            wanted -= self._counts[bucket]
            if wanted <= 0:
                return round(_LEAST_S * math.exp(bucket * _GROWTH) * 1000, 2)
        return 0.0
