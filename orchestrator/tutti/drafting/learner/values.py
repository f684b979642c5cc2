"""Says where each value of an input comes from, so that a simulated user can send ones like it."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import Any

from tutti.drafting.learner.evidence import (
    MISSING,
    NOISE,
    TOPIC,
    Kind,
    Path,
    Seen,
    is_number,
    is_secret,
    last_key,
    quantile,
    some,
)
from tutti.drafting.spelling import is_spellable, literal

SECRET = "[secret]"
_SAMPLE = 600
_MOST_CHOICES = 12
_LONGEST_TEXT = 500
_CLOCKS = {1: "{time}", 1e3: "{time|ms}", 1e6: "{time|ms|ms}"}


@dataclass(frozen=True)
class Fixed:
    value: Any


@dataclass(frozen=True)
class Filled:
    """By the suite."""

    template: str


@dataclass(frozen=True)
class Drawn:
    """By the model."""

    expression: str


@dataclass(frozen=True)
class Copied:
    """From the latest output of a kind."""

    kind: Kind
    path: Path


@dataclass(frozen=True)
class Trait:
    """Each identity keeps its own."""

    values: dict[str, Any] = field(compare=False)


Source = Fixed | Filled | Drawn | Copied | Trait


@dataclass
class Form:
    """Of one kind of input."""

    example: dict[str, Any]  # as `Seen.view` gives it
    sources: dict[Path, Source]


def learn_form(kind: Kind, kept: Collection[Copied], *, is_listed: bool, has_times: bool) -> Form:
    """It has the fields of the commonest message. What is inside a list is taken from that one, as it is.

    `kept` are the values of outputs that already have a variable.
    """
    sample = [(seen, seen.leaves()) for seen in some(kind.seen, _SAMPLE)]
    shapes = Counter(frozenset(leaves) for _, leaves in sample)
    example, first = next(each for each in sample if frozenset(each[1]) == shapes.most_common(1)[0][0])
    sources: dict[Path, Source] = {}
    for path, value in first.items():
        found = [(seen, leaves[path]) for seen, leaves in sample if path in leaves]
        if any(is_secret(path, each) for _, each in found[:20]):
            sources[path] = (len({each for _, each in found}) > 1 and _copied(path, found, kept)) or Fixed(SECRET)
        elif path[0] != TOPIC and any(isinstance(key, int) for key in path):
            sources[path] = _identity(found) or _fixed(value)
        else:
            sources[path] = _source(path, found, kept, is_listed=is_listed, has_times=has_times)
    return Form(example.view(), sources)


def _source(
    path: Path, found: Sequence[tuple[Seen, Any]], kept: Collection[Copied], *, is_listed: bool, has_times: bool
) -> Source:
    values = [value for _, value in found]
    if known := _identity(found) or _clock(found, has_times=has_times):
        return known
    if len(set(values)) == 1:
        return _fixed(values[0])
    by_user = {seen.who: value for seen, value in found}
    is_own = all(by_user[seen.who] == value for seen, value in found)
    if is_own and is_listed and len(found) >= 3 * len(by_user) and None not in values:
        return Trait({str(who): value for who, value in by_user.items()})
    if known := _copied(path, found, kept) or _counter(path, found):
        return known
    if is_own and path[0] == TOPIC:  # all of a user's messages must agree on it
        return _fixed(min(values))
    return Drawn(drawn(values))


def _fixed(value: Any) -> Source:
    """TOML has no null, and braces would be filled in, so those go by way of the model."""
    if value is None or (isinstance(value, str) and "{" in value):
        return Drawn(literal(value))
    return Fixed(value)


def _identity(found: Sequence[tuple[Seen, Any]]) -> Source | None:
    if (
        all(type(value) is int and str(value) == seen.who for seen, value in found)
        and len({it.who for it, _ in found}) > 1
    ):
        return Filled("{id.number}")
    if not all(seen.who and isinstance(value, str) and seen.who in value and "{" not in value for seen, value in found):
        return None
    templates = {value.replace(seen.who, "{id}") for seen, value in found}
    return Filled(templates.pop()) if len(templates) == 1 else None


def _clock(found: Sequence[tuple[Seen, Any]], *, has_times: bool) -> Source | None:
    """A device's clock may be a day out. With no times, any recent date is taken for the present."""

    def is_now(seen: Seen, unix_s: float) -> bool:
        return abs(unix_s - seen.at_s) < 86_400 and unix_s > 1e9 if has_times else 1.4e9 < unix_s < 4e9

    if all(is_number(value) for _, value in found):
        for per_s, template in _CLOCKS.items():
            if all(is_now(seen, value / per_s) for seen, value in found):
                return Filled(f"{template[:-1]}|int}}" if type(found[0][1]) is int else template)
    try:
        is_date = all("T" in value and is_now(seen, datetime.fromisoformat(value).timestamp()) for seen, value in found)
    except (TypeError, ValueError, OverflowError):
        return None
    return Filled("{time|iso}") if is_date else None


