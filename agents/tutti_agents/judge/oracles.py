"""The CARE oracles: what a trial's events demand of the outputs, judged on the times they really left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from tutti_agents.program.definitions import Form, Interaction, Property, Rule, Timing
from tutti_agents.user.fusion import Shape, Trial

GUARD_FLOOR_S = 0.010
NEAR_THE_EDGE = "a gap landed within the guard band of the window's edge"
_PROPERTIES = {
    Form.PLAIN: Property.RESPONSE,
    Form.EQUIVALENT: Property.EQUIVALENCE,
    Form.REDUNDANT: Property.REDUNDANCY,
    Form.COMPLEMENTARY: Property.COMPLEMENTARITY,
    Form.ASSIGNED: Property.ASSIGNMENT,
}


class Defect(StrEnum):
    UNANSWERED = "unanswered"  # late, or never
    UNWANTED = "unwanted"  # too soon, or one too many
    MALFORMED = "malformed"
    UNTRUE = "untrue"  # an assertion of the model


@dataclass(frozen=True, slots=True)
class Deadline:
    since_s: float  # when the event that it waits on was sent
    due_s: float


@dataclass(frozen=True, slots=True)
class Sketch:
    """The trial that failed, for drawing it and for measuring its window."""

    output: str | None
    shape: Shape
    window_s: tuple[float, float] | None  # from and to
    wanted_s: tuple[tuple[float, float], ...]  # for each output, when it could have come
    has_gap: bool

    def since(self, start_s: float) -> "Sketch":
        window_s = self.window_s and (self.window_s[0] - start_s, self.window_s[1] - start_s)
        return replace(self, window_s=window_s, wanted_s=tuple((a - start_s, b - start_s) for a, b in self.wanted_s))


@dataclass(frozen=True, slots=True)
class Violation:
    property: Property
    task: str
    line: int
    defect: Defect
    expected: str
    got: str
    late: tuple[Deadline, float] | None = None  # for an output that came after its deadline, when it came
    sketch: Sketch | None = None
    signature: str = ""  # tells apart those that are otherwise of one kind

    @classmethod
    def of_rule(cls, rule: Rule, got: str) -> "Violation":
        expected = f"`{rule.expected}` within {in_words(rule.within_s)} of `{rule.trigger}`"
        return cls(Property.RESPONSE, rule.name, rule.line, Defect.UNANSWERED, expected, got)


@dataclass(frozen=True, slots=True)
class Answer:
    """One output that must come. The numbers are positions among the trial's events."""

    not_before: int
    counted_from: int
    held_for_window: bool = False  # it must not come before the window of `not_before` has closed


class Wait(NamedTuple):
    """For one reply."""

    since_s: float  # when it could first have been given
    until_s: float
    late_s: float  # by how much that was later than planned


