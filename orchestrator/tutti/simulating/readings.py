"""Sensors alone: plays devices to a sink or a broker, with no model and no verdict."""

import asyncio
import heapq
import math
import secrets
import time
from bisect import bisect
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import compress, count, islice, repeat
from operator import itemgetter
from random import Random
from types import SimpleNamespace
from typing import Any

import numpy as np
import orjson

from tutti_agents.choices import Stream, generator
from tutti_agents.runtime import Collector
from tutti_agents.totals import Histogram
from tutti_agents.transport import Congested, Connection
from tutti_agents.wire import Dialect, Formats, Identity, Line, Mapped, Native, topic_of
from tutti_simulators.body import Body
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.faults import Fault, Hardware
from tutti_simulators.gps import GpsSettings
from tutti_simulators.gps_crowd import GpsCrowd
from tutti_simulators.simulator import Sample, Settings

# When it is due, from the start; and then a line and a sample, or else a topic and an undated payload.
_Reading = tuple[float, Any, Any]
_Batch = tuple[float, Iterable[_Reading]]  # in the order of time, and no later batch has one due before this time
_DUE_S = itemgetter(0)
_FEWEST_IN_CROWD = 32  # fewer are cheaper one by one
_MOST_AT_ONCE = 512  # more would hold a tick up
_TICK_S = 0.0015  # at least, between writes, each of which costs as much as dozens of samples


@dataclass(frozen=True, slots=True)
class Devices:
    modality: str
    settings: Settings
    count: int
    body: Body
    seed: int
    formats: Formats | None
    samples: int | None  # of each
    duration_s: float | None
    faults: tuple[Fault, ...] = ()
    group: str = field(default_factory=lambda: f"sim{secrets.token_hex(4)}")

    @property
    def until_s(self) -> float:
        return (self.duration_s or math.inf) - 1e-6

    def noise(self, number: int) -> Random:
        """A device's readings depend on its number, and not on which others are played with it."""
        return generator(self.seed, number, Stream.NOISE)


@dataclass(slots=True)
class Output:
    samples: int = 0
    dropped: int = 0  # messages
    lateness: Histogram = field(default_factory=Histogram)  # until the sample was handed to the socket

    def merge(self, other: "Output") -> None:
        self.samples, self.dropped = self.samples + other.samples, self.dropped + other.dropped
        self.lateness.merge(other.lateness)


def _undated_events(modality: str, name: str, columns: Mapping[str, Any]) -> Iterator[bytes]:
    """Many native payloads at once, each with `%b` in place of its time in microseconds.

    `columns` has a list or an array for `session`, for `seq`, then for each field. No text may hold `,` or `%`.
    """
    fields = b",".join(b"%b:%%b" % orjson.dumps(key) for key in list(columns)[2:])
    naming = b',"modality":%b,"name":%b,"data":' % (orjson.dumps(modality), orjson.dumps(name))
    event = b'{"session":%b,"seq":%b,"t":%%b' + naming + b"{%b}}" % fields
    texts = (orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",") for each in columns.values())
    return map(event.__mod__, zip(*texts, strict=True))


def _names(numbers: range) -> list[str]:
    return [f"device-{number + 1}" for number in numbers]


def _lines(devices: Devices, numbers: range) -> Iterator[Line]:
    dialect: Dialect = Native(devices.group) if devices.formats is None else Mapped(devices.formats)
    for name in _names(numbers):
        # Of a scenario's state, the formats of sensors read only variables.
        state: Any = SimpleNamespace(variables=[name] * len(devices.formats.variables if devices.formats else ()))
        yield dialect.attach(name, [Identity(name)], state, None)


def _alone(devices: Devices, number: int, line: Line) -> Iterator[_Reading]:
    body, until_s = Body(devices.body.lat, devices.body.lon), devices.until_s
    simulator = SIMULATORS[devices.modality](body, devices.noise(number), devices.settings)
    # The first reading comes at once, and devices take turns within one period.
    start_s = (number / devices.count - 1) / getattr(devices.settings, "hz", math.inf)
    hardware = Hardware(devices.faults, generator(devices.seed, number, Stream.FAULTS)) if devices.faults else None
    while (block := simulator.improvise()) is not None:
        for sample in (hardware.block(block, start_s + 1e-9) if hardware else block).samples:
            if (due_s := start_s + sample.offset_s) >= until_s:
                return
            yield due_s if due_s > 0 else 0.0, line, sample
        start_s = due_s


