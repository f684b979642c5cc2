"""What a scenario does next, in either style of model. A run and `generate` both follow this."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tutti_agents.choices import shares
from tutti_agents.program import FUEL, Check, Node, Runnable, State, Wait, evaluate, join, requests
from tutti_agents.program.definitions import Event, Interaction, Task

TASKS_KEPT = 10_000
_ERRAND_STEPS = 200


@dataclass(frozen=True, slots=True)
class Tick:
    symbol: str
    events: tuple[Event, ...]


@dataclass(frozen=True, slots=True)
class Bracket:
    """Before and after the steps of a task that is an interaction's operand."""

    task: Interaction
    opens: bool


# A task to perform; a node that must become ready; a tick, a wait or a check; or None, for a step with nothing to do.
Action = Task | Node | Bracket | Tick | Wait | Check | None


class _OutOfSteps(Exception):
    pass


class Script:
    def __init__(self, runnable: Runnable, state: State, max_steps: int, tasks_kept: int = TASKS_KEPT) -> None:
        self._runnable, self._state, self._max_steps, self._tasks_kept = runnable, state, max_steps, tasks_kept
        self._drawn = False  # an operator's step is open: whatever acts next completes it
        self.node: Node | None = None  # what remains of the tree in progress
        self.tasks: list[str] = []
        self.truncated = False
        self.answer = ""  # the output that the tick in progress is to return

    def actions(self) -> Iterator[Action]:
        """The variables must have been given their first values."""
        runnable, program = self._runnable, self._runnable.program
        if program.body is None:
            return self._tree(runnable.nodes[program.root])
        return self._procedure(runnable.routines[program.body](self._state))

    def stop(self) -> None:
        """Take no further step."""
        self._max_steps = 0

    def out_of_steps(self) -> bool:
        return self._state.step >= self._max_steps

    def _tree(self, node: Node | None) -> Iterator[Action]:
        state = self._state
        while node is not None:
            if state.step >= self._max_steps:
                self.truncated = True
                return
            state.leaf, state.stalled, state.fuel = None, False, FUEL
            self.node = node = node.step(state)
            if state.stalled:
                yield node
                continue
            state.step += 1
            leaf: Task | None = state.leaf
            if leaf is not None:
                self._list(leaf.name)
            if leaf is not None and leaf.nests:
                yield from self._nested(leaf)
                self.node = node
            else:
                yield leaf

    def _nested(self, task: Task) -> Iterator[Action]:
        """An `equivalent` of which some operand is a task."""
        assert isinstance(task, Interaction)
        weights = shares([self._runnable.routines.value(weight, self._state) for weight in task.weights])
        operand = task.events[self._state.fusion.pick(weights)]
        task = replace(task, events=(operand,), weights=(None,), nests=False)
        if operand.modality:
            yield task
            return
        yield Bracket(task, opens=True)
        yield from self._tree(self._runnable.nodes[operand.name])
        if not self.truncated:
            yield Bracket(task, opens=False)

    def errand(self, tasks: Sequence[str]) -> Iterator[Action]:
        """Tasks outside the scenario proper, which its limit on steps does not cut."""
        self._max_steps, self.tasks = self._state.step + _ERRAND_STEPS, []
        for name in tasks:
            if (node := self._runnable.nodes[name]).ready(self._state):
                yield from self._tree(node)

    def _procedure(self, body: Generator[requests.Request, Any, None]) -> Iterator[Action]:
        answer = None
        try:
            while True:
                answer = yield from self._serve(body.send(answer))
        except StopIteration:
            pass
        except _OutOfSteps:
            self.truncated = True

    def _serve(self, request: requests.Request) -> Generator[Action, None, Any]:
        state = self._state
        if isinstance(request, requests.Operate):
            return (yield from self._operate(request))
        if isinstance(request, requests.Perform):
            state.step -= self._drawn
            self._drawn = False
            yield from self._tree(self._runnable.nodes[request.task])
            if self.truncated:
                raise _OutOfSteps
        elif isinstance(request, requests.Call):
            yield self._tick(request.symbol or "")
            return self._runnable.program.output_aliases.get(self.answer, self.answer)
        else:
            if isinstance(request, Wait):
                self._take_step()
            yield request
        return None

    def _take_step(self) -> None:
        if not self._drawn:
            if self.out_of_steps():
                raise _OutOfSteps
            self._state.step += 1
        self._drawn, self._state.fuel = False, FUEL

    def _operate(self, request: requests.Operate) -> Generator[Action, None, Any]:
        state = self._state
        self._drawn = False
        self._take_step()
        value, awaited = evaluate(request, state)
        while awaited is not None:
            state.parts = request.parts  # whoever waits will ask for its probabilities
            try:
                yield awaited
            finally:
                state.parts = ()
            value, awaited = evaluate(request, state)
        self._drawn = True
        if not self._runnable.program.acts and value not in ("", None):
            self._list(join("", value))
        yield None
        return value

    def _tick(self, symbol: str) -> Tick:
        state, continued = self._state, not self._drawn and self.tasks[-1:] == [symbol]
        self._take_step()
        drawn, state.to_send = state.to_send, None
        # The ticks that carry one task's modalities are one task.
        if symbol and not (continued and drawn is not None):
            self._list(symbol)
        if drawn is not None:
            return Tick(symbol, tuple(self._runnable.program.drawable[label] for label in drawn))
        return Tick(symbol, (self._runnable.program.event_for(symbol),) if symbol else ())

    def _list(self, name: str) -> None:
        self._state.listed += 1
        self._state.latest_task = name
        if len(self.tasks) < self._tasks_kept:
            self.tasks.append(name)