def in_words(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if abs(seconds) < 1 else f"{round(seconds, 2):g} s"


def _answers(task: Interaction, trial: Trial) -> list[Answer]:
    last = len(trial.events) - 1
    late = task.timing is Timing.LATE
    if task.output is None or task.forbidden:
        return []
    if task.form is not Form.REDUNDANT:
        return [Answer(last, last)] if trial.shape is Shape.PROPER else []
    if trial.shape is Shape.APART:
        return [Answer(0, 0, late), Answer(1, 1, late)]
    if late:
        if set(task.events) <= set(trial.events):
            return [Answer(max(map(trial.events.index, task.events)), 0)]
        return [Answer(0, 0, True)]
    return [Answer(0, 0 if task.timing is Timing.EARLY else last)]


class Watch:
    """Follows one trial, from its first event until another interaction claims its output."""

    __slots__ = (
        *("allowed", "answered_s", "earlier", "late_s", "others", "owed", "property", "sent_s", "task", "trial"),
        *("answers", "cut_in_s", "waits", "wanted"),
    )

    def __init__(
        self, task: Interaction, trial: Trial, owed: Sequence[Answer] | None = None, allowed: Sequence[int] = ()
    ) -> None:
        """`allowed` are the events after each of which one more output may come, though none need."""
        self.allowed = list(allowed)
        self.task = task
        self.trial = trial
        self.owed = list(_answers(task, trial) if owed is None else owed)
        self.answers, self.wanted = tuple(self.owed), len(self.owed)
        self.sent_s: list[float] = []
        self.late_s: list[float] = []  # how long after its planned time each event left
        self.waits: list[Wait] = []  # not yet counted
        self.answered_s: list[float] = []
        self.cut_in_s = 0.0  # when an output came before an event that it had to wait for
        self.earlier: list[float] | None = None  # when the output that must come before this one came
        self.others = [Watch(other, trial, None if other.forbidden else owed, allowed) for other in task.others]
        for other in self.others:
            other.sent_s, other.late_s = self.sent_s, self.late_s
            other.earlier = next((w.answered_s for w in self.everything() if w.task.output == other.task.after), None)
        if task.silent:
            self.property = Property.RESPONSE
        elif task.form is Form.REDUNDANT and len(trial.events) == 1:
            self.property = Property.EQUIVALENCE
        else:
            self.property = _PROPERTIES[task.form]

    def everything(self) -> list["Watch"]:
        return [self, *self.others]

    def could_take(self, at_s: float) -> bool:
        """Whether an output at that time would be neither surplus nor overdue."""
        if self.owed:
            deadline = self.deadline()
            return self.owed[0].not_before < len(self.sent_s) and (deadline is None or at_s <= deadline.due_s)
        closes_s = self.sent_s[-1] + self.task.settings.window_s + self.task.settings.deadline_s
        return bool(self.allowed) and self.allowed[0] < len(self.sent_s) and at_s <= closes_s

    def output(self, name: str | None, at_s: float) -> Violation | None:
        """Judge an output that is this trial's to judge."""
        if not self.owed and self.allowed and self.allowed[0] < len(self.sent_s):
            del self.allowed[0]
            return None
        if not self.owed:
            article = "another" if self.answered_s else "the output"
            return self._violation(Defect.UNWANTED, f"{article} `{name}` came {self._after(at_s)}")
        answer = self.owed[0]
        if answer.not_before >= len(self.sent_s):
            unsent, self.cut_in_s = self.trial.events[answer.not_before].label, at_s
            return self._violation(Defect.UNWANTED, f"`{name}` came {self._after(at_s)}, before {unsent} was sent")
        if self.earlier is not None and len(self.earlier) <= len(self.answered_s):
            return self._violation(Defect.UNWANTED, f"`{name}` came before `{self.task.after}`")
        closes_s = self.sent_s[answer.not_before] + self.task.settings.window_s
        if answer.held_for_window and at_s < closes_s - GUARD_FLOOR_S:
            return self._violation(Defect.UNWANTED, f"`{name}` came {self._after(at_s)}, with the window still open")
        # Unless it is to come early, it may have been waiting for the latest event.
        trigger = answer.not_before if self.task.timing is Timing.EARLY or len(self.owed) > 1 else -1
        since_s = closes_s if answer.held_for_window else self.sent_s[trigger]
        self.waits.append(Wait(since_s, at_s, self.late_s[trigger] if self.late_s else 0.0))
        deadline = self.deadline()
        if deadline and at_s > deadline.due_s:
            got = f"`{name}` came {in_words(at_s - deadline.due_s)} late"
            return self._violation(Defect.UNANSWERED, got, (deadline, at_s))
        del self.owed[0]
        self.answered_s.append(at_s)
        return None

    def deadline(self) -> Deadline | None:
        """That of the next output owed, once the event that it runs from has been sent."""
        if not self.owed or self.owed[0].counted_from >= len(self.sent_s):
            return None
        return self._deadline_of(self.owed[0])

    def _deadline_of(self, answer: Answer) -> Deadline:
        since_s = self.sent_s[answer.counted_from]
        wait_s = self.task.settings.window_s if self.task.timing is Timing.LATE else 0
        return Deadline(since_s, since_s + wait_s + self.task.settings.deadline_s)

    def has_answers(self, count: int) -> bool:
        return len(self.answered_s) >= count

    def missing(self) -> Violation:
        return self._violation(Defect.UNANSWERED, "only one came" if self.answered_s else "none came")

    def quiet_until_s(self, guard_s: float) -> float:
        """Until when nothing else may be sent, so that it cannot fuse with this trial or be taken for its answer."""
        settings = self.task.settings
        wait_s = settings.window_s + max(guard_s, settings.margin_s) if self.task.fused else 0.0
        if self.needs_silence() or self.allowed:
            wait_s = max(wait_s, settings.deadline_s)
        return self.sent_s[-1] + wait_s

    def needs_silence(self) -> bool:
        return any(not each.wanted and (each.task.output or each.task.silent) for each in self.everything())

    def gap_ends_s(self) -> tuple[float, ...]:
        """When the two events whose distance decides the outcome were sent; empty until there are two."""
        if self.trial.gap is None or self.task.output is None:
            return ()
        first, second = self.trial.gap
        # Of events that must all fuse, one in the middle can cross the edge before the last is sent.
        second = min(second, len(self.sent_s) - 1)
        return (self.sent_s[first], self.sent_s[second]) if first < second else ()

    def doubt(self, guard_s: float) -> str | None:
        """Why the events, as they really left, prove nothing about fusion."""
        if self.trial.measuring or self.trial.gap is None:
            return None
        # The unsent event could have left no sooner, and a window that has closed may rightly be answered.
        cut_in_s, window_s = max(each.cut_in_s for each in self.everything()), self.task.settings.window_s
        if cut_in_s and self.trial.shape is not Shape.APART and cut_in_s > self.sent_s[0] + window_s - guard_s:
            return "an event was so late that the window closed without it"
        if not (ends_s := self.gap_ends_s()):
            return None
        beyond_s = ends_s[1] - ends_s[0] - self.task.settings.window_s
        if (beyond_s > 0) != (self.trial.shape is Shape.APART):
            return "an event was sent so late that its gap crossed the window's edge"
        return NEAR_THE_EDGE if abs(beyond_s) < guard_s else None

    def _after(self, at_s: float) -> str:
        return f"{in_words(at_s - self.sent_s[-1])} after {self.trial.events[len(self.sent_s) - 1].label}"

    def _violation(self, defect: Defect, got: str, late: tuple[Deadline, float] | None = None) -> Violation:
        task = self.task
        return Violation(self.property, task.name, task.line, defect, self._expected(), got, late, self._sketch())

    def _sketch(self) -> Sketch:
        task, sent_s = self.task, self.sent_s
        opens_s = (self.gap_ends_s() or sent_s)[0]
        wanted_s = tuple(
            (sent_s[each.not_before] + task.settings.window_s * each.held_for_window, self._deadline_of(each).due_s)
            for each in self.answers
            if max(each.not_before, each.counted_from) < len(sent_s)
        )
        window_s = (opens_s, opens_s + task.settings.window_s) if task.fused else None
        return Sketch(task.output, self.trial.shape, window_s, wanted_s, self.trial.gap is not None)

    def _expected(self) -> str:
        task, labels = self.task, [event.label for event in self.trial.events]
        what = f"{('no', 'one', 'two')[self.wanted]} " + (f"`{task.output}`" if task.output else "output")
        if self.wanted:
            what += f" within {in_words(task.settings.deadline_s)}"
            what += " of the window's close" if task.timing is Timing.LATE else ""
        if len(labels) == 1:
            return f"{what} for {labels[0]}" + (" alone" if task.fused else "")
        what += f" for {' then '.join(labels[:6])}{' and more' * (len(labels) > 6)}"
        if ends_s := self.gap_ends_s():
            what += f", {in_words(ends_s[1] - ends_s[0])} apart with a window of {in_words(task.settings.window_s)}"
        return what
