"""A broker in memory, for virtual time. Tutti connects to it as to any other, and an application as with aiomqtt."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import aiomqtt
from paho.mqtt.matcher import MQTTMatcher

from tutti.virtual.retained import Retained
from tutti_agents.transport import Login, OnLost, OnMessage, Properties, from_paho, to_paho

HOP_S = 0.0001  # time must pass, or a model that never pauses would never end


class Bus:
    """It delivers each message once, in order, whatever the QoS."""

    def __init__(self) -> None:
        self.observer: Callable[[str, bytes], None] | None = None
        self._subscribers: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
        self.retained = Retained()
        self._on_the_way: deque[tuple[str, bytes, bool, Properties | None]] = deque()

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        if not self._on_the_way:
            asyncio.get_running_loop().call_later(HOP_S, self._deliver)
        self._on_the_way.append((topic, payload, retain, properties))

    def subscribe(self, pattern: str, on_message: OnMessage) -> None:
        try:
            self._subscribers[pattern].append(on_message)
        except KeyError:
            self._subscribers[pattern] = [on_message]

    def unsubscribe(self, pattern: str, on_message: OnMessage) -> None:
        (subscribers := self._subscribers[pattern]).remove(on_message)
        if not subscribers:
            del self._subscribers[pattern]

    async def connect(
        self, client_id: str, on_message: OnMessage, on_lost: OnLost, login: Login | None = None
    ) -> "_Connection":
        return _Connection(self, on_message, login)

    async def vanish(self, client_id: str, topic: str, payload: bytes, qos: int | None, retain: bool) -> None:
        self.publish(topic, payload, qos, retain)

    def _deliver(self) -> None:
        arriving, self._on_the_way = self._on_the_way, deque()
        for topic, payload, retain, properties in arriving:
            if retain:
                self.retained.keep(topic, payload, properties)
            if self.observer is not None:
                self.observer(topic, payload)
            for on_message in {each: None for found in self._subscribers.iter_match(topic) for each in found}:
                on_message(topic, payload, False, properties)


class _Connection:
    on_refused: Callable[[str], None]  # it refuses nothing

    def __init__(self, bus: Bus, on_message: OnMessage, login: Login | None = None) -> None:
        self._bus, self._on_message, self._will = bus, on_message, login and login.will
        self._patterns: set[str] = set()

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        self._bus.publish(topic, payload, qos, retain, properties)

    async def subscribe(self, filters: Sequence[str]) -> None:
        for pattern in filters:
            if pattern not in self._patterns:
                self._patterns.add(pattern)
                self._bus.subscribe(pattern, self._on_message)
            for topic, payload, properties in self._bus.retained.matching(pattern):
                self._on_message(topic, payload, True, properties)

    async def unsubscribe(self, filters: Sequence[str]) -> None:
        for pattern in self._patterns.intersection(filters):
            self._patterns.remove(pattern)
            self._bus.unsubscribe(pattern, self._on_message)

    async def ping(self) -> None:
        await asyncio.sleep(2 * HOP_S)

    async def abort(self) -> None:
        await self.close()
        if self._will:
            self._bus.publish(*self._will)

    async def close(self) -> None:
        await self.unsubscribe(list(self._patterns))


def _patterns(topic: Any) -> list[str]:
    listed = topic if isinstance(topic, list) else [topic]
    return [aiomqtt.Wildcard(str(each[0] if isinstance(each, tuple) else each)).value for each in listed]


class Client:
    """The part of `aiomqtt.Client` that an application uses once it is connected."""

    def __init__(self, bus: Bus) -> None:
        self._inbox: asyncio.Queue[aiomqtt.Message] = asyncio.Queue()
        self._connection = _Connection(bus, self._receive)

    @property
    def messages(self) -> AsyncIterator[aiomqtt.Message]:
        return self

    def __aiter__(self) -> AsyncIterator[aiomqtt.Message]:
        return self

    async def __anext__(self) -> aiomqtt.Message:
        return await self._inbox.get()

    async def subscribe(self, topic: Any, qos: int = 0, *_: object, **__: object) -> tuple[int, ...]:
        await self._connection.subscribe(patterns := _patterns(topic))
        return (qos,) * len(patterns)

    async def unsubscribe(self, topic: Any, *_: object, **__: object) -> None:
        await self._connection.unsubscribe(_patterns(topic))

    async def disconnect(self) -> None:
        await self._connection.close()

    async def publish(
        self,
        topic: str,
        payload: str | bytes | float | None = None,
        qos: int = 0,
        retain: bool = False,
        properties: Any = None,
        **_: object,
    ) -> None:
        if not isinstance(payload, str | bytes | bytearray | int | float | None):
            raise TypeError("payload must be a string, bytes, a number or None")
        data = (
            bytes(payload)
            if isinstance(payload, bytes | bytearray)
            else b""
            if payload is None
            else f"{payload}".encode()
        )
        self._connection.publish(aiomqtt.Topic(str(topic)).value, data, qos, retain, from_paho(properties))

    def _receive(self, topic: str, payload: bytes, retained: bool, properties: Properties | None = None) -> None:
        self._inbox.put_nowait(aiomqtt.Message(topic, payload, 0, retained, 0, to_paho(properties)))
