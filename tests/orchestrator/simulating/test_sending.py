import json
import os
import re
import socket
import time
from collections import Counter
from datetime import datetime

import aiomqtt
import pytest
from pynmeagps import NMEAReader

from tests.rig import needs
from tutti.dispatch.broker import free_port, listening
from tutti.dispatch.process import ManagedProcess
from tutti.suite.brokers import parse_broker
from tutti_simulators import geodesy
from tutti_simulators.routes import read_route

ROUTES = ["around-visnjan-with-car.gpx", "route.gpx", "Mojstrovka.gpx", "garmin48.log", "bundg_zeus_9.log"]


def lines(run):
    assert run.status == 0, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.mark.parametrize("modality", ["gps", "magnetometer", "mouse", "gesture", "speech"])
def test_each_device_writes_its_count_of_envelopes_and_a_seed_repeats_them(tutti, modality):
    first, again = (
        lines(tutti("simulate", modality, "--devices", 3, "--count", 40, "--seed", 5, "--fast")) for _ in "12"
    )
    assert Counter(event["session"] for event in first) == {f"device-{n}": 40 for n in (1, 2, 3)}
    assert {event["modality"] for event in first} == {modality}
    assert [event["data"] for event in first] == [event["data"] for event in again]
    assert [event["t"] for event in first] == sorted(event["t"] for event in first)


@pytest.mark.parametrize("pace", [["--fast"], []])
def test_a_duration_at_a_rate_is_that_many_samples(tutti, pace):
    events = lines(tutti("simulate", "magnetometer", "--hz", 100, "--duration", "500ms", *pace))
    assert [event["seq"] for event in events] == list(range(50))


@pytest.mark.parametrize("pace", [["--fast"], []])
def test_a_device_in_a_fleet_writes_what_it_writes_among_few(tutti, pace):
    options = ["simulate", "gps", "--hz", 10, "--duration", "300ms", "--seed", 4, *pace]
    fleet, few = (lines(tutti(*options, "--devices", count)) for count in (1100, 2))
    assert [(event["seq"], event["session"]) for event in fleet] == [
        (seq, f"device-{n}") for seq in range(3) for n in range(1, 1101)
    ]
    assert [event | {"t": 0} for event in fleet if event["session"] in ("device-1", "device-2")] == [
        event | {"t": 0} for event in few
    ]


@pytest.mark.parametrize(
    ("modality", "form", "wanted"),
    [
        ("gps", "owntracks", {"_type": "location", "lat": 10, "lon": 20, "acc": 1, "cog": 0, "vel": 5, "alt": 0}),
        ("gps", "homeassistant", {"latitude": 10, "longitude": 20, "gps_accuracy": 1}),
        ("gps", "gpsd", {"class": "TPV", "mode": 3, "lat": 10, "lon": 20, "track": 0, "altMSL": 0}),
        ("magnetometer", "gpsd", {"class": "ATT", "heading": 0}),
        ("gesture", "zigbee2mqtt", {"battery": 100}),
        ("speech", "hermes", {"likelihood": 1, "siteId": "device-1"}),
    ],
)
def test_a_preset_has_its_formats_fields(tutti, modality, form, wanted):
    options = ["--format", form, "--count", 1, "--profile", "ideal", "--start", "10,20", "--seed", 1, "--fast"]
    (message,) = lines(tutti("simulate", modality, *options))
    assert {key: message[key] for key in wanted} == pytest.approx(wanted, abs=1.0 if form == "owntracks" else 1e-4)
    assert form != "owntracks" or all(type(message[key]) is int for key in ("tst", "acc", "alt", "vel", "cog"))


@pytest.mark.parametrize("name", ROUTES)
def test_every_real_route_replays_from_end_to_end_and_is_rebased_to_now(tutti, name):
    path, began_s = needs.shared(f"geo/{name}"), time.time()
    run, route = tutti("simulate", "gps", "--route", path, "--profile", "ideal", "--fast"), read_route(path)
    first, *_, last = lines(run)
    for event, point in ((first, route.points[0]), (last, route.points[-1])):
        assert geodesy.course(event["data"]["lat"], event["data"]["lon"], point.lat, point.lon)[0] < 0.05
    assert began_s <= first["t"] / 1e6 <= time.time()
    assert not route.times_s or (last["t"] - first["t"]) / 1e6 == pytest.approx(route.times_s[-1], abs=1)
    assert name != "garmin48.log" or "; 1 bad lines or points skipped" in run.stderr


async def test_a_broker_gets_every_sample(tutti, mosquitto):
    async with aiomqtt.Client("127.0.0.1", parse_broker(mosquitto.url).port) as client:
        await client.subscribe("owntracks/#")
        run = tutti.start(
            "simulate",
            "gps",
            "--devices",
            5,
            "--hz",
            10,
            "--count",
            4,
            "--format",
            "owntracks",
            "--broker",
            mosquitto.url,
        )
        topics = Counter([(await anext(client.messages)).topic.value for _ in range(20)])
    assert (run.wait().status, topics) == (0, {f"owntracks/device-{n}/phone": 4 for n in range(1, 6)})


