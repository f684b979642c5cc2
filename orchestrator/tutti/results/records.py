"""A record's entries as the store keeps them, and in words."""

from collections.abc import Iterable
from typing import Any, get_args

import orjson

from tutti.results import findings, wording
from tutti_agents.judge import Delay, Entry, Message, Mishap, Opinion, Received, Sent, Stored, in_words
from tutti_agents.program import show

_KINDS = {kind.__name__.lower(): kind for kind in get_args(Entry)}


def as_fields(entry: Entry) -> dict[str, Any]:
    fields = {"entry": type(entry).__name__.lower(), **entry._asdict()}
    return fields | ({"content": entry.content.decode()} if isinstance(entry, Sent | Received) else {})


def as_json(entries: Iterable[Entry]) -> str:
    return orjson.dumps(list(map(as_fields, entries))).decode()


def from_json(text: str) -> list[Entry]:
    documents = (
        each | ({"content": each["content"].encode()} if "content" in each else {}) for each in orjson.loads(text)
    )
    return [_KINDS[each.pop("entry")](**each) for each in documents]


def entry_line(entry: Any, began_s: float) -> str:
    if isinstance(entry, Sent | Received):
        return wording.message_line(findings.traced(Message.of(entry, began_s)))
    if isinstance(entry, Delay):
        text = _measured(entry, began_s)
    elif isinstance(entry, Mishap):
        text = f"{entry.kind}{entry.cause and f': {entry.cause}'}"
    elif isinstance(entry, Stored):
        text = (
            f"retained: {', '.join(f'{name} {show(fields, 80)}' for _, name, _, fields in entry.values) or 'nothing'}"
        )
    elif isinstance(entry, Opinion):
        text = f"the oracle `{entry.oracle}`: {entry.objection or 'no objection'}"
    else:
        text = "time passed"
    return f"  {(entry.at_s - began_s) * 1000:>9,.0f} ms  .. {text}"


def _measured(delay: Delay, began_s: float) -> str:
    said = [f"delays may have changed a gap by {in_words(max(delay.guards_s))}"] if delay.guards_s else []
    if delay.since_s is not None:
        since_ms = (delay.since_s - began_s) * 1000
        said.append(f"delays excuse {in_words(delay.excuse_s)} of the time since {since_ms:,.0f} ms")
    return "; ".join(said) or "the broker has handled all that was sent"
