"""Every random decision of a scenario, drawn from separate seeded streams and recorded."""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from enum import IntEnum
from itertools import accumulate
from random import Random
from typing import Any

from tutti_agents.choices.numbers import Numbers

Source = Callable[[int], Any]  # `Random`, which is quick, or `Numbers`, which is small and gives the same
STREAMS = ("tasks", "values", "fusion", "timing")  # those that are recorded


class Stream(IntEnum):
    TASKS = 0
    VALUES = 1  # the model's own `uniform`, `randint` and so on
    FUSION = 2  # which events, in which order, and whether to probe
    TIMING = 3
    NOISE = 4
    FAULTS = 5
    EXPLORING = 255  # those between are for the model's streams


def key(seed: int, index: int, stream: int) -> int:
    return (seed << 64 | index) << 8 | stream


def generator(seed: int, index: int, stream: int) -> Random:
    return Random(key(seed, index, stream))


class Choices:
    """One stream of decisions. `record` holds the outcome of each, in order."""

    __slots__ = ("numbers", "random", "record")

    def __init__(self, seed: int, index: int, stream: int, source: Source = Numbers) -> None:
        self.numbers = source(key(seed, index, stream))
        self.random: Callable[[], float] = self.numbers.random
        self.record = array("d")

    def chance(self, probability: float) -> bool:
        if not 0 < probability < 1:
            return probability >= 1
        outcome = self.random() < probability
        self.record.append(outcome)
        return outcome

    def pick(self, weights: Sequence[float]) -> int:
        """An index, in proportion to the weights, of which at least one is above 0."""
        return self.pick_by_totals(list(accumulate(weights)))

    def pick_by_totals(self, totals: Sequence[float]) -> int:
        """The same, from the running totals of the weights."""
        chosen = bisect_right(totals, self.random() * totals[-1])
        self.record.append(chosen)
        return chosen

    def integer(self, low: int, high: int) -> int:
        if low == high:
            return low
        outcome = low + int(self.random() * (high - low + 1))
        self.record.append(outcome)
        return outcome

    def uniform(self, low: float, high: float) -> float:
        if low == high:
            return low
        outcome = low + self.random() * (high - low)
        self.record.append(outcome)
        return outcome

    def normal(self, mean: float, deviation: float) -> float:
        outcome = float(self.numbers.gauss(mean, deviation))
        self.record.append(outcome)
        return outcome


class Progress:
    """How far a scenario has come, and the streams that it draws from."""

    def __init__(self, seed: int, index: int, source: Source, *, offline: bool) -> None:
        """With no application, mostly tasks are drawn, and `Numbers` is seeded only when it is used."""
        self.seed, self.index, self.source = seed, index, Numbers if offline else source
        self.tasks = Choices(seed, index, 0, source)
        self.values, self.fusion, self.timing = [Choices(seed, index, each, self.source) for each in (1, 2, 3)]
        self.step = self.listed = 0  # steps so far, and those that were tasks
        self.latest_task = ""


def shares(weights: Sequence[float | None]) -> list[float]:
    """The weights, with what they leave of 1 shared equally among those that are None."""
    missing = weights.count(None)
    rest = 1 - sum(filter(None, weights))
    share = rest / missing if missing and rest > 1e-9 else 0.0
    return [share if weight is None else weight for weight in weights]
