"""Speaks an application's own formats: fills the suite's templates, and finds out whose each output is."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import product
from typing import Any

import orjson

from tutti_agents.program import State, fold
from tutti_agents.wire.dialect import Identity, Listener, Outgoing
from tutti_agents.wire.filters import covering_filters
from tutti_agents.wire.native import to_json
from tutti_agents.wire.presence import Present, outgoing, own_topic
from tutti_agents.wire.reading import Reader, Unreadable, sending_topics
from tutti_agents.wire.routes import Key, Routes
from tutti_agents.wire.rules import Formats, Receive
from tutti_agents.wire.states import States
from tutti_agents.wire.templates import Placeholder, Template, as_text, fill_json, in_topic, placeholders_in
from tutti_agents.wire.traffic import Traffic
from tutti_agents.wire.writing import as_fields, messages

_STATE_BYTES = 200  # of a longer one, only a hash is kept
_SEARCHED_BYTES = 2000
_OWNERS = ("id", "session")  # placeholders that are known before a scenario begins
Message = tuple[str, bytes, dict[str, Any] | None]  # with its properties


class Mapped:
    handshakes = False

    def __init__(self, formats: Formats, traffic: Traffic | None = None, *, is_pooled: bool = True) -> None:
        self.formats, self._traffic = formats, traffic or Traffic()
        self.routes: Routes[tuple[MappedLine, int]] = Routes()  # each with its role
        self.readers = [Reader(rule, formats.levels_in_identities) for rule in formats.receives]
        self._sent_on = sending_topics(formats)
        self._states = States(formats.receives, self.routes, is_pooled=is_pooled)
        self.presents: dict[str, Present] = {}  # by identity
        self.unreadable = 0
        self.matched: set[str] = set()  # outputs that have been some scenario's
        self.shared_s = dict.fromkeys(formats.shared_outputs(), -math.inf)  # when each last came
        self.on_unowned: Callable[[str], None] = lambda problem: None  # is told of malformed ones that are nobody's

    def filters(self) -> list[str]:
        return covering_filters((rule.topic for rule in self.formats.receives), self.formats.levels_in_identities)

    def common_filters(self) -> list[str]:
        topics = (rule.topic for rule in self.formats.receives if rule.topic.text not in self._own_topics)
        return covering_filters(topics, self.formats.levels_in_identities)

    def own_filters(self, session: str, identities: Sequence[Identity]) -> list[str]:
        def lookup(identity: Identity, placeholder: Placeholder) -> Any:
            if placeholder.root == "session":
                return session
            return identity.fields[placeholder.path[0]] if placeholder.path else identity.name

        topics = product(self._own_topics.values(), identities)
        return covering_filters((own_topic(topic, partial(lookup, each), _OWNERS) for topic, each in topics), False)

    @cached_property
    def _own_topics(self) -> dict[str, Template]:
        """By their text, those that say whose a message is, and overlap no other."""
        topics, apart = {rule.topic.text: rule.topic for rule in self.formats.receives}, self.filters()
        return {
            text: topic
            for text, topic in topics.items()
            if not self.formats.levels_in_identities
            and any(each.root in _OWNERS for each in topic.placeholders)
            and covering_filters([topic], False)[0] in apart
            and all(
                len(covering_filters([topic, other], False)) == 2 for other in topics.values() if other is not topic
            )
        }

    def describes(self, topic: str) -> bool:
        return any(reader.topic.fullmatch(topic) for reader in self.readers)

    def attach(self, session: str, identities: Sequence[Identity], state: State, listener: Listener) -> "MappedLine":
        return MappedLine(self, session, identities, state, listener)

    def make_way(self, session: str, identities: Sequence[Identity], state: State) -> None:
        """Its devices are about to connect. What the application says to that is no late output of another scenario."""
        line = MappedLine(self, session, identities, state, None)
        with suppress(ValueError):  # the scenario is told of that when it begins
            for number, rule in enumerate(self.formats.receives):
                for key in () if _names_a_variable(rule) else line.keys_of(number, rule):
                    self.oust(key)

    def oust(self, key: Key | None) -> None:
        """Take it from the scenarios that only linger."""
        if key is not None and not self.formats.receives[key[0]].is_shared:
            for line, role in self.routes.of_same_output(key):
                if line.lingers:
                    line._route((key[0], role), None)

    def present(self, identity: Identity) -> Present:
        """The same for as long as it is in `presents`."""
        if identity.name not in self.presents:
            self.presents[identity.name] = Present(self.formats, identity)
        return self.presents[identity.name]

    def receive(
        self,
        topic: str,
        payload: bytes,
        retained: bool,
        at_s: float,
        properties: dict[str, Any] | None = None,
        hearer: str = "",
        is_back: bool = False,
    ) -> bool:
        """`hearer` is the device that got it, if each subscribes as itself. If that `is_back` from having dropped, a
        retained value that has changed meanwhile is an output."""
        taken, was_read, failures = False, False, list[tuple[int, Unreadable]]()
        said, decoded = as_fields(properties) if properties else {}, dict[int, Any]()
        for number, reader in enumerate(self.readers):
            if (levels := reader.topic.fullmatch(topic)) is None:
                continue
            rule = reader.rule
            if rule.is_retained and not payload and not rule.text:
                for line in self._under(number, levels.groups(), hearer):
                    line.listener.cleared(topic)
                continue
            try:
                owner, fields, value = reader.read(levels.groups(), payload, said, decoded)
            except Unreadable as error:
                error.__traceback__ = error.__context__ = None  # or keeping it would make a cycle
                failures.append((number, error))
                continue
            was_read, name, takers = True, rule.output, list(self.routes.get(key := (number, owner, hearer), ()))
            if takers:
                self.matched.add(name)
            if rule.is_shared and not retained:
                self.shared_s[name] = at_s
            taken |= bool(takers) or retained
            # A retained message, or one between scenarios, is no output, but it does tell the state.
            changed = not (rule.is_state or rule.is_retained) or self._changed(key, value, at_s)
            if takers and (not retained or (is_back and rule.is_retained and changed)):
                reply, content = {"output": name, "topic": topic} | fields, _shown(fields)
                breach = reader.breach(decoded)
                for line, role in takers:
                    if breach:
                        line.listener.malformed(breach)
                    else:
                        line.listener.output(role, name, reply, content, at_s, topic, changed or not rule.is_state)
        if failures and payload and not taken:  # an empty one clears what was retained
            self.unreadable += not was_read
            if not retained and not self._is_ours(topic):
                self._blame(topic, payload, hearer, [each for each in failures if each[1].is_whole or not was_read])
        return taken

    def _is_ours(self, topic: str) -> bool:
        return self._traffic.is_own(topic) or any(each.fullmatch(topic) for each in self._sent_on)

    def _blame(self, topic: str, payload: bytes, hearer: str, failures: Sequence[tuple[int, Unreadable]]) -> None:
        """A topic with a wildcard may well carry other things, unless a schema or `match` says that it is ours."""
        unowned = None
        for number, error in failures:
            rule = self.readers[number].rule
            is_meant = error.is_whole or rule.schema is not None or not re.search("[+#]", rule.topic.text)
            fails = self.formats.unreadable_fails and is_meant
            for line in (owners := self._owners(number, error, payload, hearer)):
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

    def _owners(self, number: int, error: Unreadable, payload: bytes, hearer: str) -> "list[MappedLine]":
        """Going by the topic or, where that names nobody, by what the text mentions."""
        rule, levels = self.readers[number].rule, error.owner
        if error.is_whole or not rule.match:
            return [line for line, _ in self.routes.get((number, levels, hearer), ())]
        if levels or hearer:
            return self._under(number, levels, hearer)
        words = set(re.findall(r"[\w.-]+", payload[:_SEARCHED_BYTES].decode(errors="replace")))
        naming = [at for at, wanted in enumerate(rule.match.values()) if any(placeholders_in(wanted))]
        return [
            line
            for (rule_number, owner, _), takers in self.routes.items()
            if rule_number == number and all(owner[at] in words for at in naming)
            for line, _ in takers
        ]

    def _under(self, number: int, levels: Sequence[str], hearer: str) -> "list[MappedLine]":
        """Those that a message could be for, whatever its payload says."""
        return [
            line
            for key, takers in self.routes.items()
            if (key[0], key[1][: len(levels)], key[2]) == (number, levels, hearer)
            for line, _ in takers
        ]

    def _changed(self, key: Key, value: object, at_s: float) -> bool:
        value = value if len(text := _shown(value)) <= _STATE_BYTES else hash(text)
        return self._states.changed(key[0], key, value, at_s)


def _shown(fields: object) -> bytes:
    try:
        return to_json(fields)
    except orjson.JSONEncodeError:
        return b"nested too deeply to show"


def _names_a_variable(rule: Receive) -> bool:
    return any(each.root == "var" for each in rule.placeholders())


def _is_plain(fields: object) -> bool:
    return _shown(fields).startswith(b"{")


class MappedLine:
    def __init__(
        self, dialect: Mapped, session: str, identities: Sequence[Identity], state: State, listener: Any
    ) -> None:
        self._dialect, self._formats, self.listener = dialect, dialect.formats, listener
        self._session, self._identities, self._state, self._seq = session, identities, state, 0
        self._keys: dict[tuple[int, int], Key] = {}  # by rule and role
        self._stale = list(enumerate(self._formats.receives))
        self.lingers = self._has_acted = False

    def encode(
        self, role: int, modality: str, name: str, data: dict[str, Any], unix_s: float, content: bytes | None = None
    ) -> Sequence[Outgoing]:
        rule = self._formats.send(modality, name)
        if rule is None and self._formats.cuts(modality, name):
            self._act()
            return ()
        if rule is None:
            raise ValueError(f"the suite has no [send.{modality}.{name}]")
        if rule.kind == "skip":
            return ()
        given = {"event": data, "name": name, "modality": modality, "time": unix_s, "seq": self._seq}
        lookup = partial(self._lookup, role, given)
        self._seq += 1
        self._act()
        if rule.kind == "sparkplug" and (node := self._dialect.present(self._identities[role]).node):
            device, metrics = fill_json(rule.payload, lookup)
            return outgoing(node.data(device and as_text(device), metrics, unix_s))
        return messages(rule, lookup, given)

    def retained_filters(self) -> list[tuple[int, str]]:
        """Each with the role that it is for."""
        topics = (
            (role, own_topic(rule.topic, partial(self._lookup, role, {}), ("id", "var", "session")))
            for number, role in self._keys
            if (rule := self._formats.receives[number]).is_retained
        )
        return list(dict.fromkeys((role, topic.text) for role, topic in topics))

    def stored(self, found: Sequence[Message]) -> list[tuple[int, str, str, dict[str, Any]]]:
        """Of these retained messages, the scenario's own outputs, each with its role, its name and its topic."""
        values = []
        for ((number, role), key), (topic, payload, properties) in product(self._keys.items(), found):
            reader = self._dialect.readers[number]
            if reader.rule.is_retained and (levels := reader.topic.fullmatch(topic)):
                with suppress(Unreadable):
                    owner, fields, _ = reader.read(levels.groups(), payload, as_fields(properties or {}), {})
                    reply = {"output": reader.rule.output, "topic": topic} | fields
                    values += [(role, reader.rule.output, topic, reply)] * (owner == key[1] and _is_plain(reply))
        return values

    def refresh(self) -> None:
        for number, rule in self._stale:
            for role, key in enumerate(self.keys_of(number, rule)):
                self._route((number, role), key)
        self._stale = [pair for pair in self._stale if _names_a_variable(pair[1])]

    def keys_of(self, number: int, rule: Receive) -> Iterator[Key | None]:
        """By role, as things are."""
        placeholders, roles = rule.placeholders(), len(self._identities)
        for role in range(roles if roles > 1 and rule.names_identity() else 1):
            lookup = partial(self._lookup, role, {})
            levels = (in_topic(each, lookup) for each in rule.topic.placeholders)
            owner = (*levels, *(as_text(fill_json(wanted, lookup)) for wanted in rule.wanted()))
            # A variable that is still empty has not been told an id, and must not claim outputs that lack one.
            unset = any(each.root == "var" and lookup(each) in (None, "") for each in placeholders)
            yield None if unset else (number, owner, self._identities[role].name if self._formats.logs_in() else "")

    def linger(self) -> None:
        self.lingers, self._stale = True, []
        for place, key in list(self._keys.items()):
            if self._formats.receives[place[0]].is_shared or any(
                line._has_acted and not line.lingers for line, _ in self._dialect.routes.of_same_output(key)
            ):
                self._route(place, None)

    def close(self) -> None:
        for place in list(self._keys):
            self._route(place, None)
        self._stale = []
        del self.listener

    def _route(self, place: tuple[int, int], key: Key | None) -> None:
        routes, earlier = self._dialect.routes, self._keys.pop(place, None)
        if earlier is not None:
            routes.remove(earlier, (self, place[1]))
        if key is not None:
            self._keys[place] = key
            routes.add(key, (self, place[1]))
            if self._has_acted and key != earlier:
                self._dialect.oust(key)

    def _act(self) -> None:
        """From now on, an output may be an answer to this scenario."""
        for key in () if self._has_acted else self._keys.values():
            self._dialect.oust(key)
        self._has_acted = True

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
