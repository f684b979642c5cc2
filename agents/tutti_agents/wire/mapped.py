"""Speaks an application's own formats: fills the suite's templates, and finds out whose each output is."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import jmespath
import orjson
from jmespath.exceptions import JMESPathError

from tutti_agents.program import State, fold
from tutti_agents.wire.dialect import Identity, Listener, Outgoing
from tutti_agents.wire.filters import covering_filters
from tutti_agents.wire.native import MAX_OUTPUT_BYTES, to_json
from tutti_agents.wire.rules import Formats, Receive, Send
from tutti_agents.wire.templates import Lookup, Placeholder, as_text, fill_json, in_topic
from tutti_simulators.encodings import encode

_STATES_KEPT = 100_000
_STATE_BYTES = 200  # of a longer one, only a hash is kept
_Key = tuple[int, tuple[str, ...]]  # a rule, and the values that say whose an output is


class _Reader:
    def __init__(self, rule: Receive, levels_in_identities: bool) -> None:
        self.rule = rule
        pattern = "".join(
            re.escape(part).replace(r"\+", "[^/]*").replace(r"/\#", "(?:/.*)?").replace(r"\#", ".*")
            if isinstance(part, str)
            else "(.+)"
            if levels_in_identities and part.root == "id"
            else "([^/]*)"
            for part in rule.topic.parts
        )
        self.topic = re.compile(pattern, re.DOTALL)
        self._match = [jmespath.compile(path) for path in rule.match]
        self._fields = {name: jmespath.compile(path) for name, path in rule.fields.items()}

    def read(self, levels: Sequence[str], payload: bytes) -> tuple[tuple[str, ...], dict[str, Any], object] | None:
        """Whose it is, its fields, and its value as a state. None if the payload is not in this rule's format."""
        try:
            document = {self.rule.text: payload.decode()} if self.rule.text else orjson.loads(payload)
            owner = (*levels, *(as_text(path.search(document)) for path in self._match))
            picked = {name: path.search(document) for name, path in self._fields.items()}
        except (ValueError, TypeError, JMESPathError):
            return None
        fields = document if isinstance(document, dict) else {"value": document}
        return owner, fields | picked, picked or fields


class Mapped:
    handshakes = False

    def __init__(self, formats: Formats) -> None:
        self.formats = formats
        self.routes: dict[_Key, list[tuple[_MappedLine, int]]] = {}
        self._readers = [_Reader(rule, formats.levels_in_identities) for rule in formats.receives]
        self._states: dict[int, object] = {}  # by the hash of a key, which an application can make as long as it likes
        self.unreadable = 0

    def filters(self) -> list[str]:
        return covering_filters((rule.topic for rule in self.formats.receives), self.formats.levels_in_identities)

    def attach(self, session: str, identities: Sequence[Identity], state: State, listener: Listener) -> "_MappedLine":
        return _MappedLine(self, session, identities, state, listener)

    def receive(self, topic: str, payload: bytes, retained: bool, at_s: float) -> bool:
        taken = expected = was_read = False
        for number, reader in enumerate(self._readers):
            expected |= bool(levels := reader.topic.fullmatch(topic))
            if levels and len(payload) <= MAX_OUTPUT_BYTES and (read := reader.read(levels.groups(), payload)):
                was_read = True
                owner, fields, value = read
                takers = list(self.routes.get((number, owner), ()))
                taken |= bool(takers) or retained
                # A retained message, or one between scenarios, is no output, but it does tell the state.
                name, changed = reader.rule.output, not reader.rule.is_state or self._changed((number, owner), value)
                for line, role in () if retained else takers:
                    reply = {"output": name, "topic": topic} | fields
                    line.listener.output(role, name, reply, _shown(fields), at_s, topic, changed)
        self.unreadable += expected and not was_read and bool(payload)  # an empty one clears what was retained
        return taken

    def _changed(self, key: _Key, value: object) -> bool:
        value = value if len(text := _shown(value)) <= _STATE_BYTES else hash(text)
        earlier = self._states.pop(slot := hash(key), None)
        self._states[slot] = value
        if len(self._states) > _STATES_KEPT:
            del self._states[next(iter(self._states))]
        return earlier != value


