"""Compiles ticks, `Modalities`, the CARE checks, sets and aliases."""

from dataclasses import replace

from tutti.language.effects import descendants
from tutti.language.operands import Operands
from tutti.language.scope import Model, Scope
from tutti.language.source import Node, Place
from tutti.language.value_types import ANY, FLOAT, NUMBERS, STRING, UNKNOWN, VOID, Enumeration, Type, Value
from tutti.language.words import unquote
from tutti_agents.judge import in_words
from tutti_agents.program import Event, Form, Interaction, Timing


def require_time(scope: Scope, place: Place, what: str) -> None:
    if not scope.yields:
        fix = "move it to the model's body, or to a function that the body calls"
        scope.model.source.error(place, f"{what} takes time, which cannot pass here", fix)


def request(scope: Scope, place: Place, what: str, code: str) -> str:
    require_time(scope, place, what)
    return f"(yield {code})"


def chance(expressions: Operands, node: Node) -> Value:
    value = expressions.numeric(node)
    if value.constant is None:
        return Value(f"probability({value.code})", FLOAT)
    if not 0 <= value.constant <= 1:
        fix = f"for {value.constant:g}% write `{value.constant / 100:g}`" if 1 < value.constant <= 100 else None
        expressions.scope.model.source.error(node, "a probability is a number from 0 to 1", fix)
        return UNKNOWN
    return Value(value.code, FLOAT, float(value.constant))


def first_true(default: str, cases: list[tuple[str, str]]) -> str:
    return f"({''.join(f'{value} if {condition} else ' for condition, value in cases)}{default})"


def length_s(expressions: Operands, node: Node) -> Value:
    """A duration, or a number of ticks."""
    value, tick_s = expressions.numeric(node), expressions.scope.model.tick_s
    if any(each.data == "duration" for each in descendants(node)) or (value.type == FLOAT and value.constant is None):
        return value
    return Value(f"({value.code} * {tick_s!r})", FLOAT, value.constant and round(value.constant * tick_s, 9))


def _named_event(scope: Scope, node: Node) -> Event | None:
    if node.data == "variable" and scope.find(node.children[0]) is None:
        known = scope.model.event(node.children[0])
        return known.event if known else None
    return None


def _event(scope: Scope, node: Node) -> Event | None:
    """In `Modalities` and the checks, where a name is the event itself, and so is a symbol in quotes."""
    model = scope.model
    if node.data == "text":
        symbol = node.children[0].update(value=unquote(node.children[0]))
        if symbol not in model.event_aliases and (known := model.event(symbol)):
            return known.event
        return model.event_aliases.get(symbol) or Event(str(symbol), model.source.line_of(node), "task", str(symbol))
    if node.data == "variable" and (known := model.event(node.children[0])):
        return known.event
    if node.data == "variable":
        model.unknown_event(node.children[0])
    else:
        model.source.error(node, "an event is needed here", "write its name, such as `Speech_get`")
    return None


def tick(expressions: Operands, node: Node) -> Value:
    scope, (name, *arguments) = expressions.scope, node.children
    symbol = "''"
    if arguments and (event := _named_event(scope, arguments[0])):
        symbol = scope.model.code.text(event.label)
    elif arguments:
        symbol = expressions.converted(arguments[0], STRING, f"the symbol of `{name}`")
    return Value(request(scope, node, f"`{name}`", f"Call({symbol})"), STRING)


