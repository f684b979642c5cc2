"""The CARE oracles: what a trial's events demand of the outputs, judged on the times they really left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from tutti_agents.judge.commands import Latency
from tutti_agents.judge.doubt import GUARD_FLOOR_S, Facts
from tutti_agents.judge.verdicts import Deadline, Defect, Sketch, Violation, in_words
from tutti_agents.program import Form, Interaction, Property, Shape, Timing, Trial

_PROPERTIES = {
    Form.PLAIN: Property.RESPONSE,
    Form.EQUIVALENT: Property.EQUIVALENCE,
    Form.REDUNDANT: Property.REDUNDANCY,
    Form.COMPLEMENTARY: Property.COMPLEMENTARITY,
    Form.ASSIGNED: Property.ASSIGNMENT,
}


@dataclass(frozen=True, slots=True)
class Answer:
    """One output that must come. The numbers are positions among the trial's events."""

    not_before: int
    counted_from: int
    held_for_window: bool = False  # it must not come before the window of `not_before` has closed


_PROPER, _REDUNDANT, _EARLY, _LATE = Shape.PROPER, Form.REDUNDANT, Timing.EARLY, Timing.LATE
_answer = cache(Answer)
_TO_THE_FIRST = (_answer(0, 0),)


def _answers(task: Interaction, trial: Trial) -> tuple[Answer, ...]:
    if task.output is None or task.forbidden:
        return ()
    last = len(trial.events) - 1
    if task.form is not _REDUNDANT:
        return () if trial.shape is not _PROPER else (_answer(last, last),) if last else _TO_THE_FIRST
    late = task.timing is _LATE
    if trial.shape is Shape.APART:
        return _answer(0, 0, late), _answer(1, 1, late)
    if late and set(task.events) <= set(trial.events):
        return (_answer(max(map(trial.events.index, task.events)), 0),)
    return (_answer(0, 0 if late or task.timing is _EARLY else last, late),)


def _busy_for_s(busy_s: Sequence[Sequence[float]], since_s: float, until_s: float) -> float:
    total_s = 0.0
    for start_s, end_s in busy_s:
        if (length_s := min(end_s, until_s) - max(start_s, since_s)) > 0:
            total_s, since_s = total_s + length_s, end_s
    return total_s


