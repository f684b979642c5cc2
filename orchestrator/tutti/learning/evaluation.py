"""How high each ranking puts the element that the person chose."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tutti.errors import needing
from tutti.learning.traces import Step
from tutti.learning.weights import USUAL_RATE, read_provenance, read_weights, tag_of
from tutti_agents.explorer import Array, centre, largest_interactive, learned

TOPS = (1, 3, 5, 10)
Scorer = Callable[[Step], Mapping[str, Array]]  # by the ranking's name, a score for each element


@dataclass(frozen=True, slots=True)
class Figures:
    ranking: str
    steps: int
    top: dict[int, float]  # in per cent
    mean_rank: float


def heuristics(tag_rates: Mapping[str, float]) -> Scorer:
    def score(step: Step) -> dict[str, Array]:
        view = step.deed.view
        last = next((deed.point for deed in reversed(step.history) if deed.point), (0, 0))
        nearness = [e.interactive + 1 / (2 + math.dist(last, centre(e[:4]))) for e in view.elements]
        return {
            "random": np.zeros(len(view.elements)),
            "interactive, nearest": np.array(nearness),
            "interactive, largest": largest_interactive(view, step.history).where,
            "tag's rate in training": np.array([tag_rates.get(tag_of(each), USUAL_RATE) for each in view.elements]),
        }

    return score


def network(path: Path, title: str | None = None) -> Scorer:
    name = read_provenance(path).network
    title = title or f"{name} ({path})"
    if name == "elements":
        ranking = learned(read_weights(path))
        return lambda step: {title: ranking(step.deed.view, step.history).where}
    with needing("train", f"the `{name}` network"):
        from tutti.learning.training import scorer
    score = scorer(path, name)
    return lambda step: {f"{title}, {way}": scores for way, scores in score(step).items()}


def evaluate(steps: Iterable[Step], scorers: Iterable[Scorer]) -> list[Figures]:
    """On the steps that have a target. A tie counts as it would on average, if it were broken at random."""
    outcomes: dict[str, list[list[float]]] = defaultdict(list)
    for step in (step for step in steps if step.deed.target >= 0):
        for name, scores in (each for score in scorers for each in score(step).items()):
            above, level = (scores > scores[step.deed.target]).sum(), (scores == scores[step.deed.target]).sum()
            hits = [100 * min(max((top - above) / level, 0), 1) for top in TOPS]
            outcomes[name].append([*hits, above + (level + 1) / 2])
    means = {name: np.mean(rows, 0).round(2).tolist() for name, rows in outcomes.items()}
    return [Figures(name, len(outcomes[name]), dict(zip(TOPS, m, strict=False)), m[-1]) for name, m in means.items()]
