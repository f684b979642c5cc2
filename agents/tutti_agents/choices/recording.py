"""A scenario's choices, step by step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from tutti_agents.choices.rows import Row
from tutti_agents.choices.streams import STREAMS, Progress

MOST_STEPS = 5_000  # a longer scenario is played again from its seed
_MARK = 2 + len(STREAMS)  # a step's task, what remained after it, and how much each stream had drawn


@dataclass(frozen=True, slots=True)
class Step:
    task: str | None  # empty if it performed none, and None for whichever comes
    draws: dict[str, list[float] | None] = field(default_factory=dict)  # by stream; None for new ones
    place: int = 0  # equal for steps that began at the same place in the task tree


@dataclass(frozen=True, slots=True)
class Case:
    """All that it takes to play one scenario again. Its first step is what came before any task."""

    seed: int
    index: int
    steps: tuple[Step, ...] = ()  # with none, the seed gives them
    pauses: bool = True  # if not, the person thinks for as short a time as the model allows
    noise: bool = True  # if not, the sensors are ideal
    faults: bool = True  # if not, none is injected
    row: Row | None = None  # of the suite's design
    linger_s: float = 0.0  # how long to listen for a late output
    spared: tuple[str, ...] = ()  # kinds of a sensor's own faults that are left out
    stays: bool = False  # whether it waits at its end for each shared heartbeat that it has not had

    def tasks(self) -> list[str]:
        """A last step for whichever task comes failed before one had begun."""
        steps = self.steps[:-1] if self.steps and self.steps[-1].task is None else self.steps
        return [step.task or "?" for step in steps if step.task != ""]


@dataclass(slots=True)
class Cue:
    """Has a worker play a case in place of drawing one."""

    case: Case
    on_message: Callable[[Any], None] | None = None
    sent_gap_s: float | None = None  # a gap that was forced, as it really left
    path: Sequence[Any] = ()  # moves for an explorer to follow, as its search may have changed since it made them

    def recording(self, progress: Progress) -> "Recording":
        raise NotImplementedError


@dataclass(slots=True)
class Opening(Cue):
    """The first steps that a case's seed gives."""

    steps: int = 1

    def recording(self, progress: Progress) -> "Recording":
        return _Opened(progress, self.steps)


class Recording:
    """Make it before anything is drawn. For each action, call `allows`, and then `end` if it comes to an end."""

    hurried = False  # whether the person thinks for as short a time as the model allows
    is_over = False  # whether no further step is to be taken

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._marks: list[Any] = []

    def allows(self, task: str) -> bool:
        """False if the scenario is to end in place of this action."""
        return True

    def end(self, task: str, remains: object) -> None:
        if len(self._marks) <= MOST_STEPS * _MARK:
            it = self._progress
            tasks, values, fusion, timing = it.tasks.record, it.values.record, it.fusion.record, it.timing.record
            self._marks += task, remains, len(tasks), len(values), len(fusion), len(timing)

    def forced_gap_s(self, shape: str) -> float | None:
        return None

    def close(self, *, truncated: bool) -> None:
        pass

    def draws(self) -> dict[str, list[float]]:
        return {name: getattr(self._progress, name).record.tolist() for name in STREAMS}

    def settle(self, place_of: Callable[[Any], int]) -> None:
        """Keep only the number of what remained after each step, which is smaller."""
        marks, at = self._marks, len(self._marks) - _MARK + 1
        while at > 0 and type(marks[at]) is not int:
            marks[at], at = place_of(marks[at]), at - _MARK

    def forget(self, steps_kept: int) -> None:
        """All but the latest steps, and what came before the first."""
        marks = self._marks
        if (gone := len(marks) - steps_kept * _MARK) >= (1 + steps_kept) * _MARK:
            for at, name in enumerate(STREAMS, 2):
                first, end = marks[at], marks[gone - _MARK + at]
                del getattr(self._progress, name).record[first:end]
                marks[gone + at :: _MARK] = [drawn - (end - first) for drawn in marks[gone + at :: _MARK]]
            marks[1] = marks[gone - _MARK + 1]
            del marks[_MARK:gone]

    def steps(self, unfinished: str | None, place_of: Callable[[Any], int]) -> tuple[Step, ...]:
        """`unfinished` is the task in progress, if there is one, or None on the way to the next."""
        if len(self._marks) > MOST_STEPS * _MARK:
            return ()
        records, steps = self.draws(), []
        marks = [self._marks[at : at + _MARK] for at in range(0, len(self._marks), _MARK)]
        marks += [[unfinished, None]] * (unfinished != "" or not marks)
        marks[-1][2:] = map(len, records.values())  # a handler may draw after the last step
        for (_, node, *starts), (task, _, *ends) in pairwise([["", None, *[0] * len(STREAMS)], *marks]):
            spans = zip(STREAMS, starts, ends, strict=True)
            place = node if type(node) is int else place_of(node)
            steps.append(Step(task, {name: records[name][a:b] for name, a, b in spans if a < b}, place))
        return tuple(steps)


class _Opened(Recording):
    def __init__(self, progress: Progress, steps: int) -> None:
        super().__init__(progress)
        self._steps = steps

    def end(self, task: str, remains: object) -> None:
        self.is_over = self._progress.step >= self._steps