class Watch:
    """Follows one trial, from its first event until another interaction claims its output."""

    instead = ""  # what became of the output that is owed, if it came in a form that does not count
    busy_s: Sequence[Sequence[float]] = ()  # as in a `Deadline`

    def __init__(
        self, task: Interaction, trial: Trial, owed: Sequence[Answer] | None = None, allowed: Sequence[int] = ()
    ) -> None:
        """`allowed` are the events after each of which one more output may come, though none need."""
        self.task, self.trial, self.allowed = task, trial, tuple(allowed)
        self.owed = self.answers = _answers(task, trial) if owed is None else tuple(owed)
        self.sent_s: list[float] = []
        self.late_s: list[float] = []  # how long after its planned time each event left
        self.latencies: tuple[Latency, ...] = ()  # not yet counted
        self.answered_s: list[float] = []
        self.cut_in_s = 0.0  # when an output came before an event that it had to wait for
        self.earlier: list[float] | None = None  # when the output that must come before this one came
        self.others: tuple[Watch, ...] = ()
        self.property = Property.RESPONSE if task.silent else _PROPERTIES[task.form]
        if task.form is _REDUNDANT and len(trial.events) == 1 and not task.silent:
            self.property = Property.EQUIVALENCE
        if task.others:
            self._watch_others(owed)

    def _watch_others(self, owed: Sequence[Answer] | None) -> None:
        for further in self.task.others:
            other = Watch(further, self.trial, None if further.forbidden else owed, self.allowed)
            other.sent_s, other.late_s = self.sent_s, self.late_s
            self.others += (other,)
        for other in self.others:
            befores = (each for each in (self, *self.others) if each.task.output == other.task.after)
            other.earlier = next((each.answered_s for each in befores), None)

    def could_take(self, at_s: float) -> bool:
        """Whether an output at that time would be neither surplus nor overdue."""
        if self.owed:
            deadline = self.deadline()
            return self.owed[0].not_before < len(self.sent_s) and (deadline is None or at_s <= deadline.due_s)
        return bool(self.allowed) and self.allowed[0] < len(self.sent_s) and at_s <= self.closes_s()

    def closes_s(self) -> float:
        """After which the next output that is owed, or else allowed, is overdue."""
        if deadline := self.deadline():
            return deadline.due_s
        return self.sent_s[-1] + self.task.settings.window_s + self.task.settings.deadline_s

    def output(self, name: str | None, at_s: float) -> Violation | None:
        """Judge an output that is this trial's to judge."""
        if not self.owed and self.allowed and self.allowed[0] < len(self.sent_s):
            self.allowed = self.allowed[1:]
            return None
        if not self.owed:
            article = "another" if self.answered_s else "the output"
            surplus = self._violation(Defect.UNWANTED, f"{article} `{name}` came {self._after(at_s)}")
            return replace(surplus, is_repeat=bool(self.answered_s) and len(self.sent_s) == 1)
        answer = self.owed[0]
        if answer.not_before >= len(self.sent_s):
            unsent, self.cut_in_s = self.trial.events[answer.not_before].label, at_s
            return self._violation(Defect.UNWANTED, f"`{name}` came {self._after(at_s)}, before {unsent} was sent")
        if self.earlier is not None and len(self.earlier) <= len(self.answered_s):
            misplaced = self._violation(Defect.UNWANTED, f"`{name}` came before `{self.task.after}`")
            return replace(misplaced, property=Property.RESPONSE, sketch=self._sketch(has_gap=False))
        closes_s = self.sent_s[answer.not_before] + self.task.settings.window_s
        if answer.held_for_window and at_s < closes_s - GUARD_FLOOR_S:
            return self._violation(Defect.UNWANTED, f"`{name}` came {self._after(at_s)}, with the window still open")
        # Unless it is to come early, it may have been waiting for the latest event.
        trigger = answer.not_before if self.task.timing is _EARLY or len(self.owed) > 1 else -1
        since_s = closes_s if answer.held_for_window else self.sent_s[trigger]
        if self.busy_s:
            since_s += _busy_for_s(self.busy_s, since_s, at_s)
        self.latencies += (Latency(since_s, at_s, self.late_s[trigger] if self.late_s else 0.0, False, self.task.name),)
        if (
            at_s - self.sent_s[0] > self.task.settings.deadline_s
            and (deadline := self.deadline())
            and at_s > deadline.due_s
        ):
            got, self.latencies[-1].overdue = f"`{name}` came {in_words(at_s - deadline.due_s)} late", True
            return self._violation(Defect.UNANSWERED, got, (deadline, at_s))
        self.owed = self.owed[1:]
        self.answered_s.append(at_s)
        return None

    def waits_until_s(self) -> float:
        """If its events have all left and an output is owed, a time before which that cannot be overdue. Else 0."""
        is_waiting = self.owed and len(self.sent_s) == len(self.trial.events)
        return self.sent_s[0] + self.task.settings.deadline_s if is_waiting else 0.0

    def owed_since_s(self) -> float | None:
        """When the event left that an application may answer first, if it has not."""
        return (
            self.sent_s[self.owed[0].not_before] if self.owed and self.owed[0].not_before < len(self.sent_s) else None
        )

    def deadline(self) -> Deadline | None:
        """That of the next output owed, once the event that it runs from has been sent."""
        if not self.owed or self.owed[0].counted_from >= len(self.sent_s):
            return None
        return self._deadline_of(self.owed[0])

    def _deadline_of(self, answer: Answer) -> Deadline:
        since_s = self.sent_s[answer.counted_from]
        return Deadline(since_s, since_s + self.task.answer_s(), self.busy_s)

    def missing(self) -> Violation:
        return self._violation(Defect.UNANSWERED, self.instead or ("only one came" if self.answered_s else "none came"))

    def mistaken(self, name: str) -> Violation:
        """Another output has come in place of the one that is owed."""
        wrong = self._violation(Defect.UNWANTED, f"`{name}` came instead")
        return replace(wrong, property=Property.RESPONSE, output=name)

    def quiet_until_s(self, guard_s: float) -> float:
        """Until when nothing else may be sent, so that it cannot fuse with this trial or be taken for its answer."""
        settings = self.task.settings
        wait_s = settings.window_s + max(guard_s, settings.margin_s) if self.task.fused else 0.0
        if self.needs_silence() or self.allowed:
            wait_s = max(wait_s, settings.deadline_s)
        return self.sent_s[-1] + wait_s

    def needs_silence(self) -> bool:
        is_own = not self.answers and bool(self.task.output or self.task.silent)
        return is_own or (bool(self.others) and any(each.needs_silence() for each in self.others))

    def gap_ends_s(self) -> tuple[float, ...]:
        """When the two events whose distance decides the outcome were sent; empty until there are two."""
        if self.trial.gap is None or self.task.output is None:
            return ()
        first, second = self.trial.gap
        # Of events that must all fuse, one in the middle can cross the edge before the last is sent.
        second = min(second, len(self.sent_s) - 1)
        return (self.sent_s[first], self.sent_s[second]) if first < second else ()

    def facts(self, guard_s: float, stamped: bool) -> Facts:
        """How its events fell about the window's edge, as they really left. A late fusion ends by a timer."""
        facts = Facts(guard_s, stamped=stamped and self.task.timing is not _LATE)
        window_s, apart = self.task.settings.window_s, self.trial.shape is Shape.APART
        if self.trial.gap is not None and not self.trial.measuring:
            if not apart and (cut_in_s := max(each.cut_in_s for each in (self, *self.others))):
                facts.cut_in_s = cut_in_s - self.sent_s[0] - window_s
            if ends_s := self.gap_ends_s():
                facts.beyond_s = ends_s[1] - ends_s[0] - window_s
                facts.as_planned = (facts.beyond_s > 0) == apart
        return facts

    def _after(self, at_s: float) -> str:
        return f"{in_words(at_s - self.sent_s[-1])} after {self.trial.events[len(self.sent_s) - 1].label}"

    def _violation(self, defect: Defect, got: str, late: tuple[Deadline, float] | None = None) -> Violation:
        task, said = self.task, (self._expected(), got, late, self._sketch(has_gap=self.trial.gap is not None))
        return Violation(self.property, task.name, task.line, defect, *said, output=task.output or "")

    def _sketch(self, *, has_gap: bool) -> Sketch:
        task, sent_s = self.task, self.sent_s
        opens_s = (self.gap_ends_s() or sent_s)[0]
        wanted_s = tuple(
            (sent_s[each.not_before] + task.settings.window_s * each.held_for_window, self._deadline_of(each).due_s)
            for each in self.answers
            if max(each.not_before, each.counted_from) < len(sent_s)
        )
        window_s = (opens_s, opens_s + task.settings.window_s) if task.fused else None
        events = tuple(f"{each.modality} {each.name}" for each in self.trial.events[: len(sent_s)])
        return Sketch(task.output, self.trial.shape, window_s, wanted_s, has_gap, events)

    def _expected(self) -> str:
        task, labels = self.task, [event.label for event in self.trial.events]
        what = f"{('no', 'one', 'two')[len(self.answers)]} " + (f"`{task.output}`" if task.output else "output")
        if self.answers:
            what += f" within {in_words(task.settings.deadline_s)}"
            what += " of the window's close" if task.timing is _LATE else ""
        if len(labels) == 1:
            return f"{what} for {labels[0]}" + (" alone" if task.fused else "")
        what += f" for {' then '.join(labels[:6])}{' and more' * (len(labels) > 6)}"
        if ends_s := self.gap_ends_s():
            what += f", {in_words(ends_s[1] - ends_s[0])} apart with a window of {in_words(task.settings.window_s)}"
        return what
