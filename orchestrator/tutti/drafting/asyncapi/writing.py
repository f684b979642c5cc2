"""Spells a draft as a model, a suite, and a schema for each output."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit

from tutti.drafting.asyncapi.draft import Draft, Event, Output
from tutti.drafting.asyncapi.operations import Api
from tutti.drafting.asyncapi.shapes import Slot
from tutti.drafting.spelling import Names, comment, literal

_WIDTH = 120
_MOST_NOTES = 50
_HOW_TO_RUN = """\
# Name the application's broker with --broker, or let the run start both:
# app.mine.command = "{python} app.py --broker {broker.url}\""""


def files_of(api: Api, draft: Draft) -> dict[str, str]:
    name = Names().new(api.title)
    schemas = {
        each.name: api.schemas.alone(list(dict.fromkeys(filter(None, payloads))))
        for each in draft.outputs
        if all(payloads := [message.payload for message in each.messages])
    }
    return {
        f"{name}.ttt": _joined(_model(api, draft, name)),
        "tutti.toml": _joined(_suite(api, draft, name, schemas)),
        **{f"{key}.schema.json": json.dumps(it, indent=2, ensure_ascii=False) + "\n" for key, it in schemas.items()},
    }


def _joined(paragraphs: Iterator[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(each) for each in paragraphs if each) + "\n"


def _listed(head: str, members: Sequence[str], sign: str, tail: str) -> str:
    """On one line, if that fits."""
    line = head + f"{sign} ".join(members) + tail
    return line if len(line) <= _WIDTH else f"{head.rstrip()}\n    " + f"{sign}\n    ".join(members) + tail


def _expression(slot: Slot) -> str:
    values = ", ".join(map(literal, slot.options))
    return slot.expression or (f"one_of({values})" if len(slot.options) > 1 else values)


def _event(event: Event) -> str:
    arguments = [f"{name}: {_expression(slot)}" for name, slot in event.arguments.items()]
    return _listed(f"event {event.name.capitalize()} = task(", [literal(event.name), *arguments], ",", ");")


def _handler(output: Output) -> Iterator[str]:
    yield f"on {output.name} begin"
    for name, place in output.copies.items():
        yield f'    expect {place} is not null, "what the answer needs";'
        yield f"    {name} = {place};"
    for number, event in enumerate(output.answers):
        chance = f"if randint(1, {left}) = 1 " if (left := len(output.answers) - number) > 1 else ""
        yield f"    {'else ' * bool(number)}{chance}send {event.name.capitalize()};"
    yield "end"


def _events(draft: Draft) -> list[Event]:
    return [*draft.inputs, *(each for output in draft.outputs for each in output.answers)]


def _model(api: Api, draft: Draft, name: str) -> Iterator[Sequence[str]]:
    inputs, unsolicited = draft.inputs, [each.name for each in draft.outputs if each.is_unsolicited]
    yield [
        f"// {comment(api.title)}, drafted from {comment(api.document.root.file.name)}.",
        "// The document does not say in which order people act, or how soon a reply comes: put those in.",
        *(f"// Note: {comment(each)}" for each in list(api.notes)[:_MOST_NOTES]),
        f"testctt {name.title().replace('_', '')};",
    ]
    yield ["think 100ms..600ms;", "deadline 1s;"]
    firsts = {key: slot.options[0] for key, slot in draft.variables.items()}
    yield [f"var {key}: {'string' if isinstance(it, str) else 'int'} = {literal(it)};" for key, it in firsts.items()]
    yield list(map(_event, _events(draft)))
    yield [_listed("output ", unsolicited, ",", ": unsolicited;")] * bool(unsolicited)
    yield from (list(_handler(each)) for each in draft.outputs if each.answers)
    yield [f"interaction {it.name} = {it.name.capitalize()}{f' -> {it.output}' if it.output else ''};" for it in inputs]
    yield [
        _listed("before ", tasks, ",", " begin") + f"\n    {key} = {slot.expression};\nend"
        for key, slot in draft.variables.items()
        if (tasks := [each.name for each in inputs if each.request == key])
    ]
    listen = Names(each.name for each in inputs).new("listen")
    ending = f" >> {listen};" if unsolicited else ";"
    choice = ("(", ")") if len(inputs) > 1 else ("", "")
    main = _listed(f"task Main = {choice[0]}", [each.name for each in inputs], " []", f"{choice[1]}(1..5){ending}")
    yield [f"user {listen} {1 if inputs else 5}s;"] * bool(unsolicited) + [main if inputs else f"task Main = {listen};"]


def _toml(value: Any) -> str:
    """Inline, and in TOML 1.0, which lacks some escapes that tomlkit writes."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str) and not value.isprintable():
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return str(tomlkit.item(value).as_string())


def _pairs(table: dict[str, Any]) -> list[str]:
    return [
        f"{tomlkit.key(key).as_string() if key.isprintable() else _toml(key)} = {_toml(it)}"
        for key, it in table.items()
    ]


def _given(**table: Any) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value}


def _suite(api: Api, draft: Draft, name: str, schemas: dict[str, Any]) -> Iterator[Sequence[str]]:
    events, outputs = _events(draft), draft.outputs
    has_properties = any(each.table["properties"] for each in events) or any(
        each.match_properties or "reply.properties." in str(each.copies) for each in outputs
    )
    mqtt = _given(version="5" * (api.is_mqtt_5 or has_properties), qos=draft.qos)
    yield _pairs(_given(model=f"{name}.ttt", identity=draft.identity, mqtt=mqtt))
    ready = next((each.name for each in draft.inputs if each.output), None)
    yield [_HOW_TO_RUN, *[f'# wire.ready.tasks = ["{ready}"]  # waits until it has started'] * bool(ready)]
    for event in events:
        usual = {"qos": draft.qos, "retain": False, "properties": {}}
        table = {key: value for key, value in event.table.items() if key not in usual or value != usual[key]}
        yield [f"[send.task.{event.name}]", *_pairs(table)]
    for output in outputs:
        table = _given(
            topic=output.topic,
            match=output.match,
            match_properties=output.match_properties,
            text="value" * (output.encoding == "text"),
            encoding=output.encoding * (output.encoding not in ("text", "json")),
            schema=f"{output.name}.schema.json" * (output.name in schemas),
            shared=output.is_shared(),
            retained=output.is_retained,
        )
        yield [f"[receive.{output.name}]", *_pairs(table)]
