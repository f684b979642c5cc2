"""Turns YAML or JSON into plain values, whose mappings know where they were written."""

import json
import json.scanner
import math
import re
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from tutti.errors import BadInput
from tutti.files import read_text
from tutti.language.source import printable

_DEEPEST = 100
_MOST_VALUES = 300_000
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_UNSEEN = {"\t": "a tab", "\xa0": "a no-break space"}
_TOO_DEEP = f"this is nested more than {_DEEPEST} deep"


def refusal(file: Path, line: int, problem: str) -> BadInput:
    return BadInput(printable(f"{file}:{line}: error: {problem}"))


class Part(dict[str, Any]):
    """A mapping of a document."""

    def __init__(self, file: Path, line: int, content: Any = ()) -> None:
        super().__init__(content)
        self.file, self.line = file, line

    def like(self, content: Any = ()) -> "Part":
        return Part(self.file, self.line, content)

    def error(self, problem: str) -> BadInput:
        return refusal(self.file, self.line, problem)


class Parser:
    """For the files of one document, which share a limit on their size."""

    def __init__(self) -> None:
        self._left = _MOST_VALUES

    def read(self, file: Path) -> Any:
        text = read_text(file)
        is_json = file.suffix.lower() == ".json" or (file.suffix.lower()[:2] != ".y" and text.lstrip()[:1] == "{")
        root = self._json(file, text) if is_json else self._yaml(file, text)
        self._measure(root, Part(file, 1), 0)
        return root

    def _spend(self, place: Part, values: int) -> None:
        self._left -= values
        if self._left < 0:
            raise place.error(f"this document stands for more than {_MOST_VALUES:,} values, counting those of aliases")

    def _measure(self, value: Any, place: Part, depth: int) -> None:
        """An alias counts each time that it is used."""
        place = value if isinstance(value, Part) else place
        if depth > _DEEPEST:
            raise place.error(_TOO_DEEP)
        if isinstance(value, dict | list):
            self._spend(place, len(value))
            for each in (*value, *value.values()) if isinstance(value, dict) else value:
                self._measure(each, place, depth + 1)
        elif isinstance(value, str):
            self._spend(place, len(value) // 100)
            if re.search("[\ud800-\udfff]", value):
                raise place.error("a text holds half of a surrogate pair")
        elif isinstance(value, float) and not math.isfinite(value):
            raise place.error("a number is too large, or is no number")

    def _json(self, file: Path, text: str) -> Any:
        ends = [each.start() for each in re.finditer("\n", text)]
        decoder: Any = json.JSONDecoder(parse_int=_number)
        parse_object = decoder.parse_object

        def placed(start: tuple[str, int], *rest: Any) -> tuple[Part, int]:
            content, end = parse_object(start, *rest)
            return Part(file, bisect(ends, start[1] - 1) + 1, content), end

        decoder.parse_object = placed
        decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]  # C's has no hook
        try:
            return decoder.decode(text)
        except json.JSONDecodeError as error:
            raise refusal(file, error.lineno, f"this is not valid JSON: {error.msg}") from None
        except RecursionError:
            raise refusal(file, 1, _TOO_DEEP) from None

    def _yaml(self, file: Path, text: str) -> Any:
        """PyYAML's own loaders follow YAML 1.1, where `on` is true and `12:30` a number. AsyncAPI asks for 1.2."""
        events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        try:
            roots = [
                _Builder(file, events).value(next(events), 0)
                for it in events
                if isinstance(it, yaml.DocumentStartEvent)
            ]
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            found = "".join(text.split("\n")[line - 1 : line])
            hint = "".join(f"; the line has {name}" for sign, name in _UNSEEN.items() if sign in found)
            raise refusal(file, line, f"this is not valid YAML: {error.problem}{hint}") from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, max(0, text.find(chr(max(0, error.character))))) + 1
            raise refusal(file, line, f"this is not valid YAML: {error.reason}") from None
        if len(roots := [each for each in roots if each is not None]) > 1:
            raise refusal(file, getattr(roots[1], "line", 1), "a second document begins here; a file holds one")
        return roots[0] if roots else None


def _number(text: str) -> float:
    return int(text) if text.lstrip("+-").isdigit() and len(text) < 100 else float(text)


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if not event.implicit[0] and not (event.tag or "").endswith((":int", ":float", ":bool", ":null")):
        return text
    if text.lower() in _WORDS and text in (text.lower(), text.upper(), text.title()):
        return _WORDS[text.lower()]
    if re.fullmatch("0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}", text):
        return int(text, 0)
    return _number(text) if _NUMBER.fullmatch(text) else text


class _Builder:
    def __init__(self, file: Path, events: Iterator[Any]) -> None:
        self._file, self._events, self._anchors, self._left = file, events, dict[str, Any](), _MOST_VALUES

    def value(self, event: Any, depth: int) -> Any:
        place = Part(self._file, event.start_mark.line + 1)
        self._left -= 1
        if depth > _DEEPEST or self._left < 0:
            raise place.error(_TOO_DEEP if self._left >= 0 else f"this file has more than {_MOST_VALUES:,} values")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise place.error(f"the alias `*{str(event.anchor)[:60]}` has no anchor that ends before it")
            return self._anchors[event.anchor or ""]
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(each, depth + 1) for each in self._members()]
        else:
            value = self._mapping(place, depth)
        self._anchors[event.anchor] = value
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, part: Part, depth: int) -> Part:
        merged: list[Any] = []
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent) or key.value in part:
                problem = f"`{key.value[:60]}` is given twice" if hasattr(key, "value") else "a key must be a text"
                raise refusal(self._file, key.start_mark.line + 1 if key.start_mark else 1, problem)
            value = self.value(next(self._events), depth + 1)
            if key.value == "<<" and key.implicit[0]:
                merged += value if isinstance(value, list) else [value]
            else:
                part[key.value] = value
        for other in merged:
            self._left -= len(other) if isinstance(other, dict) else 0
            if not isinstance(other, dict) or self._left < 0:
                raise part.error(f"`<<` takes mappings, with at most {_MOST_VALUES:,} values in all")
            part.update({key: value for key, value in other.items() if key not in part})
        return part
