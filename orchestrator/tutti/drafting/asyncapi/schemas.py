"""Gathers a document's schemas, from whichever file, as definitions of one JSON Schema."""

from collections.abc import Iterator, Sequence
from typing import Any

from tutti.drafting.asyncapi.document import Document
from tutti.drafting.asyncapi.parsing import Part
from tutti.drafting.spelling import Names
from tutti.suite.json_schemas import Flaw, check_schema
from tutti_agents.wire import Schema

_DRAFT = {"$schema": "http://json-schema.org/draft-07/schema#"}
_HOME = "#/definitions/"
_MOST_SCHEMAS = 15_000
_ONE_OR_MORE = {"items", "additionalItems", "additionalProperties", "contains", "propertyNames"}
_ONE_OR_MORE |= {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
_BY_NAME = {"properties", "patternProperties", "dependencies"}
_PLAIN = {"type", "enum", "const", "format", "pattern", "required", "multipleOf", "uniqueItems", "examples", "default"}
_PLAIN |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_PLAIN |= {end + what for end in ("min", "max") for what in ("Length", "Items", "Properties")}
_LATER = {"prefixItems", "unevaluatedProperties", "unevaluatedItems", "dependentRequired", "dependentSchemas"}


class Schemas:
    """A schema is known by its name in `definitions`. They can be used once they are `checked`."""

    def __init__(self, document: Document, notes: dict[str, None]) -> None:
        self._document, self._notes, self._count = document, notes, 0
        self.definitions: dict[str, Any] = {}
        self._names, self._known = Names(keywords=()), dict[int, tuple[str, Any]]()
        self._pending: list[tuple[str, Any]] = []

    def add(self, source: Any, wish: str, place: Part) -> str:
        name = self._name(source, wish, place)
        while self._pending:
            each, target = self._pending.pop()
            self.definitions[each] = self._plain(target)
        return name

    def checked(self) -> Schema:
        try:
            check_schema(whole := _DRAFT | {"definitions": self.definitions})
        except Flaw as flaw:
            places = [each for each in flaw.parts if isinstance(each, Part)] or [self._document.root]
            raise places[-1].error(str(flaw)) from None
        return Schema(whole)

    def target(self, reference: str) -> Any:
        return self.definitions[reference.removeprefix(_HOME)]

    def alone(self, names: Sequence[str]) -> dict[str, Any]:
        """A schema that takes what any of these takes, and needs no other file."""
        root = self.definitions[names[0]] if len(names) == 1 else {"anyOf": [{"$ref": _HOME + each} for each in names]}
        root = root if isinstance(root, dict) else {"allOf": [root]}
        used = {each["$ref"].removeprefix(_HOME) for each in self.within(root) if "$ref" in each}
        return _DRAFT | root | ({"definitions": {it: self.definitions[it] for it in sorted(used)}} if used else {})

    def within(self, schema: Any) -> Iterator[dict[str, Any]]:
        pending, seen = [schema], set[int]()
        while pending:
            if isinstance(part := pending.pop(), list):
                pending += part
            elif isinstance(part, dict) and id(part) not in seen:
                self._document.spend()
                seen.add(id(part))
                yield part
                pending += (part[key] for key in part.keys() & _ONE_OR_MORE)
                pending += (each for key in part.keys() & _BY_NAME for each in part[key].values())
                pending += [self.target(part["$ref"])] if "$ref" in part else []

    def _name(self, source: Any, wish: str, place: Part) -> str:
        if not isinstance(target := self._document.follow(source), Part | bool):
            raise place.error("a schema must be a mapping")
        if id(target) not in self._known:
            name = self._names.new(wish if target is source else source["$ref"].rpartition("/")[2])
            self._known[id(target)] = name, target
            self._pending.append((name, target))
        return self._known[id(target)][0]

    def _plain(self, source: Any) -> Any:
        """In draft 7, without what is only for readers. What is no schema is left for `checked` to refuse."""
        if not isinstance(source, Part):
            return list(map(self._plain, source)) if isinstance(source, list) else source
        self._count += 1
        if self._count > _MOST_SCHEMAS:
            raise source.error(f"this document has more than {_MOST_SCHEMAS:,} schemas; split it")
        if self._document.get(source, "$ref", str):
            return source.like({"$ref": _HOME + self._name(source, "", source)})
        if "schemaFormat" in source and "schema" in source:
            return self._plain(source["schema"])
        plain = source.like()
        for key, value in source.items():
            if key in _BY_NAME and isinstance(value, Part):
                plain[key] = value.like({name: self._plain(each) for name, each in value.items()})
            elif key in _ONE_OR_MORE | _BY_NAME | _PLAIN:
                plain[key] = self._plain(value) if key in _ONE_OR_MORE else value
            elif key in _LATER:
                self._notes[f"`{key}` is not in draft 7 of JSON Schema, which AsyncAPI uses, and is ignored"] = None
        return _without_dialect(plain, source)


def _without_dialect(plain: Part, source: Part) -> Part:
    """OpenAPI's keywords, in JSON Schema's words."""
    if "example" in source:
        plain.setdefault("examples", [source["example"]])
    if source.get("nullable") is True and isinstance(plain.get("type"), str) and plain["type"] != "null":
        plain["type"] = [plain["type"], "null"]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(plain.get(exclusive), bool) and plain.pop(exclusive) and bound in plain:
            plain[exclusive] = plain.pop(bound)
    for key in ("examples", "default") if plain.get("format") == "password" else ():
        plain.pop(key, None)
    return plain
