"""The native protocol, for an application that has no MQTT format of its own."""

import base64
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import orjson

from tutti_agents.program import State, show
from tutti_agents.wire.dialect import Identity, Listener, Outgoing

CONTROL = "control"
START = "start"
STOP = "stop"
READY = "ready"
MAX_OUTPUT_BYTES = 1 << 20
_MOST_FAREWELLS = 10
_EVENT = b'%b%d,"t":%d%b%b}'
_make = tuple.__new__  # at half the cost of a named tuple's constructor


class MalformedOutput(ValueError):
    pass


def _base_64(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def to_json(value: Any) -> bytes:
    """Bytes, such as audio, are written in base 64."""
    return orjson.dumps(value, _base_64)


def _opening(session: str) -> bytes:
    return b'{"session":%b,"seq":' % orjson.dumps(session)


@lru_cache(maxsize=4096)
def _naming(modality: str, name: str) -> bytes:
    return b',"modality":%b,"name":%b,"data":' % (orjson.dumps(modality), orjson.dumps(name))


def topic_of(group: str, session: str, modality: str) -> str:
    return f"tutti/{group}/{session}/in/{modality}"


def encode_event(
    group: str, session: str, seq: int, unix_s: float, modality: str, name: str, data: dict[str, Any]
) -> Outgoing:
    payload = _EVENT % (_opening(session), seq, int(unix_s * 1e6), _naming(modality, name), to_json(data))
    return Outgoing(topic_of(group, session, modality), payload)


def decode_output(payload: bytes) -> tuple[str, dict[str, Any]]:
    """An output's name, and all its fields."""
    if len(payload) > MAX_OUTPUT_BYTES:
        raise MalformedOutput(f"{len(payload):,} bytes came, and the limit is {MAX_OUTPUT_BYTES:,}")
    try:
        fields = orjson.loads(payload)
    except orjson.JSONDecodeError:
        raise MalformedOutput(f"this is not JSON: {show(payload[:80].decode(errors='replace'))}") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("output"), str):
        raise MalformedOutput(f"{show(fields, 80)} came")
    return fields["output"], fields


class Farewells:
    """Listens to a session that has only `start` and `stop`, and so learns what the application answers to `stop`."""

    def __init__(self) -> None:
        self.outputs: Counter[str] = Counter({READY: -1})

    def output(self, role: int, name: str, *rest: Any) -> None:
        if name in self.outputs or len(self.outputs) < _MOST_FAREWELLS:
            self.outputs[name] += 1

    def malformed(self, problem: str) -> None:
        pass

    undecodable = cleared = malformed


class _Stopped:
    """Passes on all but the answers to `stop`."""

    __slots__ = ("_farewells", "_had", "_listener")

    def __init__(self, listener: Listener, farewells: Farewells) -> None:
        self._listener, self._farewells, self._had = listener, farewells, tuple[str, ...]()

    def output(self, role: int, name: str, *rest: Any) -> None:
        if self._had.count(name) < min(self._farewells.outputs[name], _MOST_FAREWELLS):
            self._had += (name,)
        else:
            self._listener.output(role, name, *rest)

    def malformed(self, problem: str) -> None:
        self._listener.malformed(problem)

    undecodable = cleared = malformed


def _sessions(session: str, roles: int) -> list[str]:
    """Each role has one of its own."""
    return [session] if roles == 1 else [f"{session}-r{role}" for role in range(roles)]


class Native:
    handshakes = True
    unreadable = 0  # such an output is a finding

    def __init__(self, group: str) -> None:
        self.group = group
        self.routes: dict[str, tuple[Listener, int]] = {}  # by session
        self.farewells = Farewells()

    def filters(self) -> list[str]:
        return [f"tutti/{self.group}/+/out"]

    def common_filters(self) -> list[str]:
        return []

    def own_filters(self, session: str, identities: Sequence[Identity]) -> list[str]:
        return [f"tutti/{self.group}/{each}/out" for each in _sessions(session, len(identities))]

    def attach(self, session: str, identities: Sequence[Identity], state: State, listener: Listener) -> "_NativeLine":
        sessions = _sessions(session, len(identities))
        self.routes |= {name: (listener, role) for role, name in enumerate(sessions)}
        return _NativeLine(self, sessions)

    def receive(self, topic: str, payload: bytes, retained: bool, at_s: float) -> bool:
        if retained or (route := self.routes.get(topic.split("/")[2])) is None:
            return retained
        try:
            name, fields = decode_output(payload)
        except MalformedOutput as error:
            route[0].malformed(str(error))
        else:
            route[0].output(route[1], name, fields, payload, at_s, "", True)
        return True


class _NativeLine:
    __slots__ = ("_dialect", "_openings", "_sent", "_sessions")

    def __init__(self, dialect: Native, sessions: list[str]) -> None:
        self._dialect, self._sessions = dialect, sessions
        self._openings = tuple(map(_opening, sessions))
        self._sent = [0] * len(sessions)

    def encode(
        self, role: int, modality: str, name: str, data: dict[str, Any], unix_s: float, content: bytes | None = None
    ) -> Sequence[Outgoing]:
        seq = self._sent[role]
        self._sent[role] = seq + 1
        content = content or to_json(data)
        payload = _EVENT % (self._openings[role], seq, int(unix_s * 1e6), _naming(modality, name), content)
        topic = topic_of(self._dialect.group, self._sessions[role], modality)
        return (_make(Outgoing, (topic, payload, None, False, None)),)

    def refresh(self) -> None:
        pass

    def linger(self) -> None:
        routes, farewells = self._dialect.routes, self._dialect.farewells
        for session in self._sessions:
            routes[session] = _Stopped(routes[session][0], farewells), routes[session][1]

    def close(self) -> None:
        for session in self._sessions:
            del self._dialect.routes[session]
