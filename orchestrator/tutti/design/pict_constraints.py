"""PICT's constraints, as rules that can also judge a row that is not yet whole."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from tutti.design.cases import warn
from tutti.design.feasibility import UNSET, Row, Rule
from tutti.design.formulas import RELATIONS
from tutti.design.pict_reading import NUMBER, Model
from tutti.errors import BadInput

Test = Callable[[Row], bool | None]
_DEEPEST = 100
_GRAMMAR = rf"""
start: constraint*
constraint: "if"i any "then"i any ["else"i any] ";" | any ";"
?any: all ("or"i all)*
?all: clause ("and"i clause)*
?clause: "(" any ")" | "not"i clause -> negation
       | PARAMETER RELATION (PARAMETER | TEXT | NUMBER) -> relation
       | PARAMETER [NOT] "like"i TEXT -> like
       | PARAMETER [NOT] "in"i "{{" (TEXT | NUMBER) ("," (TEXT | NUMBER))* "}}" -> among
       | SIGN_OF -> sign
NOT: "not"i
SIGN_OF: /is(negative|positive)\s*\([^)]*\)/i
PARAMETER: /\[([^\]\\\n]|\\.)*\]/
RELATION: "<>" | "<=" | ">=" | "=" | "<" | ">"
TEXT: /"([^"\\\n]|\\.)*"/ | /“[^”\n]*”/
NUMBER: /{NUMBER}/
%ignore /\s+/
"""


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


def compile_constraints(model: Model) -> list[Rule]:
    """As in PICT, a constraint that names an unknown parameter is left out, with a warning."""
    text, rules = model.constraints, []
    try:
        trees: list[Any] = _parser().parse(text).children
    except UnexpectedInput as error:
        shown = text.split("\n")[min(error.line, text.count("\n") + 1) - 1].strip()[:200]
        problem = "this constraint is not well formed, or one lacks its `;`"
        raise BadInput(f"{model.where}:{error.line}: error: {problem}: {shown}") from None
    for tree in trees:
        written = " ".join(text[tree.meta.start_pos : tree.meta.end_pos].split())
        try:
            rules += [
                _Compiler(model).rule(f"{model.where}:{tree.meta.line}: {written}", *each) for each in _parts(tree)
            ]
        except LookupError as error:
            warn(f"{error}, so this constraint is left out")
    return rules


def _parts(constraint: Any) -> list[list[Any]]:
    """The condition and any branches of each. A rule is the quicker to solve, the fewer columns it has."""
    first, *branches = (part for part in constraint.children if part is not None)
    return [[each] for each in first.children] if first.data == "all" and not branches else [[first, *branches]]


def _unescaped(token: Token) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1])


class _Compiler:
    def __init__(self, model: Model) -> None:
        self._model, self._columns, self._place = model, set[int](), ""

    def rule(self, text: str, *trees: Tree[Any]) -> Rule:
        test, *branches = (self._test(tree, 0) for tree in trees)
        if branches:
            conditions = [negated_test(test), test][: len(branches)]
            test = joined_test((joined_test(pair, True) for pair in zip(conditions, branches, strict=True)), False)
        return Rule(text, tuple(sorted(self._columns)), test)

    def _test(self, tree: Any, depth: int) -> Test:
        self._place = f"{self._model.where}:{tree.meta.line}"
        if depth > _DEEPEST:
            raise BadInput(f"{self._place}: error: a constraint is nested more than {_DEEPEST} deep")
        if tree.data in ("any", "all"):
            return joined_test((self._test(each, depth + 1) for each in tree.children), tree.data == "any")
        if tree.data == "negation":
            return negated_test(self._test(tree.children[0], depth + 1))
        return self._sign(tree.children[0]) if tree.data == "sign" else self._comparison(tree.data, *tree.children)

    def _sign(self, call: Token) -> Test:
        """With no name, `IsNegative` asks whether any input is invalid, and `IsPositive` whether none is."""
        function, _, name = call[:-1].partition("(")
        parameters = self._model.parameters
        columns = [self._column(name)] if name.strip() else [n for n, it in enumerate(parameters) if not it.is_result]
        flags = {column: [value.invalid for value in parameters[column].values] for column in columns}
        flags = {column: invalid for column, invalid in flags.items() if any(invalid)}
        self._columns.update(flags)
        negative = joined_test((value_test(*pair) for pair in flags.items()), True)
        return negative if "negative" in function.lower() else negated_test(negative)

    def _comparison(self, kind: str, name: Token, sign: Token, *others: Token) -> Test:
        column, values = self._compared(name)
        if others[0].type == "PARAMETER":
            other, theirs = self._compared(others[0])
            self._require_alike(name, values[0], theirs[0])
            if other == column:
                self._model.refuse_if_strict(self._place, f"{name} compared with itself", "name another parameter")
                warn(f"{self._place}: {name} is compared with itself, so its value makes no difference")
            holds = RELATIONS[sign]
            return lambda row: (
                None if UNSET in (row[column], row[other]) else holds(values[row[column]], theirs[row[other]])
            )
        given = [float(each) if each.type == "NUMBER" else _unescaped(each).casefold() for each in others]
        for each in given:
            self._require_alike(name, values[0], each)
        if any("\\" in re.sub(r'\\[\\"\]]', "", each) for each in others):
            raise BadInput(f"{self._place}: error: in a text, a backslash is written twice")
        if any(each.startswith("“") for each in others):
            self._model.refuse_if_strict(self._place, "curved quotes", 'write `"` on both sides of the text')
        if kind == "relation":
            return value_test(column, (RELATIONS[sign](value, given[0]) for value in values))
        if kind == "like":
            pattern = str(given[0]).replace("[", "[[]")
            return value_test(column, (fnmatchcase(value, pattern) != bool(sign) for value in values))
        members = set(given)
        return value_test(column, ((value in members) != bool(sign) for value in values))

    def _column(self, *spellings: str) -> int:
        for name in spellings:
            if (column := self._model.column_of(name)) is not None:
                return column
        raise LookupError(f"{self._place}: {self._model.unknown(spellings[0])}")

    def _compared(self, name: Token) -> tuple[int, list[Any]]:
        self._columns.add(column := self._column(name[1:-1], _unescaped(name)))
        return column, self._model.parameters[column].compared

    def _require_alike(self, name: Token, one: object, other: object) -> None:
        if type(one) is not type(other):
            holds = (
                "only numbers, so compare it with numbers"
                if isinstance(one, float)
                else "text, so compare it with texts, which go in quotes"
            )
            raise BadInput(f"{self._place}: error: {name} holds {holds}")
