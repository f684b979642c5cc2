"""A compiled model: plain data that travels from the orchestrator to every worker.

Conditions, handlers and other code are *routines*: functions of `Program.code`, referred to by name.
"""

import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar

from tutti_simulators.catalogue import SIMULATORS

Routine = str
Number = float | Routine  # a constant, or the routine that computes it

_MOST_TIMED = 200


def fold(name: str) -> str:
    """Names are the same whatever their case, and however an editor has composed their accents."""
    return unicodedata.normalize("NFC", name).casefold()


class Property(StrEnum):
    EQUIVALENCE = "equivalence"
    REDUNDANCY = "redundancy"
    COMPLEMENTARITY = "complementarity"
    ASSIGNMENT = "assignment"
    RESPONSE = "response"
    EXPECTATION = "expectation"
    INVARIANT = "invariant"


class Form(StrEnum):
    """How an interaction combines its events."""

    PLAIN = "plain"
    EQUIVALENT = "equivalent"
    REDUNDANT = "redundant"
    COMPLEMENTARY = "complementary"
    ASSIGNED = "assigned"


class Timing(StrEnum):
    """When a redundant interaction must be answered."""

    ANY = "any"
    EARLY = "early"
    LATE = "late"


class Operator(StrEnum):
    CHOICE = "[]"
    ANY_ORDER = "|=|"
    INTERLEAVE = "|||"
    DISABLE = "[>"
    SUSPEND = "|>"
    SEQUENCE = ">>"
    OPTION = "[ ]"
    FOREVER = "*"
    REPEAT = "(n)"
    VALUE = "value"  # a leaf of an operator call. Its one number is the routine that gives its value


@dataclass(frozen=True, slots=True)
class Tree:
    """An operator over subtrees. A `str` operand is the name of a task."""

    operator: Operator
    operands: tuple["Tree | str", ...]
    # One for each operand of an n-ary draw, with None for a share of the remainder. One in all for
    # `[>`, `|>` and an option. The least and the most times for a repeat.
    numbers: tuple[Number | None, ...] = ()
    text: str = ""  # of a value, as written


@dataclass(frozen=True, slots=True)
class Settings:
    window_s: float = 0.5
    deadline_s: float = 1.0
    margin_s: float = 0.02
    think_s: tuple[float, float] = (0.0, 0.0)
    probe: float = 0.0


@dataclass(frozen=True, slots=True)
class Event:
    label: str  # its name in the model
    line: int
    modality: str
    name: str  # its name on the wire
    arguments: Routine | None = None
    role: int = 0
    texts: tuple[str, ...] = ()  # written in its arguments, so that a simulator can prepare for them
    parts: tuple["Event", ...] = ()  # of an event at task level, those that it stands for
    written: tuple[tuple[str, str | None], ...] = ()  # each argument's name, and its text unless it is computed

    @classmethod
    def spelled_out(cls, label: str, line: int) -> "Event | None":
        """`Speech_get` is `speech("get")`."""
        modality, _, name = label.partition("_")
        return cls(label, line, fold(modality), name) if name and fold(modality) in SIMULATORS else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    name: str
    line: int
    before: Routine | None = None
    when: Routine | None = None
    nests: bool = False  # whether an operand of its is a task: an event with no modality, and the task's name


@dataclass(frozen=True, slots=True, kw_only=True)
class AbstractTask(Task):
    tree: Tree | str


@dataclass(frozen=True, slots=True, kw_only=True)
class ApplicationTask(Task):
    output: str | None  # None when it waits for its condition instead


@dataclass(frozen=True, slots=True, kw_only=True)
class UserTask(Task):
    pause_s: tuple[float, float]


@dataclass(frozen=True, slots=True, kw_only=True)
class Interaction(Task):
    form: Form
    events: tuple[Event, ...]  # for `assigned`, the first one acts and the others must not
    weights: tuple[Number | None, ...] = ()
    timing: Timing = Timing.ANY
    output: str | None = None
    silent: bool = False  # `-> nothing`
    forbidden: bool = False  # `-> no output`
    where: Routine | None = None  # asserts what the output must satisfy
    after: str | None = None  # the output that must come before this one
    others: tuple["Interaction", ...] = ()  # the same interaction, for each further output
    settings: Settings = Settings()

    @property
    def fused(self) -> bool:
        return self.form is not Form.PLAIN

    def answer_s(self) -> float:
        """How long after an event its output may come."""
        return self.settings.deadline_s + self.settings.window_s * (self.timing is Timing.LATE)


@dataclass(frozen=True, slots=True)
class Assertion:
    """One `expect` or one condition of an `invar`."""

    property: Property
    line: int
    condition: str  # as written
    reads: tuple[str, ...]  # the parts of it whose values a failure shows


Logic = str | tuple[Any, ...]  # a leaf's relation, or "" for a truth; or `and`, `or` or `not`, and its parts


@dataclass(frozen=True, slots=True)
class Decision:
    """The condition of an `if`, a `when`, a probability or a `whenever`."""

    line: int
    text: str
    logic: Logic
    leaves: tuple[str, ...]  # as written


@dataclass(frozen=True, slots=True)
class Stream:
    event: Event
    every_s: float


