"""What the stages know of a recording: its messages, the channels that they came on, and their kinds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

import orjson

from tutti.drafting.spelling import Key
from tutti.traffic.recording import Message
from tutti_agents import codecs

T = TypeVar("T")
Path = tuple[Key, ...]  # begins with one of the three parts of a message
PAYLOAD, TOPIC, PROPERTIES = "payload", "topic", "properties"
ID, ANY = "\0id", "\0any"  # levels of a pattern; no topic holds a zero byte
MISSING: Any = object()
NOISE = 0.1  # the share of cases that lost messages may account for
FEW = 3  # fewer cases than this show nothing

_DECODERS: dict[str, Any] = {
    "json": orjson.loads,
    "text": bytes.decode,
    "cbor": codecs.Cbor().decode,
    "msgpack": codecs.Msgpack().decode,
}
_MOST_LEAVES = 200
_DEEPEST = 12
_SECRET_KEY = re.compile(
    r"(^|_)(pass(word|wd|phrase|code)?|pwd|pin|secret|token|jwt|otp|auth(orization)?|credentials?|cookie|signature"
    r"|(api|access|private|secret|session|app)_?key)(_|$)"
)
_SECRET = re.compile(r"eyJ[\w-]{8}|(Bearer|Basic) \S{12}|-----BEGIN|\w+://[^/\s]*:[^/\s]*@|[?&](token|key|sig)\w*=")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+/_=]{32,}")


class Role(Enum):
    STEP = "a step of the user's"
    STREAM = "a stream"
    ANSWER = "a device's answer"
    REPLY = "a reply"
    BESIDE = "an output that no step causes"


@dataclass(eq=False)
class Channel:
    """Topics that differ only in an identity, or in a level that names nothing."""

    levels: tuple[str, ...]
    seen: list["Seen"] = field(default_factory=list, repr=False)
    encoding: str = "json"  # or one of the other decoders, or "binary"
    id_path: Path | None = None  # where the identity is, if not in the topic
    link: tuple[Path, "Channel", Path] | None = None  # or else a value, and the earlier message that it is from
    is_input: bool = False
    is_shared: bool = False
    is_retained: bool = False
    period_s: float | None = None
    kinds: list["Kind"] = field(default_factory=list, repr=False)

    def topic(self, identity: str = "{id}") -> str:
        return "/".join({ID: identity, ANY: "+"}.get(level, level) for level in self.levels)


@dataclass(eq=False)
class Kind:
    """What a model calls one event, or one output."""

    channel: Channel
    hints: tuple[str, ...]  # for its name, the best first
    seen: list["Seen"] = field(repr=False)
    naming: tuple[Path, Any] | None = None
    role: Role = Role.STEP
    name: str = ""


@dataclass(slots=True, eq=False)
class Seen:
    at_s: float
    message: Message
    channel: Channel = field(repr=False)
    who: str | None = None
    kind: Kind = field(init=False, repr=False)
    before: "Seen | None" = field(default=None, repr=False)  # in its session
    replies: tuple["Seen", ...] = field(default=(), repr=False)
    is_explained: bool = False

    def view(self) -> dict[str, Any]:
        message = self.message
        payload = decoded(self.channel.encoding, message.payload)
        return {PAYLOAD: payload, TOPIC: message.topic.split("/"), PROPERTIES: message.properties or {}}

    def value(self, path: Path) -> Any:
        return at(self.view(), path)

    def earlier(self, most: int) -> Iterator["Seen"]:
        """The latest first."""
        seen = self.before
        while seen is not None and (most := most - 1) >= 0:
            yield seen
            seen = seen.before

    def leaves(self) -> dict[Path, Any]:
        """Of its topic, only the levels that vary."""
        view = self.view()
        levels = {(TOPIC, at): view[TOPIC][at] for at, level in enumerate(self.channel.levels) if level == ANY}
        return leaves(view[PAYLOAD], (PAYLOAD,)) | leaves(view[PROPERTIES] or MISSING, (PROPERTIES,)) | levels


Session = list[Seen]  # all of one identity's, in one recording


def decoded(encoding: str, payload: bytes) -> Any:
    try:
        return payload.hex() if encoding == "binary" else _DECODERS[encoding](payload)
    except ValueError:
        return MISSING


def encoding_of(payloads: Sequence[bytes]) -> str:
    for name in _DECODERS:
        values = [decoded(name, each) for each in payloads if each]
        read = [
            each
            for each in values
            if isinstance(each, dict | list) or (name in ("json", "text") and each is not MISSING)
        ]
        if values and len(read) >= (1 - NOISE) * len(values):
            return name
    return "binary" if any(payloads) else "text"


def at(document: Any, path: Path) -> Any:
    try:
        for key in path:
            document = MISSING if isinstance(document, str) else document[key]
    except (LookupError, TypeError):
        return MISSING
    return document


def leaves(document: Any, path: Path) -> dict[Path, Any]:
    """Each value that holds no others, up to a bound."""
    found: dict[Path, Any] = {}
    waiting = [] if document is MISSING else [(path, document)]
    while waiting and len(found) < _MOST_LEAVES:
        path, value = waiting.pop()
        if not isinstance(value, dict | list):
            found[path] = float(value) if type(value) is int and value >= 2**63 else value  # as a model holds no such
        elif len(path) < _DEEPEST:
            items = value.items() if isinstance(value, dict) else enumerate(value[:_MOST_LEAVES])
            waiting += reversed([((*path, key), each) for key, each in items])
    return found


def last_key(path: Path) -> str:
    return next((key for key in reversed(path[1:]) if isinstance(key, str)), "value")


def is_secret(path: Path, value: Any) -> bool:
    keys = (re.sub(r"(?<=[a-z])(?=[A-Z])|[\W]", "_", key).lower() for key in path[1:] if isinstance(key, str))
    if value is None or isinstance(value, bool):
        return False
    return any(map(_SECRET_KEY.search, keys)) or (
        isinstance(value, str) and bool(_SECRET.search(value[:2000]) or _RANDOM.fullmatch(value[:2000]))
    )


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def some(items: Sequence[T], most: int) -> Sequence[T]:
    """From all over."""
    return items[:: -(-len(items) // most) or 1]


def quantile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(len(values) - 1, int(share * len(values)))] if values else 0.0
