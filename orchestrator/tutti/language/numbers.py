"""Probabilities and counts: constants where they can be, routines where they depend on the state."""

from collections.abc import Sequence

from tutti.language.expressions import Expressions
from tutti.language.scope import Model, Scope
from tutti.language.source import Node
from tutti_agents.program import Number, Routine

_ROUNDING = 1e-6


def steering(model: Model) -> tuple[Routine, Expressions]:
    """A new routine that helps to choose the next task, and what compiles its expressions."""
    routine = model.code.new_routine(steers=True)
    return routine, Expressions(Scope(model, routine))


def probability(model: Model, node: Node) -> Number:
    """`@p`, or `@(p, condition: p, ...)`."""
    routine, expressions = steering(model)
    default, *rest = node.children
    cases = [(None, default), *zip(rest[::2], rest[1::2], strict=True)]
    lines = []
    for condition, amount in cases:
        value = expressions.numeric(amount)
        if value.constant is not None and not 0 <= value.constant <= 1:
            fix = f"for {value.constant:g}% write `{value.constant / 100:g}`" if 1 < value.constant <= 100 else None
            model.source.error(amount, "a probability is a number from 0 to 1", fix)
            return routine
        if value.constant is not None and not rest:
            return float(value.constant)
        result = f"return {value.code if value.constant is not None else f'probability({value.code})'}"
        lines.append((amount, f"if {expressions.condition(condition)}: {result}" if condition else result))
    with model.code.define(node, routine):
        for place, line in (*lines[1:], lines[0]):
            model.code.write(place, line)
    return routine


def count(model: Model, node: Node) -> Number:
    routine, expressions = steering(model)
    value = expressions.numeric(node)
    if value.constant is None:
        with model.code.define(node, routine):
            model.code.write(node, f"return times({value.code})")
        return routine
    if value.constant < 0 or value.constant % 1:
        model.source.error(node, "a task is repeated a whole number of times, 0 or more")
    return value.constant


def check_sum(model: Model, node: Node, weights: Sequence[Number | None]) -> None:
    """For a draw of exactly one operand."""
    total = sum(weight for weight in weights if isinstance(weight, float))
    if total > 1 + _ROUNDING:
        model.source.error(node, f"these probabilities add up to {total:g}, which is more than 1", "lower one")
    elif total < 1 - _ROUNDING and all(isinstance(weight, float) for weight in weights):
        fix = "raise one, or leave one operand without `@` to take the rest"
        model.source.error(node, f"these probabilities add up to only {total:g}", fix)