def modalities(expressions: Operands, node: Node) -> Value:
    scope, arguments = expressions.scope, node.children[1:]
    model = scope.model

    def is_probability(argument: Node) -> bool:
        if argument.data == "variable":
            return scope.find(argument.children[0]) is not None and not model.events.get(argument.children[0])
        return argument.data != "text"

    count = next((position for position, each in enumerate(arguments) if is_probability(each)), len(arguments))
    events = [_event(scope, argument) for argument in arguments[:count]]
    rest = arguments[count:]
    if not count or len(rest) % (count + 1) != count:
        fix = "write `Modalities(E1, E2, p1, p2)`, then for each case a condition and as many probabilities"
        model.source.error(node, "`Modalities` needs one probability for each event", fix)
        return Value("None", VOID)
    rows = [rest[start : start + count] for start in range(0, len(rest), count + 1)]
    chances = [f"({''.join(f'{chance(expressions, each).code}, ' for each in row)})" for row in rows]
    conditions = map(expressions.condition, rest[count :: count + 1])
    labels = "".join(f"{model.code.text(event.label)}, " for event in events if event)
    model.drawable |= {event.label: event for event in events if event}
    scope.uses.varies = True
    return Value(
        f"s.modalities(({labels}), {first_true(chances[0], list(zip(conditions, chances[1:], strict=True)))})", VOID
    )


def check(expressions: Operands, node: Node, form: Form, timing: Timing) -> Value:
    scope, (name, *arguments) = expressions.scope, node.children
    model, trailing = scope.model, 1 if form is Form.EQUIVALENT else 2
    if len(arguments) < 2 + trailing:
        usage = f"{name}(E1, E2, {'output, ' * (trailing - 1)}tw)"
        model.source.error(node, f"`{name}` takes {2 + trailing} arguments, not {len(arguments)}", f"write `{usage}`")
        return Value("None", VOID)
    events = tuple(event for argument in arguments[:-trailing] if (event := _event(scope, argument)))
    if len({(event.modality, event.name) for event in events}) < len(events):
        model.source.error(node, "two of these events are the same on the wire, so they cannot be told apart")
    output = "" if form is Form.EQUIVALENT else _output(scope, arguments[-2])
    window = length_s(expressions, arguments[-1])
    if window.constant is not None and window.constant <= model.settings.margin_s:
        model.source.error(
            arguments[-1], f"the window must be longer than the margin of {in_words(model.settings.margin_s)}"
        )
    task = Interaction(
        name=output or (events[0].name if events else ""),
        line=0,
        form=form,
        events=events,
        timing=timing,
        output=output,
        settings=replace(model.settings, window_s=window.constant or model.settings.window_s),
    )
    number, _ = model.code.checks.setdefault(task, (len(model.code.checks), model.source.line_of(node)))
    return Value(request(scope, node, f"`{name}`", f"Check({number}, {window.code})"), VOID)


def _output(scope: Scope, node: Node) -> str:
    model = scope.model
    if node.data == "text":
        return model.output_aliases.get(unquote(node.children[0])) or model.output(node.children[0])
    if node.data == "variable" and scope.find(node.children[0]) is None:
        return model.output(node.children[0])
    model.source.error(node, "the output's name is needed here, and not a value that can change", "write it in quotes")
    return ""


def declare_alias(model: Model, node: Node) -> None:
    quoted, target = node.children
    symbol = unquote(quoted)
    if not symbol or symbol in model.event_aliases or symbol in model.output_aliases:
        model.source.error(quoted, "this symbol is empty or already has a meaning", "choose another")
    elif target.type == "NAME" and (known := model.event(target)):
        model.event_aliases[symbol] = known.event
    elif model.output(target) in model.output_aliases.values():
        model.source.error(target, f"the output `{target}` already has a symbol", "keep one")
    else:
        model.output_aliases[symbol] = model.output(target)


def declare_set(expressions: Operands, node: Node) -> None:
    model, (name, *elements) = expressions.scope.model, node.children
    members: dict[object, str] = {}
    values = []
    for element in elements:
        value = UNKNOWN if element.data == "variable" else expressions.value(element)
        if value.type not in (STRING, *NUMBERS) or (value.literal is None and value.constant is None):
            model.source.error(element, "a set lists texts or numbers", "put a word in quotes")
        else:
            members[value.constant if value.literal is None else value.literal] = value.code
            values.append(value)
    kind = expressions.common_type(node, values) if len(values) == len(elements) else ANY
    model.sets.declare(name, kind if kind == ANY else Type(kind.name, None, Enumeration(str(name), members)))
