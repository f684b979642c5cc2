"""On how many of ten seeds 300 scenarios find each of Memo's seeded faults, with the right property."""

import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.measuring import MEMO, heading, row, tutti

SEEDS = range(1, 11)
AT_ONCE = 5  # runs mostly wait, and nothing here is timed


def failures(fault: str, breaks: list[str], seed: int) -> int:
    summary = tutti(
        "demo", "--fault", fault, "--scenarios", 300, "--seed", seed, "--local", "--no-shrink", "--json"
    ).summary
    return sum(finding["count"] for finding in summary["findings"] if finding["property"] in breaks)


def main() -> None:
    heading("Fault", "Property", "Seeds that find it", "Scenarios of 300 that show it")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        faults = tomllib.loads((MEMO / "faults.toml").read_text(encoding="utf-8"))
        for fault, entry in ((name, entry) for name, entry in faults.items() if "breaks" in entry):
            counts = list(pool.map(partial(failures, fault, entry["breaks"]), SEEDS))
            found = f"{sum(map(bool, counts))} of {len(SEEDS)}"
            row(f"`{fault}`", " or ".join(entry["breaks"]), found, f"{min(counts)} to {max(counts)}")


if __name__ == "__main__":
    main()
