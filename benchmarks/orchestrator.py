"""The orchestrator's CPU for each report, and so how many full workers it can serve, beside the release's.

A thousand actors do not fit on one machine, so the cost is measured in two parts that are added up. Carrying is the
way of orders to a real Ray actor, and of a report's bytes back. Serving is all the rest: the real dispatcher, ledger,
tally, store and log, with a thousand stand-ins in their process, which hand over pickled reports once a second.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchmarks.measuring import heading, row
from benchmarks.release import release
from benchmarks.stand_ins import WORKERS


def measure(name: str, environment: Mapping[str, str]) -> None:
    def figures(measurement: str) -> dict[str, float]:
        command, root = [sys.executable, "-m", "benchmarks.stand_ins", measurement, folder], Path(__file__).parents[1]
        return dict(json.loads(subprocess.check_output(command, cwd=root, env=environment)))

    with tempfile.TemporaryDirectory() as folder:
        sampled, carried, served = map(figures, ("sample", "carry", "serve"))
    report_s = carried["report_s"] + served["report_s"]
    row(
        name,
        f"{sampled['events']:,} events, {carried['bytes'] / 1000:.0f} kB",
        f"{served['reports_per_s']:,.0f}",
        f"{served['core']:.0%}",
        *(f"{each_s * 1e6:,.0f} µs" for each_s in (served["report_s"], carried["report_s"], report_s)),
        f"{1 / report_s:,.0f}",
    )


def main() -> None:
    served = f"Reports served a second, of {WORKERS:,}", "Share of a core"
    heading("Tutti", "A report", *served, "Serving one", "Carrying one", "Together", "Workers that fill one core")
    measure("Now", os.environ)
    with release() as environment:
        measure("0.1.0", environment)


if __name__ == "__main__":
    main()
