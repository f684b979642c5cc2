"""Writes the suite."""

from collections import Counter
from typing import Any

import tomlkit

from tutti.drafting.learner.events import Event
from tutti.drafting.learner.evidence import ANY, ID, PAYLOAD, PROPERTIES, TOPIC, Kind, Path, Role, is_secret, some
from tutti.drafting.learner.model_text import ModelText
from tutti.drafting.learner.study import Study
from tutti.drafting.learner.values import SECRET
from tutti.drafting.spelling import jmespath

MODEL = "model.ttt"
_LONGEST_INLINE = 110
_APPLICATION = """\
# Start your application and give `tutti run` its --broker. Or let the run start it, and see its crashes:
# app.mine.command = "./my-application --broker {broker.url}"
"""


def suite_text(study: Study, model: ModelText) -> str:
    events = {kind: study.events[kind] for kind in model.sent}
    channels = {kind.channel for kind in (*events, *model.outputs)}
    suite: dict[str, Any] = {"model": MODEL}
    stems = {
        name.removesuffix(str(number))
        for number, name in enumerate(sorted(study.listed, key=lambda it: (len(it), it)), 1)
    }
    if (
        len(stems) == 1 < len(study.listed)
        and (stem := stems.pop())
        and "{" not in stem
        and not study.vocabulary.traits
    ):
        suite["identity"] = _inline({"name": stem + "{n}", "pool": len(study.listed)})
    elif study.listed:
        suite["identity"] = tomlkit.array()
        suite["identity"].extend(_inline(_identity(study, name)) for name in study.listed)
        suite["identity"].multiline(True)
    elif not study.users:
        suite["run"] = _inline({"scenarios": 10})  # as they must take turns
    qos = Counter(seen.message.qos for channel in channels for seen in some(channel.seen, 50)).most_common(1)[0][0]
    has_properties = any(path[0] == PROPERTIES for each in events.values() for path in each.templates)
    has_properties |= any((each.id_path or [""])[0] == PROPERTIES for each in channels)
    walker = next((kind for kind, event in events.items() if event.modality == "gps"), None)
    start = walker and [walker.seen[0].value(events[walker].subjects[f"{walker.name}.{it}"]) for it in ("lat", "lon")]
    tables: dict[str, dict[str, Any]] = {
        "mqtt": {"qos": qos, "version": "5" * has_properties},
        "body": {"start": start},
        "simulators": {"gps": start and _inline({"profile": "ideal"})},
        "wire": {
            "preset": sorted({each.preset for each in events.values() if each.preset}),
            "ready": model.ready and _inline({"tasks": model.ready}),
            "teardown": study.farewell and _inline({"tasks": [study.farewell.name]}),
        },
    }
    suite |= {name: kept for name, table in tables.items() if (kept := {key: it for key, it in table.items() if it})}
    for kind, event in events.items():
        if not event.preset:
            suite.setdefault("send", {}).setdefault(event.modality, {})[event.wire_name] = _send(kind, event, qos)
    suite["receive"] = {kind.name: _receive(study, model, kind) for kind in model.outputs}
    return _APPLICATION + tomlkit.dumps(suite)


def _identity(study: Study, name: str) -> dict[str, Any]:
    traits = {key: values.get(name, next(iter(values.values()))) for key, values in study.vocabulary.traits.items()}
    return (
        {"name": name}
        | ({"number": int(name)} if name.removeprefix("-").isdecimal() and len(name) < 19 else {})
        | traits
    )


def _inline(value: Any) -> Any:
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table


def _filled(example: Any, path: Path, templates: dict[Path, Any]) -> Any:
    """What lies past the bounds of learning is left out."""
    if isinstance(example, dict):
        filled = {key: _filled(each, (*path, key), templates) for key, each in example.items()}
        return {key: each for key, each in filled.items() if each is not None}
    if isinstance(example, list):
        items = (_filled(each, (*path, at), templates) for at, each in enumerate(example[:200]))
        return [each for each in items if each is not None]
    return templates.get(path)


def _topic(kind: Kind, templates: dict[Path, Any]) -> str:
    def level(at: int, text: str) -> str:
        if text in (ID, ANY):
            return "{id}" if text == ID else str(templates.get((TOPIC, at), "+"))
        return SECRET if is_secret((), text) else text

    return "/".join(level(at, text) for at, text in enumerate(kind.channel.levels))


def _send(kind: Kind, event: Event, usual_qos: int) -> dict[str, Any]:
    channel, example = kind.channel, event.form.example
    payload = _filled(example[PAYLOAD], (PAYLOAD,), event.templates)
    payload = "" if payload is None else payload
    is_short = len(str(payload)) < _LONGEST_INLINE
    table = {
        "topic": _topic(kind, event.templates),
        channel.encoding: _inline(payload)
        if is_short or not isinstance(payload, dict)
        else {key: _inline(it) for key, it in payload.items()},
    }
    if properties := _filled(example[PROPERTIES], (PROPERTIES,), event.templates):
        table["properties"] = _inline(properties)
    qos = kind.seen[0].message.qos
    return table | ({"qos": qos} if qos != usual_qos else {}) | ({"retain": True} if channel.is_retained else {})


def _receive(study: Study, model: ModelText, kind: Kind) -> dict[str, Any]:
    channel = kind.channel
    wanted = dict([kind.naming] if kind.naming else [])
    wanted |= {channel.id_path: "{id}"} if channel.id_path else {}
    wanted |= {channel.link[0]: f"{{var.{model.linking(kind)}}}"} if channel.link else {}
    table: dict[str, Any] = {"topic": _topic(kind, wanted)}
    for key, part in (("match", PAYLOAD), ("match_properties", PROPERTIES)):
        paths = {
            jmespath(path[1:]) if path[1:] or channel.encoding != "text" else "text": it
            for path, it in wanted.items()
            if path[0] == part
        }
        table |= {key: _inline(paths)} if paths else {}
    if channel.encoding != "json":
        table |= {"text": "text"} if channel.encoding == "text" else {"encoding": channel.encoding}
    if channel.is_shared or (kind.role is Role.BESIDE and study.users and not (wanted or ID in channel.levels)):
        table |= {"shared": True}
    return table | (
        {"retained": True} if channel.is_retained and len(channel.kinds) == 1 and ANY not in channel.levels else {}
    )
