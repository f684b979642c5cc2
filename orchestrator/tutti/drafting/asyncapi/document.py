"""The files of one AsyncAPI document, and the `$ref`s between them."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tutti.drafting.asyncapi.parsing import Parser, Part
from tutti_agents.program import show

_MOST_FILES = 2000
_LONGEST_CHAIN = 50
_MOST_STEPS = 300_000
_KINDS = {Part: "a mapping", list: "a list", str: "a text", bool: "true or false", int: "a whole number"}


class Unusable(Exception):
    """A part of a valid document that Tutti leaves out. Its text says why."""


def steps_of(pointer: str) -> list[str]:
    return [each.replace("~1", "/").replace("~0", "~") for each in pointer.split("/")[1:]]


class Document:
    def __init__(self, file: Path) -> None:
        self._parser, self._left = Parser(), _MOST_STEPS
        root = self._parser.read(file)
        self._files = {os.path.realpath(file): root}
        self._by_name = {file: root}
        self.root = root if isinstance(root, Part) else Part(file, 1)

    def spend(self, steps: int = 1) -> None:
        """References let a small document stand for any amount of work."""
        self._left -= steps
        if self._left < 0:
            raise self.root.error("this document is too large, with all that its `$ref`s stand for; split it")

    def follow(self, value: Any, hops: int = 0) -> Any:
        while True:
            self.spend()
            if not isinstance(value, Part) or not isinstance(value.get("$ref"), str):
                return value
            if (hops := hops + 1) > _LONGEST_CHAIN:
                raise value.error(f"the `$ref` {show(value['$ref'], 100)} goes round in a circle, or too far")
            value = self._target(value, hops)

    def get(self, part: Part, key: str, kind: type, default: Any = None) -> Any:
        """What is null is as good as absent."""
        if (value := self.follow(part.get(key))) is not None and type(value) is not kind:
            raise part.error(f"`{key[:60]}` must be {_KINDS[kind]}")
        return default if value is None else value

    def part(self, part: Part, *keys: str) -> Part:
        for key in keys:
            part = self.get(part, key, Part, part.like())
        return part

    def named(self, part: Part, key: str) -> dict[str, Part]:
        within = self.part(part, key)
        return {name: self.part(within, name) for name in within if not name.startswith("x-") or key == "channels"}

    def listed(self, part: Part, key: str) -> list[Part]:
        found = list(map(self.follow, self.get(part, key, list, ())))
        if not all(isinstance(each, Part) for each in found):
            raise part.error(f"`{key}` must be a list of mappings")
        return found

    def _target(self, part: Part, hops: int) -> Any:
        name, _, pointer = part["$ref"].partition("#")
        if re.match(r"[A-Za-z][\w+.-]+:|//", name):  # it is not shown, as it may hold a password
            raise part.error("this `$ref` is a URL, and Tutti fetches nothing; save the file, and refer to its path")
        value = self._file(part, part.file.parent / unquote(name) if name else part.file)
        for key in steps_of(unquote(pointer if pointer[:1] in ("", "/") else f"/{pointer}")):
            if isinstance(value, Part) and key not in value:
                value = self.follow(value, hops)
            members = {str(at): each for at, each in enumerate(value)} if isinstance(value, list) else value
            if not isinstance(members, dict) or key not in members:
                raise part.error(f"the `$ref` {show(part['$ref'], 100)} leads nowhere")
            value = members[key]
        return value

    def _file(self, part: Part, file: Path) -> Any:
        if file not in self._by_name:
            if not os.path.isfile(file):  # noqa: PTH113
                raise part.error(f"a `$ref` names {str(file)[:200]}, and there is no such file")
            if (real := os.path.realpath(file)) not in self._files:
                if len(self._files) >= _MOST_FILES:
                    raise part.error(f"this document has more than {_MOST_FILES:,} files")
                self._files[real] = self._parser.read(file)
            self._by_name[file] = self._files[real]
        return self._by_name[file]
