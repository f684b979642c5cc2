"""Reads a category-partition specification in TSL."""

import re
from collections import Counter
from dataclasses import dataclass, field

from tutti.design.cases import warn
from tutti.design.formulas import Term, joined, name
from tutti.errors import BadInput, did_you_mean

MARKERS = ("single", "error")
_BRACKET = re.compile(r"\[\s*+(?P<word>\w++)\s*+(?P<rest>[^\[\]]*)\]\s*")
_BRACKETS = r"(\[[^\[\]]*\]\s*)*+"
_CHOICE = re.compile(rf"(?P<text>.*?)\.\s*+(?P<brackets>{_BRACKETS})")
_LONGEST_LINE = 10_000
_WORDS = {"and": "&&", "or": "||"}  # as the reference's manual writes them
_TOKEN = re.compile(r"&&|\|\||[!()]|[^\s!()&|]+|\S")
_DEEPEST = 80


@dataclass(slots=True)
class Branch:
    marker: str | None = None
    properties: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Choice:
    text: str
    line: int
    always: Branch = field(default_factory=Branch)
    condition: Term | None = None
    then: Branch = field(default_factory=Branch)
    otherwise: Branch | None = None

    def offer(self, holds: bool) -> set[str] | None:
        """The properties that it sets in a normal frame, or None if it is in none."""
        branch = self.then if holds else self.otherwise
        if branch is None or branch.marker or self.always.marker:
            return None
        return (branch if self.condition else self.always).properties


@dataclass(slots=True)
class Category:
    name: str
    heading: str
    choices: list[Choice] = field(default_factory=list)


def read_tsl(text: str, where: str) -> list[Category]:
    categories: list[Category] = []
    declared: set[str] = set()
    for number, line in enumerate(map(str.strip, text.removeprefix("\ufeff").splitlines()), 1):
        try:
            if line := _without_comment(line):
                _read_line(line, number, categories, declared)
        except ValueError as error:
            raise BadInput(f"{where}:{number}: error: {error}") from None
    if not (categories := [each for each in categories if each.choices]):
        raise BadInput(f"{where}: error: there is no category with choices, such as `Size:` and then `Empty.`")
    names, seen = Counter(each.name for each in categories), Counter[str]()
    for category in categories:
        seen[category.name] += 1
        category.name += f" ({seen[category.name]})" * (names[category.name] > 1)
        for choice in (each for each in category.choices if each.condition and each.always.properties):
            warn(f"{where}:{choice.line}: a [property] before an [if] is never set; put it after")
    return categories


def _without_comment(line: str) -> str:
    """A `#` within a name, as in `C# project.`, begins none."""
    found = re.search(r"(^|[.:\]])\s*#", line)
    return line[: found.end(1)] if found else line


def _read_line(line: str, number: int, categories: list[Category], declared: set[str]) -> None:
    latest = categories[-1] if categories else Category("", "")
    if len(line) > _LONGEST_LINE:
        raise ValueError(f"a line has at most {_LONGEST_LINE:,} characters")
    if re.fullmatch(_BRACKETS, line) and latest.choices:
        _read_brackets(line, latest.choices[-1], declared)
    elif found := _CHOICE.fullmatch(line):
        if not categories:
            raise ValueError("a choice must follow a category, such as `Size:`")
        latest.choices.append(Choice(found["text"].strip(), number))
        _read_brackets(found["brackets"], latest.choices[-1], declared)
    elif found := re.fullmatch(r"(.*\S)\s*:", line):
        categories.append(Category(found[1], latest.heading if latest.choices else latest.name))
    else:
        raise ValueError("a category ends with `:`, and a choice with `.` and then any [constraints]")


def _read_brackets(text: str, choice: Choice, declared: set[str]) -> None:
    if _BRACKET.sub("", text).strip():
        raise ValueError("a constraint is [single], [error], [property A, B], [if A && !B] or [else]")
    for word, rest in (found.groups() for found in _BRACKET.finditer(text)):
        branch = choice.otherwise or (choice.then if choice.condition else choice.always)
        if word in MARKERS and not rest:
            branch.marker = word
        elif word == "property" and (names := set(filter(None, re.split(r"[\s,]+", rest)))):
            branch.properties |= names
            declared |= names
        elif word == "if" and choice.condition is None:
            choice.condition = _condition(rest, declared)
        elif word == "else" and choice.condition and not choice.otherwise and not rest:
            choice.otherwise = Branch()
        else:
            known = (*MARKERS, "property", "if", "else")
            fix = "it is out of place, or lacks a part" if word in known else did_you_mean(word, known)
            raise ValueError(f"[{word}{rest and ' ...'}] cannot be read here; {fix or 'there are ' + ', '.join(known)}")


def _condition(text: str, declared: set[str]) -> Term:
    tokens = ["", *(each if each in declared else _WORDS.get(each, each) for each in _TOKEN.findall(text)[::-1])]

    def series(sign: str, depth: int) -> Term:
        parts = [series("&&", depth) if sign == "||" else operand(depth)]
        while tokens[-1] == sign and tokens.pop():
            parts.append(series("&&", depth) if sign == "||" else operand(depth))
        return joined("or" if sign == "||" else "and", *parts)

    def operand(depth: int) -> Term:
        if depth > _DEEPEST or (token := tokens.pop()) in ("", ")", "&&", "||", "&", "|"):
            raise ValueError(f"[if {text[:80]}] is not well formed; it may have !, &&, || and parentheses")
        if token == "!":
            return joined("not", operand(depth + 1))
        if token == "(":
            inner = series("||", depth + 1)
            return inner if tokens[-1] == ")" and tokens.pop() else operand(_DEEPEST + 1)
        if token not in declared:
            raise ValueError(
                f"no earlier choice sets `{token}`; {did_you_mean(token, declared) or 'add [property ...]'}"
            )
        return name(token)

    condition = series("||", 0)
    return condition if tokens == [""] else operand(_DEEPEST + 1)
