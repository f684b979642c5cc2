"""Reads what `tutti record` and `mosquitto_sub` write. `docs/learning.md` has the formats."""

import base64
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from tutti.errors import BadInput
from tutti.results.plurals import plural
from tutti_agents.wire import Template, topic_pattern

MOST_MESSAGES = 3_000_000
MOST_BYTES = 1 << 30
_LONGEST_LINE = 16 << 20
_UNTIMED_S = 0.001  # between the lines of a recording that has no times
_BOM = b"\xef\xbb\xbf"
_TIMED = re.compile(rb"(\d{9,10}(?:\.\d+)?) (\S+)(?: (.*))?", re.DOTALL)
_UNTIMED = re.compile(rb"([^\s{}\[\]\"+#\0]+) (.*)", re.DOTALL)
PROPERTIES = {  # by Mosquitto's names, ours
    "response-topic": "response_topic",
    "correlation-data": "correlation_data",
    "content-type": "content_type",
    "message-expiry-interval": "message_expiry",
    "user-properties": "user",
}


@dataclass(slots=True, eq=False)
class Message:
    at_s: float
    topic: str
    payload: bytes
    qos: int = 0
    retain: bool = False
    properties: dict[str, Any] | None = None  # as a model sees them


@dataclass
class Recording:
    path: Path
    messages: list[Message] = field(default_factory=list)  # in the order of their times
    has_times: bool = True
    notes: list[str] = field(default_factory=list)


def topic_test(option: str, filters: Sequence[str]) -> Callable[[str], bool]:
    """Whether a topic matches any of these filters."""
    for each in filters:
        if not each or not re.fullmatch(r"((\+|[^+#/\0]*)/)*(#|\+|[^+#/\0]*)", each) or Template(each).placeholders:
            raise BadInput(
                f"{option}: in a filter, `+` stands for one whole level of a topic, and `#` for all the rest"
            )
    patterns = [topic_pattern(Template(each), False) for each in filters]
    return lru_cache(maxsize=10_000)(lambda topic: any(each.fullmatch(topic) for each in patterns))


def read_recordings(paths: Sequence[Path]) -> list[Recording]:
    recordings, room = [], MOST_MESSAGES
    try:
        if sum(path.stat().st_size for path in paths) > MOST_BYTES:
            raise BadInput(f"the recordings are larger than the limit of {MOST_BYTES >> 30} GiB; use a part of them")
        for path in paths:
            recordings.append(_Reader(path, room).read())
            room -= len(recordings[-1].messages)
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    return recordings


class _Reader:
    def __init__(self, path: Path, room: int) -> None:
        self._path, self._room, self._recording, self._damaged = path, room, Recording(path), 0
        self._messages = self._recording.messages

    def read(self) -> Recording:
        recording, messages, take = self._recording, self._messages, None
        for number, line, is_whole in self._lines():
            try:
                take = take or self._format_of(line)
                if is_whole or take == self._take_json:
                    take(line)
                else:
                    raise ValueError("it has no end")
            except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
                if is_whole or not messages:
                    problem = f"it has no key `{error.args[0]}`" if isinstance(error, KeyError) else _problem(error)
                    raise BadInput(f"{self._path}:{number}: this line is no recorded message: {problem}") from None
                recording.notes.append(f"{self._path}:{number}: the last line is cut off, and was left out")
            if len(messages) > self._room:
                raise BadInput(f"{self._path}:{number}: over {MOST_MESSAGES:,} messages; use a part of the recording")
        if not messages:
            raise BadInput(f"{self._path}:1: this recording is empty")
        if self._damaged:
            damage = f"{plural(self._damaged, 'binary payload')} did not survive as text; `tutti record` keeps them"
            recording.notes.append(f"{self._path}: {damage}")
        messages.sort(key=lambda each: each.at_s)
        return recording

    def _lines(self) -> Iterator[tuple[int, bytes, bool]]:
        with self._path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
                if len(line) == _LONGEST_LINE:
                    raise BadInput(f"{self._path}:{number}: this line is longer than {_LONGEST_LINE >> 20} MiB")
                if number == 1 and line.startswith((b"\xff\xfe", b"\xfe\xff")):
                    raise BadInput(f"{self._path}:1: this file is UTF-16; save it as UTF-8")
                if text := line.removeprefix(_BOM).rstrip(b"\r\n"):
                    yield from [(number, text, line.endswith(b"\n"))] * (not text.isspace())

    def _format_of(self, line: bytes) -> Callable[[bytes], None]:
        if line.lstrip().startswith(b"{"):
            return self._take_json
        self._recording.has_times = bool(_TIMED.fullmatch(line))
        if not self._recording.has_times and not _UNTIMED.fullmatch(line):
            raise ValueError("make one with `tutti record`, or with `mosquitto_sub -F %j`")
        return self._take_text

    def _take_json(self, line: bytes) -> None:
        try:
            entry = orjson.loads(line)
        except orjson.JSONDecodeError:  # Mosquitto writes a binary payload as it is
            entry = orjson.loads(line.decode(errors="replace"))
            self._damaged += 1
            return
        payload, at, size = entry.get("payload"), entry["tst"], entry.get("payloadlen")
        if "payload_base64" in entry:
            payload = base64.b64decode(entry["payload_base64"], validate=True)
        elif type(payload) is str and (len(raw := payload.encode()) == size or size != len(orjson.dumps(payload))):
            payload = raw
        else:  # as `-F %J` gives it
            payload = b"" if payload is None and not size else orjson.dumps(payload)[:]
        at_s = float(at) if type(at) in (int, float) else _unix_s(at)
        if not 0 <= at_s < 1e11:
            raise ValueError("`tst` is a date, or Unix time in seconds")
        said = entry.get("properties")
        said = said and {ours: _plain(said[theirs]) for theirs, ours in PROPERTIES.items() if theirs in said}
        qos, topic = min(max(int(entry.get("qos", 0)), 0), 2), sys.intern(entry["topic"])
        self._messages.append(Message(at_s, topic, payload, qos, bool(entry.get("retain")), said or None))

    def _take_text(self, line: bytes) -> None:
        """A line that does not begin as a message does is more of the payload before it."""
        messages, has_times = self._messages, self._recording.has_times
        if found := (_TIMED if has_times else _UNTIMED).fullmatch(line):
            *at, topic, payload = found.groups(b"")
            at_s, payload = float(at[0]) if at else len(messages) * _UNTIMED_S, b"" if payload == b"(null)" else payload
            messages.append(Message(at_s, sys.intern(topic.decode(errors="replace")), payload))
        elif len(messages[-1].payload) < 1 << 16:
            messages[-1].payload += b"\n" + line


def _unix_s(date: str) -> float:
    """Mosquitto writes local time, then a `Z`, and then the zone."""
    return datetime.fromisoformat(re.sub(r"Z(?=[+-])", "", date)).timestamp()


def _plain(value: Any) -> Any:
    """Some versions of Mosquitto write user properties as a list of pairs."""
    return {key: text for pair in value for key, text in pair.items()} if isinstance(value, list) else value


def _problem(error: Exception) -> str:
    if isinstance(error, orjson.JSONDecodeError):
        return "it is not JSON"
    return str(error)[:100] if isinstance(error, ValueError) else "a key has a value of the wrong kind"
