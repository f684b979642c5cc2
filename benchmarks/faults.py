"""On how many of ten seeds 300 scenarios give exactly one finding for each of Memo's faults, and what it shrinks to.

`python -m benchmarks.faults ray crash hang` runs only those, and on Ray. `busy` in place of `ray` runs them
locally, beside processes that only spin, on one seed.
"""

import json
import os
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.measuring import MEMO, heading, row, tutti
from benchmarks.verdicts import BUSY_EACH_CORE, busy

FAULTS = tomllib.loads((MEMO / "faults.toml").read_text(encoding="utf-8"))
BREAKING = [name for name, each in FAULTS.items() if "breaks" in each]
AT_ONCE = {"local": 7, "ray": 5, "busy": 6}  # runs mostly wait


def run(fault: str, seed: int, where: str) -> tuple[list[dict[str, Any]], float | None]:
    """Its findings, if it exited with 1, and how long into the run a crash or hang had been shrunk."""
    with tempfile.TemporaryDirectory() as out:
        options = "--scenarios", 300, "--concurrency", 200, "--seed", seed, "--out", out, "--json"
        outcome = tutti("demo", "--fault", fault, *options, *["--local"] * (where != "ray"))
        events = [json.loads(line) for line in (Path(out) / "log.jsonl").read_text(encoding="utf-8").splitlines()]
    at = {each["event"]: datetime.fromisoformat(each["timestamp"]) for each in reversed(events)}
    took_s = (at["incident"] - at["run_started"]).total_seconds() if "incident" in at else None
    return outcome.summary["findings"] * (outcome.status == 1), took_s


def measure(where: str, faults: Sequence[str]) -> None:
    seeds = range(1, 2 if where == "busy" else 11)
    heading(f"Fault ({where})", "One finding", "Shrunk", "Tasks", "Events", "Window", "Shrunk within")
    with ThreadPoolExecutor(AT_ONCE[where]) as pool, busy(BUSY_EACH_CORE * (os.cpu_count() or 1) * (where == "busy")):
        runs = {fault: [pool.submit(run, fault, seed, where) for seed in seeds] for fault in faults}
        for fault, futures in runs.items():
            found, times_s = zip(*(each.result() for each in futures), strict=True)
            single = [each[0] for each in found if len(each) == 1 and each[0]["property"] in FAULTS[fault]["breaks"]]
            shrunk = [each["shrunk"] for each in single if each["shrunk"]]
            sizes = (_span([len(each["tasks"]) for each in shrunk]), _span([each["events"] for each in shrunk]))
            window = _span([each["measured_window_ms"] for each in shrunk if each["measured_window_ms"]])
            times = [each for each in times_s if each]
            took = f"{median(times):.0f} s, at most {max(times):.0f}" if times else ""
            row(f"`{fault}`", f"{len(single)} of {len(seeds)}", len(shrunk), *sizes, window and f"{window} ms", took)
            for seed, each in zip(seeds, found, strict=True):
                if len(each) != 1 or each[0] not in single:
                    kinds = Counter({f"{it['task']}: {it['message']}": it["count"] for it in each})
                    print(f"    seed {seed}: {kinds}", file=sys.stderr)


def _span(values: Sequence[float]) -> str:
    return " to ".join(f"{each:g}" for each in sorted({min(values), max(values)})) if values else ""


def main(where: str = "", *faults: str) -> None:
    for each in [where] if where else AT_ONCE:
        measure(each, faults or (BREAKING[-6:] if each == "ray" else BREAKING))


if __name__ == "__main__":
    main(*sys.argv[1:])
