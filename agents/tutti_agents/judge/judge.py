"""Judges one scenario's outputs as they come: CARE first, then handlers, then invariants."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any, NoReturn

from tutti_agents.judge.beside import Beside
from tutti_agents.judge.doubt import Facts, cause_of_doubt
from tutti_agents.judge.oracles import Watch
from tutti_agents.judge.verdicts import Deadline, Defect, Violation, in_words
from tutti_agents.program import FUEL, MODEL_FAULTS, AssertionBroken, Runnable, State, WrongType, show
from tutti_agents.program.definitions import Interaction, Program, Property, Rule, Settings, Task
from tutti_agents.totals import check_key
from tutti_agents.wire import READY

_EXPECTATION, _INVARIANT = Property.EXPECTATION, Property.INVARIANT
_FALLS_KEPT = 20


class Halt(Exception):
    """The judge has settled the scenario, or it is in doubt."""


@dataclass(slots=True, eq=False)  # or Python would give each a dictionary of its own
class Judge:
    """The first violation, or the first error of the model, settles the scenario: nothing is judged after it.

    With `strict`, as under the native protocol, every output must be accounted for. With `follows`, handlers still
    run after a violation, so that the model stays in step with the application and the scenario can go on.
    Only the judge sets `violation`, `error` and `doubt`. A doubt makes the attempt inconclusive, whatever was
    found, but for a malformed output.
    """

    runnable: Runnable
    state: State
    commands: list[Any]
    strict: bool
    follows: bool = False
    stamped: bool = False  # whether the application fuses by timestamps
    schemas: frozenset[str] = frozenset()  # outputs that have passed a check by the time they come
    lag_s: float = 0.0  # how far from a window's edge a gap must be planned, as things are
    over: bool = False  # whether the scenario has ended, and only lingers
    program: Program = field(init=False)
    task: Task = field(init=False)  # the one in progress, or the latest
    watch: Watch | None = None  # the trial in progress
    unready: list[int] = field(init=False)  # roles that await `ready`
    outputs: int = 0  # other than `ready`
    sent_s: float | None = None  # when the latest event left
    fused: Interaction | None = None  # the latest of those with a window to have ended
    fused_s: float = 0.0  # when its last event left
    last_output: str = ""  # forgotten at each tick
    last_output_s: float = 0.0
    owed: list[tuple[Rule, Deadline]] = field(default_factory=list)  # by `whenever`
    kept: dict[str, dict[str, Any] | None] = field(default_factory=dict)  # the last of each output that is named here
    observes: bool = False
    arming: bool = True  # whether a `whenever` can still make something owed
    patient: bool = True  # whether a missed deadline is worth making sure of
    misheard: bool = False  # whether an error has been injected, and not yet shown to be harmless
    erred_s: float = -inf  # when the latest was
    unsure: bool = False  # whether no check has passed since an inconclusive one
    passed: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))  # by `check_key`
    silences: list[str] = field(default_factory=list)  # checks that passed because nothing came
    undecided: tuple[str, ...] = ()  # checks whose gap landed in the guard band
    lone_events: list[tuple[str, bool]] = field(default_factory=list)  # of `early` tasks: was each answered early?
    violation: Violation | None = None
    if_answered: tuple[str | None, Violation] | None = None  # should that output come after all, this takes its place
    error: tuple[int, str] | None = None
    doubt: str | None = None
    disrupted: bool = False  # whether messages may have been lost, so that it cannot go on
    beside: Beside | None = None  # only if the model or the suite has any of that
    _claimed: dict[str | None, Watch] = field(default_factory=dict)  # by output, the latest trial that names it
    _states: dict[str, dict[str, Any]] = field(default_factory=dict)
    _triggered: list[bool] = field(init=False)

    def __post_init__(self) -> None:
        self.program = program = self.runnable.program
        self.task, self.unready = program.tasks[program.root], [*range(max(1, len(program.roles)) * self.strict)]
        self._triggered = [False] * len(program.rules)
        self.observes = bool(program.rules or program.lookbacks) and not self.state.offline
        self.state.on_broken = self.caught if self.follows else None

    def __enter__(self) -> None:
        """Inside, a halt or a fault of the model ends the work, and is not raised further."""

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, MODEL_FAULTS):
            self.caught(error)
        return isinstance(error, (Halt, *MODEL_FAULTS))

    def settled(self) -> bool:
        return self.violation is not None or self.error is not None

    def halted(self) -> bool:
        return self.violation is not None or self.error is not None or self.doubt is not None

    def listens(self) -> bool:
        return self.error is None and (self.violation is None or self.follows)

    def check(self) -> None:
        if self.violation is not None or self.error is not None or self.doubt is not None:
            raise Halt

    def fail(self, violation: Violation) -> NoReturn:
        self.violation = violation
        raise Halt

    def blame_model(self, problem: str, line: int | None = None) -> None:
        self.error = self.task.line if line is None else line, problem

    def weigh(self, facts: Facts) -> None:
        self.doubt = self.doubt or cause_of_doubt(facts)

    def disrupt(self, cause: str) -> None:
        self.doubt, self.disrupted = self.doubt if self.disrupted else cause, True

    def allow_for_error(self, injected: bool = True) -> None:
        """The user has sent something other than what the model meant, so a failure may be no defect."""
        if injected:
            self.misheard, self.erred_s = True, self.state.now_s

    def task_settings(self) -> Settings:
        return self.task.settings if isinstance(self.task, Interaction) else self.program.settings

    def start_afresh(self) -> None:
        """Nothing that was sent before now is held against the application any more."""
        self.violation = self.watch = self.if_answered = None
        self.doubt = self.doubt if self.disrupted else None
        self.owed.clear()
        if self.state.history:
            self.state.history.clear()
        self.release_claims()
        self.await_beats()

    def await_beats(self) -> None:
        """Each heartbeat is owed from now, while the device can hear."""
        if self.beside is not None and self.beside.beats:
            now_s, beats = self.state.now_s, self.beside.beats * (self.arming and not self.beside.is_deaf())
            self.owed[:] = [each for each in self.owed if each[0].condition]
            self.owed += ((rule, Deadline(now_s, now_s + rule.within_s)) for rule in beats)

    def deadline(self, since_s: float, length_s: float) -> Deadline:
        return Deadline(since_s, since_s + length_s, self.beside.busy_s if self.beside else ())

    def arm(self, watch: Watch, sent_s: float, late_s: float | None = None) -> None:
        """The trial's next event has left, and no reply to it can have been read yet."""
        watch.sent_s.append(sent_s)
        if late_s is not None:
            watch.late_s.append(late_s)
        self.watch = watch
        self._claimed[watch.task.output] = watch
        if watch.others:
            self._claimed.update((each.task.output, each) for each in watch.others)
        if self.beside:
            for each in (watch, *watch.others):
                each.busy_s = self.beside.busy_s
        if watch.trial.gap is not None and len(watch.sent_s) > 1:
            self.weigh(watch.facts(0.0, self.stamped))

    def clear_s(self) -> float:
        """How long the window of `fused` had been closed when the latest trial began; not above 0 if none has since."""
        began_s = max((each.sent_s[0] for each in self._claimed.values() if each.sent_s), default=0.0)
        return began_s - self.fused_s - self.fused.settings.window_s if self.fused else 0.0

    def owed_until_s(self) -> float:
        """When the last output that is still owed would be overdue."""
        trials = (each.sent_s[-1] + each.task.answer_s() for each in self._claimed.values() if each.owed)
        return max((*trials, *(deadline.due_s for rule, deadline in self.owed if rule.condition)), default=0.0)

    def release_claims(self) -> None:
        """A tick sends events of its own, so an output may no more be held against an earlier interaction."""
        self._claimed.clear()

    def count(self, task: str, kind: Property) -> None:
        self.passed[check_key(task, kind)] += 1

    def output(self, role: int, name: str, fields: dict[str, Any], at_s: float, is_change: bool) -> None:
        program, handlers = self.program, self.runnable.handlers
        key = f"{program.roles[role]}.{name}" if program.roles else name
        if self.beside is not None and self.beside.beats and not self.over and self._only_beats(self.beside, key, at_s):
            return
        if name in program.states:
            if self._states.get(key) == fields or (key in self._states and not is_change):
                self.came_in_vain(key, "it came, but repeated the state")
                return
            self._states[key] = fields
        self.state.reply = {"role": program.roles[role]} | fields if program.roles else fields
        self.last_output_s = at_s
        if self.runnable.unseen_fields:
            self.runnable.note_fields(self.state.reply)
        if self.over:
            self._judge_late(key, name, at_s, is_change)
            return
        if name in self.kept:
            self.kept[name] = fields
        if name == READY and role in self.unready:
            self.unready.remove(role)
            self._bank(key)
        elif is_change:
            self.outputs += 1
            self.last_output = name
            if name in self.schemas:
                self.count(f"schema of {name}", _EXPECTATION)
            if self.violation is None:
                self._judge(key, name, at_s)
        else:
            self.came_in_vain(key, "it came, but repeated the state")
        for handler in handlers.get(name, ()) if key == name else (*handlers.get(name, ()), *handlers.get(key, ())):
            self.run(handler)
        self.run(self.runnable.invariants, _INVARIANT)
        if self.violation is not None and not self.violation.output:
            self.violation = replace(self.violation, output=key)
        if self.observes:
            self.observe(at_s, key if is_change else None)

    def retells(self, role: int, name: str) -> bool:
        """Whether this output shows that the wrong one before it was an earlier answer again, and not its stand-in."""
        key = f"{self.program.roles[role]}.{name}" if self.program.roles else name
        if (
            self.if_answered is None
            or key not in (self.if_answered[0], self.if_answered[1].output)
            or self.is_malformed()
        ):
            return False
        self.violation, self.if_answered = self.if_answered[1], None
        return True

    def came_in_vain(self, key: str, how: str) -> None:
        for each in () if self.watch is None else (self.watch, *self.watch.others):
            if each.owed and key in (each.task.output, (each.task.output or "").rpartition(".")[2]):
                each.instead = how

    def observe(self, at_s: float, output: str | None = None) -> None:
        """Something was sent or has come, so what `whenever` and `was` follow may have changed."""
        if self.settled():
            return
        with self:
            for number, routine in enumerate(self.program.lookbacks):
                self.state.follow(number, self._holds(routine))
            for number, rule in enumerate(self.program.rules):
                was_true, self._triggered[number] = self._triggered[number], self._holds(rule.condition)
                if self._triggered[number] and not was_true and self.arming:
                    self.owed.append((rule, self.deadline(at_s, rule.within_s)))
                elif was_true and not self._triggered[number] and rule.is_timed and self.beside:
                    self.beside.fell_s.setdefault(rule, []).append(at_s)
                    del self.beside.fell_s[rule][:-_FALLS_KEPT]
            for rule, deadline in list(self.owed):
                if rule.condition and (self._holds(rule.holds) if rule.holds else output == rule.output):
                    self._pay(rule, deadline, at_s)

    def _only_beats(self, beside: Beside, key: str, at_s: float) -> bool:
        """Take the output as a heartbeat, if it is one. Returns whether nothing else is judged any more."""
        if key in beside.unheard:
            beside.unheard -= {key}
        for rule, deadline in [each for each in self.owed if not each[0].condition and each[0].output == key]:
            self._pay(rule, deadline, at_s)
            self.owed += [(rule, Deadline(at_s, at_s + rule.within_s))] * self.arming
        return beside.stays

    def _holds(self, routine: str) -> bool:
        self.state.fuel = FUEL
        try:
            return bool(self.runnable.routines[routine](self.state))
        except TypeError:  # it rests on an event that has not been sent yet
            return False

    def _pay(self, rule: Rule, deadline: Deadline, at_s: float) -> None:
        self.owed.remove((rule, deadline))
        if at_s <= deadline.due_s:
            self.count(rule.name, Property.RESPONSE)
        elif not self.settled():
            got = f"it was {in_words(at_s - deadline.due_s)} late"
            self.violation = replace(Violation.of_rule(rule, got), late=(deadline, at_s))

    def malformed(self, problem: str) -> None:
        """It takes the place of a violation that something might yet excuse."""
        if not self.settled() or (self.violation and (self.misheard or self.doubt) and not self.is_malformed()):
            expected = "a JSON object with a text `output`" if self.strict else "an output that `[receive]` can read"
            self.violation = self._unanswerable(Defect.MALFORMED, expected, problem)

    def is_malformed(self) -> bool:
        return self.violation is not None and self.violation.defect is Defect.MALFORMED

    def run(self, routine: Callable[[State], Any] | None, counts_as: Property | None = _EXPECTATION) -> None:
        if routine is None or self.error is not None or (self.violation is not None and not self.follows):
            return
        state = self.state
        if state.held:
            self.count_assertions()
        state.fuel = FUEL
        try:
            routine(state)
        except MODEL_FAULTS as error:
            self.caught(error)
        if state.held and counts_as is not None:
            self.passed[check_key(self.task.name, counts_as)] += state.held
        state.held = 0

    def count_assertions(self) -> None:
        if self.state.held:
            self.passed[check_key(self.task.name, _EXPECTATION)] += self.state.held
            self.state.held = 0

    def caught(self, error: Exception) -> None:
        """Take note of what the model's code raised. The exception is not kept, as it would make a cycle."""
        if not isinstance(error, AssertionBroken):
            explained = self.runnable.routines.explain(error)
            if not (isinstance(error, WrongType) and self.runnable.routines.blames_reply(error)):
                self.error = explained.line, explained.message
            elif self.violation is None:
                said = f"a reply whose field is {error.needed}", f"it was malformed: {show(error.value)} came"
                self.violation = Violation(Property.RESPONSE, self.task.name, explained.line, Defect.MALFORMED, *said)
        elif self.violation is None:
            assertion = self.program.assertions[error.assertion]
            expected = f"`{assertion.condition}`"
            if error.message is not None:
                expected = f"{show(error.message)} ({expected})"
            reads = zip(assertion.reads, error.values, strict=True)
            got = ", ".join(f"{read} = {show(value)}" for read, value in reads) or "it was false"
            self.violation = Violation(assertion.property, self.task.name, assertion.line, Defect.UNTRUE, expected, got)

    def _bank(self, key: str) -> None:
        if key in self.runnable.awaited_outputs:
            self.state.unused[key] = self.state.unused.get(key, 0) + 1

    def _judge(self, key: str, name: str, at_s: float) -> None:
        watch, current = self._claimed.get(key), self.watch
        if watch is not None and watch.owed:
            self._put_to(watch, key, at_s)
            return
        free = name in self.program.unsolicited or key in self.runnable.rule_outputs
        if current is not None and current.task.silent and not free:
            self.violation = current.output(key, at_s)
        elif watch is not None and watch.task.forbidden:
            if watch.sent_s is (current and current.sent_s):  # `no` holds only while its interaction lasts
                self._put_to(watch, key, at_s)
        elif free or (key in self.runnable.awaited_outputs and not (watch and watch is current and watch.task.fused)):
            # An application task may take what a plain interaction has no use for; a fused one takes all.
            self._bank(key)
        elif watch is not None:  # it is that trial's gap that could excuse this
            self.violation, self.watch = watch.output(key, at_s), watch
            if self.violation and current is not None and self._is_due(current, watch):
                self.violation, self.if_answered = current.mistaken(key), (current.task.output, self.violation)
        elif self.strict and not self.program.ticks and not self._only_followed(key, name):
            expected = "only outputs that a task asks for"
            unasked = self._unanswerable(Defect.UNWANTED, expected, f"{show(key, 60)} came")
            self.violation = current.mistaken(key[:60]) if current and self._is_due(current, None) else unasked
        elif current is not None and current.owed and key in self.runnable.answers:
            current.instead = current.instead or f"`{key}` came instead"

    def _is_due(self, current: Watch, claimant: Watch | None) -> bool:
        """Whether a wrong output is best told as that trial's answer."""
        is_own = claimant is not None and claimant.sent_s is current.sent_s
        return not is_own and bool(current.owed) and current.owed[0].not_before < len(current.sent_s)

    def _judge_late(self, key: str, name: str, at_s: float, is_change: bool) -> None:
        """Only an output of the model counts, and only if it would have been surplus before the end."""
        watch = self._claimed.get(key)
        is_owed = watch is not None and bool(watch.owed)
        if is_change and key in self.runnable.answers and not (is_owed or self.misheard or self.unsure):
            self._judge(key, name, at_s)
            if (surplus := self.violation) is not None:
                got = f"{surplus.got}, as a late output, when the scenario had ended"
                self.violation = replace(surplus, got=got, output=key)

    def _only_followed(self, key: str, name: str) -> bool:
        """The model follows it, and no interaction counts it."""
        handlers = self.runnable.handlers
        followed = name in self.kept or name in handlers or key in handlers or name in self.program.states
        return followed and key not in self.runnable.answers and name != READY

    def _put_to(self, watch: Watch, key: str, at_s: float) -> None:
        if watch.task.where is not None:
            self.run(self.runnable.routines[watch.task.where], None)  # a part of the trial's one check
        if self.violation is not None:
            # With `no x where c`, an x that fails c is not the one forbidden.
            if not self.is_malformed():
                broken = replace(self.violation, property=watch.property, task=watch.task.name)
                self.violation = None if watch.task.forbidden else broken
        elif self.error is None:
            self.violation = watch.output(key, at_s)
            self.commands += watch.latencies
            watch.latencies = ()

    def _unanswerable(self, defect: Defect, expected: str, got: str) -> Violation:
        return Violation(Property.RESPONSE, self.task.name, self.task.line, defect, expected, got)
