"""Renames what a model declares, unless that would change what the model means."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tutti.editing.document import Document, Span, suites_of
from tutti.editing.hover import is_spelled_out
from tutti.errors import BadInput
from tutti.files import read_text
from tutti.language.source import Symbol


def target(document: Document, offset: int) -> tuple[Span, Symbol]:
    """Raises BadInput, with the reason, if what is there cannot be renamed."""
    if (mention := document.mention_at(offset)) is None or mention[1].start is None:
        raise BadInput("only what the model declares can be renamed")
    symbol = mention[1]
    if symbol.kind == "event" and is_spelled_out(document, symbol):
        raise BadInput(f"`{symbol.name}` spells out what is sent; declare it with `event`, and it can have any name")
    if symbol.kind in ("output", "role") or (symbol.kind == "task" and _is_bare(symbol)):
        raise BadInput(f"the application knows the name `{symbol.name}`, so another would test something else")
    if document.source.errors:
        line = document.source.line_of(((first := min(document.source.errors)).start, first.end))
        raise BadInput(f"mend the error on line {line} first, as it may hide a use of `{symbol.name}`")
    return mention


def _is_bare(task: Symbol) -> bool:
    """Such an interaction sends an event of its own name, and such an application task waits for that output."""
    return task.meaning.data in ("interaction", "application") and task.meaning.children[1] is None


def rename(document: Document, offset: int, name: str) -> tuple[list[Span], list[str]]:
    """The places to write the name in, and the files in which the old one may still be meant."""
    _, symbol = target(document, offset)
    if not name.isidentifier():
        raise BadInput("a name is letters, digits and `_`, and does not begin with a digit")
    places = document.places_of(symbol)
    kept = zip([0, *(end for _, end in places)], [*(start for start, _ in places), None], strict=True)
    after = Document(name.join(document.text[start:end] for start, end in kept), document.path)
    if after.source.errors:
        raise BadInput(min(after.source.errors).message)
    if _alike(after) != _alike(document):
        raise BadInput(f"`{name}` already means something else where `{symbol.name}` is used")
    return places, list(_still_in(after, symbol.name)) if symbol.kind != "local" else []


def _alike(document: Document) -> list[list[int]]:
    """Which of its names, by their order, stand for the same thing."""
    groups = defaultdict[Symbol, list[int]](list)
    for number, place in enumerate(sorted(document.mentions)):
        groups[document.mentions[place]].append(number)
    return list(groups.values())


def _still_in(document: Document, name: str) -> Iterator[str]:
    """A suite names tasks and variables, a saved case tasks, and a text can name an event or a task."""
    word = re.compile(rf"(?i)(?<!\w){re.escape(name)}(?!\w)")
    if (path := document.path) is None:
        return
    if re.search(rf"(?i)[\"']{re.escape(name)}[\"']", document.text):
        yield path.name
    for file in (*suites_of(path), *sorted(path.with_suffix(".cases").glob("*.json"))):
        if word.search(read_text(file)):
            yield str(file.relative_to(path.parent))
