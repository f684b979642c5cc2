"""Judges one scenario's outputs as they come: CARE first, then handlers, then invariants."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tutti_agents.judge.oracles import Deadline, Defect, Violation, Watch, in_words
from tutti_agents.program.definitions import Interaction, Property, Rule, Settings, Task
from tutti_agents.program.operations import show
from tutti_agents.program.routines import MODEL_FAULTS, ModelError
from tutti_agents.program.runnable import Runnable
from tutti_agents.program.state import FUEL, AssertionBroken, State
from tutti_agents.wire.native import READY


class Judge:
    """The first violation, or the first error of the model, settles the scenario: nothing is judged after it.

    With `strict`, as under the native protocol, every output must be accounted for. With `follows`, handlers still
    run after a violation, so that the model stays in step with the application and the scenario can go on.
    """

    def __init__(self, machine: Runnable, state: State, *, strict: bool, follows: bool = False) -> None:
        self._machine = machine
        self._program = program = machine.program
        self._state = state
        self._strict = strict
        self.follows = follows
        state.on_broken = self.caught if follows else None
        self._claimed: dict[str, Watch] = {}  # by output, the latest trial that names it
        self._states: dict[str, dict[str, Any]] = {}
        self._triggered = [False] * len(program.rules)
        self.task: Task = program.tasks[program.root]  # the one in progress, or the latest
        self.watch: Watch | None = None  # the trial in progress
        self.unready = set(range(max(1, len(program.roles)))) if strict else set()  # roles that await `ready`
        self.outputs = 0  # other than `ready`
        self.last_output_s = 0.0
        self.last_output = ""  # since the last tick
        self.owed: list[tuple[Rule, Deadline]] = []  # by `whenever`
        self.kept: dict[str, dict[str, Any] | None] = {}  # the last of each output that is named here
        self.arming = True
        self.timed: Watch | None = None  # the trial that the latest output went to
        self.passed: Counter[tuple[str, Property]] = Counter()
        self.violation: Violation | None = None
        self.error: tuple[int, str] | None = None

    def settled(self) -> bool:
        return self.violation is not None or self.error is not None

    def listens(self) -> bool:
        return self.error is None and (self.violation is None or self.follows)

    def task_settings(self) -> Settings:
        return self.task.settings if isinstance(self.task, Interaction) else self._program.settings

    def start_afresh(self) -> None:
        """Nothing that was sent before now is held against the application any more."""
        self.violation = self.watch = None
        self.owed.clear()
        self.release_claims()

    def arm(self, watch: Watch) -> None:
        """The trial's next event has left, and no reply to it can have been read yet."""
        self.watch = watch
        for each in watch.everything():
            if each.task.output is not None:
                self._claimed[each.task.output] = each

    def release_claims(self) -> None:
        """A tick sends events of its own, so an output may no more be held against an earlier interaction."""
        self._claimed.clear()

    def output(self, role: int, name: str, fields: dict[str, Any], at_s: float, *, is_change: bool = True) -> None:
        program = self._program
        key = f"{program.roles[role]}.{name}" if program.roles else name
        if name in program.states:
            if self._states.get(key) == fields or (key in self._states and not is_change):
                return
            self._states[key] = fields
        self._state.reply = {"role": program.roles[role]} | fields if program.roles else fields
        self.last_output_s = at_s
        if name in self.kept:
            self.kept[name] = fields
        if name == READY and role in self.unready:
            self.unready.remove(role)
            self._bank(key)
        elif is_change:
            self.outputs += 1
            self.last_output = name
            if not self.settled():
                self._judge(key, name, at_s)
        for handler in (
            *self._machine.handlers.get(name, ()),
            *(self._machine.handlers.get(key, ()) if key != name else ()),
        ):
            self.run(handler)
        self.check_invariants()
        self.observe(at_s, key if is_change else None)

    def observe(self, at_s: float, output: str | None = None) -> None:
        """Something was sent or has come, so what `whenever` and `was` follow may have changed."""
        if self.settled() or not (self._program.rules or self._program.lookbacks):
            return
        try:
            for number, routine in enumerate(self._program.lookbacks):
                self._state.follow(number, self._holds(routine))
            for number, rule in enumerate(self._program.rules):
                was_true, self._triggered[number] = self._triggered[number], self._holds(rule.condition)
                if self._triggered[number] and not was_true and self.arming:
                    self.owed.append((rule, Deadline(at_s, at_s + rule.within_s)))
            for rule, deadline in list(self.owed):
                if self._holds(rule.holds) if rule.holds else output == rule.output:
                    self._pay(rule, deadline, at_s)
        except MODEL_FAULTS as error:
            self.caught(error)

    def _holds(self, routine: str) -> bool:
        self._state.fuel = FUEL
        try:
            return bool(self._machine.routines[routine](self._state))
        except TypeError:  # it rests on an event that has not been sent yet
            return False

    def _pay(self, rule: Rule, deadline: Deadline, at_s: float) -> None:
        self.owed.remove((rule, deadline))
        if at_s <= deadline.due_s:
            self.passed[rule.name, Property.RESPONSE] += 1
        elif not self.settled():
            got = f"it was {in_words(at_s - deadline.due_s)} late"
            self.violation = replace(Violation.of_rule(rule, got), late=(deadline, at_s))

    def malformed(self, problem: str) -> None:
        self.violation = self._unanswerable(Defect.MALFORMED, "a JSON object with a text `output`", problem)

    def check_invariants(self) -> None:
        self.run(self._machine.invariants, Property.INVARIANT)

    def run(self, routine: Callable[[State], Any] | None, counts_as: Property | None = Property.EXPECTATION) -> None:
        if routine is None or not self.listens():
            return
        self.count_assertions()
        self._state.fuel = FUEL
        try:
            routine(self._state)
        except MODEL_FAULTS as error:
            self.caught(error)
        self.count_assertions(counts_as)

    def count_assertions(self, counts_as: Property | None = Property.EXPECTATION) -> None:
        if self._state.held and counts_as is not None:
            self.passed[self.task.name, counts_as] += self._state.held
        self._state.held = 0

    def caught(self, error: Exception) -> None:
        """Take note of what the model's code raised. The exception is not kept, as it would make a cycle."""
        if not isinstance(error, AssertionBroken):
            self._note_error(self._machine.routines.explain(error))
            return
        if self.violation is not None:
            return
        assertion = self._program.assertions[error.assertion]
        expected = f"`{assertion.condition}`"
        if error.message is not None:
            expected = f"{show(error.message)} ({expected})"
        reads = zip(assertion.reads, error.values, strict=True)
        got = ", ".join(f"{read} = {show(value)}" for read, value in reads) or "it was false"
        self.violation = Violation(assertion.property, self.task.name, assertion.line, Defect.UNTRUE, expected, got)

    def _note_error(self, error: ModelError) -> None:
        self.error = error.line, error.message

    def _bank(self, key: str) -> None:
        if key in self._machine.awaited_outputs:
            self._state.unused[key] = self._state.unused.get(key, 0) + 1

    def _judge(self, key: str, name: str, at_s: float) -> None:
        watch, current = self._claimed.get(key), self.watch
        free = name in self._program.unsolicited or key in self._machine.rule_outputs
        if watch is not None and watch.owed:
            self._put_to(watch, key, at_s)
        elif current is not None and current.task.silent and not free:
            self.violation = current.output(key, at_s)
        elif watch is not None and watch.task.forbidden:
            if watch.sent_s is (current and current.sent_s):  # `no` holds only while its interaction lasts
                self._put_to(watch, key, at_s)
        elif free or (key in self._machine.awaited_outputs and not (watch and watch is current and watch.task.fused)):
            # An application task may take what a plain interaction has no use for; a fused one takes all.
            self._bank(key)
        elif watch is not None:
            self.violation = watch.output(key, at_s)
        elif self._strict and not self._program.ticks and not self._only_followed(key, name):
            self.violation = self._unanswerable(
                Defect.UNWANTED, "only outputs that a task asks for", f"{show(key, 60)} came"
            )

    def _only_followed(self, key: str, name: str) -> bool:
        """The model follows it, and no interaction counts it."""
        followed = (
            name in self.kept
            or name in self._machine.handlers
            or key in self._machine.handlers
            or name in self._program.states
        )
        return followed and key not in self._machine.answers and name != READY

    def _put_to(self, watch: Watch, key: str, at_s: float) -> None:
        self.timed = watch
        self.run(self._machine.routines.optional(watch.task.where), None)  # a part of the trial's one check
        if not self.settled():
            self.violation = watch.output(key, at_s)
        elif self.violation is not None:
            # With `no x where c`, an x that fails c is not the one forbidden.
            broken = replace(self.violation, property=watch.property, task=watch.task.name)
            self.violation = None if watch.task.forbidden else broken

    def _unanswerable(self, defect: Defect, expected: str, got: str) -> Violation:
        return Violation(Property.RESPONSE, self.task.name, self.task.line, defect, expected, got)
