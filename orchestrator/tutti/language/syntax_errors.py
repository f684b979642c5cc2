"""Says what is wrong where the parser stopped, in the words of someone who knows the usual slips."""

import contextlib
import re
from dataclasses import dataclass
from itertools import takewhile

from lark import Lark, TextSlice, Token, UnexpectedInput, UnexpectedToken

from tutti.errors import did_you_mean
from tutti.language.source import Place, Source, span
from tutti.language.words import DECLARATION_WORDS, NOT_VARIABLES, STATEMENT_WORDS
from tutti_agents.program import fold

_KINDS = {"NAME": "a name", "NUMBER": "a number", "DURATION": "a duration", "TEXT": "a text in quotes"}
_CLOSERS = {"(": ")", "[": "]", "begin": "end"}
_FOREIGN = {  # what other languages write, longest first
    "&&": "write `and`",
    "|||": None,
    "||": "write `or` in a condition, and `|||` between tasks",
    ":=": "write `=`",
    "=>": "write `->` before an output, and `>=` to compare",
    "++": "write `n = n + 1`",
    "+=": "write `n = n + 1`",
    "-=": "write `n = n - 1`",
    "!=": None,
    "!": "write `not`",
    "{": "a block is `begin ... end`",
    "}": "a block is `begin ... end`",
    "#": "a comment begins with `//`",
    "|": "a choice between tasks is `[]`",
}
_FOUND = re.compile(r"\w+|[^\w\s()\[\];,'\"]+|\S")


@dataclass(frozen=True, slots=True)
class _Stop:
    before: list[Token]  # all that was read
    accepted: set[str]  # what could have come next: keywords and signs as written, or one of `_KINDS`
    found: str
    place: tuple[int, int]

    @property
    def sentence(self) -> list[Token]:
        """The tokens of the declaration or statement in progress."""
        start = len(self.before)
        while start and self.before[start - 1].lower() not in (";", "begin", "end"):
            start -= 1
        return self.before[start:]


def at_end(error: UnexpectedInput) -> bool:
    return isinstance(error, UnexpectedToken) and error.token.type == "$END"


def report(source: Source, parser: Lark, error: UnexpectedInput, part: TextSlice[str], at: int) -> None:
    reading = parser.parse_interactive(part, "start")
    before: list[Token] = []
    with contextlib.suppress(UnexpectedInput):  # each token is given to us before the parser takes it
        before.extend(takewhile(lambda token: span(token)[0] < at, reading.iter_parse()))
    accepted = {
        name if name in _KINDS else _spelling(parser, name)
        for name in reading.choices()  # type: ignore[no-untyped-call]
        if name.isupper() and name != "$END" and _takes(reading.parser_state, name)
    }
    found = "" if at_end(error) or not (word := _FOUND.match(source.text, at)) else word[0][:40]
    stop = _Stop(before, accepted, found, (at, at + len(found)))
    for explain in (_unclosed_text, _foreign, _first_word, _missing_unit, _unfinished):
        if explanation := explain(source, stop):
            source.error(*explanation)
            return
    source.error(*_unexpected(stop))


def _spelling(parser: Lark, terminal: str) -> str:
    pattern = parser.get_terminal(terminal).pattern
    return pattern.value if pattern.type == "str" else terminal.strip("_").replace("_", " ").lower()


def _takes(parser_state: object, terminal: str) -> bool:
    """LALR tables list more than can really follow, so each candidate is tried on a copy of the stack."""
    table = parser_state.parse_conf.states  # type: ignore[attr-defined]
    stack = list(parser_state.state_stack)  # type: ignore[attr-defined]
    while terminal in table[stack[-1]]:
        action, rule = table[stack[-1]][terminal]
        if str(action) == "Shift":
            return True
        del stack[len(stack) - len(rule.expansion) :]
        stack.append(table[stack[-1]][rule.origin.name][1])
    return False


_Explanation = tuple[Place, str, str | None]


def _unclosed_text(source: Source, stop: _Stop) -> _Explanation | None:
    at = stop.place[0]
    for start in (at, max(at - 1, 0)):
        if source.text.startswith("/*", start) and "*/" not in source.text[start + 2 :]:
            return (start, start + 2), "this comment is never closed", "end it with `*/`"
    if stop.found[:1] in tuple("'\"“”„‘’") and ("TEXT" in stop.accepted or not _closes(source, at)):
        return stop.place, "this text is not closed on its line", "end it with the same kind of quote"
    return None


def _closes(source: Source, at: int) -> bool:
    return bool(re.match(r"[^\n]*['\"“”‘’]", source.text[at + 1 : at + 1000]))


def _foreign(source: Source, stop: _Stop) -> _Explanation | None:
    at = stop.place[0]
    if "{" in stop.accepted or "}" in stop.accepted:
        return None
    for sign, fix in _FOREIGN.items():
        for start in (at, at - 1)[: len(sign)]:
            if start >= 0 and source.text.startswith(sign, start):
                return ((start, start + len(sign)), f"TTT has no `{sign}`", fix) if fix else None
    return None


