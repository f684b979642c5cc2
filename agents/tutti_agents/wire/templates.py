"""Topics and payloads with `{placeholders}` in them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from tutti_agents.wire.native import to_json
from tutti_simulators.gpsd import iso_time

PLACEHOLDER = re.compile(r"\{(\w+)((?:\.\w+)*)((?:\|\w+)*)\}")
FILTERS: dict[str, Callable[[Any], Any]] = {
    "int": round,
    "ceil": lambda value: -int(-value // 1),
    "kmh": lambda metres_per_s: metres_per_s * 3.6,
    "ms": lambda seconds: seconds * 1000,
    "iso": iso_time,
    "text": lambda value: as_text(value),
    "json": lambda value: to_json(value).decode(),
    "lower": str.lower,
    "plain": lambda text: " ".join(re.sub(r"[^\w\s']", " ", text.lower()).split()),
    "topic": lambda value: value,  # in a topic, it may span levels
    "slug": lambda text: re.sub(r"[^a-zA-Z0-9_-]", "_", text),
}
# A broker may cut off a client for a control character, or for one of Unicode's non-characters.
_LAST_OF_PLANES = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_NOT_IN_A_LEVEL = re.compile(rf"[/+#%$\x00-\x1f\x7f-\x9f\ufdd0-\ufdef{_LAST_OF_PLANES}]")
_MAX_TOPIC_BYTES = 65_535


@dataclass(frozen=True, slots=True)
class Placeholder:
    root: str
    path: tuple[str, ...]
    filters: tuple[str, ...]

    def __str__(self) -> str:
        return "{" + "|".join((".".join((self.root, *self.path)), *self.filters)) + "}"


Lookup = Callable[[Placeholder], Any]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


class Template:
    """A text that is a lone placeholder gives that value, with its type."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.parts: list[str | Placeholder] = []
        at = 0
        for found in PLACEHOLDER.finditer(text):
            path, filters = (tuple(group.split(sign)[1:]) for group, sign in ((found[2], "."), (found[3], "|")))
            self.parts += [*filter(None, [text[at : found.start()]]), Placeholder(found[1], path, filters)]
            at = found.end()
        self.parts += filter(None, [text[at:]])
        self.placeholders = [part for part in self.parts if isinstance(part, Placeholder)]

    def value(self, lookup: Lookup) -> Any:
        if len(self.parts) == len(self.placeholders) == 1:
            return fill(self.placeholders[0], lookup)
        return "".join(part if isinstance(part, str) else as_text(fill(part, lookup)) for part in self.parts)

    def topic(self, lookup: Lookup) -> str:
        topic = "".join(part if isinstance(part, str) else in_topic(part, lookup) for part in self.parts)
        if not 0 < len(topic.encode()) <= _MAX_TOPIC_BYTES:
            raise ValueError(f"the topic `{self.text}` came out empty, or longer than MQTT allows")
        return topic


def fill(placeholder: Placeholder, lookup: Lookup) -> Any:
    value = lookup(placeholder)
    try:
        for name in placeholder.filters:
            value = None if value is None else FILTERS[name](value)
    except (TypeError, AttributeError, OverflowError, OSError):
        raise ValueError(f"`{placeholder}` cannot be applied to {as_text(value)[:60]}") from None
    return value


def in_topic(placeholder: Placeholder, lookup: Lookup) -> str:
    """An identity is the suite's own text, and may span levels. Any other value needs the filter `topic` to."""
    text = as_text(fill(placeholder, lookup))
    if placeholder.root == "id":
        return text
    kept = "/%$" if "topic" in placeholder.filters else ""
    return _NOT_IN_A_LEVEL.sub(lambda sign: quote(sign[0], safe=kept), text)


def fill_json(shape: Any, lookup: Lookup) -> Any:
    if isinstance(shape, dict):
        return {key: fill_json(value, lookup) for key, value in shape.items()}
    if isinstance(shape, list):
        return [fill_json(value, lookup) for value in shape]
    return shape.value(lookup) if isinstance(shape, Template) else shape


def placeholders_in(shape: Any) -> Iterator[Placeholder]:
    if isinstance(shape, Template):
        yield from shape.placeholders
    elif isinstance(shape, dict | list):
        for value in shape.values() if isinstance(shape, dict) else shape:
            yield from placeholders_in(value)
