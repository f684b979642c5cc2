"""What the judge concludes: a violation, and a scenario's result."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from tutti_agents.choices import Row, Step
from tutti_agents.explorer import Move, Trouble
from tutti_agents.judge.record import Message
from tutti_agents.program import Property, Rule, Shape

STALLED = "stall/"
_MOST_PAUSES = 10  # of one deadline, or a device that is always answering would put it off for ever


def in_words(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if abs(seconds) < 1 else f"{round(seconds, 2):g} s"


class Defect(StrEnum):
    UNANSWERED = "unanswered"  # late, or never
    UNWANTED = "unwanted"  # too soon, or one too many
    MALFORMED = "malformed"
    UNTRUE = "untrue"  # an assertion of the model
    CRASH = "crash"
    HANG = "hang"


class Evidence(StrEnum):
    """What shows a violation. A doubt cancels only the kind that it touches."""

    CONTENT = "content"  # something came, and it was wrong
    GAP = "gap"  # the number of outputs, for events whose distance decides that
    DEADLINE = "deadline"  # it came late
    SILENCE = "silence"  # it never came


@dataclass(slots=True)
class Deadline:
    since_s: float  # when the event that it waits on was sent
    plain_s: float  # when it ends, if no device takes any time
    busy_s: Sequence[Sequence[float]] = ()  # from and to when the application has waited for a device's answer

    @property
    def due_s(self) -> float:
        if not self.busy_s:
            return self.plain_s
        due_s, counted_s = self.plain_s, self.since_s
        for start_s, end_s in [each for each in self.busy_s if each[1] > self.since_s][:_MOST_PAUSES]:
            if start_s <= due_s and end_s > counted_s:
                due_s, counted_s = due_s + end_s - max(start_s, counted_s), end_s
        return due_s


@dataclass(frozen=True, slots=True)
class Sketch:
    """The trial that failed, for drawing it and for measuring its window."""

    output: str | None
    shape: Shape
    window_s: tuple[float, float] | None  # from and to
    wanted_s: tuple[tuple[float, float], ...]  # for each output, when it could have come
    has_gap: bool
    events: tuple[str, ...] = ()  # that had been sent, each as its modality and name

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
    output: str = ""  # the one that was wrong or, if none came, missing
    is_repeat: bool = False  # whether it is an answer given once too often, which no lost message brings about

    def evidence(self) -> Evidence:
        if self.late is not None:
            return Evidence.DEADLINE
        if self.sketch is not None and self.sketch.has_gap:
            return Evidence.GAP
        return Evidence.SILENCE if self.defect in (Defect.UNANSWERED, Defect.CRASH, Defect.HANG) else Evidence.CONTENT

    @classmethod
    def of_rule(cls, rule: Rule, got: str) -> "Violation":
        expected = f"`{rule.expected}` within {in_words(rule.within_s)} of `{rule.trigger}`"
        if not rule.condition:
            expected = f"`{rule.expected}` every {in_words(rule.within_s)}"
        return cls(Property.RESPONSE, rule.name, rule.line, Defect.UNANSWERED, expected, got)


class Job(NamedTuple):
    scenario: int
    attempt: int = 0


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    ERRORED = "errored"


class Stall(NamedTuple):
    """A stretch in which the application gave nobody a prompt answer, on a worker's clock."""

    start_s: float
    end_s: float
    waits: int  # if only one, nothing shows that it would have kept others waiting too


@dataclass(slots=True)
class Result:
    job: Job
    session: str
    verdict: Verdict
    tasks: list[str] = field(default_factory=list)
    truncated: bool = False
    duration_s: float = 0.0
    interim: bool = False  # a failure of a scenario that goes on
    disrupted: bool = False  # by the loss of a worker or a connection, or by the end of the run
    violation: Violation | None = None
    nearby: list[str] = field(default_factory=list)  # traffic that was nobody's, if an output was missing
    excused: bool = False  # it ended at a failure that an injected error explains
    cause: str = ""  # of an inconclusive or errored verdict
    line: int = 0  # of an error
    trace: list[Message] = field(default_factory=list)  # this and the steps only if it did not pass
    steps: tuple[Step, ...] = ()
    record: bytes | None = None  # packed; None if it cannot be judged again
    row: Row | None = None
    track: list[tuple[float, float]] = field(default_factory=list)  # of the first few scenarios
    path: list[Move] | None = None  # of one that explored, and did not pass
    unanswered_s: float | None = None  # for how long its last move had shown no screen
    began_s: float = 0.0  # this and the next two on the worker's clock
    sent_s: float = 0.0  # when its last message left
    owed_s: float | None = None  # since when a reply had been owed, if it was in doubt
    undecided: tuple[str, ...] = ()  # checks that it tried and a doubt cancelled, by `check_key`
    stall: Stall | None = None  # that it failed in

    def message(self) -> str | None:
        return f"expected {it.expected}, but {it.got}" if (it := self.violation) else self.cause or None

    def kind(self) -> str:
        """Equal for results that tell the same story."""
        if (violation := self.violation) is not None:
            parts = violation.property, violation.task, violation.line, violation.defect, violation.signature
            return "/".join(map(str, parts)).removesuffix("/")
        return f"{self.verdict}/{self.line or self.cause[:200]}"

    def key(self) -> str:
        """Its kind, but apart from those that no stall explains."""
        return f"{STALLED}{self.kind()}" if self.stall is not None and self.stall.waits > 1 else self.kind()


_MOST_KINDS = 100


class Troubles:
    """Keeps the number of findings bounded, whatever an application puts in its messages."""

    def __init__(self) -> None:
        self._signatures: set[str] = set()

    def violation(self, trouble: Trouble) -> Violation:
        if len(self._signatures) < _MOST_KINDS:
            self._signatures.add(trouble.signature())
        signature = trouble.signature() if trouble.signature() in self._signatures else "others"
        expected = f"no {trouble.kind}"
        return Violation(
            Property.INVARIANT, trouble.kind, 0, Defect.UNTRUE, expected, trouble.message, signature=signature
        )
