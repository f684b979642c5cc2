"""Boundary values: of each variable, and of each relation among variables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from tutti.design.cases import Case, warn
from tutti.design.constraint_sets import is_numeric
from tutti.design.formulas import Term, constant, joined, name
from tutti.design.partitions import combine
from tutti.design.variables import Expected, Variables

_REACHES = (1, 10, 100, 10_000)  # steps from a relation's edge, within which the nearest values are sought


def boundaries(
    variables: Mapping[str, Any],
    *,
    relations: Sequence[str] = (),
    constraints: Sequence[str] = (),
    expected: Expected = None,
    strength: int | None = None,
) -> list[Case]:
    """One variable at a time leaves its nominal value, or with a strength, that many. No case breaks a constraint."""
    whole = Variables(variables, constraints, expected)
    combine(whole, {key: [each.nominal] for key, each in whole.domains.items()}, "one", None)  # raises if none can be
    conditions, nominal = list(whole.constraints.values()), {key: each.nominal for key, each in whole.domains.items()}
    cases = [whole.case("nominal", whole.settle(nominal, conditions) or {}, valid=True)]
    if strength is not None:
        cases = combine(whole, {key: each.boundaries for key, each in whole.domains.items()}, "weak", strength)
    for key, domain in whole.domains.items() if strength is None else ():
        for part in domain.boundaries[1:]:
            if (values := whole.settle(nominal | {key: part}, conditions)) is not None:
                cases.append(whole.case(f"{key}: {part.label}", values, valid=part.valid))
    asked = [whole.read(text) for text in relations]
    for term in (*asked, *whole.results.values(), *conditions):
        found = [case for leaf in term.walk() if _is_edge(whole, leaf) for case in _around(whole, leaf, term)]
        if not found and term in asked:
            warn(f"no valid values lie at an edge of `{term}`")
        cases += found
    return _distinct(cases)


def _distinct(cases: list[Case]) -> list[Case]:
    first: dict[str, Case] = {}
    for case in cases:
        first.setdefault(repr(case.values), case)
    return list(first.values())


def _is_edge(whole: Variables, term: Term) -> bool:
    steps = [whole.domains[key].step if key in whole.domains else None for key in term.names()]
    return is_numeric(term) and bool(steps) and all(steps)


def _with(term: Term, known: Mapping[Term, bool]) -> Term:
    return (
        constant(known[term])
        if term in known
        else replace(term, parts=tuple(_with(part, known) for part in term.parts))
    )


def _around(whole: Variables, relation: Term, term: Term) -> Iterator[Case]:
    """If it can be, where the relation decides the term that it is a part of."""
    nominal = {key: each.nominal for key, each in whole.domains.items()}
    valid = {} if "valid" in whole.domains else {name("valid"): True}
    decides = joined("<>", *(_with(term, valid | {relation: truth}) for truth in (True, False)))
    step = float(min(whole.domains[key].step or 1 for key in relation.names()))
    distance = joined("abs", joined("-", *relation.parts))
    for sign, label in (("<", "just under"), ("=", "equal"), (">", "just over")):
        for wishes, reach in product(([decides], []), _REACHES[: 1 if sign == "=" else None]):
            conditions = [Term(sign, relation.parts), joined("<=", distance, constant(round(reach * step, 9)))]
            if (values := whole.settle(nominal, [*conditions, *wishes, *whole.constraints.values()])) is not None:
                yield whole.case(f"{relation}: {label}", values, valid=True)
                break
