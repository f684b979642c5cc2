"""Finds shapes whose payloads fit a schema."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from random import Random
from typing import Any

from tutti.drafting.asyncapi import scalars
from tutti.drafting.asyncapi.operations import Api
from tutti.drafting.asyncapi.shapes import NOW, UUID, Path, Slot, fixed, in_turn, payload, put, slots
from tutti.drafting.spelling import is_spellable

_MOST_SHAPES = 12
_MOST_OPTIONS = 100
_MOST_ITEMS = 100
_MOST_TRIALS = 200
_FULL_DEPTH, _DEEPEST = 5, 20  # below the first, only what is required is given
_ENTANGLING = {"oneOf", "not", "if", "contains", "dependencies"}
_LEADING_ON = {"$ref", "allOf", "anyOf", "oneOf", "if"}
_HINTS = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "minItems"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}
_FEW: dict[str, Sequence[Any]] = {"null": [None], "boolean": [True, False]}
Flat = dict[str, Any]  # a schema with no `$ref` and no alternatives at its top


def _can_send(value: Any) -> bool:
    return is_spellable(value) if isinstance(value, str) else type(value) is not int or abs(value) < 2**63


def _kinds(schema: Flat) -> list[str]:
    given = schema.get("type", [kind for kind, keys in _HINTS.items() if keys & schema.keys()][:1] or "string")
    return [given] if isinstance(given, str) else given


def _both(one: Flat, other: Flat) -> Flat:
    """Near enough to guess values from: each is then held against the real schema."""
    both = one | other
    for key in one.keys() & other.keys():
        mine, theirs = one[key], other[key]
        if key == "properties":
            both[key] = mine | theirs | {it: {"allOf": [mine[it], theirs[it]]} for it in mine if it in theirs}
        elif key == "type":
            kinds = [{*_kinds(each), *["integer"] * ("number" in _kinds(each))} for each in (one, other)]
            shared = kinds[0] & kinds[1]
            both[key] = sorted(shared - {"integer"} if "number" in shared else shared)
        elif key in ("required", "examples"):
            both[key] = mine + theirs
        elif key == "items" and not isinstance(mine, list) and not isinstance(theirs, list):
            both[key] = {"allOf": [mine, theirs]}
        elif "min" in key.lower() or "max" in key.lower():
            both[key] = (max if "min" in key.lower() else min)(mine, theirs)
    return both


class Payloads:
    def __init__(self, api: Api) -> None:
        self._api, self._spend = api, api.document.spend
        self._known: dict[str, list[tuple[str, Any]]] = {}
        self._of_scalars: dict[str, list[Any]] = {}

    def fits(self, name: str, value: Any) -> bool:
        return self._fits(self._api.schemas.definitions[name], value)

    def flat(self, name: str) -> list[Flat]:
        return self._alternatives(self._api.schemas.definitions[name])

    def is_text(self, name: str) -> bool:
        return any("string" in _kinds(each) and ("type" in each or "enum" in each) for each in self.flat(name))

    def constants(self, name: str | None) -> dict[str, Any]:
        """The properties that have one value in every payload."""
        found = []
        for flat in self.flat(name) if name else ():
            listed = {key: self._alternatives(each) for key, each in flat.get("properties", {}).items()}
            values = {key: _listed(each[0]) for key, each in listed.items() if len(each) == 1}
            found.append({key: it[0] for key, it in values.items() if len(it) == 1 and isinstance(it[0], str | int)})
        return {key: it for each in found[:1] for key, it in each.items() if all(o.get(key) == it for o in found)}

    def shapes(self, name: str, examples: Sequence[Any] = ()) -> list[tuple[str, Any]]:
        """Each with a word for how it differs from the usual."""
        schema = self._api.schemas.definitions[name]
        if name not in self._known:
            is_entangled = any(each.keys() & _ENTANGLING for each in self._api.schemas.within(schema))
            full, least = (
                [it for each in self._shapes(schema, (), depth) for it in self._settled(schema, each, is_entangled)]
                for depth in (0, _FULL_DEPTH)
            )
            least = [each for each in least if each not in full and (each or not full)]
            self._known[name] = [("", each) for each in full] + [("least" * bool(full), each) for each in least]
        given = [fixed(each) for each in examples if self._fits(schema, each)]
        if len(given) < len(examples):
            self._api.note(f"an example does not fit the schema `{name}`, and is left out")
        return self._known[name] + [("example", each) for each in given[:_MOST_SHAPES] if _is_sendable(each)]

    def _fits(self, schema: Any, value: Any) -> bool:
        self._spend(1 + len(slots(value)))
        return self._api.validator.breach(value, schema) is None

    def _alternatives(self, schema: Any) -> list[Flat]:
        self._spend()
        if isinstance(schema, bool):
            return [{}] * schema
        if "$ref" in schema:
            return self._alternatives(self._api.schemas.target(schema["$ref"]))
        groups = [[each] for each in schema.get("allOf", ())] + [
            schema[key] for key in ("oneOf", "anyOf") if key in schema
        ]
        if "if" in schema:
            groups.append([{"allOf": [schema["if"], schema.get("then", True)]}, schema.get("else", True)])
        found = [{key: value for key, value in schema.items() if key not in ("allOf", "oneOf", "anyOf")}]
        for group in groups:
            others = [flat for each in group for flat in self._alternatives(each)]
            found = [_both(*pair) for pair in islice(product(found, others), _MOST_OPTIONS)]
        return found

    def _shapes(self, schema: Any, above: tuple[int, ...], depth: int) -> list[Any]:
        """A document says the same of many numbers and texts, and their shapes do not depend on where they are."""
        self._spend()
        if isinstance(schema, bool) or schema.keys() & _LEADING_ON or {"object", "array"} & {*_kinds(schema)}:
            return self._new_shapes(schema, above, depth)
        if (key := repr(schema)) not in self._of_scalars:
            self._of_scalars[key] = self._new_shapes(schema, (), 0)
        return self._of_scalars[key]

    def _new_shapes(self, schema: Any, above: tuple[int, ...], depth: int) -> list[Any]:
        """`above` are the schemas that this lies in. One that lies in itself gets only what it requires."""
        if len(above) > _DEEPEST or above.count(id(schema)) > 1:
            return []
        depth = _FULL_DEPTH if id(schema) in above else depth
        above, guesses, shapes = (*above, id(schema)), list[Any](), list[Any]()
        for flat in self._alternatives(schema):
            given = _listed(flat) or [*flat.get("examples", ()), *([flat["default"]] if "default" in flat else ())]
            given = [each for each in given[:_MOST_OPTIONS] if self._fits(schema, each)]
            guesses += (each for each in given if not isinstance(each, dict | list))
            for kind in () if _listed(flat) else _kinds(flat):
                if kind in ("object", "array"):
                    shapes += (self._objects if kind == "object" else self._arrays)(flat, above, depth)
                elif kind == "string" and (slot := {"date-time": NOW, "uuid": UUID}.get(flat.get("format", ""))):
                    shapes += [slot] * all(self._fits(schema, each) for each in slot.options)
                    guesses = [] if slot in shapes else guesses
                elif kind == "string":
                    self._spend(100 * ("pattern" in flat))
                    guesses += scalars.texts(flat, bool(given))
                else:
                    guesses += _FEW.get(kind) or scalars.numbers(flat, kind == "integer")
            shapes += filter(_is_sendable, (fixed(each) for each in given if isinstance(each, dict | list)))
        distinct = {repr(each): each for each in guesses if _can_send(each)}.values()
        return [*shapes, *_by_type([each for each in distinct if self._fits(schema, each)])][:_MOST_SHAPES]

    def _objects(self, flat: Flat, above: tuple[int, ...], depth: int) -> Iterator[Any]:
        known, required = flat.get("properties", {}), dict.fromkeys(flat.get("required", ()))
        other = flat.get("additionalProperties", True)
        names = list(
            dict.fromkeys(
                [*required, *known, *(f"key{n}" for n in range(min(_MOST_ITEMS, int(flat.get("minProperties", 0)))))]
            )
        )
        least = max(len(required), int(flat.get("minProperties", 0)))
        most = least if depth >= _FULL_DEPTH else min(len(known | required), int(flat.get("maxProperties", len(names))))
        chosen = set(names[: max(least, most)])
        members = {it: self._shapes(known.get(it, other), above, depth + 1) for it in (*known, *names) if it in chosen}
        if all(members[each] for each in required):
            members = {key: shapes for key, shapes in members.items() if shapes}
            yield from (dict(zip(members, row, strict=True)) for row in in_turn(list(members.values())))

    def _arrays(self, flat: Flat, above: tuple[int, ...], depth: int) -> Iterator[Any]:
        items, least = flat.get("items", True), int(flat.get("minItems", "contains" in flat))
        if isinstance(items, list):
            places = [self._shapes(each, above, depth + 1) for each in items]
            yield from in_turn(places) if all(places) else ()
            return
        count = int(min(max(least, depth < _FULL_DEPTH), flat.get("maxItems", math.inf)))
        items = {"allOf": [items, flat["contains"]]} if "contains" in flat else items
        shapes = self._shapes(items, above, depth + 1) if 0 < count <= _MOST_ITEMS else []
        for shape in shapes:
            self._spend(count * len(slots(shape)))
            if count > 1 and flat.get("uniqueItems"):
                yield list(map(fixed, islice(_distinct(shape), count)))
            else:
                yield [shape] * count
        yield from [[]] * (not shapes and not least)

    def _settled(self, schema: Any, shape: Any, is_entangled: bool) -> list[Any]:
        """Where one value bears on another, options are given up until every combination that is tried fits."""
        if not is_entangled:
            return [shape] * self._fits(schema, payload(shape))
        base = next((each for each in _trials(shape) if self._fits(schema, payload(shape, each))), None)
        if base is None:
            return []
        for path, slot in slots(shape).items():
            kept = [each for each in slot.options if self._fits(schema, payload(shape, base | {path: each}))]
            shape = shape if len(kept) == len(slot.options) else put(shape, path, Slot(tuple(kept)))
        while bad := next((each for each in _trials(shape) if not self._fits(schema, payload(shape, each))), None):
            path = [each for each in bad if repr(bad[each]) != repr(base[each])][-1]
            shape = put(shape, path, Slot(tuple(it for it in slots(shape)[path].options if it is not bad[path])))
        return [shape]


def _listed(flat: Flat) -> list[Any]:
    return [flat["const"]] if "const" in flat else list(flat.get("enum", ()))


def _is_sendable(shape: Any) -> bool:
    return all(_can_send(slot.options[0]) and len(path) <= _DEEPEST for path, slot in slots(shape).items())


def _by_type(values: list[Any]) -> list[Slot]:
    """`one_of` takes values of one type, and null."""
    groups = [[it for it in values if type(it) in kinds] for kinds in ((str,), (int, float), (bool,))]
    groups = [each for each in groups if each] or [[]]
    groups[0] += [None] * (None in values)
    return [Slot(tuple(each)) for each in groups if each]


def _distinct(shape: Any) -> Iterator[Any]:
    """Texts that are made up here may not fit, and then the array is refused as a whole."""
    yield from (payload(shape, each) for each in _trials(shape))
    texts = [path for path, slot in slots(shape).items() if isinstance(slot.options[0], str)]
    yield from (payload(shape, dict.fromkeys(texts, f"text{n}")) for n in range(_MOST_ITEMS))


def _trials(shape: Any) -> Iterator[dict[Path, Any]]:
    """Every combination or, if there are many, a sample."""
    found, random = slots(shape), Random(0)
    options = [each.options for each in found.values()]
    sample = ([random.choice(each) for each in options] for _ in range(_MOST_TRIALS))
    rows = product(*options) if math.prod(map(len, options)) <= _MOST_TRIALS else sample
    return (dict(zip(found, row, strict=True)) for row in rows)
