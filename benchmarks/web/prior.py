"""`python -m benchmarks.web.prior RUNS...` fits the learned ranking's first weights to runs on the tuning four."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.measuring import heading, row
from benchmarks.web.runs import Run, read_runs
from benchmarks.web.tuning import TUNING
from tutti_agents.explorer.curiosity import NAMES, PRIOR, softened
from tutti_agents.explorer.features import Array

_RIDGE = 100.0
_STEPS = 60


def _lessons(runs: Iterable[Run]) -> tuple[Array, Array]:
    lessons = np.array([lesson for run in runs for lesson in run.lessons])
    return lessons[:, 1:], np.array([softened(gain) for gain in lessons[:, 0]])


def _fit(features: Array, gains: Array) -> Array:
    """Poisson regression, by Newton's method with cautious steps."""
    weights = np.zeros(len(NAMES))
    for _ in range(_STEPS):
        guesses = np.exp(features @ weights)
        curvature = (features.T * np.maximum(guesses, gains)) @ features + _RIDGE * np.eye(len(NAMES))
        weights += np.linalg.solve(curvature, features.T @ (gains - guesses) - _RIDGE * weights)
    return weights


def main() -> None:
    names = [each.name for each in TUNING]
    runs = [run for file in sys.argv[1:] for run in read_runs(Path(file)).values() if run.application in names]
    heading("Left out", "Actions", "Share of the gain in the fifth that is guessed best")
    for name in names:
        features, gains = _lessons(run for run in runs if run.application == name)
        best = np.argsort(-features @ _fit(*_lessons(run for run in runs if run.application != name)))
        row(name, len(gains), f"{gains[best[: len(best) // 5]].sum() / gains.sum():.0%}")
    weights = _fit(*_lessons(runs)).round(3).tolist()
    PRIOR.write_text(json.dumps(dict(zip(NAMES, weights, strict=True)), indent=1) + "\n")


if __name__ == "__main__":
    main()
