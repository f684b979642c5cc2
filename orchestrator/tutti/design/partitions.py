"""Equivalence partitioning, and covering arrays over the classes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

from tutti.design.cases import Case, require_listable, warn
from tutti.design.covering import column_sets, cover
from tutti.design.domains import Part
from tutti.design.feasibility import UNSET, Row, Rule, Rules
from tutti.design.formulas import Term
from tutti.design.variables import Expected, Variables
from tutti.errors import BadInput

METHODS = ("one-dimensional", "weak-normal", "strong-normal", "weak-robust", "strong-robust")


def partitions(
    variables: Mapping[str, Any],
    method: str = "weak-robust",
    *,
    constraints: Sequence[str] = (),
    expected: Expected = None,
    strength: int | None = None,
) -> list[Case]:
    """A combination of classes is left out if no values of theirs meet the constraints."""
    if method not in METHODS:
        raise BadInput(f"the method is one of {', '.join(METHODS)}")
    whole = Variables(variables, constraints, expected)
    classes = {key: each.classes if "normal" not in method else each.valid for key, each in whole.domains.items()}
    return combine(whole, classes, method.partition("-")[0], strength)


def covering_array(
    variables: Mapping[str, Any], strength: int = 2, *, constraints: Sequence[str] = (), expected: Expected = None
) -> list[Case]:
    """Every feasible combination of `strength` valid classes is in some case."""
    return partitions(variables, "weak-normal", constraints=constraints, expected=expected, strength=strength)


def combine(whole: Variables, parts: Mapping[str, list[Part]], way: str, strength: int | None) -> list[Case]:
    """`way` is `strong` for every combination, `one` for a case a part, or `weak`."""
    keys, columns = list(parts), list(parts.values())
    valid = [[n for n, part in enumerate(each) if part.valid] for each in columns]
    rules = list(_rules(whole, keys, columns))
    (solver := Rules(valid, rules)).require_a_row()
    usual = solver.complete({}, [each[0] for each in valid]) or []

    def alone(column: int, number: int) -> Row | None:
        return solver.complete({column: number}, usual)

    singles = [(column, number) for column, each in enumerate(columns) for number in range(len(each))]
    rows: list[tuple[Sequence[int] | None, int | None]]  # and the one column that it is for
    if way == "strong" and strength is None:
        require_listable(math.prod(map(len, columns)), "combinations")
        rows = [(row, None) for row in product(*(range(len(each)) for each in columns))]
    elif way == "one" and strength is None:
        rows = [(alone(*single), single[0]) for single in singles]
    else:
        rows = [
            (row, None)
            for row in cover(valid, column_sets(range(len(keys)), 1 if strength is None else strength), rules)
        ]
        rows += [(alone(column, number), column) for column, number in singles if number not in valid[column]]
    cases, seen = [], set[tuple[int, int]]()
    for row, column in ((row, column) for row, column in rows if row is not None):
        chosen = {key: each[number] for key, each, number in zip(keys, columns, row, strict=True)}
        if (values := whole.settle(chosen, list(whole.constraints.values()))) is not None:
            title = ", ".join(f"{key}: {chosen[key].label}" for key in (keys if column is None else [keys[column]]))
            cases.append(whole.case(title, values, valid=all(part.valid for part in chosen.values())))
            seen.update(enumerate(row))
    for column, number in (single for single in singles if single not in seen):
        warn(f"the constraints never allow {keys[column]}: {columns[column][number].label}")
    return cases


def _rules(whole: Variables, keys: list[str], columns: list[list[Part]]) -> Iterator[Rule]:
    """Constraints on classes of several values must be met by the same values, so they are one rule."""
    loose = {key for key, parts in zip(keys, columns, strict=True) if any(part.members for part in parts)}
    groups: list[dict[str, Term]] = []
    for text, term in whole.constraints.items():
        tied = [
            group for group in groups if any(loose.intersection(term.names(), each.names()) for each in group.values())
        ]
        merged = {key: each for group in tied for key, each in group.items()} | {text: term}
        groups = [*(group for group in groups if group not in tied), merged]
    for group in groups:
        yield _rule(whole, group, keys, columns)


def _rule(whole: Variables, group: dict[str, Term], keys: list[str], columns: list[list[Part]]) -> Rule:
    scope = tuple(sorted({keys.index(key) for term in group.values() for key in term.names()}))

    @cache
    def holds(numbers: tuple[int, ...]) -> bool | None:
        if UNSET in numbers:
            return None
        parts = {keys[column]: columns[column][number] for column, number in zip(scope, numbers, strict=True)}
        return whole.settle(parts, list(group.values())) is not None

    return Rule("\n  ".join(group), scope, lambda row: holds(tuple(row[column] for column in scope)))
