"""Finds what gets worse as a run goes on, under a load that stays the same."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from statistics import median

from tutti.results.summary import Trend
from tutti.results.timeline import Interval

LEAST_INTERVALS = 20
_PARTS = 5
_WARM_UP = 0.1  # of the intervals
_SAME_LOAD = 0.25  # of the usual number of scenarios at once
_LATENCY_FLOORS_MS = {"p50": 5, "p99": 50}
_LATENCY_FACTOR = 1.5
_MEMORY_FACTOR = 1.1
_FAILURE_FACTOR = 2
_FAILURE_DEVIATIONS = 4

_Parts = Sequence[Sequence[Interval]]


def find_trends(intervals: Sequence[Interval]) -> list[Trend] | None:
    """None if there is too little steady load to tell."""
    busy = [each for each in intervals[int(len(intervals) * _WARM_UP) :] if each.trials]
    usual = median([each.most_active for each in busy] or [0])
    steady = [each for each in busy if abs(each.most_active - usual) <= max(2, _SAME_LOAD * usual)]
    if len(steady) < LEAST_INTERVALS:
        return None
    parts = [steady[len(steady) * part // _PARTS : len(steady) * (part + 1) // _PARTS] for part in range(_PARTS)]
    return [*list(_latency(parts))[:1], *_failure_rate(parts), *_memory(parts)]


def _medians(parts: _Parts, figure: Callable[[Interval], float]) -> list[float]:
    return [median(map(figure, part)) for part in parts]


def _latency(parts: _Parts) -> Iterator[Trend]:
    """Without the delays of worker, broker and machine, which are no trend of the application's."""
    for name, floor_ms in _LATENCY_FLOORS_MS.items():
        first, second, _, fourth, last = _medians(parts, attrgetter(f"net_latency_{name}_ms"))
        if min(fourth, last) > max(first, second) and last > max(_LATENCY_FACTOR * first, first + floor_ms):
            message = f"latency {name} rose from {first:.1f} ms to {last:.1f} ms"
            yield Trend(metric="latency", first=first, last=last, message=message)


def _failure_rate(parts: _Parts) -> Iterator[Trend]:
    (failed_first, of_first), (failed_last, of_last) = (
        (sum(each.failures for each in end), sum(each.trials for each in end))
        for end in ([*parts[0], *parts[1]], [*parts[-2], *parts[-1]])
    )
    first, last, both = (
        failed_first / of_first,
        failed_last / of_last,
        (failed_first + failed_last) / (of_first + of_last),
    )
    deviation = math.sqrt(both * (1 - both) * (1 / of_first + 1 / of_last))
    if last > max(_FAILURE_FACTOR * first, first + _FAILURE_DEVIATIONS * deviation):
        message = f"the share of interactions that failed rose from {first:.2%} to {last:.2%}"
        yield Trend(metric="failure_rate", first=first, last=last, message=message)


def _memory(parts: _Parts) -> Iterator[Trend]:
    """A cache that fills stops growing, and a leak does not."""
    sizes = _medians(parts, lambda interval: interval.app_memory_bytes or 0)
    first, last = sizes[0], sizes[-1]
    least_step = (last - first) / (4 * _PARTS)
    if last > _MEMORY_FACTOR * first > 0 and all(later - earlier > least_step for earlier, later in pairwise(sizes)):
        hours = (parts[-1][0].start_s - parts[0][0].start_s) / 3600
        message = (
            f"the application's memory grew from {first / 1e6:,.0f} MB to {last / 1e6:,.0f} MB, "
            f"or by {(last - first) / 1e6 / hours:,.0f} MB an hour"
        )
        yield Trend(metric="app_memory", first=first, last=last, message=message)
