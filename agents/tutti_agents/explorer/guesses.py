"""What a ranking answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tutti_agents.explorer.features import Array
from tutti_agents.explorer.views import PREDICTED, Deed, View


@dataclass(frozen=True, slots=True)
class Guess:
    where: Array  # for each element; they add up to 1
    how: Array  # for each element and each predicted kind


Ranking = Callable[[View, Sequence[Deed]], Guess]


def however(scores: Array) -> Guess:
    """With every kind of action as likely as any other."""
    return Guess(scores / (scores.sum() or 1), np.ones((len(scores), len(PREDICTED))) / len(PREDICTED))
