"""A scenario's choices, step by step, and what its steps have covered."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from tutti_agents.choices.rows import Row
from tutti_agents.judge.oracles import Watch
from tutti_agents.program.definitions import Interaction
from tutti_agents.program.places import numbering_of
from tutti_agents.program.runnable import Runnable
from tutti_agents.program.state import STREAMS, State
from tutti_agents.program.stepping import Node
from tutti_agents.totals import coverage
from tutti_agents.user.fusion import Trial
from tutti_agents.user.script import Script

MOST_STEPS = 5_000  # a longer scenario is played again from its seed
_Mark = tuple[str, Node | None, list[int]]  # a step's task, what remained after it, and each record's length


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

    def tasks(self) -> list[str]:
        return [step.task or "?" for step in self.steps if step.task != ""]


class Recording:
    """Make it before anything is drawn. For each action, call `begin`, and then `end` if it comes to an end."""

    hurried = False

    def __init__(self, state: State, script: Script) -> None:
        self._state = state
        self._script = script
        self._listed, self._latest = state.listed, state.latest_task
        self._task = ""  # of the action in progress
        self._marks: list[_Mark] = []
        self.covered: Counter[str] = Counter()

    def begin(self) -> bool:
        """False if the scenario is to end in place of this action."""
        state = self._state
        if state.listed > self._listed:
            self.covered[coverage.transition(self._latest, state.latest_task)] += 1
            self._listed, self._latest, self._task = state.listed, state.latest_task, state.latest_task
        return True

    def end(self) -> None:
        if len(self._marks) <= MOST_STEPS:
            self._marks.append(self._mark())
        self._task = ""

    def adjust(self, trial: Trial) -> Trial:
        return trial

    def note(self, task: Interaction, trial: Trial, watch: Watch) -> None:
        self.covered[coverage.trial(task, trial)] += 1

    def close(self) -> None:
        pass

    def forget(self) -> None:
        self._marks.clear()
        self._state.forget_choices()

    def steps(self, machine: Runnable) -> tuple[Step, ...]:
        if len(self._marks) > MOST_STEPS:
            return ()
        records, steps = self._state.recorded(), []
        marks: list[_Mark] = [
            ("", None, [0] * len(STREAMS)),
            *self._marks,
            *[self._mark()] * bool(self._task or not self._marks),
        ]
        for (_, node, starts), (task, _, ends) in pairwise(marks):
            spans = zip(STREAMS, starts, ends, strict=True)
            draws: dict[str, list[float] | None] = {name: records[name][a:b] for name, a, b in spans if a < b}
            place = numbering_of(machine).of(node or machine.nodes.get(machine.program.root))
            steps.append(Step(task, draws, place or 0))
        return tuple(steps)

    def _mark(self) -> _Mark:
        streams = vars(self._state)
        return self._task, self._script.node, [len(streams[name].record) if name in streams else 0 for name in STREAMS]
