"""Offers what can stand where the cursor is. The declaration there seldom parses yet, so this goes by its words."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tutti.editing import words
from tutti.editing.document import Document
from tutti.editing.hover import summary
from tutti.language.effects import CHECKS, OPERATORS
from tutti.language.value_types import TYPE_NAMES
from tutti.language.words import DECLARATION_WORDS, STATEMENT_WORDS, VALUE_WORDS
from tutti_agents.program import BUILTINS, fold
from tutti_simulators.catalogue import SIMULATORS


class Offer(NamedTuple):
    text: str
    kind: str  # a symbol's, or `keyword` or `field`
    detail: str = ""


class _Place(NamedTuple):
    document: Document
    offset: int  # at which the word begins
    routine: str  # the code of the one that it is in, so far; empty outside any
    is_in_block: bool


Offers = Callable[[_Place], Iterator[Offer]]
_BOUNDS = re.compile(r"\b(begin|end|function|on|before)\b|;", re.IGNORECASE)
_LONGEST_SENTENCE = 2000  # characters that are looked back on


def _symbols(*kinds: str) -> Offers:
    return lambda place: (
        Offer(each.name, each.kind, summary(place.document, each).partition("\n")[0])
        for each in place.document.symbols(*kinds)
    )


def _keywords(*names: str) -> Offers:
    return lambda place: (Offer(name, "keyword", words.MEANINGS.get(name, "")) for name in sorted(names))


def _locals(place: _Place) -> Iterator[Offer]:
    for names, kind in re.findall(r"(?:\bvar\s|[(;,])\s*((?:\w+\s*,\s*){0,50}\w+)\s*:\s*(\w+)", place.routine):
        yield from (Offer(name, "local", kind) for name in re.findall(r"\w+", names))


def _builtins(place: _Place) -> Iterator[Offer]:
    yield from (Offer(name, "function", words.signature(name)) for name in BUILTINS)
    yield from (Offer(name, "function") for name in ("was", *(*OPERATORS, *CHECKS, "Modalities") * place.is_in_block))


def _arguments(place: _Place) -> Iterator[Offer]:
    return (Offer(f"{name}: ", "field", said) for name, said in words.arguments_before(*place[:2]).items())


def _spelled_out(place: _Place) -> Iterator[Offer]:
    return (Offer(f"{name.capitalize()}_", "event", "and the event's name") for name in SIMULATORS)


_VALUES = _locals, _symbols("variable", "function", "event", "role"), _builtins, _keywords(*VALUE_WORDS)
_EVENTS = _symbols("event", "role"), _spelled_out
_TYPES = _keywords(*TYPE_NAMES), _symbols("set")
# The first that matches the sentence so far says what may follow.
_CONTEXTS: list[tuple[str, tuple[Offers, ...]]] = [
    (r".*\b(from|insert\s+into|update|drop\s+table)\s+", (_symbols("table"),)),
    (r".*@\s*(\([^)]*)?", _VALUES),
    (r"(task\s[^=]*=.*|before\s.*|(.*\s)?perform\s+)", (_symbols("task"),)),
    (r"(.*\s)?send\s+", _EVENTS),
    (r"on\s.*", (_symbols("output", "role"),)),
    (r"output\s[^:]*", (_symbols("output"),)),
    (r"output\s.*", (_keywords("state", "unsolicited", "every"),)),
    (r"(event|stream)\s[^=]*=\s*", (_keywords(*SIMULATORS),)),
    (r"(event|stream)\s[^(]*\(([^()]|\([^()]*\))*,\s*", (_arguments,)),
    (r"interaction\s.*\bwith\s(.*,)?\s*", (_keywords(*words.SETTINGS),)),
    (r"(interaction|application)\s.*\b(when|where)\s.*", _VALUES),
    (r"interaction\s.*(->\s*|->.*(,|>>|\bno)\s*)", (_symbols("output", "role"), _keywords("nothing", "no"))),
    (r"interaction\s.*->.*", (_keywords("when", "where", "with"),)),
    (r"interaction\s[^=]*=\s*", (_keywords(*words.FORMS), *_EVENTS)),
    (r"interaction\s.*\)\s*", (_keywords("early", "late"),)),
    (r"interaction\s[^=]*=\s*equivalent.*", (*_EVENTS, _symbols("task"))),
    (r"interaction\s[^=]*=.*", _EVENTS),
    (r"((var|param|function)\s[^=]*|[\w\s,]*):\s*", _TYPES),
    (r"(var|param|function|task|event|stream|interaction|application|user|role|testctt)\s[^=]*", ()),
    (r".+", _VALUES),
]


def _read_up_to(document: Document, offset: int) -> tuple[str, _Place]:
    """The declaration or statement that is being written, so far."""
    depth, sentence, routine = 0, 0, None
    for found in _BOUNDS.finditer(document.code, 0, offset):
        word, is_first = found[0].lower(), not document.code[sentence : found.start()].strip()
        if word in ("function", "on", "before"):
            routine = found.start() if is_first and not depth else routine
        elif word == ";" or word == "begin" or is_first:
            depth, sentence = max(0, depth + {"begin": 1, "end": -1, ";": 0}[word]), found.end()
            routine = found.start() if word == "begin" and routine is None else routine
            routine = None if word == "end" and not depth else routine
    so_far = document.code[max(sentence, offset - _LONGEST_SENTENCE) : offset].lstrip()
    return so_far, _Place(document, offset, "" if routine is None else document.code[routine:offset], depth > 0)


def complete(document: Document, offset: int) -> list[Offer]:
    start, _ = document.word_at(offset)
    if not document.is_code_at(offset):
        return []
    sentence, place = _read_up_to(document, start)
    sources: tuple[Offers, ...]
    if (owner := words.owner_before(document, start)) is not None:
        if fold(owner) not in {fold(each.name) for each in document.symbols("role")}:
            return [Offer(name, "field", said) for name, said in words.fields_of(document, owner).items()]
        sources = (_symbols("output") if "->" in sentence or re.match(r"(?i)on\s", sentence) else _symbols("event"),)
    elif sentence:
        sources = next(each for pattern, each in _CONTEXTS if re.fullmatch(f"(?is){pattern}", sentence))
    elif place.is_in_block:
        sources = _keywords(*STATEMENT_WORDS, "var", "send"), _locals, _symbols("variable", "function"), _builtins
    else:
        sources = (_keywords("var", "begin") if place.routine else _keywords(*DECLARATION_WORDS, "begin"),)
    typed = document.mention_at(offset)  # a half-typed name may itself have been taken for an event or an output
    own = typed[1].name if typed and len(document.places_of(typed[1])) == 1 else None
    return list({each.text: each for source in sources for each in source(place) if each.text != own}.values())
