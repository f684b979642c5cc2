"""All that one scenario's routines and task tree can read and change."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from tutti_agents.choices import Choices, Stream
from tutti_agents.program import Task
from tutti_simulators.body import Body

FUEL = 200_000  # loop rounds and calls that one step, or one output, may use


class AssertionBroken(Exception):
    def __init__(self, assertion: int, message: object, values: tuple[object, ...]) -> None:
        self.assertion = assertion
        self.message = message
        self.values = values


class State:
    """With `offline` there is no application: its tasks count as available, and assertions are not judged."""

    def __init__(self, seed: int, index: int, body: Body, clock: Callable[[], float], *, offline: bool) -> None:
        self.seed = seed
        self.index = index
        self.body = body
        self.clock = clock
        self.started_s = clock()
        self.offline = offline
        self.tasks = Choices(seed, index, Stream.TASKS)
        self.variables: list[Any] = []
        self.reply: dict[str, Any] = {}
        self.sent: dict[str, dict[str, Any]] = {}  # by event, its fields as last sent
        self.unused: dict[str, int] = {}  # outputs that wait for an application task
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

    def recorded(self) -> dict[str, list[float]]:
        return {name: stream.record for name, stream in vars(self).items() if isinstance(stream, Choices)}

    def burn(self) -> None:
        self.fuel -= 1
        if self.fuel < 0:
            raise ValueError(f"this went round {FUEL:,} times without taking a step")

    def broke(self, assertion: int, message: object, values: tuple[object, ...]) -> None:
        if not self.offline:
            raise AssertionBroken(assertion, message, values)
