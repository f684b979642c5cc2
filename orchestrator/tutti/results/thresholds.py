"""Judges a threshold. One with no data does not pass, and one that Tutti's own delays broke does not fail."""

from collections.abc import Sequence

from tutti.results.summary import Judged, Trend
from tutti.suite.thresholds import FAILURE_RATE, LATENCY, Threshold
from tutti_agents.program import fold
from tutti_agents.totals import Sums, Timed


def _timed(task: str | None, sums: Sums) -> Timed | None:
    if task is None:
        return Timed(sums.latency, sums.net_latency)
    return next((timed for name, timed in sums.task_latency.by_task().items() if fold(name) == fold(task)), None)


def judge(threshold: Threshold, sums: Sums, failed: int, decided: int, trends: Sequence[Trend] | None) -> Judged:
    value: float | None = None
    excused = False
    if threshold.metric == LATENCY:
        measured, timed = "no reply was timed", _timed(threshold.task, sums)
        if timed and timed.latency.count():
            value, net = (each.percentile_ms(threshold.percent) for each in timed)
            excused = not threshold.allows(value) and threshold.allows(net)
            measured = f"it was {value:,.1f} ms"
            measured += f", and {net:,.1f} ms without the delays of Tutti, the broker and the machine" * excused
    elif threshold.metric == FAILURE_RATE:
        value = failed / decided if decided else None
        measured = "nothing was decided" if value is None else f"it was {value:.2%}: {failed:,} of {decided:,}"
    else:
        value = None if trends is None else len(trends)
        measured = (
            "the run was too short" if trends is None else "; ".join(t.message for t in trends) or "none was seen"
        )
    if value is None or excused:
        return Judged(threshold=threshold.text, measured=measured, verdict="inconclusive")
    return Judged(
        threshold=threshold.text, measured=measured, verdict="passed" if threshold.allows(value) else "failed"
    )
