"""Finds the codec for each table of a suite that is not in JSON, and holds its templates against a `.proto`."""

from collections.abc import Iterator, Mapping
from typing import Any

from tutti.errors import BadInput, did_you_mean
from tutti.suite.wire import CODECS, Message
from tutti_agents import codecs
from tutti_agents.runtime import Function, OwnCodec
from tutti_agents.wire import Receive, Template
from tutti_simulators.simulator import Field

Problem = tuple[tuple[str, ...], str]  # the keys that lead to it, and what is wrong
_OF_FILTERS = dict.fromkeys(("text", "json", "lower", "plain", "slug", "iso"), str) | {"int": int, "ceil": int}
_OF_ROOTS = dict.fromkeys(("session", "name", "modality"), str) | {"seq": int, "time": float, "body": float}
_OF_VARIABLES = {"int": int, "float": float, "bool": bool, "string": str}


def codec_of(given: str | Function | Message, keys: tuple[str, ...], wrong: list[Problem]) -> codecs.Codec | None:
    if isinstance(given, Function):
        return OwnCodec(given)
    if isinstance(given, Message):
        from tutti.suite.protos import load_message

        try:
            return load_message(given.file, given.message)
        except (BadInput, ValueError) as error:
            wrong.append(((*keys, "protobuf", "file" if isinstance(error, BadInput) else "message"), str(error)))
            return None
    known = {"json": lambda: None, "cbor": codecs.Cbor, "msgpack": codecs.Msgpack, "sparkplug": codecs.Sparkplug}
    if given not in known:
        fix = did_you_mean(given, known) or f'there are {", ".join(CODECS)} and "module:function"'
        wrong.append(((*keys, "encoding"), f"unknown encoding `{given}`; {fix}"))
        return None
    codec: codecs.Codec | None = known[given]()
    return codec


def unfit_fields(
    codec: Any, shape: Any, fields: Mapping[str, Field], variables: Mapping[str, str], keys: tuple[str, ...]
) -> Iterator[Problem]:
    """`fields` are the event's, and `variables` has the type of each of the model's."""
    from tutti.suite.protos import shape_problems

    def kind_of(template: Template) -> type | None:
        if len(template.parts) != 1 or not template.placeholders:
            return str
        root, path, filters = (it := template.placeholders[0]).root, it.path, it.filters
        if filters:
            return _OF_FILTERS.get(filters[-1])
        if root == "event":
            kind = fields[path[0]].kind if len(path) == 1 and path[0] in fields else None
            return kind if kind in (int, float, bool, str, bytes) else None
        if root == "var":
            return _OF_VARIABLES.get(variables.get(path[0].casefold(), "") if path else "")
        return str if root == "id" and not path else _OF_ROOTS.get(root)

    return (((*keys, *inner), problem) for inner, problem in shape_problems(codec, shape, kind_of))


def unfit_paths(codec: Any, rule: Receive, keys: tuple[str, ...]) -> Iterator[Problem]:
    from tutti.suite.protos import path_problem

    places = [*((each.partition(".")[0], each) for each in rule.match), *rule.fields.items()]
    return (((*keys, key), problem) for key, path in places if (problem := path_problem(codec, path)))
