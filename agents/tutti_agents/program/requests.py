"""What a procedural body asks for when it needs time to pass. Its routines are generators that yield these.

An operator call, such as `choice(...)`, is evaluated on the stepping machine.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from tutti_agents.program.state import State
from tutti_agents.program.stepping import Node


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


def evaluate(request: Operate, state: State) -> tuple[Any, Node | None]:
    """The leaf's value, or None for a silent step; and what to wait for, if it could take no step."""
    outer = state.parts, state.leaf, state.stalled, state.naming
    state.parts, state.leaf, state.stalled, state.naming = request.parts, None, False, True
    try:
        remains = state.sites[request.site] = (state.sites[request.site] or state.roots[request.site]).step(state)
        value, state.value = state.leaf.name if state.leaf else state.value, None
        return value, remains if state.stalled else None
    finally:
        state.parts, state.leaf, state.stalled, state.naming = outer


def at_once(state: State, routine: Generator[Request, Any, Any]) -> Any:
    """For a handler or a condition, which cannot wait: operators there choose a value, and take no step."""
    value = None
    try:
        while True:
            request = routine.send(value)
            assert isinstance(request, Operate), "the compiler lets nothing else be asked here"
            value, awaited = evaluate(request, state)
            if awaited is not None:
                routine.throw(ValueError("no operand of this operator has a probability above 0"))
    except StopIteration as end:
        return end.value


def ask(request: Request) -> Generator[Request, Any, Any]:
    return (yield request)
