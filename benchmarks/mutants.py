"""Faulty versions of a predicate, each with one change. A predicate is a leaf's Python text, or a nested tuple."""

from collections.abc import Callable, Iterator
from typing import Any

Predicate = Any
SIGNS = ("<", "<=", "==", "!=", ">=", ">")


def text(predicate: Predicate) -> str:
    """It reads the same in Python and in TTT."""
    if isinstance(predicate, str):
        return predicate
    word, *parts = predicate
    return f"(not {text(parts[0])})" if word == "not" else f"({f' {word} '.join(map(text, parts))})"


def mutants(predicate: Predicate, change: Callable[[Predicate], list[Predicate]]) -> Iterator[Predicate]:
    yield from change(predicate)
    for place in () if isinstance(predicate, str) else range(1, len(predicate)):
        for changed in mutants(predicate[place], change):
            yield (*predicate[:place], changed, *predicate[place + 1 :])


def boolean_operator(part: Predicate) -> list[Predicate]:
    """One `and` for an `or` or the reverse, or one `not` more or less."""
    if isinstance(part, str) or part[0] == "not":
        return [("not", part)]
    word, other = part[0], "or" if part[0] == "and" else "and"
    swaps: list[Predicate]
    if word == "and":  # `or` binds less tightly
        swaps = [(other, (word, *part[1:cut]), (word, *part[cut:])) for cut in range(2, len(part))]
    else:
        swaps = [
            (word, *part[1:cut], (other, *part[cut : cut + 2]), *part[cut + 2 :]) for cut in range(1, len(part) - 1)
        ]
    return [("not", part), *swaps]


def relational_operator(part: Predicate) -> list[Predicate]:
    words = part.split() if isinstance(part, str) else []
    return [f"{words[0]} {sign} {words[2]}" for sign in SIGNS if len(words) == 3 and sign != words[1]]


def off_by(epsilon: float) -> Callable[[Predicate], list[Predicate]]:
    return lambda part: [f"{part} {sign} {epsilon}" for sign in "+-" if isinstance(part, str) and " " in part]


def missing_part(part: Predicate) -> list[Predicate]:
    return [] if isinstance(part, str) or len(part) < 3 else [(*part[:n], *part[n + 1 :]) for n in range(1, len(part))]


def is_killed(mutant: Predicate, cases: list[Any]) -> bool:
    code = compile(text(mutant), "mutant", "eval")
    return any(bool(eval(code, {}, case.values)) != case.expected for case in cases)
