"""Reads a JSON Schema, and makes sure that a worker can hold payloads against it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import regex
from jsonschema.validators import Draft3Validator, Draft202012Validator, validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from tutti.errors import BadInput
from tutti.files import read_text
from tutti.patterns import written_out
from tutti_agents.program import show

_MOST_IN_PLACE = 5000  # schemas that one value is held against
_MOST_REPEATS = 100_000


class Flaw(Exception):
    """`parts` lead to it, from the outermost."""

    def __init__(self, problem: str, *parts: object) -> None:
        super().__init__(problem)
        self.parts = parts


def read_schema(path: Path) -> Any:
    try:
        schema = orjson.loads(read_text(path))
        check_schema(schema)
    except orjson.JSONDecodeError as error:
        raise BadInput(f"{path}:{error.lineno}: this is not valid JSON: {error.msg}") from None
    except Flaw as flaw:
        raise BadInput(f"{path}: {flaw}") from None
    return schema


def check_schema(schema: Any) -> None:
    draft: Any = Draft202012Validator
    if isinstance(schema, dict) and "$schema" in schema:
        draft = validator_for({"$schema": str(schema["$schema"]).replace("[", "")}, None)  # type: ignore[arg-type]
        if draft in (None, Draft3Validator):
            raise Flaw(f"`$schema` names no draft from 4 to 2020-12: {show(schema['$schema'], 80)}")
    try:
        targets, weights = _targets(schema, draft), dict[int, int | None]()
        for part, _ in targets.values():
            _weigh(part, targets, weights)
    except RecursionError:
        raise Flaw("this schema is nested too deeply") from None


def _check_keywords(schema: Any, draft: Any) -> None:
    for error in draft(draft.META_SCHEMA).iter_errors(schema):
        parts = [schema]
        for key in error.absolute_path:
            parts.append(parts[-1][key])
        place = "/".join(map(str, list(error.absolute_path)[-3:]))[-200:] or "#"
        raise Flaw(f"this is not a JSON Schema: `{place}` cannot be {show(error.instance, 60)}", *parts)


def _check_patterns(part: dict[str, Any]) -> None:
    keys: list[tuple[str, Any]] = [(each, re.compile) for each in part.get("patternProperties", ())]
    for pattern, compile_ in [(part.get("pattern", ""), regex.compile), *keys]:
        try:
            if written_out(pattern) > len(pattern) + _MOST_REPEATS:
                raise OverflowError("it repeats too much")
            compile_(pattern)
        except (re.error, regex.error, OverflowError, ValueError) as error:
            raise Flaw(f"the pattern {show(pattern, 60)} cannot be used: {error}", part) from None


def _targets(schema: Any, draft: Any) -> dict[int, tuple[Any, list[Any]]]:
    """By its `id`, each schema within this one, and what it refers to."""
    _check_keywords(schema, draft)
    rules = specification_with(draft.ID_OF(draft.META_SCHEMA))
    registry: Registry[Any] = Registry()
    found: dict[int, tuple[Any, list[Any]]] = {}
    inner, referred = [(schema, registry.resolver_with_root(rules.create_resource(schema)))], []  # type: ignore[var-annotated]
    while inner or referred:
        part, resolver = (source := inner or referred).pop()
        if id(part) in found:
            continue
        if source is referred:  # it lies under a key that the draft does not know
            _check_keywords(part, draft)
        if not isinstance(part, dict):
            continue
        _check_patterns(part)
        found[id(part)] = part, []
        for reference in (part[key] for key in ("$ref", "$dynamicRef", "$recursiveRef") if key in part):
            try:
                resolved = resolver.lookup(reference)
            except (Unresolvable, ValueError, TypeError, AttributeError):
                why = "nowhere" if str(reference)[:1] == "#" else "out of this file, and nothing is fetched"
                raise Flaw(f"the `$ref` {show(reference, 100)} leads {why}", part) from None
            found[id(part)][1].append(resolved.contents)
            referred.append((resolved.contents, resolved.resolver))
        within = (each for each in rules.subresources_of(part) if isinstance(each, dict))
        inner += ((each, resolver.in_subresource(rules.create_resource(each))) for each in within)
    return found


def _in_place(part: dict[str, Any]) -> Iterator[Any]:
    yield from (part.get(key) for key in ("not", "if", "then", "else"))
    for key in ("allOf", "anyOf", "oneOf", "dependencies", "dependentSchemas"):
        them = part.get(key)
        yield from them.values() if isinstance(them, dict) else them if isinstance(them, list) else ()


def _weigh(part: Any, targets: dict[int, tuple[Any, list[Any]]], weights: dict[int, int | None]) -> int:
    """How many schemas a value meets here, before any of its members is looked at."""
    if id(part) not in targets:
        return 0
    if id(part) not in weights:
        weights[id(part)] = None
        others = (*targets[id(part)][1], *_in_place(part))
        weights[id(part)] = 1 + sum(_weigh(each, targets, weights) for each in others)
    if (weight := weights[id(part)]) is None:
        raise Flaw("a `$ref` goes round in a circle, with no property or item on the way", part)
    if weight > _MOST_IN_PLACE:
        raise Flaw(f"one value would be held against more than {_MOST_IN_PLACE:,} schemas", part)
    return weight
