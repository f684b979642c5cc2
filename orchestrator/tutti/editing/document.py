"""A model as it stands in an editor: what is wrong with it, and what its names stand for."""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import ValidationError

from tutti.errors import BadInput
from tutti.files import MAX_FILE_BYTES, parse_toml, read_text
from tutti.language.compiler import Surroundings, examine
from tutti.language.source import Source, Symbol
from tutti.suite.loading import surroundings_of
from tutti.suite.presets import with_presets
from tutti.suite.schema import Suite

Span = tuple[int, int]
_MOST_SUITES = 50  # of the files beside a model, that are looked at
_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|[“”„][^“”\n]*[“”]?|[‘’][^‘’\n]*[‘’]?""",
    re.DOTALL,
)


def suites_of(model: Path) -> dict[Path, Suite]:
    """Those beside it that name it. One with an error of its own is for `tutti check` to report."""
    found = {}
    for path in sorted(model.parent.glob("*.toml"))[:_MOST_SUITES]:
        with contextlib.suppress(BadInput, ValidationError):
            if model.parent / str((tables := parse_toml(read_text(path))).get("model")) == model:
                context = {"folder": path.parent, "needs_code": False}
                found[path] = Suite.model_validate(with_presets(tables, path), context=context)
    return found


def surroundings(model: Path | None) -> Surroundings:
    joined = Surroundings()
    for suite in suites_of(model).values() if model else ():
        with contextlib.suppress(BadInput):
            more = surroundings_of(suite)
            joined = Surroundings({**more.tables, **joined.tables}, joined.errands + more.errands)
    return joined


@dataclass
class Document:
    text: str
    path: Path | None = None

    def __post_init__(self) -> None:
        """As a file would be read, but with each character still in its place."""
        self.text = re.sub("^\ufeff", " ", self.text).replace("\r\n", " \n").replace("\r", "\n")

    @cached_property
    def source(self) -> Source:
        if len(self.text) <= MAX_FILE_BYTES:
            return examine(self.text, surroundings(self.path))
        source = Source("", "")
        source.error((0, 0), f"this file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return source

    @cached_property
    def code(self) -> str:
        """The text with its comments blanked, and with `"` for each character of what is in quotes."""
        return _NOT_CODE.sub(lambda found: (" " if found[0][0] == "/" else '"') * len(found[0]), self.text)

    @property
    def mentions(self) -> dict[Span, Symbol]:
        return self.source.mentions or {}

    def is_code_at(self, offset: int) -> bool:
        """Whether a letter that is typed there would be code."""
        return _NOT_CODE.sub("", self.text[:offset] + "\0").endswith("\0")

    def word_at(self, offset: int) -> Span:
        """Empty if there is none."""
        start = end = offset
        while start and f"a{self.code[start - 1]}".isidentifier():
            start -= 1
        while end < len(self.code) and f"a{self.code[end]}".isidentifier():
            end += 1
        return start, end

    def mention_at(self, offset: int) -> tuple[Span, Symbol] | None:
        return next((each for each in self.mentions.items() if each[0][0] <= offset <= each[0][1]), None)

    def places_of(self, symbol: Symbol) -> list[Span]:
        return sorted(place for place, each in self.mentions.items() if each == symbol)

    def symbols(self, *kinds: str) -> list[Symbol]:
        return [each for each in dict.fromkeys(self.mentions.values()) if each.kind in kinds]
