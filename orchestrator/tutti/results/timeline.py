"""A run's counts and histograms, interval by interval. The intervals lengthen, so that their number stays bounded."""

import zlib
from collections import Counter
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

from pydantic import TypeAdapter

from tutti.results.trials import count_trials
from tutti_agents.totals import Histogram, Sums, Timed

MOST_INTERVALS = 240
_HISTOGRAMS = TypeAdapter(dict[str, Histogram])
_COUNTS = ("passed", "failed", "inconclusive", "trials", "failures", "events")


def timed_keys(task: str | None) -> list[str]:
    """Of a task's `Timed` among an interval's histograms, or of that of all tasks."""
    return [name if task is None else f"{name} {task}" for name in Timed._fields]


@dataclass(frozen=True, slots=True)
class Interval:
    """A row of the store's table `intervals`."""

    start_s: float
    length_s: float
    passed: int
    failed: int
    inconclusive: int
    trials: int  # checks of interactions, passed or failed
    failures: int
    events: int
    least_active: int
    most_active: int
    app_memory_bytes: int | None
    latency_p50_ms: float = 0
    latency_p99_ms: float = 0
    net_latency_p50_ms: float = 0
    net_latency_p99_ms: float = 0
    lateness_p99_ms: float = 0
    histograms: bytes = b""  # as compressed JSON, as they are most of what a long run adds to memory

    @classmethod
    def of_row(cls, row: tuple[Any, ...]) -> Self:
        return replace(cls(*row[:-1]), histograms=zlib.compress(row[-1].encode()))

    def row(self) -> tuple[Any, ...]:
        return *astuple(self)[:-1], zlib.decompress(self.histograms).decode()

    def with_histograms(self, histograms: dict[str, Histogram]) -> Self:
        return replace(
            self,
            latency_p50_ms=histograms["latency"].percentile_ms(50),
            latency_p99_ms=histograms["latency"].percentile_ms(99),
            net_latency_p50_ms=histograms["net_latency"].percentile_ms(50),
            net_latency_p99_ms=histograms["net_latency"].percentile_ms(99),
            lateness_p99_ms=histograms["lateness"].percentile_ms(99),
            histograms=zlib.compress(_HISTOGRAMS.dump_json(histograms)),
        )

    def read_histograms(self) -> dict[str, Histogram]:
        return _HISTOGRAMS.validate_json(zlib.decompress(self.histograms))

    def joined(self, later: Self) -> Self:
        histograms = self.read_histograms()
        for name, histogram in later.read_histograms().items():
            histograms.setdefault(name, Histogram()).merge(histogram)
        return replace(
            later,
            start_s=self.start_s,
            length_s=later.start_s + later.length_s - self.start_s,
            least_active=min(self.least_active, later.least_active),
            most_active=max(self.most_active, later.most_active),
            **{name: getattr(self, name) + getattr(later, name) for name in _COUNTS},
        ).with_histograms(histograms)


@dataclass(slots=True)
class Timeline:
    intervals: list[Interval] = field(default_factory=list)  # that have ended
    saved: int = 0  # how many of them the store has as they are now
    counts: Counter[str] = field(default_factory=Counter)  # these three are of the interval in progress
    sums: Sums = field(default_factory=Sums)
    active: tuple[int, int] | None = None

    def note_active(self, active: int) -> None:
        least, most = self.active or (active, active)
        self.active = min(least, active), max(most, active)

    def start_s(self) -> float:
        return self.intervals[-1].start_s + self.intervals[-1].length_s if self.intervals else 0.0

    def is_due(self, at_s: float) -> bool:
        return at_s >= self.start_s() + (max(1, round(self.intervals[0].length_s)) if self.intervals else 1)

    def close(self, at_s: float, app_memory_bytes: int | None) -> None:
        sums, counts, start_s = self.sums.drain(), self.counts, self.start_s()
        counts["trials"], counts["events"] = (
            count_trials(sums.passed_checks) + counts["failures"],
            sums.lateness.count(),
        )
        least, most = self.active or (0, 0)
        interval = Interval(
            start_s=start_s,
            length_s=at_s - start_s,
            least_active=least,
            most_active=most,
            app_memory_bytes=app_memory_bytes,
            **{name: counts[name] for name in _COUNTS},  # type: ignore[arg-type]
        )
        histograms = {name: getattr(sums, name) for name in ("latency", "net_latency", "lateness")}
        for task, timed in sums.task_latency.by_task().items():
            histograms |= {key: each.coarse() for key, each in zip(timed_keys(task), timed, strict=True)}
        self.intervals.append(interval.with_histograms(histograms))
        self.counts, self.active = Counter(), None
        if len(self.intervals) == MOST_INTERVALS:
            self._join_pairs()

    def _join_pairs(self) -> None:
        """In place, so that each takes the memory of those before it."""
        for place in range(len(self.intervals) // 2):
            self.intervals[place] = self.intervals[place].joined(self.intervals.pop(place + 1))
        self.saved = 0
