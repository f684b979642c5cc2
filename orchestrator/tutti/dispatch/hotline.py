"""A connection of its own to one method of an actor, which takes a fraction of the CPU of a call through Ray.

The actor listens until its first caller who knows the password. The password and the reply to it go through Ray, and
neither end unpickles anything before it has heard the other's. This module is sent to the actor whole, so it imports
only the standard library.
"""

import asyncio
import pickle
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

_SECRET_BYTES = 32
_LENGTH_BYTES = 4
_BUFFER_BYTES = 1 << 20
_GREETING_S = 3.0


class Invitation(NamedTuple):
    host: str
    port: int
    password: bytes
    reply: bytes


class Broken(Exception):
    """The connection has closed, or the method has raised."""


class Hotline:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def call(self, argument: object) -> Any:
        """One at a time. After a call that was cancelled, it can only be closed."""
        self._send(argument)
        raised, result = await self._receive()
        if raised:
            raise Broken(f"it raised {result}")
        return result

    async def answer(self, method: Callable[[Any], Awaitable[object]]) -> None:
        with suppress(Broken):
            while True:
                argument = await self._receive()
                try:
                    self._send((False, await method(argument)))
                except Exception as error:
                    self._send((True, repr(error)))

    async def hears(self, secret: bytes) -> bool:
        with suppress(OSError, EOFError):
            async with asyncio.timeout(_GREETING_S):
                return secrets.compare_digest(await self._reader.readexactly(len(secret)), secret)
        return False

    def close(self) -> None:
        self._writer.close()

    def _send(self, message: object) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)

    async def _receive(self) -> Any:
        try:
            length = int.from_bytes(await self._reader.readexactly(_LENGTH_BYTES))
            data = await self._reader.readexactly(length)
        except (OSError, EOFError):
            raise Broken("its connection closed") from None
        return pickle.loads(data)


async def listen(host: str, method: Callable[[Any], Awaitable[object]]) -> tuple[asyncio.Server, Invitation]:
    password, reply = secrets.token_bytes(_SECRET_BYTES), secrets.token_bytes(_SECRET_BYTES)
    answering: list[object] = []  # the loop holds its tasks only weakly

    async def greet(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        hotline = Hotline(reader, writer)
        try:
            if await hotline.hears(password) and server.is_serving():
                server.close()
                answering.append(asyncio.current_task())
                writer.write(reply)
                await hotline.answer(method)
        finally:
            hotline.close()

    server = await asyncio.start_server(greet, host, 0, limit=_BUFFER_BYTES)
    return server, Invitation(host, server.sockets[0].getsockname()[1], password, reply)


async def dial(invitation: Invitation) -> Hotline | None:
    """None if the actor cannot be reached like this, as when a firewall lets only Ray's ports through."""
    try:
        async with asyncio.timeout(_GREETING_S):
            reader, writer = await asyncio.open_connection(invitation.host, invitation.port, limit=_BUFFER_BYTES)
    except OSError:
        return None
    hotline = Hotline(reader, writer)
    writer.write(invitation.password)
    if await hotline.hears(invitation.reply):
        return hotline
    hotline.close()
    return None
