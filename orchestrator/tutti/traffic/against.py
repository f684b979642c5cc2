"""Finds the recorded messages that no table of a suite describes."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from tutti.errors import BadInput
from tutti.language.source import printable
from tutti.results.plurals import plural
from tutti.suite.loading import Loaded
from tutti.traffic.recording import Message, read_recordings
from tutti_agents.wire import Formats, Reader, Send, Template, Unreadable, as_text, topic_pattern

_SHOWN = 20
_NATIVE = re.compile(r"tutti/[^/]+/[^/]+/(out|in/[^/]+)")
_Test = Callable[[Message], str | None]  # says what does not fit


def _fits(shape: Any, value: Any) -> bool:
    """What a template fills in may be anything, and a message may have more fields."""
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(key in value and _fits(each, value[key]) for key, each in shape.items())
    if isinstance(shape, Template):
        pattern = "".join(re.escape(part) if isinstance(part, str) else ".*" for part in shape.parts)
        return bool(re.fullmatch(pattern, as_text(value)[:1000], re.DOTALL))
    return isinstance(value, list) if isinstance(shape, list) else bool(shape == value)


def _sending(rule: Send, table: str) -> _Test:
    def test(message: Message) -> str | None:
        if rule.kind not in ("json", "text"):
            return None
        try:
            read: Callable[[bytes], Any] = bytes.decode if rule.kind == "text" else orjson.loads
            value = (rule.codec.decode if rule.codec else read)(message.payload)
        except ValueError:
            return f"not in the encoding of {table}"
        return None if _fits(rule.payload, value) else f"not the payload of {table}"

    return test


def _receiving(reader: Reader) -> _Test:
    def test(message: Message) -> str | None:
        try:
            found = message.payload and reader.read((), message.payload, message.properties or {}, {})[0]
        except Unreadable:
            return f"not readable as [receive.{reader.rule.output}]"
        pairs = zip(reader.rule.wanted(), found or (), strict=False)
        is_matched = all(_fits(it if isinstance(it, Template) else as_text(it), each) for it, each in pairs)
        return None if is_matched else f"no `match` of [receive.{reader.rule.output}]"

    return test


def _tables(formats: Formats) -> Iterator[tuple[re.Pattern[str], _Test]]:
    will = formats.presence and formats.presence.will
    sends = {f"[send.{modality}.{name}]": rule for (modality, name), rule in formats.sends.items()}
    for table, rule in (sends | ({"the will": will} if will else {})).items():
        if rule.kind != "skip":
            topic = Template("spBv1.0/#") if rule.kind == "sparkplug" else rule.topic
            yield topic_pattern(topic, formats.levels_in_identities), _sending(rule, table)
    for reader in (Reader(rule, formats.levels_in_identities) for rule in formats.receives):
        yield reader.topic, _receiving(reader)


def show_unmatched(loaded: Loaded | None, path: Path) -> None:
    if loaded is None:
        raise BadInput("--against needs a suite, as a model says nothing of topics")
    (recording,) = read_recordings([path])
    tables = list(_tables(loaded.formats)) if loaded.formats else [(_NATIVE, lambda message: None)]
    tests_of = lru_cache(maxsize=10_000)(lambda topic: [test for pattern, test in tables if pattern.fullmatch(topic)])
    echoes, counts, examples = (
        f"{loaded.suite.mqtt.echo_topic}/",
        Counter[tuple[str, str]](),
        dict[tuple[str, str], str](),
    )
    messages = [each for each in recording.messages if not each.topic.startswith(echoes)]
    for message in messages:
        problems = [test(message) for test in tests_of(message.topic)] or ["no table has this topic"]
        if all(problems):
            key = re.sub(r"[^/]*\d[^/]*", "+", message.topic[:200]), problems[0] or ""
            counts[key] += 1
            examples.setdefault(key, message.topic[:200])
    print(*(f"note: {note}\n" for note in recording.notes), end="", sep="")
    print(f"{counts.total():,} of {plural(len(messages), 'message')} in {path} match no table of the suite")
    for key, count in counts.most_common(_SHOWN):
        print(printable(f"{count:>9,}  {examples[key] if count == 1 else key[0]}: {key[1]}"))
    if len(counts) > _SHOWN:
        print(f"and {len(counts) - _SHOWN:,} kinds more")
