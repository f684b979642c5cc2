"""A task tree's probabilities and counts: constants where they can be, routines where they depend on the state."""

from tutti.language import procedural
from tutti.language.expressions import Expressions
from tutti.language.scope import Model, Scope
from tutti.language.source import Node
from tutti_agents.program import Number, Routine


def steering(model: Model) -> tuple[Routine, Expressions]:
    """A new routine that helps to choose the next task, and what compiles its expressions."""
    routine = model.code.new_routine(steers=True)
    return routine, Expressions(Scope(model, routine))


def probability(model: Model, node: Node) -> Number:
    """`@p`, or `@(p, condition: p, ...)`."""
    routine, expressions = steering(model)
    default, *others = (procedural.chance(expressions, amount) for amount in node.children[::2])
    if default.constant is not None and not others:
        return default.constant
    model.code.written[routine] = tuple(map(model.source.excerpt, node.children))
    with model.code.define(node, routine):
        for condition, amount in zip(node.children[1::2], others, strict=True):
            model.code.write(condition, f"if {expressions.decision(condition)}: return {amount.code}")
        model.code.write(node, f"return {default.code}")
    return routine


def count(model: Model, node: Node) -> Number:
    routine, expressions = steering(model)
    value = expressions.numeric(node)
    if value.constant is not None:
        return value.constant
    model.code.written[routine] = (model.source.excerpt(node),)
    with model.code.define(node, routine):
        model.code.write(node, f"return times({value.code})")
    return routine
