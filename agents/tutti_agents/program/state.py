"""All that one scenario's routines and task tree can read and change."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tutti_agents.choices.streams import Choices, Stream
from tutti_agents.program.definitions import Event, Task
from tutti_agents.program.tables import MAX_ROWS, RECEIVED, SENT, Tables
from tutti_simulators.body import Body

if TYPE_CHECKING:
    from tutti_agents.program.stepping import Node

FUEL = 200_000  # loop rounds and calls that one step, or one output, may use
_QUERY_FUEL = 4
STREAMS = ("tasks", "values", "fusion", "timing")  # those that are recorded


class AssertionBroken(Exception):
    def __init__(self, assertion: int, message: object, values: tuple[object, ...]) -> None:
        self.assertion = assertion
        self.message = message
        self.values = values


class Entry(NamedTuple):
    at_s: float
    modality: str  # empty for an output
    name: str


class State:
    """With `offline` there is no application: its tasks count as available, and assertions are not judged."""

    # What only some models use has its first value here, where it costs a scenario nothing.
    doing = ""  # the task, or the symbol, that the latest events belong to
    params: Mapping[str, Any] = {}  # by folded name, what a design gives
    tables: Tables | None = None
    traced = False  # whether the model reads the table `trace`
    remembers = False  # whether it has CARE checks, which read `history`
    memory = MAX_ROWS  # entries of `history`, and rows of `trace`, that are kept
    on_broken: Callable[[AssertionBroken], None] | None = None  # if the routine is to go on after a failed assertion
    noted = 0  # entries that `history` has had in all
    roots: Sequence["Node"] = ()  # by operator call
    sites: list["Node | None"]  # what remains of each; None when it is to start again
    parts: Sequence[Callable[[], Any]] = ()  # of the call being evaluated
    naming = False  # while one is, a task's leaf gives its name and is not performed
    value: Any = None  # of the leaf that it came to
    drawn: Sequence[str] = ()  # the events of the latest `Modalities`
    to_send: list[str] | None = None  # those of all since the last tick; None if none has run

    def __init__(self, seed: int, index: int, body: Body, clock: Callable[[], float], *, offline: bool) -> None:
        self.seed = seed
        self.index = index
        self.body = body
        self.bodies = [body]  # by role
        self.clock = clock
        self.started_s = clock()
        self.offline = offline
        self.tasks = Choices(seed, index, Stream.TASKS)
        self.variables: list[Any] = []
        self.reply: dict[str, Any] = {}
        self.sent: dict[str, dict[str, Any]] = {}  # by event, its fields as last sent
        self.unused: dict[str, int] = {}  # outputs that wait for an application task
        self.step = 0
        self.listed = 0  # tasks so far
        self.latest_task = ""
        self.held = 0  # assertions that were true, since the scenario last counted them
        self.fuel = FUEL
        self.leaf: Task | None = None  # what the last step performed
        self.stalled = False  # whether the last try found no step to take

    # Seeding a stream costs as much as several steps, so these wait until they are needed.
    @cached_property
    def values(self) -> Choices:
        return Choices(self.seed, self.index, Stream.VALUES)

    @cached_property
    def fusion(self) -> Choices:
        return Choices(self.seed, self.index, Stream.FUSION)

    @cached_property
    def timing(self) -> Choices:
        return Choices(self.seed, self.index, Stream.TIMING)

    @cached_property
    def history(self) -> deque[Entry]:
        return deque(maxlen=self.memory)

    def note(self, modality: str, name: str, at_s: float) -> None:
        """An event has been sent or, with no modality, an output has come."""
        if self.remembers:
            self.history.append(Entry(at_s, modality, name))
            self.noted += 1
        if self.traced and self.tables is not None:
            t_ms = round((at_s - self.started_s) * 1000, 1)
            self.tables.trace(
                (self.step, t_ms, SENT if modality else RECEIVED, modality, name, self.doing), self.memory
            )

    def remember(self, event: Event, fields: dict[str, Any], truth: Mapping[str, Any] | None = None) -> None:
        """Under its own name and, for `ann.Drop`, as the latest `Drop` of anyone."""
        self.sent[event.label] = self.sent[event.label.rpartition(".")[2]] = (
            {"truth": truth} | fields if truth else fields
        )

    @cached_property
    def _true_until_s(self) -> dict[int, float]:
        return {}

    def follow(self, lookback: int, holds: bool) -> None:
        if holds or self._true_until_s.get(lookback) == math.inf:
            self._true_until_s[lookback] = math.inf if holds else self.clock()

    def was(self, lookback: int, holds: bool, within_s: float) -> bool:
        self.follow(lookback, holds)
        return self._true_until_s.get(lookback, -math.inf) >= self.clock() - within_s

    def query(self, number: int, *values: Any) -> list[Any]:
        assert self.tables is not None
        row, self.fuel = self.tables.run(number, values, self.fuel - _QUERY_FUEL)
        return row

    def modalities(self, events: Sequence[str], chances: Sequence[float]) -> None:
        self.drawn = [event for event, chance in zip(events, chances, strict=True) if self.fusion.chance(chance)]
        self.to_send = list(dict.fromkeys([*(self.to_send or ()), *self.drawn]))

    def close(self) -> None:
        self.on_broken = None
        if self.tables is not None:
            self.tables.close()

    def recorded(self) -> dict[str, list[float]]:
        return {name: stream.record for name, stream in vars(self).items() if isinstance(stream, Choices)}

    def forget_choices(self) -> None:
        for record in self.recorded().values():
            record.clear()

    def param(self, name: str, default: Any) -> Any:
        value = self.params.get(name, default)
        return value[:] if type(value) is list else value

    def burn(self) -> None:
        self.fuel -= 1
        if self.fuel < 0:
            raise ValueError("this loops on without taking a step")

    def broke(self, assertion: int, message: object, values: tuple[object, ...]) -> None:
        if self.on_broken is not None:
            self.on_broken(AssertionBroken(assertion, message, values))
        elif not self.offline:
            raise AssertionBroken(assertion, message, values)
