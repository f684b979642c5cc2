"""Speaks an application's own formats: fills the suite's templates, and finds out whose each output is."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import orjson

from tutti_agents.program import State, fold
from tutti_agents.wire.dialect import Identity, Listener, Outgoing
from tutti_agents.wire.filters import covering_filters
from tutti_agents.wire.native import to_json
from tutti_agents.wire.reading import Reader, Unreadable, sending_topics
from tutti_agents.wire.rules import Formats, Send
from tutti_agents.wire.templates import Lookup, Placeholder, as_text, fill_json, in_topic, placeholders_in
from tutti_agents.wire.traffic import Traffic
from tutti_simulators.encodings import encode

_STATES_KEPT = 100_000
_STATE_BYTES = 200  # of a longer one, only a hash is kept
_SEARCHED_BYTES = 2000
_Key = tuple[int, tuple[str, ...]]  # a rule, and the values that say whose an output is


class Mapped:
    handshakes = False

    def __init__(self, formats: Formats, traffic: Traffic | None = None) -> None:
        self.formats, self._traffic = formats, traffic or Traffic()
        self.routes: dict[_Key, list[tuple[_MappedLine, int]]] = {}
        self._readers = [Reader(rule, formats.levels_in_identities) for rule in formats.receives]
        self._sent_on = sending_topics(formats)
        self._states: dict[int, object] = {}  # by the hash of a key, which an application can make as long as it likes
        self.unreadable = 0
        self.matched: set[str] = set()  # outputs that have been some scenario's
        self.on_unowned: Callable[[str], None] = lambda problem: None  # is told of malformed ones that are nobody's

    def filters(self) -> list[str]:
        return covering_filters((rule.topic for rule in self.formats.receives), self.formats.levels_in_identities)

    def attach(self, session: str, identities: Sequence[Identity], state: State, listener: Listener) -> "_MappedLine":
        return _MappedLine(self, session, identities, state, listener)

    def receive(self, topic: str, payload: bytes, retained: bool, at_s: float) -> bool:
        taken, was_read, failures = False, False, list[tuple[int, Unreadable]]()
        for number, reader in enumerate(self._readers):
            if (levels := reader.topic.fullmatch(topic)) is None:
                continue
            try:
                owner, fields, value = reader.read(levels.groups(), payload)
            except Unreadable as error:
                error.__traceback__ = error.__context__ = None  # or keeping it would make a cycle
                failures.append((number, error))
                continue
            was_read, name, takers = True, reader.rule.output, list(self.routes.get((number, owner), ()))
            if takers:
                self.matched.add(name)
            taken |= bool(takers) or retained
            # A retained message, or one between scenarios, is no output, but it does tell the state.
            changed = not reader.rule.is_state or self._changed((number, owner), value)
            for line, role in () if retained else takers:
                reply = {"output": name, "topic": topic} | fields
                line.listener.output(role, name, reply, _shown(fields), at_s, topic, changed)
        if failures and payload and not taken:  # an empty one clears what was retained
            self.unreadable += not was_read
            if not retained and not self._is_ours(topic):
                self._blame(topic, payload, [each for each in failures if each[1].is_whole or not was_read])
        return taken

    def _is_ours(self, topic: str) -> bool:
        return self._traffic.is_own(topic) or any(each.fullmatch(topic) for each in self._sent_on)

    def _blame(self, topic: str, payload: bytes, failures: Sequence[tuple[int, Unreadable]]) -> None:
        """A topic with a wildcard may well carry other things, unless the message's `match` says that it is ours."""
        unowned = None
        for number, error in failures:
            rule = self._readers[number].rule
            fails = self.formats.unreadable_fails and (error.is_whole or not re.search("[+#]", rule.topic.text))
            for line in (owners := self._owners(number, error, payload)):
                if fails:
                    line.listener.malformed(error.problem)
                else:
                    line.listener.undecodable(rule.output)
            if owners:
                return
            if fails and not error.is_whole and not error.owner:
                unowned = f"on `{topic[:100]}`, {error.problem}"
        if unowned is not None:
            self.on_unowned(unowned)

    def _owners(self, number: int, error: Unreadable, payload: bytes) -> "list[_MappedLine]":
        """Going by the topic or, where that names nobody, by what the text mentions."""
        rule, levels = self._readers[number].rule, error.owner
        if error.is_whole or not rule.match:
            return [line for line, _ in self.routes.get((number, levels), ())]
        words = set(re.findall(r"[\w.-]+", payload[:_SEARCHED_BYTES].decode(errors="replace")))
        naming = [at for at, wanted in enumerate(rule.match.values()) if any(placeholders_in(wanted))]
        return [
            line
            for (rule_number, owner), takers in self.routes.items()
            if rule_number == number and owner[: len(levels)] == levels
            if levels or all(owner[at] in words for at in naming)
            for line, _ in takers
        ]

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
        self.lingers = False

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
        for key in self._keys.values() if self._seq == 1 else ():
            self._oust(key)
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

    def linger(self) -> None:
        self.lingers, self._stale = True, []
        for place, key in list(self._keys.items()):
            if any(line._seq and not line.lingers for line, _ in self._dialect.routes[key]):
                self._route(place, None)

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
            if self._seq and key != earlier:
                self._oust(key)

    def _oust(self, key: _Key) -> None:
        for line, role in [each for each in self._dialect.routes[key] if each[0].lingers]:
            line._route((key[0], role), None)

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
