"""Tests for a predicate, with values."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from random import Random
from typing import Any

from tutti.design.cases import Case
from tutti.design.constraint_sets import CRITERIA, Builder, Constraint
from tutti.design.formulas import CONSTANT, NAME, RELATIONS, Term, constant, formula, joined
from tutti.design.solving import Kind, solve
from tutti.errors import BadInput

_PAIRINGS = 60
_MOST_LEAVES = 1000


def predicate_tests(predicate: str, criterion: str = "bro", epsilon: float | None = None) -> list[Case]:
    """Numbers are whole unless the predicate or `epsilon` has a fraction. An infeasible constraint has no values."""
    if (criterion := criterion.lower()) not in CRITERIA:
        raise BadInput(f"the criterion is one of {', '.join(CRITERIA)}")
    if epsilon is not None and (criterion != "bre" or not 0 < epsilon < math.inf):
        raise BadInput("epsilon is a number above 0, and only for the criterion bre")
    term, epsilon = formula(predicate, "predicate"), epsilon or 1
    if len(leaves := list(term.leaves())) > _MOST_LEAVES:
        raise BadInput(f"the predicate has {len(leaves):,} leaves, and the limit is {_MOST_LEAVES:,}")
    kinds, best = _kinds(term, epsilon), list[Case]()

    @cache
    def values(signs: tuple[str, ...]) -> dict[str, Any] | None:
        return _values(dict(zip(leaves, signs, strict=True)), kinds, epsilon)

    for attempt in range(_PAIRINGS):
        true, false = Builder(criterion, Random(attempt) if attempt else None, generous=attempt > _PAIRINGS // 3).sets(
            term
        )
        rows = {tuple(each[leaf] for leaf in leaves): some is true for some in (true, false) for each in some}
        cases = [Case(f"({', '.join(signs)})", values(signs), True, truth, signs) for signs, truth in rows.items()]
        best = min(best or cases, cases, key=_infeasible)
        if not _infeasible(best):
            break
    return best


def _infeasible(cases: list[Case]) -> int:
    return sum(case.values is None for case in cases)


def _kinds(term: Term, epsilon: float) -> dict[str, Kind]:
    fractional = epsilon % 1 or any(isinstance(each.value, float) and each.value % 1 for each in term.walk())
    # Halves, quarters and so on are exact as floats.
    number = Fraction(1, 2 ** max(3, math.ceil(-math.log2(epsilon)) + 1)) if fractional else Fraction(1)
    kinds: dict[str, Kind] = {}
    for leaf in term.leaves():
        if leaf.operator not in (NAME, *RELATIONS) and not (leaf.operator == CONSTANT and isinstance(leaf.value, bool)):
            raise BadInput(f"`{leaf}` is not true or false; compare it, as in `{leaf} <> 0`")
        others = [
            type(each.value) for each in leaf.parts if each.operator == CONSTANT and type(each.value) in (str, bool)
        ]
        kind: Kind = bool if leaf.operator == NAME else others[0] if others else number
        for name in leaf.names():
            if kinds.setdefault(name, kind) != kind:
                raise BadInput(f"`{name}` is used as two of a number, a text and a truth")
    return kinds


def _conditions(constraint: Constraint, epsilon: float) -> Iterator[Term]:
    for leaf, sign in constraint.items():
        if sign in ("t", "f"):
            yield leaf if sign == "t" else joined("not", leaf)
        else:
            yield Term({"-ε": "<", "+ε": ">"}.get(sign, sign), leaf.parts)
        if "ε" in sign:
            yield joined("<=", joined("abs", joined("-", *leaf.parts)), constant(epsilon))


def _values(constraint: Constraint, kinds: dict[str, Kind], epsilon: float) -> dict[str, Any] | None:
    if all(leaf.operator in (NAME, CONSTANT) for leaf in constraint):
        return {name: constraint[Term(NAME, value=name)] == "t" for name in kinds}
    conditions, numbers = (
        list(_conditions(constraint, epsilon)),
        [n for n, k in kinds.items() if isinstance(k, Fraction)],
    )
    found = solve(conditions, kinds, dict.fromkeys(numbers, 0))
    if found is None and any(kinds[name] != 1 for name in numbers):
        return solve(conditions, kinds | dict.fromkeys(numbers, Fraction(0)), dict.fromkeys(numbers, 0))
    return found
