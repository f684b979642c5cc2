"""Compiles `event` declarations, against what each simulator says that it takes."""

from lark import Token

from tutti.errors import did_you_mean
from tutti.language.effects import descendants
from tutti.language.expressions import Expressions
from tutti.language.scope import KnownEvent, Model, Scope, simulator_fields
from tutti.language.source import Node
from tutti.language.value_types import ANY, NULL, OF_PYTHON, common
from tutti.language.words import unquote
from tutti_agents.program import Event, fold
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.simulator import Simulator


def _parts(node: Node) -> tuple[Token, Token, Token, list[Node]]:
    """Of an `event` or a `stream`."""
    label, modality, name, *arguments = node.children
    return (
        (label.children[1], modality, name, arguments[:-1])
        if node.data == "stream"
        else (label, modality, name, arguments)
    )


def declare_event(model: Model, node: Node) -> None:
    label, modality, name, arguments = _parts(node)
    simulator = SIMULATORS.get(fold(modality))
    if simulator is None:
        fix = did_you_mean(modality, SIMULATORS) or f"the modalities are {', '.join(SIMULATORS)}"
        model.source.error(modality, f"unknown modality `{modality}`", fix)
        model.unread.add(fold(label))
        return
    if not unquote(name):
        model.source.error(name, "an event needs a name", "put what it means between the quotes")
    routine = model.code.new_routine() if arguments else None
    fields = simulator_fields(simulator.modality)
    if simulator.arguments is None:
        fields = {str(argument.children[0]): ANY for argument in arguments}
    texts = tuple(unquote(each.children[0]) for a in arguments for each in descendants(a) if each.data == "text")
    given = (each.children for each in arguments)
    written = tuple((fold(key), unquote(it.children[0]) if it.data == "text" else None) for key, it in given)
    line = model.source.line_of(node)
    event = Event(str(label), line, simulator.modality, unquote(name), routine, texts=texts, written=written)
    model.events.declare(label, KnownEvent(event, fields))


def compile_arguments(model: Model, node: Node) -> None:
    """After every declaration is known, since an argument may use any of them."""
    label, modality, _, arguments = _parts(node)
    known, simulator = model.events.get(label), SIMULATORS.get(fold(modality))
    if known is None or simulator is None or known.event.arguments is None:
        return
    expressions = Expressions(Scope(model, known.event.arguments))
    given: dict[str, str] = {}
    for argument in arguments:
        name = argument.children[0]
        key = str(name) if simulator.arguments is None else fold(name)
        if key in given:
            model.source.error(name, f"`{name}` is given twice", "keep one")
        given[key] = _argument(model, expressions, simulator, argument)
    if conflict := simulator.conflict(given):
        model.source.error(modality, conflict)
    pairs = ", ".join(f"{model.code.text(key)}: {code}" for key, code in given.items())
    with model.code.define(node, known.event.arguments):
        model.code.write(node, f"return {{{pairs}}}")


def _argument(model: Model, expressions: Expressions, simulator: type[Simulator], node: Node) -> str:
    name, given = node.children
    value = expressions.value(given)
    if simulator.arguments is None:
        return f"sendable({value.code})"
    argument = simulator.arguments.get(fold(name))
    if argument is None:
        fix = did_you_mean(name, simulator.arguments) or f"it takes {', '.join(simulator.arguments)}"
        model.source.error(name, f"{simulator.modality} has no argument `{name}`", fix)
    elif value.type == NULL or common(value.type, OF_PYTHON[argument.kind]) is None:
        model.source.error(given, f"`{name}` must be {argument.objection(None)}, and this is {value.type}")
    elif (known := value.constant if value.literal is None else value.literal) is not None and (
        wanted := argument.objection(known)
    ):
        model.source.error(given, f"`{name}` must be {wanted}")
    return value.code
