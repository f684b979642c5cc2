"""Finds what always held of an output's fields: a constant, a copy of an input's value, or a value that one decides."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy

from tutti.drafting.learner.evidence import (
    FEW,
    MISSING,
    PAYLOAD,
    Channel,
    Kind,
    Path,
    Seen,
    at,
    is_number,
    is_secret,
    some,
)
from tutti.drafting.learner.values import inward
from tutti.drafting.spelling import in_reply, is_spellable, literal
from tutti_simulators.geodesy import distance

Given = dict[str, Any]  # by what a model calls them, the values of the inputs
Case = tuple[Seen, Callable[[], Given]]
_SAMPLE = 1500
_MOST_FACTS = 4
_BY_CHANCE = 1e-5
_METRES_A_DEGREE = 111_195


@dataclass(frozen=True)
class Branch:
    when: str
    unless: str  # its opposite
    value: Any
    applies: Callable[[Given], bool]


@dataclass(frozen=True)
class Fact:
    path: Path
    constant: Any = MISSING
    copy: str = ""
    branches: tuple[Branch, ...] = ()

    def holds(self, value: Any, given: Given) -> bool:
        if self.branches:
            return all(_same(value, each.value) for each in self.branches if each.applies(given))
        return _same(value, given.get(self.copy, MISSING) if self.copy else self.constant)

    def conditions(self, subject: str) -> list[str]:
        if self.branches:
            return [f"({each.unless} or {subject} = {literal(each.value)})" for each in self.branches]
        return [f"{subject} = {self.copy or literal(self.constant)}"]


def reply_field(kind: Kind, path: Path) -> str:
    if path[0] != PAYLOAD:
        return in_reply(path)
    is_bare = len(path) == 1 or isinstance(path[1], int)
    return in_reply(["text" if kind.channel.encoding == "text" else "value"] * is_bare + list(path[1:]))


def find_facts(
    kind: Kind, cases: Sequence[Case], places: Sequence[tuple[str, str]] = (), *, strict: bool = True
) -> list[Fact]:
    """Proposed on a sample, and then held against every case. `places` are pairs of a latitude and a longitude.

    Unless `strict`, one in a hundred may have been paired with the wrong input.
    """
    sample = [(seen.leaves(), given()) for seen, given in some(cases, _SAMPLE)]
    facts, told = list[Fact](), set[tuple[Any, ...]]()
    for path in sorted(_usable(kind, cases[0][0], sample[0][0]), key=len) if len(sample) >= FEW else ():
        values = tuple(leaves.get(path, MISSING) for leaves, _ in sample)
        if values not in told and not any(each is MISSING for each in values) and len(facts) < 2 * _MOST_FACTS:
            told.add(values)
            facts += filter(None, [_fact(kind, path, values, [given for _, given in sample], places, strict)])
    wrong = Counter[Path]()
    for seen, given in cases if len(cases) > len(sample) and facts else ():
        view, values_given = seen.view(), given() if any(each.copy or each.branches for each in facts) else {}
        for fact in facts:
            wrong[fact.path] += not fact.holds(at(view, fact.path), values_given)
    return [each for each in facts if wrong[each.path] <= (0 if strict else len(cases) // 100)][:_MOST_FACTS]


def _usable(kind: Kind, seen: Seen, leaves: dict[Path, Any]) -> Iterator[Path]:
    for path, value in leaves.items():
        is_text = isinstance(value, str)
        is_fit = (
            (is_spellable(value) and len(value) < 200 and not (seen.who and seen.who in value))
            if is_text
            else int not in map(type, path)
        )
        if (
            path[0] == PAYLOAD
            and len(path) < 6
            and is_fit
            and not is_secret(path, value)
            and (kind.naming or [()])[0] != path
        ):
            yield from [path] * all(is_spellable(key) for key in path if isinstance(key, str))


def _same(one: Any, other: Any) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


@cache
def _shares(channel: Channel) -> dict[tuple[Path, Any], float]:
    """Of the channel's messages that have a field, those with each value."""
    counts = Counter(pair for seen in some(channel.seen, _SAMPLE) for pair in seen.leaves().items())
    totals = Counter[Path]()
    for (path, _), count in counts.items():
        totals[path] += count
    return {(path, value): count / totals[path] for (path, value), count in counts.items()}


