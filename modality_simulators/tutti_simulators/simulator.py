"""What every simulator is: a declaration, a `render` without I/O, and an async `play`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, BeforeValidator, ConfigDict

from tutti_simulators.body import Body
from tutti_simulators.ways import Pose

RAW = "sample"  # the name of a sample at device level
MOST_SAMPLES = 100_000  # in one block
underscored = BeforeValidator(lambda name: name.replace("-", "_").replace(" ", "_") if isinstance(name, str) else name)


def named_or(kind: type, names: Collection[str]) -> BeforeValidator:
    """For a profile that may be one's own. Without it, a wrong name is an error for each side of the union."""

    def checked(given: object) -> object:
        if not isinstance(given, kind) and not (isinstance(given, str) and given in names):
            raise ValueError(f"this must be {', '.join(map(repr, names))} or a profile's file")
        return given

    return BeforeValidator(checked)


@dataclass(slots=True)  # a frozen one takes four times as long to make
class Sample:
    offset_s: float  # from the start of its block
    name: str
    data: dict[str, Any]
    clock_s: float = 0.0  # by how much the device's clock is ahead


@dataclass(slots=True)
class Block:
    """One act of the user, as timed samples. The last sample is the one that carries its meaning."""

    modality: str
    samples: tuple[Sample, ...]
    truth: dict[str, Any] | None = None  # what the last sample's fields would be with no error
    misrecognised: bool = False  # whether an injected error has changed what it says
    way: Sequence[Pose] = ()  # of the body, at device level

    @property
    def duration_s(self) -> float:
        return self.samples[-1].offset_s

    def after(self, pause_s: float) -> "Block":
        return replace(self, samples=tuple(replace(each, offset_s=each.offset_s + pause_s) for each in self.samples))

    def ending(self) -> "Block":
        return self if len(self.samples) == 1 and not self.way else replace(self, samples=self.samples[-1:], way=())


class Settings(BaseModel):
    """How a simulator is set up, as in a suite's `[simulators.NAME]`. Each simulator extends this."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    level: Literal["device", "modality", "task"] = "modality"


@cache
def _usual(kind: type[Settings]) -> Settings:
    return kind()


class Outlet(Protocol):
    async def emit(self, block: Block, start_s: float) -> float:
        """Send each sample at `start_s` plus its offset, and return when the last one really left."""


@dataclass(frozen=True, slots=True)
class Argument:
    kind: type[float] | type[str]
    meaning: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()

    def objection(self, value: object) -> str | None:
        """What the value should be, if it is not acceptable."""
        if type(value) is float and self.kind is float and self.low < value < self.high:
            return None
        if self.kind is str:
            fits = isinstance(value, str) and (not self.choices or value in self.choices)
            return None if fits else f"one of {', '.join(self.choices)}" if self.choices else "text"
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            return "a number"
        return None if self.low <= value <= self.high else f"between {self.low:,.10g} and {self.high:,.10g}"


@dataclass(frozen=True, slots=True)
class Field:
    kind: type
    meaning: str
    raw: bool = False  # whether only samples at device level have it


class Simulator(ABC):
    """One modality of one person. Traits of the person and the device are drawn once, from `noise`."""

    modality: ClassVar[str]
    arguments: ClassVar[Mapping[str, Argument] | None]  # None: any argument, sent as it is
    fields: ClassVar[Mapping[str, Field]] = {}
    together: ClassVar[tuple[tuple[str, str], ...]] = ()  # arguments that need each other
    rivals: ClassVar[tuple[tuple[str, str], ...]] = ()  # arguments that exclude each other

    settings_type: ClassVar[type[Settings]] = Settings
    usual_level: ClassVar[str] = "device"  # when it runs alone

    def __init__(self, body: Body, noise: Random, settings: Settings | None = None) -> None:
        self.settings = settings or _usual(self.settings_type)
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

    @classmethod  # noqa: B027
    def prepare(cls, settings: Settings, texts: Sequence[str]) -> None:
        """Do what is slow before anything is timed. `texts` are the names and texts that a model's events have."""

    def slow_work(self, arguments: Mapping[str, Any]) -> Callable[[], object] | None:
        """What `prepare` could not foresee for these arguments. A worker does it in a thread, ahead of `render`."""
        return None

    def check(self, arguments: Mapping[str, Any]) -> None:
        if (known := self.arguments) is not None:
            for key, value in arguments.items():
                if key not in known:
                    raise ValueError(f"{self.modality} has no argument `{key}`")
                if wanted := known[key].objection(value):
                    shown = "null" if value is None else repr(value)
                    raise ValueError(f"`{key}` of {self.modality} must be {wanted}, not {shown}")
            if arguments and (conflict := self.conflict(arguments)):
                raise ValueError(conflict)

    def render(self, name: str, /, **arguments: Any) -> Block:
        """Perform the act `name` with the body, and return what the sensor makes of it."""
        self.check(arguments)
        return self.perform(name, arguments)

    def improvise(self) -> Block | None:
        """What the person does next when there is no model to say; None if they are done."""
        return self.render(self.modality).after(1.0)

    def sample(self, name: str, elapsed_s: float, /, **arguments: Any) -> Sample | None:
        """The next reading of a stream, `elapsed_s` after the one before. None if the sensor has nothing to say."""
        return self.render(name, **arguments).samples[-1]

    def way_ahead(self, period_s: float, /, **arguments: Any) -> Sequence[Pose]:
        """Where a stream will take the body until its next reading, if it moves it."""
        return ()

    def watch(self, name: str, elapsed_s: float, body: Body, speed_m_s: float) -> Sample | None:
        """As `sample` with no arguments, of a body that is in the middle of a move."""
        self.body, own = body, self.body
        try:
            return self.sample(name, elapsed_s)
        finally:
            self.body = own

    async def play(self, block: Block, outlet: Outlet, end_s: float) -> float:
        """Play the block so that it ends at `end_s` on the outlet's clock. Returns when it really ended."""
        return await outlet.emit(block, end_s - block.duration_s)

    @abstractmethod
    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        """As `render`, with arguments that have been checked."""


RECOGNISED = {
    "confidence": Field(float, "0 to 1"),
    "nbest": Field(list, "What else it may have been, likeliest first, each with its `confidence`"),
    "start": Field(int, "When the act began, in milliseconds from the event's own time, so below 0"),
    "end": Field(int, "When it ended: 0"),
    "duration_s": Field(float, "How long it took"),
}


def recognised(key: str, candidates: Sequence[str], confidence: float, duration_s: float) -> dict[str, Any]:
    """The fields that W3C's EMMA gives a recognised input."""
    nbest = [{key: candidates[0], "confidence": confidence}]
    share = confidence if confidence < 0.5 else 1 - confidence
    for candidate in candidates[1:]:
        share /= 2
        nbest.append({key: candidate, "confidence": round(share, 3)})
    return {
        "confidence": confidence,
        "nbest": nbest,
        "start": -round(duration_s * 1000),
        "end": 0,
        "duration_s": duration_s,
    }
