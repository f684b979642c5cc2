"""Plays a case. Every draw is checked against what the model allows at that moment, so any case is a legal walk."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from tutti_agents.choices import STREAMS, Choices, Cue, Progress, Recording

Draws = Mapping[str, Sequence[float] | None]


@dataclass(slots=True)
class Replay(Cue):
    """How to play a case, and what came of that beyond a result."""

    salt: int = 0  # for new draws
    gap: tuple[str, float] | None = None  # forced on the last step's trial of that shape, whatever the margin
    most_tasks: Callable[[], float] = lambda: math.inf  # asked at each step
    avoided: Collection[str] = ()  # tasks at which it ends, as they may kill the application
    strayed: bool = False  # the model did not allow the case's next task

    def recording(self, progress: Progress) -> Recording:
        return _Playback(progress, self)


class _Replayed(Choices):
    """Where the case has no draw that is possible, it takes the simplest. New draws favour rare outcomes."""

    __slots__ = ("given",)
    given: deque[float] | None

    def _next(self, low: float, high: float, simplest: float, new: Callable[[], float]) -> float:
        outcome = new() if self.given is None else self.given.popleft() if self.given else simplest
        return outcome if low <= outcome <= high else simplest

    def _keep(self, outcome: float) -> float:
        self.record.append(outcome)
        return outcome

    def chance(self, probability: float) -> bool:
        if not 0 < probability < 1:
            return probability >= 1
        return bool(self._keep(bool(self._next(0, 1, 0, lambda: self._flatter([1 - probability, probability])))))

    def pick_by_totals(self, totals: Sequence[float]) -> int:
        weights = [high - low for low, high in pairwise([0, *totals])]
        first = next(index for index, weight in enumerate(weights) if weight > 0)
        chosen = int(self._next(0, len(weights) - 1, first, lambda: self._flatter(weights)))
        return int(self._keep(chosen if weights[chosen] > 0 else first))

    def integer(self, low: int, high: int) -> int:
        if low == high:
            return low
        return int(self._keep(int(self._next(low, high, low, lambda: low + self.random() ** 2 * (high - low + 1)))))

    def uniform(self, low: float, high: float) -> float:
        if low == high:
            return low
        return self._keep(self._next(min(low, high), max(low, high), low, lambda: low + self.random() * (high - low)))

    def normal(self, mean: float, deviation: float) -> float:
        if self.given is None:
            return super().normal(mean, deviation)
        return self._keep(self.given.popleft() if self.given else mean)

    def _flatter(self, weights: Sequence[float]) -> int:
        totals = list(accumulate(math.sqrt(max(weight, 0)) for weight in weights))
        return bisect_right(totals, self.random() * totals[-1])


def load_draws(progress: Progress, draws: Draws, salt: int = 0) -> None:
    """Have the streams give these outcomes next. None stands for new ones."""
    for number, name in enumerate(STREAMS):
        if not isinstance(stream := getattr(progress, name), _Replayed):
            setattr(progress, name, stream := _Replayed(progress.seed, salt, number))
        stream.given = None if (given := draws.get(name, ())) is None else deque(given)


class _Playback(Recording):
    def __init__(self, progress: Progress, cue: Replay) -> None:
        super().__init__(progress)
        self._cue, self._steps, self._at, self.hurried = cue, cue.case.steps, 0, not cue.case.pauses
        self._load()

    def allows(self, task: str) -> bool:
        cue = self._cue
        cue.strayed = self._at < len(self._steps) and self._steps[self._at].task not in (None, task)
        is_enough = (self.is_over and task) or self._progress.listed > cue.most_tasks()
        return not (cue.strayed or is_enough or task in cue.avoided)

    def end(self, task: str, remains: object) -> None:
        super().end(task, remains)
        self._at += 1
        self._load()

    def forced_gap_s(self, shape: str) -> float | None:
        gap = self._cue.gap
        return gap[1] if gap and (shape, self._at + 1) == (gap[0], len(self._steps)) else None

    def _load(self) -> None:
        if self._steps:
            self.is_over = self._at >= len(self._steps)
            if not self.is_over:
                load_draws(self._progress, self._steps[self._at].draws, self._cue.salt)