def _counter(path: Path, found: Sequence[tuple[Seen, Any]]) -> Source | None:
    pairs = []
    for seen, value in found[:100] if all(type(value) is int for _, value in found) else ():
        earlier = (each.value(path) for each in seen.earlier(10) if each.channel.is_input)
        pairs += [
            (old, value) for old in [next((each for each in earlier if each is not MISSING), None)] if type(old) is int
        ]
    return (
        Filled("{seq}")
        if len(pairs) > 4 and sum(0 < new - old < 3 for old, new in pairs) >= (1 - NOISE) * len(pairs)
        else None
    )


def _copied(path: Path, found: Sequence[tuple[Seen, Any]], kept: Collection[Copied]) -> Source | None:
    hits, found = Counter[tuple[Kind, Path]](), some(found, 150)
    for seen, value in found:
        latest: dict[Kind, Seen] = {}
        for each in (each for each in seen.earlier(30) if not each.channel.is_input and not each.channel.period_s):
            latest.setdefault(each.kind, each)
        for kind, output in latest.items():
            hits.update(
                (kind, origin)
                for origin, it in output.leaves().items()
                if origin[0] != TOPIC and it == value and type(it) is type(value)
            )
    commonest = Counter(value for _, value in found).most_common(1)[0][1]
    least = max((1 - NOISE) * len(found), (len(found) + commonest) / 2, 4)
    good = [Copied(*key) for key, count in hits.items() if count >= max(least, 0.97 * max(hits.values()))]
    return min(good, key=lambda it: (it not in kept, last_key(it.path) != last_key(path), len(it.path)), default=None)


def drawn(values: Sequence[Any]) -> str:
    """Only from where the recording has values."""
    usual = Counter(is_number(it) or type(it) for it in values if it is not None).most_common(1)[0][0]
    values = [it for it in values if it is None or (is_number(it) or type(it)) == usual]  # `one_of` takes one type
    counts = Counter((type(value), value) for value in values)
    numbers = [each for each in values if is_number(each)]
    if len(numbers) >= (1 - NOISE) * len(values) and (len(counts) > _MOST_CHOICES or len(counts) > len(values) / 2):
        is_whole = all(type(each) is int for each in numbers)
        ranges = [(min(each), max(each)) for each in clusters(numbers)]
        draws = [f"{'randint' if is_whole else 'uniform'}({', '.join(map(literal, inward(*each)))})" for each in ranges]
        return draws[0] if len(draws) == 1 else f"one_of({', '.join(draws)})"
    if len(counts) > max(_MOST_CHOICES, 0.9 * len(values)) and all(
        isinstance(it, str) and " " not in it for it in values
    ):
        return '"" + randint(100000000, 999999999)'  # an id
    usable = (
        it
        for (_, it), _ in counts.most_common()
        if not isinstance(it, str) or (is_spellable(it) and len(it) <= _LONGEST_TEXT)
    )
    choices = [literal(each) for each in usable][:_MOST_CHOICES] or ['""']
    return choices[0] if len(choices) == 1 else f"one_of({', '.join(choices)})"


def clusters(numbers: Sequence[float], least_gap: float = 0.0) -> list[list[float]]:
    """Split at up to two gaps that chance would not leave."""
    ordered = sorted(numbers)
    span, least = quantile(ordered, 0.98) - quantile(ordered, 0.02), max(2, len(ordered) // 50)
    gaps = [
        (high - low, at) for at, (low, high) in enumerate(pairwise(ordered), 1) if least <= at <= len(ordered) - least
    ]
    cuts = sorted(at for gap, at in sorted(gaps)[-2:] if gap > max(least_gap, span * max(0.15, 10 / len(ordered))))
    return [ordered[start:end] for start, end in pairwise([0, *cuts, len(ordered)])]


def inward(low: float, high: float) -> tuple[float, float]:
    """Rounded, but no wider."""
    if type(low) is type(high) is int or not 1e-9 < high - low < 1e15:
        return low, high
    digits = 2 - math.floor(math.log10(high - low))
    return round(math.ceil(low * 10**digits) / 10**digits, digits), round(
        math.floor(high * 10**digits) / 10**digits, digits
    )


def types_of(kind: Kind, path: Path) -> str:
    """Of a variable that can hold that field."""
    types = {type(seen.value(path)) for seen in some(kind.seen, _SAMPLE)}
    return next((name for each, name in ((str, "string"), (float, "float"), (int, "int")) if each in types), "bool")
