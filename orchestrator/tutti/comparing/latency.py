"""Which tasks have become slower: by more than noise, than the tolerance, and than Tutti's own delays explain."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import get_args

from tutti.comparing.comparison import LatencyChange, PercentileChange, Shift
from tutti.comparing.percentiles import Sample, change, own_doubt_ms
from tutti.comparing.side import Side
from tutti.results.timeline import timed_keys
from tutti_agents.totals import Histogram, Timed

PERCENTS = 50, 90, 99
_DOUBT = 0.05  # that any of a comparison's intervals misses
_FLOOR_MS = 1.0  # as fine as an event loop's timers are
_MOST_UNNAMED = 0.1  # of a run's replies


def lacks_tasks(side: Side) -> bool:
    """It was begun by 0.1.0, or has more tasks than a run tells apart."""
    named = sum(each.replies for each in side.summary.task_latency_ms.values())
    return named < (1 - _MOST_UNNAMED) * side.stored.totals.sums.latency.count()


def _samples(side: Side, *, pooled: bool) -> dict[str | None, Sample]:
    sums, intervals = side.stored.totals.sums, [each.read_histograms() for each in side.stored.timeline.intervals]

    def parts(whole: str, net: str) -> list[Timed]:
        return [Timed(each[whole], each[net]) for each in intervals if whole in each and each[whole].count()]

    tasks = [(None, Timed(sums.latency, sums.net_latency))] if pooled else []
    timed: list[tuple[str | None, Timed]] = [*tasks, *sums.task_latency.by_task().items()]
    return {task: Sample(each.latency, each.net_latency, parts(*timed_keys(task))) for task, each in timed}


def compare_latency(old: Side, new: Side, tolerance: float) -> list[LatencyChange]:
    pooled = lacks_tasks(old) or lacks_tasks(new)
    olds, news, empty = _samples(old, pooled=pooled), _samples(new, pooled=pooled), Sample(Histogram(), Histogram(), ())
    tasks = [task for task in olds | news if not pooled or (task in olds and task in news)]
    pairs = {task: (olds.get(task, empty), news.get(task, empty)) for task in tasks}
    lateness = [side.stored.totals.sums.lateness for side in (old, new)]
    floors_ms = {percent: max(_FLOOR_MS, *(each.percentile_ms(percent) for each in lateness)) for percent in PERCENTS}
    return sorted(changes(pairs, floors_ms, tolerance), key=lambda each: (_rank(each.verdict), -_worst(each)))


def changes(
    pairs: dict[str | None, tuple[Sample, Sample]], floors_ms: dict[int, float], tolerance: float
) -> Iterator[LatencyChange]:
    """`floors_ms` has the least change that counts at each percent. The intervals hold together (Bonferroni)."""
    usable = {
        task: [each for each in PERCENTS if old.has(each) and new.has(each)] for task, (old, new) in pairs.items()
    }
    z = NormalDist().inv_cdf(1 - _DOUBT / 2 / max(1, sum(map(len, usable.values()))))
    for task, (old, new) in pairs.items():
        found = [_percentile(old, new, percent, z, floors_ms[percent], tolerance) for percent in usable[task]]
        yield LatencyChange(
            task=task,
            old_replies=old.latency.count(),
            new_replies=new.latency.count(),
            percentiles=found,
            verdict=min((each.verdict for each in found), key=_rank) if found else "too few",
        )


def _percentile(
    old: Sample, new: Sample, percent: int, z: float, floor_ms: float, tolerance: float
) -> PercentileChange:
    old_ms, new_ms = old.percentile_ms(percent, z), new.percentile_ms(percent, z)
    share, rise_ms = change(old_ms, new_ms, own_doubt_ms(old, new, percent)), new_ms.estimate - old_ms.estimate
    net_rise_ms = new.net_latency.percentile_ms(percent) - old.net_latency.percentile_ms(percent)
    # The net latency leaves out too much, so it need show only a part of the change.
    is_its_own = abs(rise_ms) > floor_ms and net_rise_ms / rise_ms > 1 / 4
    verdict: Shift = "same"  # as is a tail that noise may have raised, which most runs have
    if share.estimate > tolerance and rise_ms > _FLOOR_MS and (percent == 50 or change(old_ms, new_ms).low > 0):
        verdict = "slower" if is_its_own and share.low > 0 else "undecided"
    elif (1 + share.estimate) * (1 + tolerance) < 1 and share.high < 0 and is_its_own:
        verdict = "faster"
    own_ms = old.own_ms(percent), new.own_ms(percent)
    return PercentileChange(percent=percent, old_ms=old_ms, new_ms=new_ms, own_ms=own_ms, change=share, verdict=verdict)


def _rank(verdict: Shift) -> int:
    return get_args(Shift).index(verdict)


def _worst(latency: LatencyChange) -> float:
    return max((each.change.low for each in latency.percentiles), default=0)
