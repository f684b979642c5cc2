"""Each task's latency. Only the buckets in use are kept and sent, and a report's are added up later, many at once."""

from array import array
from typing import Any, NamedTuple, Self

from tutti_agents.totals.histogram import BUCKETS, FEW, MANY, Histogram, buckets_of

_CELL_BITS = 13  # a cell is a bucket of the whole latency or, after those, of the net one
_MOST_PARTS = 64
_Part = tuple[str, bytes]  # NumPy's name for a type, and numbers of it: each a count, and in its low bits a cell
_Times = dict[str, "array[float]"]


class Timed(NamedTuple):
    """As in `Sums`."""

    latency: Histogram
    net_latency: Histogram


def _packed(counts: Any) -> _Part:
    import numpy as np

    cells = counts.nonzero()[0]
    numbers = counts[cells].astype(np.int64) << _CELL_BITS | cells
    kind = "<i4" if numbers.max(initial=0) < 1 << 31 else "<i8"
    return kind, numbers.astype(kind).tobytes()


def _counts(parts: list[_Part]) -> Any:
    import numpy as np

    numbers = np.concatenate([np.frombuffer(data, kind) for kind, data in parts])
    return np.bincount(numbers & (1 << _CELL_BITS) - 1, numbers >> _CELL_BITS, 2 * BUCKETS).astype(np.int64)


class Latencies:
    __slots__ = ("_parts", "_times_s")

    def __init__(self, parts: dict[str, list[_Part]] | None = None, times_s: "_Times | None" = None) -> None:
        self._parts = parts or {}
        self._times_s = times_s or {}  # whole and net in turn, as in a `Histogram`

    def record(self, task: str, latency_s: float, net_s: float) -> None:
        if (times_s := self._times_s.get(task)) is None:
            times_s = self._times_s[task] = array("d")
        times_s.append(latency_s)
        times_s.append(net_s)

    def merge(self, other: "Latencies") -> None:
        for task, parts in other._parts.items():
            self._add(task, parts)
        for task, times_s in other._times_s.items():
            self._times_s.setdefault(task, array("d")).extend(times_s)
            if len(self._times_s[task]) > MANY:
                self._bucket(task)

    def by_task(self) -> dict[str, Timed]:
        counts = {task: _counts(parts) for task, parts in sorted(self._bucketed().items())}
        return {task: Timed(Histogram.of(it[:BUCKETS]), Histogram.of(it[BUCKETS:])) for task, it in counts.items()}

    def _add(self, task: str, parts: list[_Part]) -> None:
        mine = self._parts.setdefault(task, [])
        mine += parts
        if len(mine) > _MOST_PARTS:
            mine[:] = [_packed(_counts(mine))]

    def _bucket(self, task: str) -> None:
        import numpy as np

        cells = buckets_of(self._times_s.pop(task))
        cells[1::2] += BUCKETS
        self._add(task, [_packed(np.bincount(cells))])

    def _bucketed(self) -> dict[str, list[_Part]]:
        for task in list(self._times_s):
            self._bucket(task)
        return self._parts

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Latencies) and self.by_task() == other.by_task()

    def __reduce__(self) -> tuple[object, ...]:
        if not self._parts and sum(map(len, self._times_s.values())) <= 2 * FEW:
            return Latencies, (None, self._times_s)
        whole = {task: it if len(it) == 1 else [_packed(_counts(it))] for task, it in self._bucketed().items()}
        return Latencies, (whole,)

    @classmethod
    def _restored(cls, stored: dict[str, dict[str, Histogram]]) -> Self:
        import numpy as np

        cells = {task: np.concatenate([it[name].counts() for name in Timed._fields]) for task, it in stored.items()}
        return cls({task: [_packed(counts)] for task, counts in cells.items()})

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type, handler: Any) -> Any:
        from pydantic_core import core_schema

        schema = handler.generate_schema(dict[str, dict[str, Histogram]])
        stored = core_schema.plain_serializer_function_ser_schema(
            lambda it: {task: timed._asdict() for task, timed in it.by_task().items()}, return_schema=schema
        )
        return core_schema.no_info_after_validator_function(cls._restored, schema, serialization=stored)
