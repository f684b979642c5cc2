"""How many Memo scenarios are held at once, what each costs, and how a run grows with their number."""

from itertools import groupby
from statistics import median

import psutil

from benchmarks.measuring import heading, memo_suite, row, watched

LOADS = {None: (1000, 4000), "5s..10s": (1000, 20_000)}  # by think time; a scenario's memory is their difference
HELD = 0.99  # of those asked for: one that has ended is replaced a moment later


def hold(think: str | None, at_once: int, smaller: tuple[int, int] | None) -> tuple[int, int]:
    """With the defaults. Returns how many there were, and the most memory."""
    duration_s = 70 + at_once // 400  # admission takes its time to let them all in
    with memo_suite(think=think) as suite:
        psutil.cpu_times_percent()
        summary, readings, intervals, _ = watched(
            "run", suite, "--duration", f"{duration_s}s", "--concurrency", at_once, "--seed", 1
        )
    spells = groupby(intervals, lambda interval: interval.least_active >= HELD * at_once)
    held_s = max((sum(each.length_s for each in spell) for full, spell in spells if full), default=0)
    usual = median(each.most_active for each in intervals if duration_s - 60 < each.start_s < duration_s)
    counts, peak, memory = summary["scenarios"], summary["peak_concurrency"], max(it.memory_bytes for it in readings)
    row(
        *(think or "As shipped", f"{at_once:,}", f"{held_s:.0f} s", f"{usual:,.0f}", summary["verdict"]),
        *(f"{counts['passed']:,}", counts["failed"], counts["inconclusive"], f"{summary['lateness_ms']['p99']:.1f} ms"),
        f"{memory / 1e6:,.0f} MB",
        f"{(memory - smaller[1]) / (peak - smaller[0]) / 1000:.1f} kB" if smaller else "",
        f"{getattr(psutil.cpu_times_percent(), 'steal', 0):.0f}%",
    )
    return peak, memory


def grow(scenarios: int) -> None:
    with memo_suite() as suite:
        summary, readings, _, size = watched("run", suite, "--scenarios", scenarios, "--concurrency", 1500, "--seed", 1)
    memory = f"{max(each.memory_bytes for each in readings) / 1e6:,.0f} MB"
    row(f"{scenarios:,}", summary["verdict"], f"{summary['wall_s']:.0f} s", memory, f"{size / 1e6:.1f} MB")


def main() -> None:
    heading(
        *("Think time", "At once", "Held for", "Usual number", "Verdict", "Passed", "Failed", "Inconclusive"),
        *("Lateness p99", "Memory", "Each", "CPU stolen"),
    )
    for think, (few, many) in LOADS.items():
        hold(think, many, hold(think, few, None))
    heading("Scenarios", "Verdict", "Time", "Memory", "Folder")
    for scenarios in (5000, 50_000):
        grow(scenarios)


if __name__ == "__main__":
    main()
