"""Finds the topic level or field that splits the traffic into like sequences, one for each user."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from tutti.drafting.learner.evidence import (
    ID,
    MISSING,
    PAYLOAD,
    PROPERTIES,
    Path,
    decoded,
    encoding_of,
    is_secret,
    last_key,
    leaves,
)
from tutti.drafting.learner.kinds import NAMING_KEYS
from tutti.drafting.spelling import word
from tutti.traffic.recording import Message

_SAMPLE = 8000  # messages in a row
_CANDIDATES = 12  # of each sort
_BITS_OF_A_PAIR = 20
_AS_GOOD = 1.25
_ID_KEY = re.compile(r"(^|_)(id|uid|uuid|user|device|client|site|session|room|who|serial|mac|from|sender)(_|$)|id$")


@dataclass(frozen=True)
class Place:
    """Where a recording names its users. Once it is known there, a name is recognised anywhere."""

    path: Path | None = None
    family: tuple[int, int, str] | None = None  # of topics: their number of levels, which level, and the first

    def in_topic(self, levels: Sequence[str]) -> str | None:
        if self.family and len(levels) == self.family[0] and (levels[0] if self.family[1] else "") == self.family[2]:
            return levels[self.family[1]]
        return None


@dataclass(frozen=True, slots=True)
class _Line:
    levels: tuple[str, ...]
    fields: dict[Path, str]
    shape: Hashable


def as_name(value: object) -> str | None:
    return str(value) if type(value) in (str, int) and value != "" else None


def find_place(messages: Sequence[Message]) -> Place | None:
    """Of those that split it about as well as any, the one with the fewest names: a site rather than its dialogues."""
    lines, rated = [_line(each) for each in messages[:_SAMPLE]], []
    unsplit = _bits([[(line.levels, line.shape) for line in lines]], [])
    for place, names in _candidates(lines):
        if (bits := _rate(lines, names)) is not None and (_looks_like_one(place, names) or bits < 0.9 * unsplit):
            rated.append((bits, len(names), place))
    best = min((bits for bits, _, _ in rated), default=0.0)
    good = [(count, place.family is None, bits, place) for bits, count, place in rated if bits <= _AS_GOOD * best]
    return min(good, key=lambda each: each[:3])[3] if good else None


@lru_cache(maxsize=256)
def _read(payload: bytes) -> object:
    return decoded(encoding_of([payload]), payload) if len(payload) < 1 << 16 else MISSING


def _line(message: Message) -> _Line:
    document = _read(message.payload)
    found = leaves(document, (PAYLOAD,)) | leaves(message.properties or MISSING, (PROPERTIES,))
    fields = {path: name for path, value in found.items() if 1 < len(path) < 5 and (name := as_name(value))}
    return _Line(tuple(message.topic.split("/")), fields, tuple(document) if isinstance(document, dict) else None)


def _candidates(lines: Sequence[_Line]) -> Iterator[tuple[Place, set[str]]]:
    levels, fields = defaultdict[Place, Counter[str]](Counter), defaultdict[Path, Counter[str]](Counter)
    for topic, count in Counter(line.levels for line in lines).items():
        for at, level in enumerate(topic[:12]):
            levels[Place(family=(len(topic), at, topic[0] if at else ""))][level] += count
    for line in lines:
        for path, name in line.fields.items():
            fields[path][name] += 1
    in_fields = {
        Place(path): names
        for path, names in fields.items()
        if word(last_key(path)) not in NAMING_KEYS and not is_secret(path, "")
        if not any(" " in name for name in names)
    }
    for places in (levels, in_fields):
        varied = [(place, names) for place, names in places.items() if 1 < len(names) <= names.total() / 1.5]
        varied.sort(key=lambda each: (not _looks_like_one(each[0], set(each[1])), -each[1].total()))
        yield from ((place, set(names)) for place, names in varied[:_CANDIDATES])


def _looks_like_one(place: Place, names: set[str]) -> bool:
    """Small numbers and plain words are more often what a message says than whose it is."""
    if place.path is None or _ID_KEY.search(word(last_key(place.path))):
        return True
    return all(re.search(r"\d", each) and not each.lstrip("-").isdecimal() for each in names)


def _rate(lines: Sequence[_Line], names: set[str]) -> float | None:
    """How many bits it takes to tell what came after what, if the sequences are alike at all."""
    sequences, rest = defaultdict[str, list[Hashable]](list), list[Hashable]()
    topics, users = defaultdict[str, set[Hashable]](set), defaultdict[Hashable, set[str]](set)
    for line in lines:
        name = next((each for each in (*line.levels, *line.fields.values()) if each in names), None)
        topic = tuple(ID if level == name else level for level in line.levels)
        (rest if name is None else sequences[name]).append((topic, line.shape))
        if name is not None:
            topics[name].add(topic)
            users[topic, line.shape].add(name)
    alike = sum(
        len(users[label]) > 1 for name, labels in sequences.items() if len(topics[name]) > 1 for label in labels
    )
    owned = len(lines) - len(rest)
    return _bits(list(sequences.values()), rest) if alike >= max(0.7 * owned, 0.15 * len(lines)) else None


def _bits(sequences: Sequence[Sequence[Hashable]], rest: Sequence[Hashable]) -> float:
    pairs = Counter(pair for each in sequences for pair in pairwise([None, *each, None]))
    pairs.update((MISSING, label) for label in rest)
    totals = Counter[Hashable]()
    for (first, _), count in pairs.items():
        totals[first] += count
    told = sum(count * math.log2(totals[first] / count) for (first, _), count in pairs.items())
    return told + _BITS_OF_A_PAIR * len(pairs) + 4 * len(rest)
