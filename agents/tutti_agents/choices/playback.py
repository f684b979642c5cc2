"""Plays a case. Every draw is checked against what the model allows at that moment, so any case is a legal walk."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from tutti_agents.choices.recording import Case, Recording
from tutti_agents.choices.streams import Choices
from tutti_agents.judge.oracles import Watch
from tutti_agents.judge.record import Message
from tutti_agents.program.definitions import Interaction
from tutti_agents.program.state import STREAMS, State
from tutti_agents.user.fusion import Shape, Trial
from tutti_agents.user.script import Script


@dataclass(slots=True)
class Cue:
    """How to play a case, and what came of that beyond a result."""

    case: Case
    salt: int = 0  # for new draws
    gap: tuple[Shape, float] | None = None  # forced on the last step's trial of that shape, whatever the margin
    most_tasks: Callable[[], float] = lambda: math.inf  # asked at each step
    on_message: Callable[[Message], None] | None = None
    strayed: bool = False  # the model did not allow the case's next task
    measured: Watch | None = None  # the trial whose gap was forced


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
        return int(self._keep(int(self._next(low, high, low, lambda: low + self._random() ** 2 * (high - low + 1)))))

    def uniform(self, low: float, high: float) -> float:
        if low == high:
            return low
        return self._keep(self._next(min(low, high), max(low, high), low, lambda: self._generator.uniform(low, high)))

    def normal(self, mean: float, deviation: float) -> float:
        return self._keep(self._next(-math.inf, math.inf, mean, lambda: self._generator.gauss(mean, deviation)))

    def _flatter(self, weights: Sequence[float]) -> int:
        totals = list(accumulate(math.sqrt(max(weight, 0)) for weight in weights))
        return self._generator.choices(range(len(totals)), cum_weights=totals)[0]


class Playback(Recording):
    def __init__(self, state: State, script: Script, cue: Cue) -> None:
        super().__init__(state, script)
        self._cue, self._at, self.hurried = cue, 0, not cue.case.pauses
        self._streams = {name: _Replayed(cue.case.seed, cue.salt, number) for number, name in enumerate(STREAMS)}
        if cue.case.steps:
            vars(state).update(self._streams)
            self._load()

    def begin(self) -> bool:
        steps, state = self._cue.case.steps, self._state
        task = state.latest_task if state.listed > self._listed else ""
        past_the_end = bool(steps) and self._at >= len(steps)
        self._cue.strayed = bool(steps) and not past_the_end and steps[self._at].task not in (None, task)
        if self._cue.strayed or (past_the_end and task) or state.listed > self._cue.most_tasks():
            return False
        return super().begin()

    def end(self) -> None:
        super().end()
        self._at += 1
        if self._cue.case.steps:
            self._load()

    def adjust(self, trial: Trial) -> Trial:
        cue = self._cue
        if cue.gap is None or trial.gap is None or (trial.shape, self._at + 1) != (cue.gap[0], len(cue.case.steps)):
            return trial
        (first, second), offsets_s = trial.gap, trial.offsets_s
        more_s = cue.gap[1] - (offsets_s[second] - offsets_s[first])
        moved_s = [at_s + more_s if place >= second else at_s for place, at_s in enumerate(offsets_s)]
        return replace(trial, offsets_s=tuple(min(at_s, moved_s[-1]) for at_s in moved_s), measuring=True)

    def note(self, task: Interaction, trial: Trial, watch: Watch) -> None:
        if trial.measuring:
            self._cue.measured = watch

    def _load(self) -> None:
        steps = self._cue.case.steps
        for name, stream in self._streams.items():
            given = steps[self._at].draws.get(name, []) if self._at < len(steps) else []
            stream.given = None if given is None else deque(given)
        if self._at >= len(steps):
            self._script.stop()
