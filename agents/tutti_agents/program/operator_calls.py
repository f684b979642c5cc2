"""Evaluates `choice(...)`, `deact(...)` and the other operators as functions, on the stepping machine."""

from collections.abc import Generator
from typing import Any

from tutti_agents.program.requests import Operate, Request
from tutti_agents.program.state import State
from tutti_agents.program.stepping import Node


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