def _first_word(source: Source, stop: _Stop) -> _Explanation | None:
    """A slip in the word that begins a sentence shows only at the next word."""
    sentence = stop.sentence
    if len(sentence) != 1:
        return None
    word, inside = sentence[0], _innermost_open(stop.before) is not None
    if word.type != "NAME":
        if stop.found == "=" and word.lower() in NOT_VARIABLES:
            return (word, f"`{word}` is a word of the language, so it cannot name a variable", "choose another name")
        return None
    if inside and fold(word) in DECLARATION_WORDS:
        return _unclosed(source, stop)
    if not inside and fold(word) in STATEMENT_WORDS:
        fix = "put it in a handler, a `before` block or a function"
        if fold(word) == "end":
            fix = "there is no `begin` for it to close"
        return word, f"`{word}` cannot stand on its own here", fix
    if not inside and stop.found == "=":
        return (
            word,
            "this declaration has no keyword",
            f"write `task {word} = ...`, or `init {word} = ...` for a variable",
        )
    if inside and fold(word) == "return":
        return word, "TTT has no `return`", "assign to the name in `returns(...)`"
    if inside and fold(word) == "for":
        return word, "TTT has no `for`", "use `while`"
    if meant := did_you_mean(word, STATEMENT_WORDS if inside else DECLARATION_WORDS):
        return word, f"unknown keyword `{word}`", meant
    if not inside:
        return (
            word,
            f"`{word}` does not begin a declaration",
            "begin with `task`, `interaction`, `event`, `var` or the like",
        )
    return None


def _missing_unit(source: Source, stop: _Stop) -> _Explanation | None:
    if "DURATION" in stop.accepted and "NUMBER" not in stop.accepted and stop.found[:1].isdigit():
        number = re.compile(r"[0-9]+(\.[0-9]+)?").match(source.text, stop.place[0])
        if number:
            fix = f"write `{number[0]}ms` or `{number[0]}s`, with no space"
            return number.span(), "a duration needs a unit", fix
    if stop.found == "%" and stop.before and stop.before[-1].type == "NUMBER":
        return (stop.place, "a probability is a number from 0 to 1", f"write `{float(stop.before[-1]) / 100:g}`")
    return None


def _unfinished(source: Source, stop: _Stop) -> _Explanation | None:
    if not stop.before:
        return None
    end = span(stop.before[-1])[1]
    starts_anew = not stop.found or source.line_of(stop.place) > source.line_of(stop.before[-1])
    if ";" in stop.accepted and stop.before[-1].lower() != "end":
        word = fold(stop.found)
        if (starts_anew and not _continues_tree(source, stop)) or word in DECLARATION_WORDS | {"end", "else"}:
            return (end, end), "a `;` is missing", f"add it after `{stop.before[-1]}`"
    opener = _innermost_open(stop.before)
    if opener is None or _CLOSERS[opener.lower()] not in stop.accepted:
        return None
    ends_it = ("",) if opener.lower() == "begin" else ("", ";", ")", "]")
    return _unclosed(source, stop) if stop.found in ends_it else None


def _continues_tree(source: Source, stop: _Stop) -> bool:
    return ">>" in stop.accepted and fold(stop.found) not in DECLARATION_WORDS | {""}


def _innermost_open(tokens: list[Token]) -> Token | None:
    opened: list[Token] = []
    for token in tokens:
        if token.type != "NAME":
            if token.lower() in _CLOSERS:
                opened.append(token)
            elif opened and token.lower() == _CLOSERS[opened[-1].lower()]:
                opened.pop()
    return opened[-1] if opened else None


def _unclosed(source: Source, stop: _Stop) -> _Explanation | None:
    opener = _innermost_open(stop.before)
    return (opener and (opener, f"this `{opener}` is never closed", f"add `{_CLOSERS[opener.lower()]}`")) or None


def _unexpected(stop: _Stop) -> _Explanation:
    place: Place = stop.place if stop.found or not stop.before else stop.before[-1]
    problem = f"unexpected `{stop.found}`" if stop.found else "this is not finished"
    if stop.found and not stop.found.isprintable():
        problem = f"unexpected invisible character U+{ord(stop.found[0]):04X}"
        return place, problem, "delete it"
    if stop.found[:1].isalpha() and (fix := did_you_mean(stop.found, filter(str.islower, stop.accepted))):
        return place, problem, fix
    if ">>" in stop.accepted:
        return place, problem, "put an operator such as `>>` or `[]` between tasks, and `;` at the end"
    if {"true", "NUMBER"} <= stop.accepted:
        return place, problem, "a value is needed here"
    if stop.accepted == {"NAME", "(", "["}:
        return place, problem, "a task is needed here"
    wanted = stop.accepted
    if "or" in wanted:
        wanted = wanted & {";", ")", "]", "}", ",", ":", "begin", "from"}
    words = sorted(_KINDS.get(each, f"`{each}`") for each in wanted)
    if len(words) > 8:
        return place, problem, "a statement or a declaration is needed here"
    return place, problem, "expected " + " or ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))
