"""Spells other people's text in a model or a suite, so that none of it becomes syntax."""

import json
import re
from collections.abc import Iterable, Sequence

from tutti.language.words import NOT_VARIABLES

_LONGEST_NAME = 40
_KEYWORDS = NOT_VARIABLES | {"no", "nothing", "early", "late", "when", "with", "where", "every", "send", "after", "is"}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"})
_UNSPELLABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

Key = str | int  # a step into a document


class Names:
    """One namespace of a model. Each name is a word that differs from the others, whatever the case."""

    def __init__(self, taken: Iterable[str] = (), *, keywords: Iterable[str] = _KEYWORDS) -> None:
        self._taken = {each.casefold() for each in (*taken, *keywords)}

    def new(self, *wishes: str) -> str:
        """The first wish that is free, or the last with a number."""
        words = [word(each) for each in wishes]
        name = next((each for each in words if each.casefold() not in self._taken), None)
        number = 1
        while name is None or name.casefold() in self._taken:
            name = f"{words[-1]}_{(number := number + 1)}"
        self._taken.add(name.casefold())
        return name


def word(text: str) -> str:
    """`lightMeasured`, `light/measured` and `Light measured` all give `light_measured`."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", text[:200])
    found = "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))[:_LONGEST_NAME].rstrip("_")
    return found if found[:1].isalpha() else f"x{found}"


def is_spellable(text: str) -> bool:
    return not _UNSPELLABLE.search(text)


def literal(value: str | float | bool | None) -> str:
    """In a model. A text that `is_spellable` comes back as it is."""
    if isinstance(value, str):
        return f'"{_UNSPELLABLE.sub(" ", value).translate(_ESCAPES)}"'
    return json.dumps(value)


def comment(text: str) -> str:
    """To follow `//` or `#`."""
    return " ".join(_UNSPELLABLE.sub(" ", text).split())[:200]


def in_reply(path: Sequence[Key]) -> str:
    return "reply" + "".join(
        f".{key}" if isinstance(key, str) and _WORD.fullmatch(key) else f"[{literal(key)}]" for key in path
    )


def jmespath(path: Sequence[Key]) -> str:
    steps = (
        f"[{key}]" if isinstance(key, int) else f".{key if _WORD.fullmatch(key) else json.dumps(key)}" for key in path
    )
    return "".join(steps).removeprefix(".") or "@"


def duration(seconds: float) -> str:
    milliseconds = round(seconds * 1000)
    return f"{milliseconds // 1000}s" if milliseconds and not milliseconds % 1000 else f"{milliseconds}ms"
