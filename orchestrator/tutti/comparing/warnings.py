"""Why two runs may differ, though the application has not changed; and what a comparison cannot see."""

from collections.abc import Iterator
from itertools import islice

from tutti.comparing.latency import lacks_tasks
from tutti.comparing.percentiles import LEAST_STRETCHES, Sample
from tutti.comparing.side import Side

_LOAD_RATIO = 1.25
_OWN_SHARE = 0.1  # of the median latency, by which Tutti's part of it may differ
_LATENESS_RATIO, _LATENESS_MS = 2, {"p50": 2, "p99": 20}  # it differs if by both


def _apart(one: float, other: float, ratio: float) -> bool:
    return max(one, other) > ratio * min(one, other)


def _load(old: Side, new: Side) -> Iterator[str]:
    rates = [side.summary.setup.peak_rate or 0 for side in (old, new)]
    peaks = [side.summary.peak_concurrency for side in (old, new)]
    if _apart(rates[0], rates[1], _LOAD_RATIO) if any(rates) else _apart(peaks[0], peaks[1], _LOAD_RATIO):
        loads = (
            f"{rate:,g} a second" if rate else f"{peak:,} at once" for rate, peak in zip(rates, peaks, strict=True)
        )
        yield f"the loads differ: the scenarios were {', and then '.join(loads)}"
    before, after = (side.summary for side in (old, new))
    if (before.setup.executor == "virtual") != (after.setup.executor == "virtual"):
        yield "only one of the runs was under virtual time, so their latencies are not alike"
    elif before.setup.broker_kind != after.setup.broker_kind:
        yield f"the brokers differ: {before.setup.broker_kind}, and then {after.setup.broker_kind}"
    if bool(before.injected) != bool(after.injected):
        yield f"only the {'old' if before.injected else 'new'} run injected faults"


def _delays(old: Side, new: Side) -> Iterator[str]:
    for figure, least_ms in _LATENESS_MS.items():
        before, after = (side.summary.lateness_ms.get(figure, 0) for side in (old, new))
        if _apart(before, after, _LATENESS_RATIO) and abs(after - before) > least_ms:
            yield f"Tutti's own lateness differs: its {figure} was {before:,.1f} ms, and then {after:,.1f} ms"
    sums = [side.stored.totals.sums for side in (old, new)]
    before, after = (Sample(each.latency, each.net_latency, ()).own_ms(50) for each in sums)
    usual_ms = min(each.latency.percentile_ms(50) for each in sums)
    if usual_ms and abs(after - before) > max(_LATENESS_MS["p50"], _OWN_SHARE * usual_ms):
        yield f"Tutti, the broker and the machine delayed a reply by about {before:,.1f} ms, and then {after:,.1f} ms"


def warnings(old: Side, new: Side) -> Iterator[str]:
    for name, side in (("old", old), ("new", new)):
        if not side.has_verdict():
            yield f"the {name} run has no verdict, so it may have missed findings"
        if lacks_tasks(side):
            why = "for only some tasks" if side.summary.task_latency_ms else "for no task, as Tutti 0.1.0 did"
            yield f"the {name} run kept latency {why}, so all are compared together, which can hide one that is slower"
    if old.model != new.model and None not in (old.model, new.model):
        yield "the models differ, so a change may be the model's and not the application's"
    elif old.summary.setup.model != new.summary.setup.model and old.model is None:
        yield "the runs are of different models"
    yield from _load(old, new)
    yield from islice(_delays(old, new), 1)
    if any(side.summary.latency_ms and len(side.stored.timeline.intervals) < LEAST_STRETCHES for side in (old, new)):
        yield f"a run of under {LEAST_STRETCHES} s does not show how latency wanders, so intervals may be too narrow"
