"""`python -m benchmarks.web.prior RUNS...` fits the learned ranking's first weights to runs on the tuning four."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.measuring import heading, row
from benchmarks.web.runs import Run, read_runs
from benchmarks.web.tuning import TUNING
from tutti_agents.explorer.curiosity import NAMES, PRIOR
from tutti_agents.explorer.features import Array

_RIDGE = 10.0


def _fit(runs: Iterable[Run]) -> Array:
    lessons = np.array([lesson for run in runs for lesson in run.lessons])
    gains, features = np.log1p(lessons[:, 0]), lessons[:, 1:]
    return np.linalg.solve(features.T @ features + _RIDGE * np.eye(len(NAMES)), features.T @ gains)


def main() -> None:
    names = [each.name for each in TUNING]
    runs = [run for file in sys.argv[1:] for run in read_runs(Path(file)).values() if run.application in names]
    heading("Left out", "Actions", "Correlation of guessed and real gain")
    for name in names:
        lessons = np.array([lesson for run in runs if run.application == name for lesson in run.lessons])
        guesses = lessons[:, 1:] @ _fit(run for run in runs if run.application != name)
        row(name, len(lessons), f"{np.corrcoef(guesses, np.log1p(lessons[:, 0]))[0, 1]:.2f}")
    PRIOR.write_text(json.dumps(dict(zip(NAMES, _fit(runs).round(3).tolist(), strict=True)), indent=1) + "\n")


if __name__ == "__main__":
    main()
