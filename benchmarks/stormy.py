"""A broker and an application under virtual time, and the bad weather that is thrown at them and at the workers."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import orjson
from paho.mqtt.client import topic_matches_sub

from tutti.virtual.clock import VirtualLoop
from tutti_agents.transport import OnLost, OnMessage, TransportError

MODEL = """
think 20ms..200ms;
probe 0.2;
event Ask = speech("ask", text: one_of("time", "date", "place"));
interaction ask  = Ask -> value where reply.text = Ask.text;
interaction get  = redundant(Speech_get, Mouse_get) early -> get;
interaction put  = complementary(Speech_put, Gesture_point) -> put;
interaction idle = Speech_hum -> nothing;
task Main = (ask [] get [] put [] idle @0.1)(1..3);
"""
_EVENT = 'topic = "in/{id}", json = { modality = "{modality}", name = "{name}", t = "{time}", data = "{event}" }'
OWN_FORMATS = "\n".join(
    (
        *(f'send.{modality}."*" = {{ {_EVENT} }}' for modality in ("speech", "mouse", "gesture")),
        *(f'receive.{output}.topic = "out/{{id}}/{output}"' for output in ("value", "get", "put")),
    )
)
FAULTS = ("missing", "late", "repeated", "wrong", "malformed", "wide window", "narrow window")
_WINDOW_S, _WINDOWS_S = 0.5, {"wide window": 0.6, "narrow window": 0.4}
_STRIKES = 0.05  # the share of replies that a fault spoils
_CALM_S = 4.0  # between mishaps, on average


@dataclass(slots=True)
class Application:
    """It has no timers, so its replies can be worked out as an event arrives, even while the workers are paused."""

    random: Random
    by_timestamp: bool
    fault: str | None = None
    struck: set[str] = field(default_factory=set)  # the sessions in which it has misbehaved
    _latest: dict[str, dict[str, float]] = field(default_factory=dict)

    def answer(self, topic: str, payload: bytes, at_s: float) -> list[tuple[float, str, bytes]]:
        """Each reply, with how long it takes."""
        event, is_native = orjson.loads(payload), topic.startswith("tutti/")
        session, name = topic.split("/")[2 if is_native else 1], event["name"]
        at_s = event["t"] / (1e6 if is_native else 1) if self.by_timestamp else at_s
        output = {"start": "ready", "ask": "value"}.get(name) or self._fuse(session, name, at_s)
        if output is None:
            return []
        out = topic.rsplit("/", 2)[0] + "/out" if is_native else f"out/{session}/{output}"
        reply, after_s = {"output": output, "text": event["data"].get("text")}, self.random.uniform(0.0005, 0.02)
        fault = self.fault if output != "ready" and self.random.random() < _STRIKES else None
        replies = {
            "missing": [],
            "late": [(self.random.uniform(1.02, 2.5), orjson.dumps(reply))],
            "repeated": [(after_s, orjson.dumps(reply)), (after_s + self.random.uniform(0, 0.5), orjson.dumps(reply))],
            "wrong": [(after_s, orjson.dumps(reply | {"text": ""}))] if output == "value" else None,
            "malformed": [(after_s, b"oops")],
        }.get(fault or "")
        if replies is None:
            return [(after_s, out, orjson.dumps(reply))]
        self.struck.add(session)
        return [(after_s, out, payload) for after_s, payload in replies]

    def _fuse(self, session: str, name: str, at_s: float) -> str | None:
        latest = self._latest.setdefault(session, {})
        other = {"get": "get", "put": "point", "point": "put"}.get(name)
        if other is None:
            return None
        gap_s = at_s - latest.get(other, -1e12)
        is_within = gap_s <= _WINDOWS_S.get(self.fault or "", _WINDOW_S)
        if is_within != (gap_s <= _WINDOW_S):
            self.struck.add(session)
        if name == "get":
            latest["get"] = latest["get"] if is_within else at_s
            return None if is_within else "get"
        latest.pop(other, None)
        latest |= {} if is_within else {name: at_s}
        return "put" if is_within else None


class Broker:
    """One queue, in order. It can be slow, freeze, drop messages for a while, and restart."""

    def __init__(self, random: Random, application: Application, loop: VirtualLoop) -> None:
        self._random, self._application, self._loop = random, application, loop
        self.connections: list[_Connection] = []
        self._free_s = self._down_until_s = 0.0
        self._slow = self._lossy = (0.0, 0.0)  # until when; the longest delay, or the share that is lost

    def storm(self) -> None:
        random, now_s = self._random, self._loop.time()
        length_s = 0.005 * 600 ** random.random()  # from 5 ms to 3 s
        match random.choices(("pause", "freeze", "slow", "lossy", "blackout", "restart"), (8, 4, 4, 1, 1, 0.5))[0]:
            case "pause":
                self._loop.clock.now_s += length_s
            case "freeze":
                self._free_s = max(self._free_s, now_s + length_s)
            case "slow":
                self._slow = now_s + random.uniform(0.5, 3), min(length_s, 0.2)
            case "lossy":
                self._lossy = now_s + random.uniform(0.5, 2), random.uniform(0.5, 1)
            case "blackout":
                self._lossy = now_s + random.uniform(0.06, 0.3), 1.0
            case "restart":
                self._down_until_s = now_s + length_s
                for connection in list(self.connections):
                    connection.cut()
        self._loop.call_later(random.expovariate(1 / _CALM_S), self.storm)

    async def connect(self, client_id: str, on_message: OnMessage, on_lost: OnLost, login: object = None) -> Any:
        if self._loop.time() < self._down_until_s:
            raise TransportError("nothing listens")
        self.connections.append(_Connection(self, on_message, on_lost))
        return self.connections[-1]

    def enter(self, at_s: float, topic: str, payload: bytes) -> None:
        if at_s < self._down_until_s or (at_s < self._lossy[0] and self._random.random() < self._lossy[1]):
            return
        delay_s = 0.0002 + self._random.random() * self._slow[1] * (at_s < self._slow[0])
        self._free_s = at_s = max(self._free_s + 1e-6, at_s + delay_s)
        if "in/" not in topic:
            self._loop.call_at(at_s, self._deliver, topic, payload)
            return
        for after_s, *reply in self._application.answer(topic, payload, at_s):
            self._loop.call_at(at_s + after_s, self.enter, at_s + after_s, *reply)  # type: ignore[arg-type]

    def _deliver(self, topic: str, payload: bytes) -> None:
        for connection in self.connections:
            connection.offer(topic, payload)


class _Connection:
    on_refused: Callable[[str], None]

    def __init__(self, broker: Broker, on_message: OnMessage, on_lost: OnLost) -> None:
        self._broker, self._on_message, self._on_lost = broker, on_message, on_lost
        self._filters: list[str] = []
        self._fits: dict[Any, bool] = {}  # by what tells kinds of topic apart

    def publish(
        self, topic: str, payload: bytes, qos: int | None = None, retain: bool = False, properties: object = None
    ) -> None:
        if self not in self._broker.connections:
            raise TransportError("the line went dead")
        self._broker.enter(asyncio.get_running_loop().time(), topic, payload)

    def offer(self, topic: str, payload: bytes) -> None:
        levels = topic.split("/")
        if (kind := levels[0] if levels[0] == "out" else (*levels[:2],)) not in self._fits:
            self._fits[kind] = any(topic_matches_sub(each, topic) for each in self._filters)
        if self._fits[kind]:
            self._on_message(topic, payload, False)

    async def subscribe(self, filters: Sequence[str]) -> None:
        self._filters, self._fits = [*self._filters, *filters], {}

    def cut(self) -> None:
        self._broker.connections.remove(self)
        self._on_lost("the line went dead")

    async def close(self) -> None:
        self._broker.connections[:] = [each for each in self._broker.connections if each is not self]
