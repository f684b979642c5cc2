"""From text to declarations. After a syntax error it goes on at the next declaration."""

import contextlib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import platformdirs
from lark import Lark, TextSlice, Token, UnexpectedInput
from lark.lark import PostLex

from tutti.language import syntax_errors
from tutti.language.source import Node, Source
from tutti.language.words import DECLARATION_WORDS
from tutti_agents.program import fold

MAX_NESTING = 80
_MAX_SYNTAX_ERRORS = 20
_ANYWHERE = "|".join(DECLARATION_WORDS - {"var", "init", "invar", "set"})
_DECLARATION_START = re.compile(
    rf"""//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"|'[^'\n]*'"""  # skipped, as nothing in them starts anything
    rf"|(?:^[ \t]*|(?<=;)[ \t]*)(?P<inner>{_ANYWHERE})(?=\s+[\w\"'])|^(?P<outer>var|init|invar|set)\b",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


@dataclass(slots=True)
class Parsed:
    declarations: list[Node] = field(default_factory=list)
    # Folded words of the parts that did not parse. Any of them may have been declared there.
    unread: set[str] = field(default_factory=set)


class _WholeWords(PostLex):
    """Without this, `a orb` would be read as `a or b` wherever only a keyword can follow."""

    always_accept = ("NAME",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@cache
def _parser() -> Lark:
    tables: str | bool = False
    with contextlib.suppress(OSError):  # building the tables takes a second, but needs no writable home
        tables = str(platformdirs.user_cache_path("tutti", ensure_exists=True) / "grammar.cache")
    return Lark(
        (Path(__file__).parent / "grammar.lark").read_text(encoding="utf-8"),
        parser="lalr",
        start=["start", "formula"],
        regex=True,
        postlex=_WholeWords(),
        propagate_positions=True,
        tree_class=Node,
        cache=tables,
    )


def parse(source: Source) -> Parsed:
    parsed, text = Parsed(), source.text
    pending = [(0, len(text))]
    starts: list[int] = []
    while pending:
        begin, end = pending.pop()
        try:
            parsed.declarations += _parser().parse(TextSlice(text, begin, end), "start").children  # type: ignore[arg-type]
        except UnexpectedInput as error:
            starts = starts or [m.start(m.lastgroup) for m in _DECLARATION_START.finditer(text) if m.lastgroup]
            at = end if syntax_errors.at_end(error) else error.pos_in_stream or begin
            following = bisect_left(starts, max(at, begin + 1))
            broken = max(begin, starts[following - 1]) if following else begin
            resume = min(end, starts[following]) if following < len(starts) else end
            syntax_errors.report(source, _parser(), error, TextSlice(text, begin, end), at)
            if len(source.errors) >= _MAX_SYNTAX_ERRORS:
                source.raise_errors()
            parsed.unread |= {"", *map(fold, re.findall(r"\w+", text[broken:resume]))}
            pending += [part for part in ((resume, end), (begin, broken)) if part[0] < part[1]]
    for declaration in parsed.declarations:
        _limit_nesting(source, declaration)
    return parsed


def parse_expression(source: Source) -> Node:
    try:
        node: Node = _parser().parse(source.text, "formula").children[0]  # type: ignore[assignment]
    except UnexpectedInput as error:
        at = len(source.text) if syntax_errors.at_end(error) else error.pos_in_stream or 0
        problem = "this ends too soon" if at == len(source.text) else "this cannot be read from here on"
        source.error((at, at + 1), problem, "write `and`, `or`, `xor` and `not` as words, as in `a < b and not c`")
        source.raise_errors()
    _limit_nesting(source, node)
    return node


def _limit_nesting(source: Source, declaration: Node) -> None:
    pending = [(declaration, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_NESTING:
            source.error(node, f"this is nested more than {MAX_NESTING} deep", "give a part of it a name")
            source.raise_errors()
        for child in node.children:
            if isinstance(child, Node):
                chained = node.data == child.data == "if" and child is node.children[2]
                pending.append((child, depth + (not chained)))
