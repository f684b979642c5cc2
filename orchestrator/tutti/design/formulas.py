"""Conditions on a design's variables, in TTT's expression grammar."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from tutti.language.parser import parse_expression
from tutti.language.source import Node, Source
from tutti.language.words import seconds, unquote

CONSTANT, NAME = "constant", "name"
CONNECTIVES = ("and", "or", "xor", "not")
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
    "abs": abs,
    "min": min,
    "max": max,
}
_FUNCTIONS = {"abs": 1, "min": 2, "max": 2}
_CONNECTIVE_NODES = {"expression": "or", "exclusion": "xor", "conjunction": "and"}
_DIGITS = 9  # so that 0.1 + 0.2 = 0.3


@dataclass(frozen=True, slots=True)
class Term:
    operator: str
    parts: tuple["Term", ...] = ()
    value: Any = None  # of a constant, or a name

    def __str__(self) -> str:
        if self.operator in (CONSTANT, NAME):
            return f'"{self.value}"' if isinstance(self.value, str) and self.operator == CONSTANT else str(self.value)
        if self.operator in _FUNCTIONS:
            return f"{self.operator}({', '.join(map(str, self.parts))})"
        bare = ("+", "-", "*", "/", "%") if self.operator in RELATIONS else ()
        parts = [
            f"({each})" if each.parts and each.operator not in (*bare, *_FUNCTIONS) else str(each)
            for each in self.parts
        ]
        return f"not {parts[0]}" if self.operator == "not" else f" {self.operator} ".join(parts)

    def walk(self) -> Iterator["Term"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def names(self) -> list[str]:
        return list(dict.fromkeys(each.value for each in self.walk() if each.operator == NAME))

    def leaves(self) -> Iterator["Term"]:
        """The conditions that the connectives join, in order."""
        if self.operator not in CONNECTIVES:
            yield self
        for part in self.parts if self.operator in CONNECTIVES else ():
            yield from part.leaves()

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """Raises TypeError or ArithmeticError."""
        if self.operator in (CONSTANT, NAME):
            return self.value if self.operator == CONSTANT else values[self.value]
        parts = (part.evaluate(values) for part in self.parts)
        if self.operator in CONNECTIVES:
            return {"and": all, "or": any, "not": lambda it: not any(it), "xor": _odd}[self.operator](parts)
        result = (RELATIONS.get(self.operator) or ARITHMETIC[self.operator])(*parts)
        return round(result, _DIGITS) if isinstance(result, float) else result


def _odd(truths: Iterator[Any]) -> bool:
    return reduce(operator.xor, map(bool, truths))


def constant(value: Any) -> Term:
    return Term(CONSTANT, value=value)


def name(text: str) -> Term:
    return Term(NAME, value=text)


def joined(sign: str, *parts: Term) -> Term:
    return Term(sign, parts)


def formula(text: str, where: str = "formula") -> Term:
    source = Source(text, where)
    term = _term(source, parse_expression(source))
    source.raise_errors()
    return term


def _term(source: Source, node: Node) -> Term:
    kind, children = str(node.data), node.children
    parts = tuple(_term(source, each) for each in children if isinstance(each, Node) and each.data not in _SIGNS)
    if kind in _CONNECTIVE_NODES or kind == "negation":
        return Term(_CONNECTIVE_NODES.get(kind, "not"), parts)
    if kind in ("comparison", "arithmetic"):
        return Term({"==": "=", "!=": "<>"}.get(sign := str(children[1].children[0]), sign), parts)
    if kind == "parenthesised":
        return parts[0]
    if kind == "negative":
        is_number = parts[0].operator == CONSTANT and not isinstance(parts[0].value, str)
        return constant(-parts[0].value) if is_number else joined("-", constant(0), parts[0])
    if kind == "variable" or (kind == "field" and parts[0].operator == NAME):
        return name(".".join([*(each.value for each in parts), children[-1]]))
    if kind == "call" and _FUNCTIONS.get(children[0].lower()) == len(parts):
        return Term(children[0].lower(), parts)
    if kind == "number" and math.isfinite(float(children[0])):
        return constant(int(children[0]) if children[0].isdigit() else float(children[0]))
    if kind in _LITERALS:
        return constant(_LITERALS[kind](*children))
    source.error(
        node, "a design cannot use this", "it has names, constants, operators, abs(x), min(x, y) and max(x, y)"
    )
    return constant(0)


_SIGNS = ("comparator", "additive", "multiplicative")
_LITERALS: dict[str, Callable[..., Any]] = {
    "duration": seconds,
    "text": unquote,
    "true": lambda: True,
    "false": lambda: False,
}
