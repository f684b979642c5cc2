"""Times in buckets that are each 1% wider than the last: bounded in size, and merged by adding.

NumPy and pydantic are imported where they are used, as `tutti check` imports this module and must start quickly.
"""

import math
from array import array
from typing import Any, Self

_GROWTH = math.log(1.01)
_LEAST_S = 1e-6
BUCKETS = 3200  # which reach two years
_COARSE = 8
FEW, MANY = 512, 8192  # times: so few are sent as they are, and so many are kept as they are when merged
_Stored = dict[str, dict[int, int]]


def _top_s(bucket: int) -> float:
    return _LEAST_S * math.exp(bucket * _GROWTH)


def buckets_of(times_s: "array[float]") -> Any:
    import numpy as np

    return np.fmin(np.ceil(np.log(np.fmax(times_s, _LEAST_S) / _LEAST_S) / _GROWTH), BUCKETS - 1).astype(np.intp)


class Histogram:
    __slots__ = ("_counts", "_times_s")

    def __init__(self) -> None:
        self._counts: Any = None
        self._times_s = array("d")  # put in their buckets all at once, as each call of NumPy costs as much as a hundred

    @classmethod
    def of(cls, counts: Any) -> Self:
        histogram = cls()
        histogram.counts()[:] = counts
        return histogram

    def coarse(self) -> "Histogram":
        """With eight buckets put in the last of them, which takes less room."""
        coarse = Histogram()
        coarse.counts()[_COARSE - 1 :: _COARSE] = self.counts().reshape(-1, _COARSE).sum(axis=1)
        return coarse

    def record(self, seconds: float, times: int = 1) -> None:
        if times == 1:
            self._times_s.append(seconds)
        else:
            self._times_s += array("d", [seconds]) * times

    def count(self) -> int:
        return len(self._times_s) + (0 if self._counts is None else int(self._counts.sum()))

    def count_up_to(self, seconds: float) -> int:
        return sum(count for bucket, count in self._by_bucket().items() if _top_s(bucket) <= seconds)

    def sum_s(self) -> float:
        return sum(_top_s(bucket) * count for bucket, count in self._by_bucket().items())

    def merge(self, other: "Histogram") -> None:
        self._times_s += other._times_s
        if other._counts is not None:
            self._counts = other._counts + (0 if self._counts is None else self._counts)
        if len(self._times_s) > MANY:
            self.counts()

    def percentile_ms(self, percent: float) -> float:
        """Never below the true value, and at most 1% above it."""
        up_to = self.counts().cumsum()
        wanted = max(1, math.ceil(int(up_to[-1]) * percent / 100))
        return round(_top_s(int(up_to.searchsorted(wanted))) * 1000, 2) if up_to[-1] else 0.0

    def figures_ms(self) -> dict[str, float]:
        return {name: self.percentile_ms(percent) for name, percent in (("p50", 50), ("p99", 99), ("max", 100))}

    def counts(self) -> Any:
        """Of each bucket, as NumPy's array."""
        import numpy as np

        if self._counts is None:
            self._counts = np.zeros(BUCKETS, np.int64)
        if self._times_s:
            self._counts += np.bincount(buckets_of(self._times_s), minlength=BUCKETS)
            del self._times_s[:]
        return self._counts

    def _by_bucket(self) -> dict[int, int]:
        used = (self.counts() > 0).nonzero()[0]
        return dict(zip(used.tolist(), self._counts[used].tolist(), strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Histogram) and self._by_bucket() == other._by_bucket()

    def __reduce__(self) -> tuple[object, ...]:
        if self._counts is None and len(self._times_s) <= FEW:
            return Histogram, (), self._times_s
        used = (self.counts() > 0).nonzero()[0]
        return Histogram, (), (used.astype("<u2").tobytes(), self._counts[used].astype("<i8").tobytes())

    def __setstate__(self, state: "array[float] | tuple[bytes, bytes]") -> None:
        import numpy as np

        if isinstance(state, array):
            self._times_s = array("d", state)
        else:
            self.counts().put(np.frombuffer(state[0], "<u2"), np.frombuffer(state[1], "<i8"))

    @classmethod
    def _restored(cls, stored: _Stored) -> Self:
        histogram, counts = cls(), stored.get("counts", {})
        histogram.counts().put(list(counts), list(counts.values()))
        return histogram

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: Any) -> Any:
        from pydantic_core import core_schema

        stored = core_schema.plain_serializer_function_ser_schema(lambda histogram: {"counts": histogram._by_bucket()})
        return core_schema.no_info_after_validator_function(cls._restored, handler(_Stored), serialization=stored)
