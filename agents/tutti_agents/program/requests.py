"""What a procedural body asks for when it needs time to pass. Its routines are generators that yield these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Operate:
    """One step of the task tree that an operator call stands for."""

    site: int
    parts: tuple[Callable[[], Any], ...]  # its leaves and probabilities, which can see the caller's locals


@dataclass(frozen=True, slots=True)
class Call:
    symbol: str | None


@dataclass(frozen=True, slots=True)
class Perform:
    task: str


@dataclass(frozen=True, slots=True)
class Wait:
    seconds: float

    def __post_init__(self) -> None:
        if self.seconds is None or not 0 <= self.seconds < float("inf"):
            raise ValueError("`wait` needs a duration of 0 or more")


@dataclass(frozen=True, slots=True)
class Check:
    """Run one of the program's CARE checks."""

    check: int
    window_s: float

    def __post_init__(self) -> None:
        if self.window_s is None or not 0 < self.window_s < float("inf"):
            raise ValueError("a check needs a window that is longer than 0")


Request = Operate | Call | Perform | Wait | Check
