"""Finds out what the broker retains, by subscribing anew on a connection that hears nothing else."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from tutti_agents.transport import BrokerConnection, Connector
from tutti_agents.wire import Message

_MOST_FOUND = 1000
_STRAGGLING_S = 0.5


class Fetcher:
    def __init__(self, connect: Connector, client_id: Callable[[], str], *, keeps_order: bool) -> None:
        self._connect, self._client_id, self._keeps_order = connect, client_id, keeps_order
        self._connection: BrokerConnection | None = None
        self._connecting = asyncio.Lock()
        self._asking: dict[str, list[list[Message]]] = {}  # by topic, and under "#" those with a wildcard

    async def fetch(self, filters: Sequence[str]) -> list[Message]:
        """Perhaps with others' too. Raises TransportError."""
        async with self._connecting:
            if self._connection is None:
                self._connection = await self._connect(self._client_id(), self._hear, self._lost)
        connection, found = self._connection, list[Message]()
        places = {"#" if "+" in each or "#" in each else each for each in filters}
        for place in places:
            self._asking.setdefault(place, []).append(found)
        try:
            await connection.subscribe(filters)
            await self.await_retained(connection)
        finally:
            for place in places:
                if rest := [each for each in self._asking.pop(place) if each is not found]:
                    self._asking[place] = rest
        await connection.unsubscribe([each for each in filters if each not in self._asking])
        return found

    async def await_retained(self, connection: BrokerConnection) -> None:
        """After a subscription. A cloud broker may send what it retains behind its answer to a later request."""
        await connection.ping()
        if not self._keeps_order:
            await asyncio.sleep(_STRAGGLING_S)
            await connection.ping()

    async def close(self) -> None:
        if self._connection is not None:
            await self._connection.close()

    def _hear(self, topic: str, payload: bytes, retained: bool, properties: dict[str, Any] | None = None) -> None:
        for found in (*self._asking.get(topic, ()), *self._asking.get("#", ())) if retained else ():
            if len(found) < _MOST_FOUND:
                found.append((topic, payload, properties))

    def _lost(self, cause: str) -> None:
        self._connection = None
