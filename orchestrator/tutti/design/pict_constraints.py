"""PICT's constraints, as rules that can also judge a row that is not yet whole."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from tutti.design.feasibility import UNSET, Row, Rule
from tutti.design.formulas import RELATIONS
from tutti.errors import BadInput, did_you_mean

Test = Callable[[Row], bool | None]
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_GRAMMAR = rf"""
start: constraint*
constraint: "if"i any "then"i any ["else"i any] ";" | any ";"
?any: all ("or"i all)*
?all: clause ("and"i clause)*
?clause: "(" any ")" | "not"i clause -> negation
       | PARAMETER RELATION (PARAMETER | TEXT | NUMBER) -> relation
       | PARAMETER [NOT] "like"i TEXT -> like
       | PARAMETER [NOT] "in"i "{{" (TEXT | NUMBER) ("," (TEXT | NUMBER))* "}}" -> among
NOT: "not"i
PARAMETER: /\[[^\]\n]+\]/
RELATION: "<>" | "<=" | ">=" | "=" | "<" | ">"
TEXT: /"([^"\\\n]|\\.)*"/ | /“[^”\n]*”/
NUMBER: /{_NUMBER}/
%ignore /\s+/
"""


@dataclass(slots=True)
class Parameter:
    name: str
    names: list[list[str]] = field(default_factory=list)  # of each value, with its aliases
    invalid: list[bool] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)

    def compared(self) -> list[Any]:
        """Constraints see only a value's first name: as a number if all are, and otherwise without case."""
        texts = [names[0] for names in self.names]
        is_numeric = all(re.fullmatch(_NUMBER, text) for text in texts)
        return [float(text) if is_numeric else text.casefold() for text in texts]


def joined_test(tests: Iterable[Test], decisive: bool) -> Test:
    """`or` if a true part decides, and `and` if a false one does."""
    parts = list(tests)

    def test(row: Row) -> bool | None:
        outcome: bool | None = not decisive
        for part in parts:
            if (truth := part(row)) is decisive:
                return decisive
            outcome = None if truth is None else outcome
        return outcome

    return test


def negated_test(test: Test) -> Test:
    return lambda row: None if (truth := test(row)) is None else not truth


def value_test(column: int, truths: Iterable[bool]) -> Test:
    outcomes = [*truths, None]  # the last is for UNSET
    return lambda row: outcomes[row[column]]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def compile_constraints(text: str, parameters: list[Parameter], where: str) -> list[Rule]:
    try:
        trees: list[Any] = _parser().parse(text).children
        return [_Compiler(parameters, where).rule(tree, text) for tree in trees]
    except UnexpectedInput as error:
        shown = text.splitlines()[min(error.line, text.count("\n") + 1) - 1].strip()
        raise BadInput(
            f"{where}:{error.line}: error: this constraint is not well formed, or one lacks its `;`: {shown}"
        ) from None
    except RecursionError:
        raise BadInput(f"{where}: error: a constraint is nested too deeply") from None


class _Compiler:
    def __init__(self, parameters: list[Parameter], where: str) -> None:
        self._parameters, self._where, self._columns = parameters, where, set[int]()

    def rule(self, tree: Tree[Any], text: str) -> Rule:
        test, *branches = (self._test(part) for part in tree.children if part is not None)
        if branches:
            conditions = [negated_test(test), test][: len(branches)]
            test = joined_test((joined_test(pair, True) for pair in zip(conditions, branches, strict=True)), False)
        written = " ".join(text[tree.meta.start_pos : tree.meta.end_pos].split())
        return Rule(f"{self._where}:{tree.meta.line}: {written}", tuple(sorted(self._columns)), test)

    def _test(self, tree: Any) -> Test:
        if tree.data in ("any", "all"):
            return joined_test(map(self._test, tree.children), tree.data == "any")
        if tree.data == "negation":
            return negated_test(self._test(tree.children[0]))
        parameter, sign, *others = tree.children
        column, values = self._column(parameter)
        if others[0].type == "PARAMETER":
            other, theirs = self._column(others[0])
            self._require_alike(parameter, values[0], theirs[0])
            holds = RELATIONS[sign]
            return lambda row: (
                None if UNSET in (row[column], row[other]) else holds(values[row[column]], theirs[row[other]])
            )
        given = [
            float(each) if each.type == "NUMBER" else re.sub(r"\\(.)", r"\1", each[1:-1]).casefold() for each in others
        ]
        for each in given:
            self._require_alike(parameter, values[0], each)
        if tree.data == "relation":
            return value_test(column, (RELATIONS[sign](value, given[0]) for value in values))
        if tree.data == "like":
            pattern = str(given[0]).replace("[", "[[]")
            return value_test(column, (fnmatchcase(value, pattern) != bool(sign) for value in values))
        return value_test(column, ((value in given) != bool(sign) for value in values))

    def _column(self, token: Token) -> tuple[int, list[Any]]:
        name, names = token[1:-1].strip(), [each.name for each in self._parameters]
        for column, known in enumerate(names):
            if known.casefold() == name.casefold():
                self._columns.add(column)
                return column, self._parameters[column].compared()
        fix = did_you_mean(name, names) or "declare it above"
        raise BadInput(f"{self._where}:{token.line}: error: unknown parameter `{name}`; {fix}")

    def _require_alike(self, token: Token, one: object, other: object) -> None:
        if type(one) is not type(other):
            holds = (
                "only numbers, so compare it with a number"
                if isinstance(one, float)
                else "text, so compare it with a text in quotes"
            )
            raise BadInput(f"{self._where}:{token.line}: error: {token} holds {holds}")
