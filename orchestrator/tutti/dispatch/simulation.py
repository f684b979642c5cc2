"""Sensors alone: plays devices to a sink or a broker, with no model and no verdict."""

import asyncio
import heapq
import math
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from tutti_agents.choices import Stream, generator
from tutti_agents.delays import DelayLog
from tutti_agents.histogram import Histogram
from tutti_agents.scheduler import Scheduler, release
from tutti_agents.state import State
from tutti_agents.transport.connection import Congested, Connection
from tutti_agents.wire.dialect import Dialect, Identity, Line, Nobody, Outgoing
from tutti_agents.wire.mapped import Mapped
from tutti_agents.wire.native import Native
from tutti_agents.wire.rules import Formats
from tutti_simulators.body import Body
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.simulator import Sample, Settings

_Due = tuple[float, int, Sample]  # from the start; which device; what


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


class Simulation:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        group = f"sim{secrets.token_hex(4)}"
        dialect: Dialect = Native(group) if devices.formats is None else Mapped(devices.formats)
        self._lines: list[Line] = []
        self._timelines: list[Iterator[_Due]] = []
        for number in range(devices.count):
            name = f"device-{number + 1}"
            state = State(devices.seed, number, Body(devices.body.lat, devices.body.lon), float, offline=True)
            state.variables = [name] * len(devices.formats.variables if devices.formats else ())
            self._lines.append(dialect.attach(name, [Identity(name)], state, Nobody()))
            self._timelines.append(self._timeline(number, state.body))
        self.lateness = Histogram()
        self.sent = self.dropped = 0

    def _timeline(self, number: int, body: Body) -> Iterator[_Due]:
        devices = self._devices
        simulator = SIMULATORS[devices.modality](body, generator(devices.seed, number, Stream.NOISE), devices.settings)
        period_s = 1 / getattr(devices.settings, "hz", math.inf)

        def endless() -> Iterator[_Due]:
            # The first reading comes at once, and devices take turns within one period.
            start_s = period_s * (number / devices.count - 1)
            while (block := simulator.improvise()) is not None:
                yield from ((max(0.0, start_s + each.offset_s), number, each) for each in block.samples)
                start_s += block.duration_s

        until_s = (devices.duration_s or math.inf) - 1e-6
        return takewhile(lambda due: due[0] < until_s, islice(endless(), devices.samples))

    async def play(self, connection: Connection) -> None:
        """On the clock. What a slow reader has no room for is dropped and counted, as a sensor does not wait."""
        scheduler = Scheduler(DelayLog())
        start_s, unix_offset_s = scheduler.now(), time.time() - scheduler.now()
        playing, over, failures = set(range(len(self._lines))), scheduler.alarm(None), list[Exception]()

        def step(number: int, due: _Due | None) -> None:
            try:
                if due is not None:
                    now_s = scheduler.now()
                    self.lateness.record(now_s - start_s - due[0])
                    for message in self._messages(due, now_s + unix_offset_s):
                        self.dropped += not _offer(connection, message)
                if (due := next(self._timelines[number], None)) is not None:
                    scheduler.call_at(start_s + due[0], step, number, due)
                    return
            except Exception as error:  # it must end the command, and not only this callback
                failures.append(error)
            playing.discard(number)
            if failures or not playing:
                release(over)

        for number in list(playing):
            step(number, None)
        try:
            await over
        finally:
            scheduler.close()
        if failures:
            raise failures[0]

    async def pour(self, connection: Connection) -> None:
        """As fast as the reader takes it, with the times that the samples would have had."""
        start_s = time.time()
        for count, due in enumerate(heapq.merge(*self._timelines, key=lambda due: due[:2])):
            for message in self._messages(due, start_s + due[0]):
                while not _offer(connection, message):  # noqa: ASYNC110
                    await asyncio.sleep(0.005)
            if count % 256 == 0:
                await asyncio.sleep(0)

    def _messages(self, due: _Due, unix_s: float) -> list[Outgoing]:
        self.sent += 1
        return list(self._lines[due[1]].encode(0, self._devices.modality, due[2].name, due[2].data, unix_s))


def _offer(connection: Connection, message: Outgoing) -> bool:
    try:
        connection.publish(*message)
    except Congested:
        return False
    return True