@dataclass(frozen=True, slots=True)
class Rule:
    """A `whenever`. It expects a condition to hold, or an output to come. With no condition, it is a heartbeat."""

    line: int
    condition: Routine
    holds: Routine | None
    output: str | None
    within_s: float
    trigger: str  # as written
    expected: str
    is_timed: bool = False  # whether time alone can change what it says

    @property
    def name(self) -> str:
        return f"whenever {self.trigger}" if self.condition else f"output {self.expected}"


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    columns: int
    created: bool  # by a statement; otherwise it is there from the start
    rows: tuple[tuple[object, ...], ...] = ()  # of a table that the suite loads, which all scenarios read


class Verb(StrEnum):
    CREATE = "create"
    DROP = "drop"
    INSERT = "insert"
    UPDATE = "update"
    DELETE = "delete"
    SELECT = "select"


@dataclass(frozen=True, slots=True)
class Query:
    """Parameter 1 is the scenario, then come the statement's values and, for an insert, the row's number."""

    TRUTH: ClassVar[int] = -1

    verb: Verb
    table: int
    sql: str = ""
    stores: tuple[tuple[int, int], ...] = ()  # which value goes, as it is, to which column
    gives: tuple[int | None, ...] = ()  # for each result, the column that it is a value of, or TRUTH
    copies: tuple[tuple[int | None, int], ...] = ()  # the same for what an update works out, with the column it goes to


@dataclass(frozen=True, slots=True, kw_only=True)
class Program:
    name: str
    root: str
    tasks: dict[str, Task]
    settings: Settings = Settings()
    code: str = ""
    code_lines: tuple[int, ...] = ()  # the model's line for each line of `code`
    constants: tuple[object, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    decisions: tuple[Decision, ...] = field(default=(), compare=False)
    array_sizes: frozenset[int] = frozenset()
    params: dict[str, str] = field(default_factory=dict)  # by folded name, the type
    written: dict[Routine, tuple[str, ...]] = field(
        default_factory=dict, compare=False
    )  # the parts of each `@` and count
    setup: Routine  # gives the variables their first values
    setup_varies: bool = True  # whether those can differ between scenarios
    handlers: dict[str, tuple[Routine, ...]] = field(default_factory=dict)
    invariants: Routine | None = None
    closing: Routine | None = None  # `finally`
    steered_by_events: bool = False  # whether what was sent can change which task comes next
    read_events: dict[str, set[str]] = field(default_factory=dict)  # by label, the fields that routines read
    reply_fields: dict[str, int] = field(default_factory=dict, compare=False)  # by path, the first line to read it
    plans_by_clock: bool = False  # whether the time can change what an interaction sends
    tables: tuple[Table, ...] = ()
    queries: tuple[Query, ...] = ()

    variables: dict[str, int] = field(default_factory=dict)  # by folded name, the slot
    variable_types: dict[str, str] = field(default_factory=dict, compare=False)
    outputs: frozenset[str] = frozenset()  # all that the model names
    roles: tuple[str, ...] = ()  # with any, outputs are known as `role.name`
    states: frozenset[str] = frozenset()  # outputs of which only changes count
    unsolicited: frozenset[str] = frozenset()
    streams: tuple[Stream, ...] = ()
    rules: tuple[Rule, ...] = ()
    beats: tuple[Rule, ...] = ()
    answers: tuple[Event, ...] = ()  # those that `send` names
    stands_in: bool = False  # whether it has no task, and only answers and streams
    lookbacks: tuple[Routine, ...] = ()  # the condition of each `was`

    # The procedural style.
    body: Routine | None = None
    acts: bool = False  # whether anything calls the application or performs a task
    ticks: bool = False  # whether anything calls the application
    tick_s: float = 0.1
    sites: tuple[Tree, ...] = ()  # one for each operator call that is not inside another
    performed: tuple[str, ...] = ()  # the tasks that `perform` names
    checks: tuple[Interaction, ...] = ()
    events: dict[str, Event] = field(default_factory=dict)  # by folded name
    drawable: dict[str, Event] = field(default_factory=dict)  # by label, those that `Modalities` names
    event_aliases: dict[str, Event] = field(default_factory=dict)  # by symbol
    output_aliases: dict[str, str] = field(default_factory=dict)  # each output's symbol

    def named_events(self) -> list[Event]:
        """A tick's symbol is not among them, as it is known only when it runs."""
        interactions = (task for task in self.tasks.values() if isinstance(task, Interaction))
        acted = (event for task in interactions for event in task.events)
        beside = (*(each.event for each in self.streams), *self.answers)
        return [*acted, *self.drawable.values(), *self.event_aliases.values(), *beside]

    def answered_tasks(self) -> list[str]:
        """Those whose replies are timed. In the procedural style, each check is one."""
        interactions = (task for task in (*self.tasks.values(), *self.checks) if isinstance(task, Interaction))
        return list(dict.fromkeys(task.name for task in interactions if task.output or task in self.checks))

    def timed_tasks(self) -> list[str]:
        """Those of them that have a latency of their own."""
        return self.answered_tasks()[:_MOST_TIMED]

    def event_for(self, symbol: str) -> Event:
        """What `call_X(symbol)` sends."""
        known = self.event_aliases.get(symbol) or self.events.get(fold(symbol))
        return known or Event.spelled_out(symbol, 0) or Event("", 0, "task", symbol)

    def without_role(self, output: str) -> str:
        return output.partition(".")[2] if self.roles else output
