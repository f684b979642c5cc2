"""Judges one scenario's outputs as they come: CARE first, then handlers, then invariants."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from tutti_agents.machine import Machine
from tutti_agents.operations import show
from tutti_agents.oracles import Defect, Violation, Watch
from tutti_agents.program import Property, Task
from tutti_agents.protocol import READY
from tutti_agents.routines import MODEL_FAULTS, ModelError
from tutti_agents.state import FUEL, AssertionBroken, State


class Referee:
    """The first violation, or the first error of the model, settles the scenario: nothing is judged after it."""

    def __init__(self, machine: Machine, state: State) -> None:
        self._machine = machine
        self._state = state
        self._claimed: dict[str, Watch] = {}  # by output, the latest trial that names it
        self.task: Task = machine.program.tasks[machine.program.root]  # the one in progress, or the latest
        self.watch: Watch | None = None  # the trial in progress
        self.ready_s: float | None = None
        self.last_output_s = 0.0
        self.last_output = ""  # since the last tick
        self.passed: Counter[tuple[str, Property]] = Counter()
        self.violation: Violation | None = None
        self.error: tuple[int, str] | None = None

    def settled(self) -> bool:
        return self.violation is not None or self.error is not None

    def sent(self, watch: Watch, fields: dict[str, Any], at_s: float) -> None:
        """The trial's next event has left, and no reply to it can have been read yet."""
        self._state.sent[watch.trial.events[len(watch.sent_s)].label] = fields
        watch.sent_s.append(at_s)
        self.watch = watch
        if watch.task.output is not None:
            self._claimed[watch.task.output] = watch

    def release_claims(self) -> None:
        """A tick sends events of its own, so an output may no more be held against an earlier interaction."""
        self._claimed.clear()

    def output(self, name: str, fields: dict[str, Any], at_s: float) -> None:
        self.last_output_s = at_s
        if self.ready_s is not None:
            self.last_output = name
        self.violation = self._judge(name, at_s)
        self._state.reply = fields
        for handler in self._machine.handlers.get(name, ()):
            self.run(handler)
        self.check_invariants()

    def malformed(self, problem: str) -> None:
        self.violation = self._unanswerable(Defect.MALFORMED, "a JSON object with a text `output`", problem)

    def check_invariants(self) -> None:
        self.run(self._machine.invariants, Property.INVARIANT)

    def run(self, routine: Callable[[State], Any] | None, counts_as: Property = Property.EXPECTATION) -> None:
        if routine is None or self.settled():
            return
        self.count_assertions()
        self._state.fuel = FUEL
        try:
            routine(self._state)
        except MODEL_FAULTS as error:
            self.caught(error)
        self.count_assertions(counts_as)

    def count_assertions(self, counts_as: Property = Property.EXPECTATION) -> None:
        if self._state.held:
            self.passed[self.task.name, counts_as] += self._state.held
            self._state.held = 0

    def caught(self, error: Exception) -> None:
        """Take note of what the model's code raised. The exception is not kept, as it would make a cycle."""
        if not isinstance(error, AssertionBroken):
            self._note_error(self._machine.routines.explain(error))
            return
        assertion = self._machine.program.assertions[error.assertion]
        expected = f"`{assertion.condition}`"
        if error.message is not None:
            expected = f"{show(error.message)} ({expected})"
        values = ", ".join(f"{read} = {show(value)}" for read, value in zip(assertion.reads, error.values, strict=True))
        self.violation = Violation(
            assertion.property, self.task.name, assertion.line, Defect.UNTRUE, expected, values or "it was false"
        )

    def _note_error(self, error: ModelError) -> None:
        self.error = error.line, error.message

    def _judge(self, name: str, at_s: float) -> Violation | None:
        watch, awaited = self.watch, name in self._machine.awaited_outputs
        if name == READY and self.ready_s is None:
            self.ready_s = at_s
        elif watch is not None and (watch.task.silent or name == watch.task.output):
            # An application task may take what a plain interaction has no use for; a fused one takes all.
            if watch.owed or watch.task.silent or watch.task.fused or not awaited:
                return watch.output(name, at_s)
        elif not awaited:
            return self._surplus(name, at_s)
        if awaited:
            self._state.unused[name] = self._state.unused.get(name, 0) + 1
        return None

    def _surplus(self, name: str, at_s: float) -> Violation | None:
        if name in self._claimed:
            return self._claimed[name].output(name, at_s)
        if self._machine.program.ticks:
            return None  # `call_X` returns it, and the model's checks judge it
        if name in self._machine.handlers and name not in self._machine.answers and name != READY:
            return None  # the model follows it, and no interaction counts it
        return self._unanswerable(Defect.UNWANTED, "only outputs that a task asks for", f"{show(name, 60)} came")

    def _unanswerable(self, defect: Defect, expected: str, got: str) -> Violation:
        return Violation(Property.RESPONSE, self.task.name, self.task.line, defect, expected, got)
