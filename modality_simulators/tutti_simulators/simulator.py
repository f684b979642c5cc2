"""What every simulator is: a declaration, a `render` without I/O, and an async `play`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import Any, ClassVar, Protocol

from tutti_simulators.body import Body


@dataclass(frozen=True, slots=True)
class Sample:
    offset_s: float  # from the start of its block
    name: str
    data: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Block:
    """One act of the user, as timed samples. The last sample is the one that carries its meaning."""

    modality: str
    samples: tuple[Sample, ...]

    @property
    def duration_s(self) -> float:
        return self.samples[-1].offset_s


class Outlet(Protocol):
    async def emit(self, block: Block, start_s: float) -> float:
        """Send each sample at `start_s` plus its offset, and return when the last one really left."""


@dataclass(frozen=True, slots=True)
class Argument:
    kind: type[float] | type[str]
    meaning: str
    low: float = -math.inf
    high: float = math.inf

    def objection(self, value: object) -> str | None:
        """What the value should be, if it is not acceptable."""
        if self.kind is str:
            return None if isinstance(value, str) else "text"
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            return "a number"
        return None if self.low <= value <= self.high else f"between {self.low:,.10g} and {self.high:,.10g}"


@dataclass(frozen=True, slots=True)
class Field:
    kind: type[float] | type[int] | type[str]
    meaning: str


class Simulator(ABC):
    """One modality of one person. Traits of the person and the device are drawn once, from `noise`."""

    modality: ClassVar[str]
    arguments: ClassVar[Mapping[str, Argument] | None]  # None: any argument, sent as it is
    fields: ClassVar[Mapping[str, Field]] = {}
    together: ClassVar[tuple[tuple[str, str], ...]] = ()  # arguments that need each other
    rivals: ClassVar[tuple[tuple[str, str], ...]] = ()  # arguments that exclude each other

    def __init__(self, body: Body, noise: Random) -> None:
        self.body = body
        self.noise = noise

    @classmethod
    def conflict(cls, given: Mapping[str, object]) -> str | None:
        """Why these arguments cannot be used together, whatever their values."""
        for one, other in cls.together:
            if (one in given) != (other in given):
                return f"{cls.modality} needs both `{one}` and `{other}`, or neither"
        for one, other in cls.rivals:
            if one in given and other in given:
                return f"{cls.modality} takes `{one}` or `{other}`, not both"
        return None

    def render(self, name: str, /, **arguments: Any) -> Block:
        """Perform the act `name` with the body, and return what the sensor makes of it."""
        if self.arguments is not None:
            for key, value in arguments.items():
                if key not in self.arguments:
                    raise ValueError(f"{self.modality} has no argument `{key}`")
                if wanted := self.arguments[key].objection(value):
                    shown = "null" if value is None else repr(value)
                    raise ValueError(f"`{key}` of {self.modality} must be {wanted}, not {shown}")
            if conflict := self.conflict(arguments):
                raise ValueError(conflict)
        duration_s, data = self.recognise(name, arguments)
        return Block(self.modality, (Sample(duration_s, name, data),))

    async def play(self, block: Block, outlet: Outlet, end_s: float) -> float:
        """Play the block so that it ends at `end_s` on the outlet's clock. Returns when it really ended."""
        return await outlet.emit(block, end_s - block.duration_s)

    @abstractmethod
    def recognise(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
        """How long the act takes, and the fields of the recognised event."""
