"""Four 30-minute runs of Memo side by side: Tutti's own memory and descriptors, and the trends that it reports."""

import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.measuring import MEMO, heading, memo_suite, row, watched

MINUTES = 30
SETTLED_S = 300
RUNS = [("Short", None), ("Lasting", None), ("Short", "leak"), ("Lasting", "slowdown")]


def soak(sessions: str, fault: str | None) -> list[object]:
    command = f"'{sys.executable}' '{MEMO / 'memo.py'}'" + (f" --fault {fault}" if fault else "")
    with memo_suite(command=command) as suite:
        options = ["--duration", f"{MINUTES * 60}s", "--concurrency", 100, "--workers", 1, "--seed", 1]
        if sessions == "Lasting":
            (suite / "memo.ttt").write_bytes((MEMO / "soak.ttt").read_bytes())
            options += ["--scenario-duration", "72h", "--max-steps", 10**9, "--keep-going"]
        summary, readings, _, size = watched("run", suite, *options, every_s=5)
    early, late = ([each for each in readings if 0 <= end_s - each.at_s < 30] for end_s in (SETTLED_S, MINUTES * 60))
    first, last = (median(each.memory_bytes for each in part) for part in (early, late))
    descriptors = " to ".join(f"{median(each.descriptors for each in part):.0f}" for part in (early, late))
    return [
        *(sessions, f"`{fault}`" if fault else "Correct", summary["verdict"], f"{summary['events_sent']:,}"),
        *(f"{first / 1e6:.0f} MB, {last / first - 1:+.1%}", descriptors, f"{size / 1e6:.1f} MB"),
        "; ".join(trend["message"] for trend in summary["trends"]) or "None",
    ]


def main() -> None:
    heading("Sessions", "Memo", "Verdict", "Events", "Memory", "Descriptors", "Folder", "Trends reported")
    with ThreadPoolExecutor(len(RUNS)) as pool:
        for cells in pool.map(soak, *zip(*RUNS, strict=True)):
            row(*cells)


if __name__ == "__main__":
    main()
