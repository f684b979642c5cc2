import re
from dataclasses import replace

import pytest

from tutti.simulating import readings
from tutti.simulating.readings import Devices, Simulation
from tutti_agents.transport.connection import Congested
from tutti_agents.wire.rules import ANY_NAME, Formats, Send
from tutti_agents.wire.templates import Template
from tutti_simulators.body import Body
from tutti_simulators.gps import GpsSettings

FLEET = Devices("gps", GpsSettings(hz=10), 100, Body(), 7, None, 3, None)
NMEA = Formats({("gps", ANY_NAME): Send(Template("nmea/{id}"), "encoding", "nmea")}, (), {})


class Reader(list):
    """Has room for so many messages."""

    room = float("inf")

    def publish(self, *message):
        if len(self) >= self.room:
            raise Congested
        self.append(message)


async def poured(devices, numbers):
    await Simulation(devices, numbers).pour(reader := Reader())
    return reader


@pytest.mark.parametrize("formats", [None, NMEA])
@pytest.mark.parametrize("profile", ["ideal", "open_sky", "city", "indoors"])
@pytest.mark.parametrize(("samples", "duration_s"), [(30, None), (None, 40.5), (5, 25.0)])
async def test_crowds_send_the_bytes_that_devices_send_one_by_one(monkeypatch, formats, profile, samples, duration_s):
    monkeypatch.setattr("time.time", lambda: 1_800_000_000.0000005)
    monkeypatch.setattr(readings, "_MOST_AT_ONCE", 20)
    settings, numbers = GpsSettings(profile=profile), range(1, 128, 3)
    devices = Devices("gps", settings, 128, Body(-1e-6, 0), 7, formats, samples, duration_s)
    together = await poured(devices, numbers)
    monkeypatch.setattr(readings, "_FEWEST_IN_CROWD", 1000)
    assert len(together) > len(numbers)
    assert together == await poured(devices, numbers)


@pytest.mark.parametrize("count", [3, 100])
async def test_devices_with_no_samples_left_send_nothing(count):
    await Simulation(replace(FLEET, samples=0), range(count)).play(reader := Reader())
    assert reader == []


@pytest.mark.parametrize("count", [3, 100])
async def test_every_sample_has_a_lateness_and_one_without_room_is_counted_as_dropped(count):
    playing, reader = Simulation(FLEET, range(count)), Reader()
    reader.room = count + 1
    await playing.play(reader)
    output = playing.output
    assert (output.samples, output.lateness.count(), output.dropped) == (3 * count, 3 * count, 2 * count - 1)
    assert [int(re.search(rb'"seq":(\d+)', message[1])[1]) for message in reader] == [0] * count + [1]
