"""Writes down what passes through a broker. It only subscribes."""

import asyncio
import base64
import math
import secrets
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from tutti.dispatch.endpoints import given_endpoint
from tutti.errors import BadInput, NoVerdict
from tutti.interruption import Interruption
from tutti.results.plurals import plural
from tutti.suite.schema import Mqtt
from tutti.traffic.recording import PROPERTIES, topic_test
from tutti_agents.transport import Endpoint, Properties, TransportError, tap
from tutti_agents.wire import as_fields

_WRITE_EVERY_S = 0.1
_PATIENCE_S = 60.0


class _Recorder:
    def __init__(self, path: Path, filters: Sequence[str], duration_s: float) -> None:
        self._path, self._filters, self._left_s = path, filters, duration_s
        self._lines: list[bytes] = []
        self._file: BinaryIO | None = None
        self._is_lost, self._offset_s = False, time.time() - time.monotonic()  # so that no time goes backwards
        self.interruption, self.count = Interruption(), 0

    def _hear(self, topic: str, payload: bytes, qos: int, retain: bool, properties: Properties) -> None:
        at_s = round(time.monotonic() + self._offset_s, 6)
        entry: dict[str, Any] = {"tst": at_s, "topic": topic, "qos": qos, "retain": int(retain)}
        if properties:
            said = as_fields(properties)
            entry["properties"] = {theirs: said[ours] for theirs, ours in PROPERTIES.items() if ours in said}
        try:
            entry["payload"] = payload.decode()
        except UnicodeDecodeError:
            entry |= {"payload": None, "payload_base64": base64.b64encode(payload).decode()}
        self._lines.append(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))

    def _lose(self) -> None:
        self._is_lost = True

    def _write(self) -> None:
        if self._file is not None:
            lines, self._lines = self._lines, []
            self._file.writelines(lines)
            self._file.flush()
            self.count += len(lines)

    async def _listen(self, endpoint: Endpoint, until_s: float) -> None:
        self._is_lost = False
        async with tap(endpoint, f"tutti{secrets.token_hex(5)}", self._filters, self._hear, self._lose):
            if self._file is None:
                self._file = self._path.open("xb")
                print(f"Recording {' and '.join(self._filters)} at {endpoint.url}; Ctrl-C ends it", file=sys.stderr)
            while not (self._is_lost or self.interruption.requested) and time.monotonic() < until_s:
                await asyncio.sleep(_WRITE_EVERY_S)
                self._write()

    async def run(self, endpoint: Endpoint) -> None:
        until_s, give_up_s = time.monotonic() + self._left_s, 0.0
        try:
            while not self.interruption.requested and time.monotonic() < until_s:
                try:
                    await self._listen(endpoint, until_s)
                except TransportError as error:
                    if self._file is None and endpoint.version == "5":
                        endpoint = replace(endpoint, version="3.1.1")
                    elif time.monotonic() > give_up_s:
                        raise NoVerdict(str(error)) from None
                    else:
                        await asyncio.sleep(0.5)
                    continue
                if self._is_lost:
                    give_up_s = time.monotonic() + _PATIENCE_S
                    print("warning: the broker is lost, so the recording has a hole until it is back", file=sys.stderr)
        finally:
            self._write()
            if self._file is not None:
                self._file.close()


def record(url: str, filters: Sequence[str], duration_s: float | None, path: Path, ca_file: Path | None) -> None:
    topic_test("--topic", filters)
    if path.exists():
        raise BadInput(f"{path} exists already; name a new file")
    endpoint = given_endpoint(url, Mqtt.model_construct(version="5", ca_file=ca_file))
    recorder = _Recorder(path, filters or ["#"], duration_s or math.inf)
    with recorder.interruption:
        try:
            asyncio.run(recorder.run(endpoint))
        except (FileNotFoundError, NotADirectoryError) as error:
            raise BadInput(f"cannot write {path}: {error.strerror}") from None
    print(f"Wrote {plural(recorder.count, 'message')} to {path}", file=sys.stderr)
