"""Interchangeable guesses at where a person acts next, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from tutti_agents.explorer.guesses import Guess, Ranking, however
from tutti_agents.explorer.network import learned
from tutti_agents.explorer.screens import Action
from tutti_agents.explorer.views import PREDICTED, SCROLLS, Deed, Kind, Name, View, area

_SELDOM = 0.02  # added to each kind's probability, as the traces have no long touches or sideways swipes
_LEAST = 1e-4  # for an action with no element under it


def largest_interactive(view: View, history: Sequence[Deed]) -> Guess:
    order = sorted({(each.interactive, area(each[:4])) for each in view.elements}, reverse=True)
    ranks = {key: rank for rank, key in enumerate(order, 1)}
    return however(np.array([1 / ranks[each.interactive, area(each[:4])] for each in view.elements]))


def at_random(random: Random) -> Ranking:
    return lambda view, history: however(np.array([random.random() for _ in view.elements]))


@dataclass(frozen=True, slots=True)
class Curious:
    """Has a search order controls by its `Curiosity`, to which the guess at people is one sign among many."""

    people: Ranking

    def __call__(self, view: View, history: Sequence[Deed]) -> Guess:
        return self.people(view, history)


def ranking_named(name: Name, random: Random, weights: bytes | None = None) -> Ranking:
    if name == "learned":
        return Curious(learned(weights))
    return learned(weights) if name == "people" else at_random(random) if name == "random" else largest_interactive


def weigh(guess: Guess, view: View, actions: Sequence[Action]) -> list[float]:
    """An element's heat goes to the smallest action of each kind that is over it, so a container gets what is left."""
    scores = np.full(len(actions), _LEAST)
    if not view.elements:
        return list(scores)
    leaves = np.array([each[:4] for each in view.elements], float)
    middles = (leaves[:, :2] + leaves[:, 2:]) / 2
    own = {each[:4]: number for number, each in enumerate(view.elements)}
    for kind in {action.kind for action in actions} - {Kind.BACK, Kind.KEY}:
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
