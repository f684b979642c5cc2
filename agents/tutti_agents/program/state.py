"""All that one scenario's routines and task tree can read and change."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tutti_agents.choices import Progress, Source
from tutti_agents.program.definitions import Event, Task
from tutti_agents.program.tables import MAX_ROWS, RECEIVED, SENT, Tables
from tutti_simulators.body import Body

FUEL = 200_000  # loop rounds and calls that one step, or one output, may use
_QUERY_FUEL = 4


class AssertionBroken(Exception):
    def __init__(self, assertion: int, message: object, values: tuple[object, ...]) -> None:
        self.assertion, self.message, self.values = assertion, message, values


class Entry(NamedTuple):
    at_s: float
    modality: str  # empty for an output
    name: str


class State(Progress):
    """With `offline` there is no application: its tasks count as available, and assertions are not judged."""

    # What only some models use has its first value here, where it costs a scenario nothing.
    doing = ""  # the task, or the symbol, that the latest events belong to
    read_events: Mapping[str, set[str]] = {}
    params: Mapping[str, Any] = {}  # by folded name, what a design gives
    tables: Tables | None = None
    traced = False  # whether the model reads the table `trace`
    history: deque[Entry] | None = None  # for a model with CARE checks
    memory = MAX_ROWS  # entries of `history`, and rows of `trace`, that are kept
    on_broken: Callable[[AssertionBroken], None] | None = None  # if the routine is to go on after a failed assertion
    on_answer: Callable[[int, float], None] | None = None  # sends the program's answer of that number, so much later
    noted = 0  # entries that `history` has had in all
    roots: Sequence[Any] = ()  # by operator call, its node
    sites: list[Any]  # what remains of each; None when it is to start again
    parts: Sequence[Callable[[], Any]] = ()  # of the call being evaluated
    readiness: Any = None  # by task, while a `Crossing` is being asked
    naming = False  # while one is, a task's leaf gives its name and is not performed
    value: Any = None  # of the leaf that it came to
    true_until_s: dict[int, float]  # by `was`
    drawn: Sequence[str] = ()  # the events of the latest `Modalities`
    to_send: list[str] | None = None  # those of all since the last tick; None if none has run

    def __init__(self, seed: int, index: int, body: Body, source: Source, *, offline: bool) -> None:
        super().__init__(seed, index, source, offline=offline)
        self.body = body
        self.bodies = [body]  # by role
        self.now_s = self.started_s = 0.0  # the time of the record's latest entry, and of its first
        self.offline = offline
        self.variables: list[Any] = []
        self.reply: dict[str, Any] = {}
        self.sent: dict[str, dict[str, Any]] = {}  # by event, its fields as last sent
        self.unused: dict[str, int] = {}  # outputs that wait for an application task
        self.held = 0  # assertions that were true, since the scenario last counted them
        self.fuel = FUEL
        self.leaf: Task | None = None  # what the last step performed
        self.stalled = False  # whether the last try found no step to take

    def note(self, modality: str, name: str, at_s: float) -> None:
        """An event has been sent or, with no modality, an output has come."""
        if self.history is not None:
            self.history.append(Entry(at_s, modality, name))
            self.noted += 1
        if self.traced and self.tables is not None:
            t_ms = round((at_s - self.started_s) * 1000, 1)
            self.tables.trace(
                (self.step, t_ms, SENT if modality else RECEIVED, modality, name, self.doing), self.memory
            )

    def remember(self, event: Event, fields: dict[str, Any], truth: Mapping[str, Any] | None = None) -> None:
        """Under its own name and, for `ann.Drop`, as the latest `Drop` of anyone."""
        if event.label not in self.read_events and "." not in event.label:
            return
        for label in (event.label, event.label.rpartition(".")[2]) if "." in event.label else (event.label,):
            if label in self.read_events:
                kept = self.sent[label] = {}
                for name in self.read_events[label]:
                    kept[name] = fields.get(name, truth or None if name == "truth" else None)

    def follow(self, lookback: int, holds: bool) -> None:
        if holds or self.true_until_s.get(lookback) == math.inf:
            self.true_until_s[lookback] = math.inf if holds else self.now_s

    def was(self, lookback: int, holds: bool, within_s: float) -> bool:
        self.follow(lookback, holds)
        return self.true_until_s.get(lookback, -math.inf) >= self.now_s - within_s

    def query(self, number: int, *values: Any) -> list[Any]:
        assert self.tables is not None
        row, self.fuel = self.tables.run(number, values, self.fuel - _QUERY_FUEL)
        return row

    def modalities(self, events: Sequence[str], chances: Sequence[float]) -> None:
        self.drawn = [event for event, chance in zip(events, chances, strict=True) if self.fusion.chance(chance)]
        self.to_send = list(dict.fromkeys([*(self.to_send or ()), *self.drawn]))

    def answer(self, number: int, least_s: float, most_s: float) -> None:
        after_s = self.values.uniform(least_s, most_s)
        if self.on_answer is not None:
            self.on_answer(number, after_s)

    def close(self) -> None:
        self.on_broken = self.on_answer = None
        if self.tables is not None:
            self.tables.close()

    def param(self, name: str, default: Any) -> Any:
        value = self.params.get(name, default)
        return value[:] if type(value) is list else value

    def run_dry(self) -> None:
        raise ValueError("this loops on without taking a step")

    def broke(self, assertion: int, message: object, values: tuple[object, ...]) -> None:
        if self.on_broken is not None:
            self.on_broken(AssertionBroken(assertion, message, values))
        elif not self.offline:
            raise AssertionBroken(assertion, message, values)
