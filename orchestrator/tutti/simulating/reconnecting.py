"""A connection that only publishes, and outlives a restart of its broker."""

import asyncio
import contextlib
import secrets
from collections.abc import Sequence
from typing import Self

from tutti_agents.transport import Congested, Connection, Connector, Properties, TransportError

_PATIENCE_S = 60.0
_AGAIN_S = 0.5


class Reconnecting:
    """While the broker is away, it has no room for messages."""

    def __init__(self, connect: Connector) -> None:
        self._connect = connect
        self._connection: Connection | None = None
        self._returning: asyncio.Task[None] | None = None
        self._given_up: str | None = None

    @classmethod
    async def open(cls, connect: Connector) -> Self:
        self = cls(connect)
        await self._join()
        return self

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        if self._connection is None:
            raise TransportError(self._given_up) if self._given_up else Congested("the broker is away")
        self._connection.publish(topic, payload, qos, retain, properties)

    async def subscribe(self, filters: Sequence[str]) -> None:
        raise TransportError("this connection only publishes")

    async def close(self) -> None:
        if self._returning is not None:
            self._returning.cancel()
        if self._connection is not None:
            await self._connection.close()

    async def _join(self) -> None:
        self._connection = await self._connect(f"tutti{secrets.token_hex(5)}", lambda *message: None, self._lost)

    def _lost(self, cause: str) -> None:
        if (lost := self._connection) is not None:
            self._connection, self._returning = None, asyncio.create_task(self._return(lost, cause))

    async def _return(self, lost: Connection, cause: str) -> None:
        await lost.close()
        try:
            async with asyncio.timeout(_PATIENCE_S):
                while self._connection is None:
                    await asyncio.sleep(_AGAIN_S)
                    with contextlib.suppress(TransportError):
                        await self._join()
        except TimeoutError:
            self._given_up = f"{cause}, and the broker was not back after {_PATIENCE_S:g} s"
