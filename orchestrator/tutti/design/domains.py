"""What values a variable can have: its equivalence classes, and its boundaries."""

import math
import re
import string
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import cycle, islice
from typing import Any

from tutti.design.formulas import Term, constant, formula, joined, name
from tutti.design.solving import solve
from tutti.errors import BadInput, did_you_mean

_END = r"\s*([+-]?\d{1,18}(?:\.\d{1,9})?)\s*"
_RANGE = re.compile(rf"([\[(]?){_END}\.\.{_END}([\])]?)")
_LONGEST = 100_000
_KEYS = {
    "range": {"step", "classes"},
    "values": {"classes"},
    "items": {"length"},
    "length": {"alphabet"},
    "fields": set(),
}


@dataclass(frozen=True, slots=True)
class Part:
    """A class, or a boundary."""

    label: str
    value: Any  # that stands for it
    valid: bool = True
    members: Term | None = None  # if other values may stand for it


@dataclass(frozen=True, slots=True)
class Domain:
    classes: list[Part]
    boundaries: list[Part]
    step: Fraction | None = None  # of numbers
    members: Term | None = None

    @property
    def valid(self) -> list[Part]:
        return [part for part in self.classes if part.valid]

    @property
    def nominal(self) -> Part:
        return Part("nominal", self.boundaries[0].value, members=self.members)


