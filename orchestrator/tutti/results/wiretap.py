"""Writes every message of a virtual run, a JSON object a line."""

import asyncio
from pathlib import Path

import orjson

from tutti.errors import BadInput
from tutti.results.stream import Reporter
from tutti.results.summary import Summary
from tutti.results.tally import Tally
from tutti.virtual.broker import Bus


class Wiretap(Reporter):
    def __init__(self, path: Path, bus: Bus | None) -> None:
        if bus is None:
            raise BadInput("--messages is for --virtual; on a real broker, any MQTT client can listen")
        try:
            self._file = path.open("wb")
        except OSError as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None
        self._lines: list[bytes] = []
        self._bus, bus.observer = bus, self._hear

    def _hear(self, topic: str, payload: bytes) -> None:
        message = {"at_s": round(asyncio.get_running_loop().time(), 6), "topic": topic}
        self._lines.append(orjson.dumps(message | {"payload": payload.decode(errors="backslashreplace")}) + b"\n")

    def checkpoint(self, summary: Summary, tally: Tally) -> None:
        lines, self._lines = self._lines, []
        self._file.writelines(lines)

    def note(self, text: str) -> None:
        self._bus.observer = None  # shrinking stops by the real clock, so it does not repeat exactly

    def end(self, summary: Summary) -> None:
        self._file.close()
