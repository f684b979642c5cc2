"""Says what the word under the pointer is."""

import re
from itertools import takewhile

from tutti.editing import words
from tutti.editing.document import Document, Span
from tutti.language.source import Symbol
from tutti_agents.program import BUILTINS, fold

_MOST_LINES, _MOST_CHARACTERS = 8, 600
_HEAD_ENDS = re.compile(r";|\b(?:begin|var)\b|\Z", re.IGNORECASE)


def hover(document: Document, offset: int) -> tuple[Span, str] | None:
    """In Markdown. What the model's author wrote is only ever inside a block of code."""
    if mention := document.mention_at(offset):
        return mention[0], _describe(document, mention[1])
    start, end = document.word_at(offset)
    word = document.code[start:end]
    if (owner := words.owner_before(document, start)) is not None:
        said = words.fields_of(document, owner).get(word)
    elif document.code[end : end + 80].lstrip().startswith(":"):
        said = words.arguments_before(document, start).get(fold(word))
    else:
        said = _block(words.signature(fold(word))) if fold(word) in BUILTINS else words.MEANINGS.get(fold(word))
    return ((start, end), said) if said else None


def summary(document: Document, symbol: Symbol) -> str:
    """As it was declared, or would be."""
    if symbol.kind in ("variable", "local"):
        return f"var {symbol.name}: {symbol.meaning.type};"
    if symbol.kind == "table":
        return f"table {symbol.name}({', '.join(symbol.meaning.columns)})"
    if symbol.kind == "event" and is_spelled_out(document, symbol):
        return f'event {symbol.name} = {symbol.meaning.event.modality}("{symbol.meaning.event.name}");'
    if symbol.kind in ("output", "role") or symbol.start is None:
        return f"{symbol.kind} {symbol.name}"
    start = max(document.code.rfind(each, 0, symbol.start) for each in ";\n") + 1
    end = _HEAD_ENDS.search(document.code, symbol.start)
    assert end is not None
    return document.text[start : end.end() if end[0] == ";" else end.start()].strip()[:_MOST_CHARACTERS]


def is_spelled_out(document: Document, event: Symbol) -> bool:
    """As `Speech_get` is, with no declaration."""
    ahead = document.code[max(0, (event.start or 0) - 200) : event.start]
    return not re.search(r"(?i)\b(event|stream)\s+(\w+\s*\.\s*)?\Z", ahead)


def _describe(document: Document, symbol: Symbol) -> str:
    source, lines = document.source, [summary(document, symbol)]
    is_declared = symbol.kind != "output" and not (symbol.kind == "event" and is_spelled_out(document, symbol))
    if symbol.start is not None and is_declared:
        number = source.line_of((symbol.start, symbol.start))
        above = (source.line(each).strip() for each in range(number - 1, max(0, number - _MOST_LINES), -1))
        lines[:0] = reversed(list(takewhile(lambda line: line.startswith("//"), above)))
    return _block("\n".join(lines))


def _block(code: str) -> str:
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", code))])
    return f"{fence}ttt\n{code}\n{fence}"
