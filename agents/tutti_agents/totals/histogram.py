"""Times in buckets that are each 1% wider than the last: bounded in size, and merged by adding."""

import math
from collections import Counter
from dataclasses import dataclass, field

_GROWTH = math.log(1.01)
_LEAST_S = 1e-6


def _top_s(bucket: int) -> float:
    return _LEAST_S * math.exp(bucket * _GROWTH)


@dataclass(slots=True)
class Histogram:
    counts: Counter[int] = field(default_factory=Counter)

    def record(self, seconds: float, times: int = 1) -> None:
        self.counts[math.ceil(math.log(seconds / _LEAST_S) / _GROWTH) if seconds > _LEAST_S else 0] += times

    def count(self) -> int:
        return self.counts.total()

    def count_up_to(self, seconds: float) -> int:
        return sum(count for bucket, count in self.counts.items() if _top_s(bucket) <= seconds)

    def sum_s(self) -> float:
        return sum(_top_s(bucket) * count for bucket, count in self.counts.items())

    def merge(self, other: "Histogram") -> None:
        self.counts.update(other.counts)

    def percentile_ms(self, percent: float) -> float:
        """Never below the true value, and at most 1% above it."""
        wanted = math.ceil(self.count() * percent / 100)
        for bucket in sorted(self.counts):
            wanted -= self.counts[bucket]
            if wanted <= 0:
                return round(_top_s(bucket) * 1000, 2)
        return 0.0

    def figures_ms(self) -> dict[str, float]:
        return {name: self.percentile_ms(percent) for name, percent in (("p50", 50), ("p99", 99), ("max", 100))}