def _together(devices: Devices, settings: GpsSettings, numbers: range) -> Iterator[_Batch]:
    """The readings of `_alone` for neighbouring GPS devices: a batch for each period, even if none has a fix."""
    crowd, sessions = GpsCrowd(devices.body, [*map(devices.noise, numbers)], settings), _names(numbers)
    places = [*_lines(devices, numbers)] if devices.formats else [topic_of(devices.group, s, "gps") for s in sessions]
    turns, sent = np.array(numbers) / devices.count, np.zeros(len(numbers), int)
    most = math.inf if devices.samples is None else devices.samples
    yield 0.0, ()  # so that every crowd is set up before the clock starts
    for period in count():
        due_s = (period + turns) / settings.hz
        if not (wanted := (sent < most) & (due_s < devices.until_s)).any():
            return
        has_fix, fields = crowd.step()
        if devices.formats is None:
            made: Iterable[object] = _undated_events("gps", crowd.name, {"session": sessions, "seq": sent} | fields)
        else:
            rows = zip(*(column.tolist() for column in fields.values()), strict=True)
            made = (Sample(0, crowd.name, dict(zip(fields, row, strict=True))) for row in rows)
        sent += (sends := wanted & has_fix)
        yield due_s.item(-1), compress(zip(due_s.tolist(), places, made, strict=True), sends.tolist())


def _in_turn(crowds: deque[Iterator[_Batch]]) -> Iterator[_Batch]:
    while crowds:
        if (batch := next(crowd := crowds.popleft(), None)) is not None:
            crowds.append(crowd)
            yield batch


class Simulation:
    def __init__(self, devices: Devices, numbers: range) -> None:
        SIMULATORS[devices.modality].prepare(devices.settings, [])
        settings, size = devices.settings, len(numbers)
        self._devices, self._undated = devices, False
        crowded = devices.modality == "gps" and size >= _FEWEST_IN_CROWD and not devices.faults
        if crowded and isinstance(settings, GpsSettings) and GpsCrowd.suits(devices.body, settings):
            parts, self._undated = math.ceil(size / _MOST_AT_ONCE), devices.formats is None
            shares = (numbers[size * part // parts : size * (part + 1) // parts] for part in range(parts))
            self._batches = _in_turn(deque(_together(devices, settings, share) for share in shares))
        else:
            timelines = map(_alone, repeat(devices), numbers, _lines(devices, numbers))
            readings = heapq.merge(*(islice(each, devices.samples) for each in timelines), key=_DUE_S)
            self._batches = ((reading[0], (reading,)) for reading in readings)
        self._ready: list[_Reading] = []
        self._rendered_s = 0.0  # all that is due sooner is ready, or sent
        self._render(_TICK_S)
        self.output = Output()

    def _render(self, until_s: float) -> None:
        while self._rendered_s < until_s and len(self._ready) < _MOST_AT_ONCE:
            self._rendered_s, readings = next(self._batches, (math.inf, ()))
            self._ready += readings

    def _messages(self, readings: Iterable[_Reading], unix_s: float) -> list[tuple[Any, ...]]:
        """As `publish` takes them."""
        if self._undated:
            time_us = b"%d" % (unix_s * 1e6)
            return [(topic, payload % time_us, None, False, None) for _, topic, payload in readings]
        modality = self._devices.modality
        return [
            each
            for _, line, sample in readings
            for each in line.encode(0, modality, sample.name, sample.data, unix_s + sample.clock_s)
        ]

    async def play(self, connection: Connection) -> None:
        """On the clock. What a slow reader has no room for is dropped and counted, as a sensor does not wait."""
        ready, publish = self._ready, connection.publish
        collector, now = Collector(), asyncio.get_running_loop().time
        start_s, start_unix_s, next_s = now(), time.time(), 0.0
        try:
            while ready or self._rendered_s < math.inf:
                next_s = max(next_s, ready[0][0] if ready else self._rendered_s)
                self._render(next_s + _TICK_S)  # as a timer may be that late
                await asyncio.sleep(start_s + next_s - now())
                elapsed_s = max(next_s, now() - start_s)
                due = ready[: bisect(ready, elapsed_s, key=_DUE_S)]
                del ready[: len(due)]
                for topic, payload, qos, retain, properties in self._messages(due, start_unix_s + elapsed_s):
                    try:
                        publish(topic, payload, qos, retain, properties)
                    except Congested:
                        self.output.dropped += 1
                await asyncio.sleep(0)  # in which they are written, all at once
                self._count(due, now() - start_s)
                collector.tend(self._devices.count)
                next_s = elapsed_s + _TICK_S * (self._rendered_s >= elapsed_s)  # no pause while it is behind
        finally:
            collector.close()

    def _count(self, sent: list[_Reading], elapsed_s: float) -> None:
        """Each eighth of a tick's samples counts as being as late as the latest of them."""
        self.output.samples += len(sent)
        size = 1 + len(sent) // 8
        for first in range(0, len(sent), size):
            self.output.lateness.record(elapsed_s - sent[first][0], min(size, len(sent) - first))

    async def pour(self, connection: Connection) -> None:
        """As fast as the reader takes it, with the times that the samples would have had."""
        start_s = time.time()
        while self._ready or self._rendered_s < math.inf:
            self._render(self._rendered_s + 1)
            for reading in self._ready:
                for message in self._messages((reading,), start_s + reading[0]):
                    while True:
                        try:
                            connection.publish(*message)
                            break
                        except Congested:
                            await asyncio.sleep(0.005)
                self.output.samples += 1
            self._ready.clear()
            await asyncio.sleep(0)
