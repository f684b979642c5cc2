"""A comparison's sentences and cells, for the terminal, Markdown and HTML alike."""

from collections import Counter

from tutti.comparing.comparison import (
    Comparison,
    CoverageChange,
    Estimate,
    FindingChange,
    LatencyChange,
    PercentileChange,
)
from tutti.results.plurals import plural

STATES = {"new": "New", "remaining": "Remaining", "unchecked": "Not known to be fixed", "fixed": "Fixed"}
COLUMNS = "Task", "Percentile", "Old, ms", "New, ms", "Change", "Verdict"
UNDECIDED = "Undecided: noise, or delays of Tutti, the broker or the machine, may explain it."
ALL = "(all tasks)"


def counts(comparison: Comparison) -> str:
    states = Counter[str](each.state for each in comparison.findings)
    shifts = Counter[str](each.verdict for each in comparison.latency if each.task is not None)
    said = [plural(states["new"], "new finding") if states["new"] else "no new finding"]
    said += [f"{states[state]:,} {name.lower()}" for state, name in STATES.items() if states[state] and state != "new"]
    shifted = ("slower", "undecided", "faster")
    latency = [f"{plural(shifts[shift], 'task')} {shift}" for shift in shifted if shifts[shift]]
    latency += [f"latency {it.verdict}" for it in comparison.latency if it.task is None and it.verdict in shifted]
    is_compared = any(each.percentiles for each in comparison.latency)
    return f"{', '.join(said)}; {', '.join(latency) or ('nothing slower' if is_compared else 'no latency to compare')}"


def title(finding: FindingChange) -> str:
    was = f" ({finding.old_count:,} before)" * (finding.state == "remaining" and finding.property != "threshold")
    return finding.title + was


def latency_heading(comparison: Comparison) -> str:
    return f"Latency without Tutti's delays, with 95% intervals; the tolerance is {comparison.tolerance * 100:g}%"


def _ms(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 2}f}"


def _span(it: Estimate) -> str:
    return f"{_ms(it.estimate)} ({_ms(it.low)} to {_ms(it.high)})"


def cells(it: PercentileChange, *, brief: bool = False) -> list[str]:
    """Those of `COLUMNS` after the task."""
    times = [_ms(each.estimate) if brief else _span(each) for each in (it.old_ms, it.new_ms)]
    change = f"{it.change.estimate:+.0%} ({it.change.low:+.0%} to {it.change.high:+.0%})"
    return [f"p{it.percent}", *times, change, it.verdict]


def rows(latency: LatencyChange) -> list[list[str]]:
    few = ["", "", "", f"{latency.old_replies:,} and {latency.new_replies:,} replies", latency.verdict]
    return list(map(cells, latency.percentiles)) or [few]


def covered(it: CoverageChange) -> str:
    return f"{it.kind} {it.old:,} to {it.new:,}"


def changed_coverage(comparison: Comparison) -> list[CoverageChange]:
    return [each for each in comparison.coverage if each.gained or each.lost or each.old != each.new]
