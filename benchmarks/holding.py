"""How many Memo scenarios are held at once, what each costs, and how a run grows with their number."""

from itertools import groupby
from statistics import median

import psutil

from benchmarks.measuring import heading, memo_suite, row, watched

LOADS = [
    *((None, "mqttium", at_once) for at_once in (1000, 3000)),
    *(("5s..10s", "mqttium", at_once) for at_once in (1000, 10_000)),
]
HELD = 0.99  # of those asked for: one that has ended is replaced a moment later


def hold(think: str | None, client: str, at_once: int) -> None:
    duration_s = 70 + at_once // 400  # admission takes its time to let them all in
    with memo_suite(f'mqtt.client = "{client}"', think=think) as suite:
        options = "--duration", f"{duration_s}s", "--concurrency", at_once, "--seed", 1
        psutil.cpu_times_percent()
        summary, readings, intervals, _ = watched("run", suite, *options)
    spells = groupby(intervals, lambda interval: interval.least_active >= HELD * at_once)
    held_s = max((sum(each.length_s for each in spell) for full, spell in spells if full), default=0)
    usual = median(each.most_active for each in intervals if duration_s - 60 < each.start_s < duration_s)
    counts = summary["scenarios"]
    row(
        *(
            think or "As shipped",
            client,
            f"{at_once:,}",
            f"{held_s:.0f} s",
            f"{usual:,.0f}",
            f"{counts['passed']:,}",
            counts["failed"],
        ),
        *(counts["inconclusive"], f"{summary['lateness_ms']['p99']:.1f} ms"),
        f"{max(each.memory_bytes for each in readings) / 1e6:,.0f} MB",
        f"{getattr(psutil.cpu_times_percent(), 'steal', 0):.0f}%",
    )


def grow(scenarios: int) -> None:
    with memo_suite() as suite:
        summary, readings, _, size = watched("run", suite, "--scenarios", scenarios, "--concurrency", 1500, "--seed", 1)
    memory = f"{max(each.memory_bytes for each in readings) / 1e6:,.0f} MB"
    row(f"{scenarios:,}", summary["verdict"], f"{summary['wall_s']:.0f} s", memory, f"{size / 1e6:.1f} MB")


def main() -> None:
    heading(
        "Think time",
        "Client",
        "At once",
        "Held for",
        "Usual number",
        "Passed",
        "Failed",
        "Inconclusive",
        "Lateness p99",
        "Memory",
        "CPU stolen",
    )
    for load in LOADS:
        hold(*load)
    heading("Scenarios", "Verdict", "Time", "Memory", "Folder")
    for scenarios in (5000, 50_000):
        grow(scenarios)


if __name__ == "__main__":
    main()