def test_a_pseudo_terminal_gives_sentences_that_another_parser_accepts(tutti):
    run = tutti.start("simulate", "magnetometer", "--format", "nmea", "--pty", "--profile", "ideal")
    run.until(lambda: "\n" in run.stderr)
    with os.fdopen(os.open(run.stderr.split()[-1], os.O_RDONLY | os.O_NOCTTY), "rb") as port:
        magnetic, true = (NMEAReader.parse(port.readline()) for _ in "12")
    run.process.terminate()
    assert (magnetic.msgID, true.msgID, run.wait().status) == ("HDG", "HDT", 130)
    assert (magnetic.headingM + magnetic.variation) % 360 == pytest.approx(true.headingT, abs=0.11)


@pytest.mark.slow
def test_a_real_gpsd_reports_position_speed_and_course_as_sent(tutti, tmp_path):
    (tmp_path / "way.gpx").write_text(
        '<gpx version="1.1"><rte><rtept lat="-33.5" lon="-70.6"/><rtept lat="-33.7" lon="-70.9"/></rte></gpx>'
    )
    options = ["simulate", "gps", "--route", "way.gpx", "--set", "mode=drive", "--hz", 5, "--seed", 3]
    sent = [event["data"] for event in lines(tutti(*options, "--fast", "--count", 3000))]
    source, port, reports = free_port(), free_port(), []
    run = tutti.start(*options, "--format", "nmea", "--tcp", source)
    run.until(lambda: "Waiting" in run.stderr)
    command = [needs.program("gpsd"), "-N", "-n", "-b", "-S", str(port), f"tcp://127.0.0.1:{source}"]
    with ManagedProcess("gpsd", command, tmp_path / "gpsd.txt"):
        needs.eventually(lambda: listening(port))
        with socket.create_connection(("127.0.0.1", port), timeout=120) as client:
            client.sendall(b'?WATCH={"enable":true,"json":true}')
            for report in map(json.loads, client.makefile()):
                reports += [report] * ({"speed", "track", "time", "altMSL"} <= report.keys())
                if len(reports) == 12:
                    break
    for report in reports[2:]:  # gpsd must first learn which sentence ends a cycle
        fix = min(sent, key=lambda fix: geodesy.course(fix["lat"], fix["lon"], report["lat"], report["lon"]))
        assert (report["lat"], report["lon"]) == pytest.approx((fix["lat"], fix["lon"]), abs=1e-6)
        assert (report["speed"], report["track"], report["altMSL"]) == pytest.approx(
            (fix["speed_m_s"], fix["course_deg"], fix["alt_m"]), abs=0.01
        )
        assert abs(datetime.fromisoformat(report["time"]).timestamp() - time.time()) < 600


def test_a_closed_pipe_ends_it_quietly(tutti):
    run = tutti("simulate", "mouse", prefix=["sh", "-c", '"$@" | head -n 1', "sh"])
    assert (len(lines(run)), "Error" in run.stderr) == (1, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gsp", "did you mean `gps`"),
        ("gps --hz 50", "`hz`: this must be less than or equal to 10"),
        ("gps --profile moon", "'open_sky'"),
        ("gps --format owntrack", "did you mean `owntracks`"),
        ("mouse --format nmea", "no place for mouse"),
        ("mouse --route empty.log", "it is for gps"),
        ("gps --route empty.log", "has no positions"),
        ("gps --fast", "would never end"),
        ("gps --duration 5", "a number and a unit"),
        ("gps --pty --tcp 1", "choose one"),
    ],
)
def test_a_wrong_option_is_refused_with_the_cause(tutti, tmp_path, arguments, message):
    (tmp_path / "empty.log").touch()
    run = tutti("simulate", *arguments.split())
    assert (run.status, bool(re.search(message, run.stderr))) == (2, True), run.stderr


@pytest.mark.slow
async def test_devices_send_the_same_from_ray_workers_and_go_on_when_one_dies(tutti, mosquitto):
    options = ["simulate", "gps", "--devices", 4, "--hz", 10, "--seed", 2]
    alone = {event["session"]: event["data"] for event in lines(tutti(*options, "--count", 1, "--fast"))}
    async with aiomqtt.Client("127.0.0.1", parse_broker(mosquitto.url).port) as client:

        async def first_fixes(count):
            events = (json.loads(message.payload) async for message in client.messages)
            firsts = (event async for event in events if event["seq"] == 0)
            return {event["session"]: event["data"] for event in [await anext(firsts) for _ in range(count)]}

        await client.subscribe("tutti/#")
        run = tutti.start(*options, "--broker", mosquitto.url, "--workers", 2)
        assert await first_fixes(4) == alone
        run.member("ray::Worker").kill()
        assert set(await first_fixes(2)) in ({"device-1", "device-3"}, {"device-2", "device-4"})
    run.process.terminate()
    assert (run.wait().status, run.survivors(), "2 devices start again" in run.stderr) == (130, [], True)


def test_devices_go_on_after_a_restart_of_the_broker(tutti, tmp_path, mosquitto):
    run = tutti.start("simulate", "mouse", "--broker", mosquitto.url)
    run.until(lambda: "as tutti" in (tmp_path / "broker.txt").read_text())
    mosquitto.server().kill()
    needs.eventually(mosquitto.process.ending)
    with ManagedProcess(
        "again", [needs.program("mosquitto"), "-c", "mosquitto.conf"], tmp_path / "again.txt", tmp_path
    ):
        run.until(lambda: any("as tutti" in log.read_text() for log in tmp_path.glob("again.txt")))
        run.process.terminate()
        assert run.wait().status == 130
