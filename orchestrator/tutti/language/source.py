"""A model's text, and the errors and warnings that point into it."""

import re
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Any, Literal

from lark import Token, Tree

from tutti.errors import BadInput

MAX_REPORTED = 100  # of errors, and of warnings
_SHOWN_COLUMNS = 160


class Node(Tree[Token]):
    """A node of the parse tree. Which children it has is in `grammar.lark`, under the rule named by `data`."""

    children: list[Any]


Place = Node | Token | tuple[int, int]


def span(place: Place) -> tuple[int, int]:
    if isinstance(place, Node):
        return place.meta.start_pos, place.meta.end_pos
    if isinstance(place, Token):
        return place.start_pos or 0, place.end_pos or 0
    return place


@dataclass(frozen=True, slots=True, order=True)
class Diagnostic:
    start: int
    end: int
    severity: Literal["error", "warning"]
    message: str


@dataclass(frozen=True, slots=True)
class Symbol:
    """What a name stands for."""

    kind: str
    name: str
    start: int | None  # of the name in its declaration; None for what the suite or Tutti declares
    meaning: Any = field(default=None, compare=False)


class Source:
    def __init__(self, text: str, name: str) -> None:
        self.mentions: dict[tuple[int, int], Symbol] | None = None  # by place, if an editor has asked for them
        self.text = text
        self.name = name
        self._starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self.errors: set[Diagnostic] = set()
        self.warnings: set[Diagnostic] = set()

    def mention(self, name: str, kind: str, declared: Token, meaning: object = None) -> None:
        if self.mentions is not None and isinstance(name, Token) and name.start_pos is not None:
            (start, end), quote = span(name), name.type == "TEXT"
            self.mentions[start + quote, end - quote] = Symbol(kind, str(declared), declared.start_pos, meaning)

    def line_of(self, place: Place) -> int:
        return bisect_right(self._starts, span(place)[0])

    def line(self, number: int) -> str:
        end = self._starts[number] - 1 if number < len(self._starts) else None
        return self.text[self._starts[number - 1] : end]

    def whole_line(self, number: int) -> tuple[int, int]:
        line, start = self.line(number), self._starts[number - 1]
        return start + len(line) - len(line.lstrip()), start + len(line)

    def quote(self, place: Place) -> str:
        """On one line."""
        return " ".join(self.excerpt(place).split())

    def excerpt(self, place: Place) -> str:
        return self.text[slice(*span(place))]

    def error(self, place: Place, problem: str, fix: str | None = None) -> None:
        self.errors.add(Diagnostic(*span(place), "error", f"{problem}; {fix}" if fix else problem))
        if len(self.errors) >= MAX_REPORTED:
            raise BadInput(f"{self.report()}\n\nThere may be more: checking stops at {MAX_REPORTED} errors.")

    def warn(self, place: Place, problem: str, fix: str | None = None) -> None:
        if len(self.warnings) < MAX_REPORTED:
            self.warnings.add(Diagnostic(*span(place), "warning", f"{problem}; {fix}" if fix else problem))

    def raise_errors(self) -> None:
        if self.errors:
            raise BadInput(self.report())

    def report(self) -> str:
        return "\n\n".join(map(self._render, sorted(self.errors | self.warnings)))

    def _render(self, diagnostic: Diagnostic) -> str:
        number = self.line_of((diagnostic.start, diagnostic.end))
        column = diagnostic.start - self._starts[number - 1]
        first = max(0, column - _SHOWN_COLUMNS * 3 // 4)
        shown = printable(self.line(number)[first : first + _SHOWN_COLUMNS])
        indent = _width(shown[: column - first])
        carets = max(1, _width(shown[column - first :][: diagnostic.end - diagnostic.start]))
        return (
            f"{self.name}:{number}:{column + 1}: {diagnostic.severity}: {printable(diagnostic.message)}\n"
            f"{number:>5} | {shown.rstrip()}\n"
            f"      | {' ' * indent}{'^' * carets}"
        )


def printable(text: str) -> str:
    """With a space for each control character, so that a file's content cannot steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def json_for_terminal(text: str) -> str:
    """JSON's writers escape only the first 32 control characters, and terminals obey some of the others."""
    return re.sub(r"[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