def _shown(fields: object) -> bytes:
    try:
        return to_json(fields)
    except orjson.JSONEncodeError:
        return b"nested too deeply to show"


class _MappedLine:
    def __init__(
        self, dialect: Mapped, session: str, identities: Sequence[Identity], state: State, listener: Listener
    ) -> None:
        self._dialect, self._formats, self.listener = dialect, dialect.formats, listener
        self._session, self._identities, self._state, self._seq = session, identities, state, 0
        self._keys: dict[tuple[int, int], _Key] = {}  # by rule and role
        self._stale = list(enumerate(self._formats.receives))

    def encode(
        self, role: int, modality: str, name: str, data: dict[str, Any], unix_s: float, content: bytes | None = None
    ) -> Sequence[Outgoing]:
        rule = self._formats.send(modality, name)
        if rule is None:
            raise ValueError(f"the suite has no [send.{modality}.{name}]")
        if rule.kind == "skip":
            return ()
        given = {"event": data, "name": name, "modality": modality, "time": unix_s, "seq": self._seq}
        lookup = partial(self._lookup, role, given)
        self._seq += 1
        topic = rule.topic.topic(lookup)
        return [Outgoing(topic, payload, rule.qos, rule.retain) for payload in _payloads(rule, lookup, given)]

    def refresh(self) -> None:
        for number, rule in self._stale:
            placeholders = rule.placeholders()
            for role in range(len(self._identities) if any(each.root == "id" for each in placeholders) else 1):
                lookup = partial(self._lookup, role, {})
                levels = (in_topic(each, lookup) for each in rule.topic.placeholders)
                owner = (*levels, *(as_text(fill_json(wanted, lookup)) for wanted in rule.match.values()))
                # A variable that is still empty has not been told an id, and must not claim outputs that lack one.
                unset = any(each.root == "var" and lookup(each) in (None, "") for each in placeholders)
                self._route((number, role), None if unset else (number, owner))
        self._stale = [pair for pair in self._stale if any(each.root == "var" for each in pair[1].placeholders())]

    def close(self) -> None:
        for place in list(self._keys):
            self._route(place, None)
        self._stale = []
        del self.listener

    def _route(self, place: tuple[int, int], key: _Key | None) -> None:
        routes, earlier = self._dialect.routes, self._keys.pop(place, None)
        if earlier is not None:
            routes[earlier].remove((self, place[1]))
            if not routes[earlier]:
                del routes[earlier]
        if key is not None:
            self._keys[place] = key
            routes.setdefault(key, []).append((self, place[1]))

    def _lookup(self, role: int, given: dict[str, Any], placeholder: Placeholder) -> Any:
        root, path = placeholder.root, placeholder.path
        if root == "var":
            return self._state.variables[self._formats.variables[fold(path[0])]]
        if root == "id":
            return self._identities[role].fields[path[0]] if path else self._identities[role].name
        if root == "body":
            return getattr(self._state.bodies[role], path[0].replace("heading", "heading_deg"))
        value = self._session if root == "session" else given[root]
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value


def _payloads(rule: Send, lookup: Lookup, given: dict[str, Any]) -> Sequence[bytes]:
    if rule.kind == "encoding":
        return encode(rule.payload, given["modality"], given["name"], given["event"], given["time"])
    value = fill_json(rule.payload, lookup)
    if rule.kind == "json":
        return (to_json(value),)
    if rule.kind == "text":
        return (as_text(value).encode(),)
    if value is None:  # such as the event that ends a stream of audio
        return ()
    try:
        return (value if isinstance(value, bytes) else bytes.fromhex(value),)
    except (TypeError, ValueError):
        raise ValueError(f"`binary` needs bytes or hexadecimal digits, not {as_text(value)[:60]}") from None
