"""Calls of Playwright's, which can be made here, and written in Python or in JavaScript."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

Language = Literal["python", "javascript"]
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


class Call(NamedTuple):
    """Names are Python's. With no arguments at all it is an attribute. An argument that is a tuple is a chain."""

    name: str
    arguments: tuple[Any, ...] | None = None
    options: dict[str, object] = {}


class Function(str):
    """JavaScript of our own, which Playwright takes as a text only from Python."""


Chain = tuple[Call, ...]  # from the page on


def call(name: str, /, *arguments: object, **options: object) -> Call:
    return Call(name, arguments, options)


def made(page: object, chain: Chain) -> Any:
    """What the last call returns, which may have to be awaited."""
    subject: Any = page
    for name, arguments, options in chain:
        subject = getattr(subject, name)
        if arguments is not None:
            given = [made(page, each) if isinstance(each, tuple) else each for each in arguments]
            subject = subject(*given, **options)
    return subject


def written(chain: Chain, language: Language) -> str:
    return ".".join(["page", *map(_in_python if language == "python" else _in_javascript, chain)])


def literal(value: object, language: Language) -> str:
    """Whatever a page has put into a text, it stays a text, on one line."""
    match value:
        case Function() if language == "javascript":
            return value
        case str():
            return '"' + "".join(_ESCAPES.get(each) or _character(each, language) for each in value) + '"'
        case bool():
            return str(value) if language == "python" else str(value).lower()
        case int() | float():
            return str(round(value))
        case bytes():
            return repr(value) if language == "python" else f'Buffer.from("{value.hex()}", "hex")'
        case tuple():
            return written(value, language)
        case list():
            return f"[{', '.join(literal(each, language) for each in value)}]"
        case dict() if language == "python":
            return f"{{{', '.join(': '.join(literal(each, language) for each in pair) for pair in value.items())}}}"
        case dict():
            return _object((_key(key), each) for key, each in value.items())
    raise TypeError(f"a test cannot hold a {type(value).__name__}")


def _character(character: str, language: Language) -> str:
    if character.isprintable():
        return character
    if (code := ord(character)) <= 0xFFFF:
        return f"\\u{code:04x}"
    return f"\\U{code:08x}" if language == "python" else f"\\u{{{code:x}}}"


def _in_python(it: Call) -> str:
    if it.arguments is None:
        return it.name
    options = (f"{name}={literal(value, 'python')}" for name, value in it.options.items())
    return f"{it.name}({', '.join([*(literal(each, 'python') for each in it.arguments), *options])})"


def _in_javascript(it: Call) -> str:
    if it.arguments is None:
        return it.name if it.name in ("keyboard", "mouse") else f"{_camel(it.name)}()"
    arguments = [literal(each, "javascript") for each in it.arguments]
    options = [_object((_camel(name), value) for name, value in it.options.items())] if it.options else []
    return f"{_camel(it.name)}({', '.join([*arguments, *options])})"


def _camel(name: str) -> str:
    return re.sub(r"_(.)", lambda found: found[1].upper(), name)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[a-zA-Z]+", key) else literal(key, "javascript")


def _object(pairs: Iterable[tuple[str, object]]) -> str:
    inside = ", ".join(f"{key}: {literal(value, 'javascript')}" for key, value in pairs)
    return f"{{ {inside} }}" if inside else "{}"