@dataclass(frozen=True, slots=True)
class _Span:
    low: Fraction
    high: Fraction
    step: Fraction

    def plain(self, value: Fraction) -> float:
        return int(value) if self.step.denominator == 1 else float(value)

    def middle(self) -> float:
        return self.plain(self.low + (self.high - self.low) / self.step // 2 * self.step)

    def members(self, variable: str) -> Term:
        low, high = constant(self.plain(self.low)), constant(self.plain(self.high))
        return joined("and", joined(">=", name(variable), low), joined("<=", name(variable), high))

    def points(self) -> Iterator[Part]:
        yield Part("nominal", self.middle())
        for end, at in (("min", self.low), ("max", self.high)):
            for sign, value in (("-", at - self.step), ("", at), ("+", at + self.step)):
                yield Part(end + sign, self.plain(value), self.low <= value <= self.high)


def _span(text: Any, step: Any = None) -> _Span:
    """An open end is one step inside. The usual step is the last digit that is written."""
    if not (found := _RANGE.fullmatch(str(text).strip())):
        raise ValueError('a range looks like "1..31" or, with an open end, "(0.0..1.5]"')
    if step is not None and (type(step) not in (int, float) or not 0 < step < math.inf):
        raise ValueError("`step` is a number above 0")
    digits = max(len(end.partition(".")[2]) for end in (found[2], found[3]))
    size = Fraction(str(step)) if step else Fraction(1, 10**digits)
    low, high = (Fraction(Decimal(found[place])) for place in (2, 3))
    if low % size or high % size:
        raise ValueError(f"the ends of {text} are not multiples of the step, {float(size):g}")
    low, high = low + size * (found[1] == "("), high - size * (found[4] == ")")
    if low > high:
        raise ValueError(f"there is no value in {text}")
    return _Span(low, high, size)


def read_domains(variables: Mapping[str, Any], prefix: str = "") -> dict[str, Domain]:
    """A record's fields are variables of their own, such as `address.zip`."""
    if not isinstance(variables, Mapping) or not variables:
        raise BadInput(f"{prefix or 'a design'} needs a table of variables")
    domains: dict[str, Domain] = {}
    for key, given in variables.items():
        if isinstance(given, Mapping) and given.keys() == {"fields"}:
            domains |= read_domains(given["fields"], f"{prefix}{key}.")
            continue
        try:
            domains[prefix + key] = _domain(prefix + key, given)
        except ValueError as error:
            raise BadInput(f"`{prefix}{key}`: {error}") from None
    return domains


def _domain(variable: str, given: Any) -> Domain:
    if not isinstance(given, Mapping):
        given = {"values": given} if isinstance(given, list | tuple) else {"range": given}
    if (kind := next((each for each in _KEYS if each in given), None)) is None:
        raise ValueError(f"a variable has one of {', '.join(_KEYS)}")
    for key in sorted(given.keys() - (known := {kind, "invalid", "guarded", *_KEYS[kind]})):
        raise ValueError(
            f"`{key}` does not go with `{kind}`; {did_you_mean(key, known) or 'there are ' + ', '.join(sorted(known))}"
        )
    domain = {"range": _numbers, "values": _listed, "items": _array, "length": _text, "fields": _record}[kind](
        variable, given
    )
    extra = [Part(label, value, False) for label, value in _labelled(given.get("invalid", [])).items()]
    classes = [part for part in (*domain.classes, *extra) if part.valid or not given.get("guarded")]
    points = {repr(part.value): part for part in reversed(domain.boundaries) if part.valid or not given.get("guarded")}
    return replace(
        domain, classes=classes, boundaries=[part for part in domain.boundaries if points.get(repr(part.value)) is part]
    )


def _labelled(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping | list | tuple):
        raise ValueError("`classes` and `invalid` are each a list, or a table that names them")
    return dict(given) if isinstance(given, Mapping) else {str(each): each for each in given}


def _one_of(variable: str, label: str, values: Any) -> Part:
    values = list(values) if isinstance(values, list | tuple) else [values]
    if not values:
        raise ValueError(f"the class `{label}` is empty")
    members = joined("or", *(joined("=", name(variable), constant(value)) for value in values))
    return Part(label, values[0], members=members if len(values) > 1 else None)


def _numbers(variable: str, given: Mapping[str, Any]) -> Domain:
    span, classes = _span(given["range"], given.get("step")), []
    points, whole = list(span.points()), span.members(variable)
    for label, each in _labelled(given.get("classes") or [given["range"]]).items():
        if not isinstance(each, str):
            classes.append(_one_of(variable, label, each))
        elif _RANGE.fullmatch(each.strip()):
            inner = _span(each, span.plain(span.step))
            classes.append(Part(label, inner.middle(), members=inner.members(variable)))
            ends = (
                part
                for part in inner.points()
                if part.label != "nominal" and span.low <= Fraction(str(part.value)) <= span.high
            )
            points += [Part(f"{part.label} of {label}", part.value) for part in ends]
        else:
            members = joined("and", whole, formula(each, variable))
            if members.names() != [variable] or not (found := solve([members], {variable: span.step}, {})):
                raise ValueError(f"the class `{label}` must be a condition on `{variable}` alone that some value meets")
            classes.append(Part(label, found[variable], members=members))
        if type(classes[-1].value) not in (int, float) or not whole.evaluate({variable: classes[-1].value}):
            raise ValueError(f"the class `{label}` is not inside {given['range']}")
    far = max(span.step, (span.high - span.low) / span.step // 10 * span.step)
    outside = [Part("below", span.plain(span.low - far), False), Part("above", span.plain(span.high + far), False)]
    return Domain([*classes, *outside], points, span.step, whole)


def _listed(variable: str, given: Mapping[str, Any]) -> Domain:
    if not isinstance(values := given["values"], list | tuple) or not values:
        raise ValueError("`values` is a list with at least one value")
    classes = (
        [_one_of(variable, *each) for each in _labelled(given["classes"]).items()]
        if "classes" in given
        else [Part(str(each), each) for each in values]
    )
    kinds, other = {type(value) for value in values}, list[Part]()
    if kinds == {str}:
        other = [
            Part(
                "other", next(text for n in range(len(values) + 1) if (text := "other" + "_" * n) not in values), False
            )
        ]
    elif kinds <= {int, float}:
        other = [Part("other", max(values) + 1, False)]
    step = Fraction(kinds == {int}) if kinds <= {int, float} else None
    return Domain(
        [*classes, *other], [Part(str(each), each) for each in values], step, _one_of(variable, "", values).members
    )


def _lengths(given: Mapping[str, Any]) -> tuple[list[Part], list[Part]]:
    span = _span(given.get("length"))
    if span.step != 1 or span.low < 0 or span.high > _LONGEST:
        raise ValueError(f"a length is a whole number from 0 to {_LONGEST:,}")
    classes = [Part("usual length", max(span.middle(), min(1, int(span.high))))]
    classes += [Part("empty", 0)] * (span.low == 0 < span.high) + [Part("too short", int(span.low) - 1, False)] * (
        span.low > 0
    )
    points = [replace(part, label=f"length {part.label}") for part in span.points() if part.value >= 0]
    return [*classes, Part("too long", int(span.high) + 1, False)], points


def _text(variable: str, given: Mapping[str, Any]) -> Domain:
    alphabet = str(given.get("alphabet") or string.ascii_lowercase)
    classes, points = (
        [replace(part, value="".join(islice(cycle(alphabet), part.value))) for part in some] for some in _lengths(given)
    )
    if "alphabet" in given and classes[0].value:
        foreign = next(chr(code) for code in range(ord("!"), 0xD800) if chr(code) not in alphabet)
        classes.append(Part("illegal character", classes[0].value[:-1] + foreign, False))
    return Domain(classes, points)


def _array(variable: str, given: Mapping[str, Any]) -> Domain:
    item, lengths = _domain(variable, given["items"]), _lengths(given)
    classes, points = ([replace(part, value=[item.nominal.value] * part.value) for part in some] for some in lengths)
    usual = classes[0].value

    def holding(parts: list[Part]) -> list[Part]:
        return [Part(f"an item {part.label}", [*usual[:-1], part.value], part.valid) for part in parts if usual]

    return Domain([*(holding(item.classes) or classes[:1]), *classes[1:]], [*points, *holding(item.boundaries)])


def _record(variable: str, given: Mapping[str, Any]) -> Domain:
    """As an array's item. One field at a time leaves its nominal value."""
    fields = read_domains(given["fields"])
    usual = {key: domain.nominal.value for key, domain in fields.items()}
    classes, points = (
        [
            Part(f"{key} {part.label}", nested(usual | {key: part.value}), part.valid)
            for key, each in fields.items()
            for part in getattr(each, kind)
        ]
        for kind in ("classes", "boundaries")
    )
    return Domain(classes, points)


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for key, value in values.items():
        *path, last = key.split(".")
        table = whole
        for part in path:
            table = table.setdefault(part, {})
        table[last] = value
    return whole
