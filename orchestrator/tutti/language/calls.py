"""Compiles a call: of a model's function, of a built-in, or of a part of the procedural style."""

import math

from tutti.language import operator_calls, procedural
from tutti.language.effects import CALL_PREFIX, CHECK_NAMES, CHECKS, OPERATORS, Needs
from tutti.language.operands import Operands
from tutti.language.scope import Function, Scope
from tutti.language.source import Node, Source
from tutti.language.value_types import BOOL, FLOAT, INT, UNKNOWN, VOID, Value
from tutti_agents.program import BUILTINS, Builtin, fold

_BEATS = {"min": "<", "max": ">"}  # Python's own functions take five times as long as the comparison


def call(expressions: Operands, node: Node) -> Value:
    """A model's own function hides any other, so that a new built-in breaks no model."""
    model, name = expressions.scope.model, fold(node.children[0])
    if function := model.functions.get(node.children[0]):
        return _own(expressions, node, function)
    if name in BUILTINS:
        return _builtin(expressions, node, name, BUILTINS[name])
    if name in OPERATORS:
        return operator_calls.compile_call(expressions, node)
    if name in CHECK_NAMES:
        return procedural.check(expressions, node, *CHECKS[CHECK_NAMES[name]])
    if name == "was":
        return _was(expressions, node) if _arity_fits(model.source, node, ["condition", "duration"], 2, 2) else UNKNOWN
    if name == "modalities":
        return procedural.modalities(expressions, node)
    if name.startswith(CALL_PREFIX):
        return procedural.tick(expressions, node) if _arity_fits(model.source, node, ["T"], 0, 1) else UNKNOWN
    model.functions.unknown(node.children[0], also=(*BUILTINS, *OPERATORS, *CHECKS, "Modalities", "was"))
    return UNKNOWN


def _own(expressions: Operands, node: Node, function: Function) -> Value:
    scope, (name, *arguments) = expressions.scope, node.children
    names = [str(parameter) for parameter, _ in function.parameters]
    if not _arity_fits(scope.model.source, node, names, len(names), len(names)):
        return UNKNOWN
    scope.uses.calls.add(function.routine)
    given = [
        expressions.converted(argument, kind, f"`{parameter}` of `{name}`")
        for argument, (parameter, kind) in zip(arguments, function.parameters, strict=True)
    ]
    code = f"{function.routine}({', '.join(('s', *given))})"
    if function.needs & Needs.TIME:
        procedural.require_time(scope, node, f"`{name}`")
    if function.needs:
        code = f"(yield from {code})" if scope.yields else f"at_once(s, {code})"
    return Value(code, function.result[1] if function.result else VOID)


def _was(expressions: Operands, node: Node) -> Value:
    """The condition is also followed between calls, so it can see only the model's variables."""
    model, (_, condition, duration) = expressions.scope.model, node.children
    routine = model.code.new_routine()
    code = expressions.within(Scope(model, routine)).condition(condition)
    model.code.later.append((condition, routine, code))
    model.lookbacks.append(routine)
    expressions.scope.uses.calls.add(routine)
    expressions.scope.uses.varies = expressions.scope.uses.looks_back = True
    return Value(f"s.was({len(model.lookbacks) - 1}, {routine}(s), {expressions.numeric(duration).code})", BOOL)


def _builtin(expressions: Operands, node: Node, name: str, builtin: Builtin) -> Value:
    count, names = len(builtin.parameters), [*builtin.parameters, *["..."] * builtin.variadic]
    most = math.inf if builtin.variadic else count
    if not _arity_fits(expressions.scope.model.source, node, names, count - builtin.optional, most):
        return UNKNOWN
    values = list(map(expressions.numeric if builtin.numeric else expressions.value, node.children[1:]))
    if builtin.result == "like arguments":
        kind = expressions.common_type(node, values)
    else:  # `round` gives a fraction only when told how many digits to keep
        kind = INT if builtin.result == "int" and not (builtin.optional and len(values) == count) else FLOAT
    expressions.scope.uses.varies |= builtin.stateful
    expressions.scope.uses.reads_clock |= name == "now"
    if name in _BEATS and len(values) == 2 and all(value.can_repeat for value in values):
        first, second = (value.code for value in values)
        return Value(f"({second} if {second} {_BEATS[name]} {first} else {first})", kind)
    given = ["s"] * builtin.stateful + [value.code for value in values]
    return Value(f"builtin_{name}({', '.join(given)})", kind)


def _arity_fits(source: Source, node: Node, parameters: list[str], least: int, most: float) -> bool:
    name, given = node.children[0], len(node.children) - 1
    if not least <= given <= most:
        count = f"{least}" if least == most else f"{least} or {'more' if most == math.inf else most}"
        problem = f"`{name}` takes {count} argument{'s' * (count != '1')}, not {given}"
        source.error(node, problem, f"write `{name}({', '.join(parameters)})`")
    return least <= given <= most
