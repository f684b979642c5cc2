"""Interchangeable guesses at where a person acts next, and how."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from tutti_agents.explorer.features import FEATURES, Array, describe
from tutti_agents.explorer.screens import Action
from tutti_agents.explorer.views import PREDICTED, SCROLLS, Deed, Kind, Name, View, area

SHIPPED = Path(__file__).with_name("weights.safetensors")
_LAYERS = ("own", "among", "out")
_SELDOM = 0.02  # added to each kind's probability, as the traces have no long touches or sideways swipes
_LEAST = 1e-4  # for an action with no element under it


@dataclass(frozen=True, slots=True)
class Guess:
    where: Array  # for each element; they add up to 1
    how: Array  # for each element and each predicted kind


Ranking = Callable[[View, Sequence[Deed]], Guess]


def _however(scores: Array) -> Guess:
    return Guess(scores / (scores.sum() or 1), np.ones((len(scores), len(PREDICTED))) / len(PREDICTED))


def _softmax(logits: NDArray[np.float32], axis: int) -> Array:
    powers = np.exp(logits - logits.max(axis, keepdims=True), dtype=float)
    return np.asarray(powers / powers.sum(axis, keepdims=True))


def largest_interactive(view: View, history: Sequence[Deed]) -> Guess:
    order = sorted({(each.interactive, area(each[:4])) for each in view.elements}, reverse=True)
    ranks = {key: rank for rank, key in enumerate(order, 1)}
    return _however(np.array([1 / ranks[each.interactive, area(each[:4])] for each in view.elements]))


def at_random(random: Random) -> Ranking:
    return lambda view, history: _however(np.array([random.random() for _ in view.elements]))


class Learned:
    """The `elements` network, which `tutti.learning.networks` trains. The first axis is that of its members."""

    def __init__(self, weights: bytes) -> None:
        try:
            self._tensors: Mapping[str, NDArray[np.float32]] = safetensors.numpy.load(weights)
            self._logits(np.zeros((1, FEATURES), np.float32))
        except (SafetensorError, KeyError, ValueError, TypeError):
            raise ValueError("these are not the weights of an `elements` network, as safetensors") from None

    def __call__(self, view: View, history: Sequence[Deed]) -> Guess:
        if not view.elements:
            return _however(np.zeros(0))
        logits = self._logits(describe(view, history))
        return Guess(_softmax(logits[..., 0], 1).mean(0), _softmax(logits[..., 1:], 2).mean(0))

    def _logits(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        own, among, out = ((self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]) for name in _LAYERS)
        alone = np.maximum(features @ own[0] + own[1], 0)
        # The layer sees each element, and its difference from the mean. The mean's part is the same for all.
        of_element, of_difference = np.split(among[0], 2, 1)
        together = alone @ (of_element + of_difference)
        together += among[1] - alone.mean(1, keepdims=True) @ of_difference
        return np.asarray(np.maximum(together, 0, out=together) @ out[0] + out[1])


@cache
def learned(weights: bytes | None = None) -> Learned:
    return Learned(weights or SHIPPED.read_bytes())


def ranking_named(name: Name, random: Random, weights: bytes | None = None) -> Ranking:
    return learned(weights) if name == "learned" else at_random(random) if name == "random" else largest_interactive


def weigh(guess: Guess, view: View, actions: Sequence[Action]) -> list[float]:
    """An element's heat goes to the smallest action of each kind that is over it, so a container gets what is left."""
    scores = np.full(len(actions), _LEAST)
    if not view.elements:
        return list(scores)
    leaves = np.array([each[:4] for each in view.elements], float)
    middles = (leaves[:, :2] + leaves[:, 2:]) / 2
    own = {each[:4]: number for number, each in enumerate(view.elements)}
    for kind in {action.kind for action in actions} - {Kind.BACK}:
        column = PREDICTED.index(kind if kind in PREDICTED else Kind.LONG_TOUCH)
        heat, free = guess.where * (guess.how[:, column] + _SELDOM), np.ones(len(leaves), bool)
        for number in sorted((n for n, a in enumerate(actions) if a.kind is kind), key=lambda n: area(actions[n].box)):
            box = actions[number].box
            if box in own and kind not in SCROLLS:
                under = np.arange(len(leaves)) == own[box]
            else:
                under = free & ((box[:2] <= middles) & (middles <= box[2:])).all(1)
            scores[number] += heat[under].sum()
            free &= ~under
    return list(scores)
