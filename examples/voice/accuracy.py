"""Prints the share of intents that were right at each noise level of a run, and fails if one is under its threshold."""

import sqlite3
import sys
import tomllib
from collections import Counter
from contextlib import closing
from pathlib import Path

LEAST = {30: 0.85, 20: 0.8, 15: 0.75}  # by signal-to-noise ratio. Other levels are only reported


def report(run: Path) -> bool:
    levels = tomllib.loads(Path(__file__).with_name("noise.toml").read_text())["variables"]["snr_db"]["values"]
    with closing(sqlite3.connect(f"{run.absolute().as_uri()}/run.sqlite?mode=ro", uri=True)) as store:
        verdicts = store.execute("SELECT scenario, verdict FROM scenarios").fetchall()
    counts, holds = Counter((levels[index % len(levels)], verdict) for index, verdict in verdicts), True
    print("SNR (dB)  right  accuracy  undecided  threshold")
    for level in dict.fromkeys([*levels, *LEAST]):
        right, decided = counts[level, "passed"], counts[level, "passed"] + counts[level, "failed"]
        accuracy, least = right / (decided or 1), LEAST.get(level, 0)
        holds &= accuracy >= least
        judged = f"{least:.0%} {'held' if accuracy >= least else 'BROKEN'}" if least else "none"
        undecided = counts[level, "inconclusive"] + counts[level, "errored"]
        print(f"{level:8}  {f'{right}/{decided}':>5}  {accuracy:8.0%}  {undecided:9}  {judged}")
    return holds


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "run.sqlite").is_file():
        sys.exit("give the folder of a run")
    sys.exit(0 if report(Path(sys.argv[1])) else 1)
