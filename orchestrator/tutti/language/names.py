"""Namespaces whose names ignore case, and errors that suggest the name that was meant."""

from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from lark import Token

from tutti.errors import did_you_mean
from tutti.language.source import Source
from tutti_agents.program import fold

T = TypeVar("T")


class Namespace(Generic[T]):
    def __init__(self, kind: str, source: Source, unread: set[str]) -> None:
        self._kind = kind
        self._source = source
        self._unread = unread
        self._entries: dict[str, tuple[Token, T]] = {}

    def __iter__(self) -> Iterator[tuple[Token, T]]:
        """Each name as it was declared, with its meaning."""
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def declare(self, name: Token, meaning: T) -> bool:
        if earlier := self._entries.get(fold(name)):
            line = self._source.line_of(earlier[0])
            fix = "rename one" if earlier[0] == name else "names ignore case, so rename one"
            self._source.error(name, f"{self._kind} `{name}` is already declared on line {line}", fix)
        else:
            self._entries[fold(name)] = name, meaning
            self._source.mention(name, self._kind, name, meaning)
        return not earlier

    def get(self, name: str) -> T | None:
        entry = self._entries.get(fold(name))
        if entry:
            self._source.mention(name, self._kind, *entry)
        return entry[1] if entry else None

    def spelling(self, name: str) -> str:
        return str(self._entries[fold(name)][0])

    def unknown(self, name: Token, otherwise: str | None = None, also: Iterable[str] = ()) -> None:
        if fold(name) not in self._unread:
            known = [*(str(declared) for declared, _ in self), *also]
            self._source.error(name, f"unknown {self._kind} `{name}`", did_you_mean(name, known) or otherwise)