def _fact(
    kind: Kind,
    path: Path,
    values: Sequence[Any],
    givens: Sequence[Given],
    places: Sequence[tuple[str, str]],
    strict: bool,
) -> Fact | None:
    counts = Counter(values)
    if len(counts) == 1:
        share = _shares(kind.channel).get((path, values[0]), 0)
        is_word = len(path) < 3 and share == 1 and len(values) >= 20 and values[0] is not None
        return (
            Fact(path, values[0])
            if share ** len(values) < _BY_CHANCE or (is_word and len(_shares(kind.channel)) < 4)
            else None
        )
    subjects = [name for name in givens[0] if all(name in each for each in givens)]
    for name in subjects if len(values) >= 2 * FEW else ():
        if all(_same(value, given[name]) for value, given in zip(values, givens, strict=True)):
            return Fact(path, copy=name)
    if (
        len(counts) > 6
        or min(counts.values()) < FEW
        or (max(counts.values()) / len(values)) ** len(values) > _BY_CHANCE
    ):
        return None
    for name in subjects:
        pairs = [(given[name], value) for value, given in zip(values, givens, strict=True)]
        if branches := _by_table(name, pairs) or _by_threshold(name, pairs):
            return Fact(path, branches=branches)
    for lat, lon in places if len(counts) == 2 else ():
        if branches := _by_fence(lat, lon, givens, values, 0 if strict else len(values) // 100):
            return Fact(path, branches=branches)
    return None


def _by_table(name: str, pairs: Sequence[tuple[Any, Any]]) -> tuple[Branch, ...]:
    table = dict(pairs)
    if len(table) > min(6, len(pairs) / 5) or any(not _same(table[key], value) for key, value in pairs):
        return ()

    def branch(key: Any) -> Branch:
        return Branch(
            f"{name} = {literal(key)}", f"{name} <> {literal(key)}", table[key], lambda it: it.get(name) == key
        )

    return tuple(map(branch, table))


def _by_threshold(name: str, pairs: Sequence[tuple[Any, Any]]) -> tuple[Branch, ...]:
    """Between the two sides the recording shows nothing, so either answer is right there."""
    sides = defaultdict[Any, list[float]](list)
    for key, value in pairs:
        sides[value].append(key)
    if len(sides) != 2 or not all(is_number(key) for key, _ in pairs):
        return ()
    (low_value, lows), (high_value, highs) = sorted(sides.items(), key=lambda each: min(each[1]))
    if max(lows) >= min(highs):
        return ()
    top, bottom = inward(min(lows), max(lows))[1], inward(min(highs), max(highs))[0]
    return (
        Branch(
            f"{name} <= {top}", f"{name} > {top}", low_value, lambda it: is_number(it.get(name)) and it[name] <= top
        ),
        Branch(
            f"{name} >= {bottom}",
            f"{name} < {bottom}",
            high_value,
            lambda it: is_number(it.get(name)) and it[name] >= bottom,
        ),
    )


def _by_fence(lat: str, lon: str, givens: Sequence[Given], values: Sequence[Any], spared: int) -> tuple[Branch, ...]:
    """A circle that has one value inside and the other outside: the centre is searched for on ever finer grids."""
    degrees = numpy.array([(each[lat], each[lon]) for each in givens], dtype=float)
    scale = _METRES_A_DEGREE * numpy.array([1, numpy.cos(numpy.radians(degrees[:, 0].mean()))])
    points, grid = degrees * scale, numpy.mgrid[-1:1:7j, -1:1:7j].reshape(2, -1).T
    for inner in dict.fromkeys(values):
        is_inner = numpy.array([_same(each, inner) for each in values])
        centre, reach = (
            (points[is_inner].min(0) + points[is_inner].max(0)) / 2,
            numpy.ptp(points[is_inner], 0).max() / 2,
        )
        if min(is_inner.sum(), (~is_inner).sum()) < 10 + spared:
            return ()
        for _ in range(10):
            away = numpy.linalg.norm(points - (centre + reach * grid)[:, None], axis=2)
            inside, outside = numpy.sort(away[:, is_inner])[:, -1 - spared], numpy.sort(away[:, ~is_inner])[:, spared]
            best = int((outside - inside).argmax())
            centre, reach = centre + reach * grid[best], reach / 2
        if inside[best] < outside[best]:
            outer = next(each for each in values if not _same(each, inner))
            near_m, far_m = int(0.92 * inside[best]), int(1.08 * outside[best]) + 1  # for the error of the centre
            return _fence(lat, lon, [round(float(each), 6) for each in centre / scale], (near_m, inner), (far_m, outer))
    return ()


def _fence(lat: str, lon: str, centre: list[float], near: tuple[int, Any], far: tuple[int, Any]) -> tuple[Branch, ...]:
    def away_m(given: Given) -> float:
        is_there = is_number(given.get(lat)) and is_number(given.get(lon))
        return distance(given[lat], given[lon], centre[0], centre[1]) if is_there else float("nan")

    away = f"distance({lat}, {lon}, {centre[0]}, {centre[1]})"
    return (
        Branch(f"{away} <= {near[0]}", f"{away} > {near[0]}", near[1], lambda it: away_m(it) <= near[0]),
        Branch(f"{away} >= {far[0]}", f"{away} < {far[0]}", far[1], lambda it: away_m(it) >= far[0]),
    )
