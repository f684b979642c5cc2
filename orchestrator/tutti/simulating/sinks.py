"""Where `tutti simulate` sends its messages, other than to a broker. Each gets a payload a line, and no topic."""

import asyncio
import contextlib
import os
import pty
import sys
import tty
from collections.abc import Sequence
from typing import Self

from tutti_agents.transport import Congested, Properties, TransportError

_MOST_QUEUED_BYTES = 1 << 20


def _line(payload: bytes) -> bytes:
    """A WAV frame says how long it is, and a line break would spoil it."""
    return payload if payload.endswith(b"\n") or payload.startswith(b"RIFF") else payload + b"\n"


class Sink:
    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        raise NotImplementedError

    async def subscribe(self, filters: Sequence[str]) -> None:
        raise TransportError("only a broker can be listened to")

    async def close(self) -> None:
        pass


class StandardOutput(Sink):
    def __init__(self) -> None:
        self._flush_planned = False
        self._broken = False

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        if self._broken:
            raise BrokenPipeError
        sys.stdout.buffer.write(_line(payload))
        if not self._flush_planned:  # once for all that is due together
            self._flush_planned = True
            asyncio.get_running_loop().call_soon(self._flush)

    def _flush(self) -> None:
        self._flush_planned = False
        try:
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            self._broken = True


class TcpServer(Sink):
    """Every client gets what is sent while it is connected."""

    def __init__(self) -> None:
        self._clients: list[asyncio.StreamWriter] = []
        self._joined = asyncio.Event()

    @classmethod
    async def open(cls, host: str, port: int) -> Self:
        """Returns when the first client has come."""
        self = cls()
        try:
            self._server = await asyncio.start_server(self._welcome, host, port)
        except (OSError, OverflowError) as error:
            raise TransportError(f"cannot listen on {host}:{port}: {error}") from None
        print(
            f"Waiting for a client on tcp://{host}:{self._server.sockets[0].getsockname()[1]}",
            file=sys.stderr,
            flush=True,
        )
        await self._joined.wait()
        return self

    _server: asyncio.Server

    async def _welcome(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.append(writer)
        self._joined.set()
        with contextlib.suppress(OSError):
            while await reader.read(4096):  # gpsd sends probes, which must not pile up
                pass

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        self._clients = [client for client in self._clients if not client.is_closing()]
        if any(client.transport.get_write_buffer_size() > _MOST_QUEUED_BYTES for client in self._clients):
            raise Congested("a client does not read as fast as messages are sent")
        for client in self._clients:
            client.write(_line(payload))

    async def close(self) -> None:
        self._server.close()
        for client in self._clients:
            client.close()
            with contextlib.suppress(OSError):
                await asyncio.wait_for(client.wait_closed(), 5)


class Terminal(Sink):
    """Like a serial port, it loses what nobody reads."""

    def __init__(self) -> None:
        self._ours, self._theirs = pty.openpty()
        tty.setraw(self._theirs)
        os.set_blocking(self._ours, False)
        self._unwritten = b""
        print(f"Writing to {os.ttyname(self._theirs)}", file=sys.stderr, flush=True)

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        self._write()
        if self._unwritten:
            raise Congested("nothing reads the pseudo-terminal as fast as messages are sent")
        self._unwritten = _line(payload)
        self._write()

    def _write(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._unwritten = self._unwritten[os.write(self._ours, self._unwritten) :]

    async def close(self) -> None:
        await asyncio.sleep(0.5)  # closing discards what the reader has not yet taken
        os.close(self._ours)
        os.close(self._theirs)
