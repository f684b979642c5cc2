"""Sensors alone: plays devices to a sink or a broker, with no model and no verdict."""

import asyncio
import heapq
import math
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from tutti_agents.choices.streams import Stream, generator
from tutti_agents.program.state import State
from tutti_agents.runtime.collector import Collector
from tutti_agents.runtime.delays import DelayLog
from tutti_agents.runtime.scheduler import Scheduler
from tutti_agents.totals.histogram import Histogram
from tutti_agents.transport.connection import Congested, Connection, Connector, TransportError
from tutti_agents.transport.reconnecting import Reconnecting
from tutti_agents.wire.dialect import Dialect, Identity, Line, Nobody
from tutti_agents.wire.mapped import Mapped
from tutti_agents.wire.native import Native
from tutti_agents.wire.rules import Formats
from tutti_simulators.body import Body
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.simulator import Sample, Settings

_Due = tuple[float, int, Sample]  # from the start; which device; what
_SAMPLES_PER_TURN = 256
_TICK_S = 0.001  # at least, between writes, each of which costs as much as several samples
_REPORT_EVERY_S = 0.5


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
    group: str = field(default_factory=lambda: f"sim{secrets.token_hex(4)}")


@dataclass(slots=True)
class Output:
    samples: int = 0
    dropped: int = 0  # messages
    lateness: Histogram = field(default_factory=Histogram)  # until the sample was handed to the socket

    def merge(self, other: "Output") -> None:
        self.samples, self.dropped = self.samples + other.samples, self.dropped + other.dropped
        self.lateness.merge(other.lateness)


class Simulation:
    def __init__(self, devices: Devices, numbers: range) -> None:
        """A device's readings depend on its number, and not on which others are played with it."""
        SIMULATORS[devices.modality].prepare(devices.settings, [])
        self._devices = devices
        dialect: Dialect = Native(devices.group) if devices.formats is None else Mapped(devices.formats)
        self._lines: dict[int, Line] = {}
        self._timelines: dict[int, Iterator[_Due]] = {}
        for number in numbers:
            name = f"device-{number + 1}"
            state = State(devices.seed, number, Body(devices.body.lat, devices.body.lon), float, offline=True)
            state.variables = [name] * len(devices.formats.variables if devices.formats else ())
            self._lines[number] = dialect.attach(name, [Identity(name)], state, Nobody())
            self._timelines[number] = islice(self._timeline(number, state.body), devices.samples)
        self._next = sorted(filter(None, (next(timeline, None) for timeline in self._timelines.values())))
        self.output = Output()

    def _timeline(self, number: int, body: Body) -> Iterator[_Due]:
        devices = self._devices
        simulator = SIMULATORS[devices.modality](body, generator(devices.seed, number, Stream.NOISE), devices.settings)
        # The first reading comes at once, and devices take turns within one period.
        start_s = (number / devices.count - 1) / getattr(devices.settings, "hz", math.inf)
        until_s = (devices.duration_s or math.inf) - 1e-6
        while (block := simulator.improvise()) is not None:
            for sample in block.samples:
                if (due_s := start_s + sample.offset_s) >= until_s:
                    return
                yield due_s if due_s > 0 else 0.0, number, sample
            start_s = due_s

    async def play(self, connection: Connection) -> None:
        """On the clock. What a slow reader has no room for is dropped and counted, as a sensor does not wait."""
        scheduler, collector, heap, modality = Scheduler(DelayLog()), Collector(), self._next, self._devices.modality
        start_s, unix_offset_s = scheduler.now(), time.time() - scheduler.now()
        now_s = start_s - _TICK_S
        try:
            while heap:
                await scheduler.alarm(max(start_s + heap[0][0], now_s + _TICK_S))
                now_s, sent = scheduler.now(), list[_Due]()
                while heap and heap[0][0] <= now_s - start_s + 1e-6 and len(sent) < _SAMPLES_PER_TURN:
                    sent.append(due := heapq.heappop(heap))
                    for message in self._lines[due[1]].encode(
                        0, modality, due[2].name, due[2].data, now_s + unix_offset_s
                    ):
                        try:
                            connection.publish(*message)
                        except Congested:
                            self.output.dropped += 1
                await asyncio.sleep(0)  # in which they are written, all at once
                self._follow(sent, scheduler.now() - start_s)
                collector.tend(len(self._lines))
        finally:
            scheduler.close()
            collector.close()

    def _follow(self, sent: list[_Due], elapsed_s: float) -> None:
        self.output.samples += len(sent)
        for due_s, number, _ in sent:
            self.output.lateness.record(elapsed_s - due_s)
            if (following := next(self._timelines[number], None)) is not None:
                heapq.heappush(self._next, following)

    async def pour(self, connection: Connection) -> None:
        """As fast as the reader takes it, with the times that the samples would have had."""
        start_s = time.time()
        while self._next:
            due_s, number, sample = due = heapq.heappop(self._next)
            for message in self._lines[number].encode(
                0, self._devices.modality, sample.name, sample.data, start_s + due_s
            ):
                while True:
                    try:
                        connection.publish(*message)
                        break
                    except Congested:
                        await asyncio.sleep(0.005)
            self._follow([due], due_s)
            if self.output.samples % _SAMPLES_PER_TURN == 0:
                await asyncio.sleep(0)


class Sender:
    """A share of the devices, on a worker. Call `open`, then `report` until it is done, then `close`."""

    async def open(self, devices: Devices, numbers: range, connect: Connector, fast: bool) -> str | None:
        """Returns why the broker or the simulator cannot be used, if so."""
        self._fast = fast
        self._playing: asyncio.Task[None] | None = None
        try:
            self._simulation = Simulation(devices, numbers)
            self._connection = await Reconnecting.open(connect)
        except (TransportError, ValueError) as error:
            return str(error)
        return None

    async def report(self) -> tuple[Output, bool, str | None]:
        """What was sent since the last report, whether that was all, and why it stopped early, if so."""
        simulation = self._simulation
        if self._playing is None:
            self._playing = asyncio.create_task((simulation.pour if self._fast else simulation.play)(self._connection))
        await asyncio.wait([self._playing], timeout=_REPORT_EVERY_S)
        output, simulation.output, done = simulation.output, Output(), self._playing.done()
        return output, done, str(error) if done and (error := self._playing.exception()) else None

    async def close(self) -> None:
        if self._playing is not None:
            self._playing.cancel()
        await self._connection.close()
