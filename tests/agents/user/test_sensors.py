"""One person's sensors agree, and each can have faults of its own."""

import json
from bisect import bisect
from itertools import pairwise

import pynmeagps
import pytest

from tests.rig.virtual import Bus, by_session, play, play_suite, silent
from tutti_simulators import geodesy

BEND = '<gpx><rte><rtept lat="45" lon="5"/><rtept lat="45.001" lon="5"/><rtept lat="45.001" lon="5.002"/></rte></gpx>'
COMPASS = 'stream Compass = magnetometer("heading") every 100ms;'
AT_DEVICE_LEVEL = """
routes.bend = "bend.gpx"
simulators.gps = { level = "device", hz = 2, mode = "drive", profile = "ideal" }
simulators.magnetometer = { level = "device", profile = "ideal" }
body.start = [45, 5]
"""


def readings(played, modality):
    return [(each["t"] / 1e6, each["data"]) for each in played.events if each["modality"] == modality]


@pytest.mark.parametrize(
    "driving",
    [
        'event Go = gps("fix", route: "bend"); interaction go = Go; task Main = go;',
        'stream Go = gps("fix", route: "bend") every 500ms; user rest 40s; task Main = rest;',
    ],
    ids=["task", "stream"],
)
def test_the_compass_follows_the_course_round_a_bend(tmp_path, driving):
    (tmp_path / "bend.gpx").write_text(BEND)
    bus = Bus()
    bus.application = by_session(bus, silent)
    played = play_suite(tmp_path, driving + COMPASS, AT_DEVICE_LEVEL, bus=bus, scenarios=1)
    compass, fixes = readings(played, "magnetometer"), readings(played, "gps")
    headings = [data["heading_deg"] for _, data in compass]
    for at_s, fix in fixes[:-1]:
        assert abs(geodesy.turn_between(fix["course_deg"], headings[bisect(compass, (at_s + 0.05,)) - 1])) < 4
    assert max(abs(geodesy.turn_between(*pair)) for pair in pairwise(headings)) < 6
    assert (round(headings[5]), round(headings[-1])) == (0, 90)


WALK = 'stream Fix = gps("fix", speed: 2) every 1s; user rest 20500ms; task Main = rest;'


def walked(faults, model=WALK, modality="gps", scenarios=1):
    return play(model, silent, tables=f"faults.{modality} = {{ {faults} }}", scenarios=scenarios)


def test_a_frozen_sensor_repeats_its_last_reading_for_as_long_as_planned():
    played = walked('frozen = { at = "4500ms", lasts = "3s" }')
    fixes = [data for _, data in readings(played, "gps")]
    assert ([at for at, fix in enumerate(fixes) if fix == fixes[4]], played.summary.injected) == (
        [4, 5, 6, 7],
        {"frozen": 1},
    )


@pytest.mark.parametrize(
    ("fault", "ahead_s"),
    [
        ('clock_jump = { at = "9500ms", by = "-1h" }', -3600),
        ('clock_drift = { at = "10s", by = 0.01 }', 0.1),
        ('week_rollover = { at = "9500ms" }', -1024 * 7 * 86_400),
    ],
)
def test_a_wrong_clock_shows_in_the_timestamps(fault, ahead_s):
    times_s = [at_s for at_s, _ in readings(walked(fault), "gps")]
    assert (times_s[9] - times_s[0], times_s[20] - times_s[0] - 20) == pytest.approx((9, ahead_s), abs=0.01)


def test_a_dragged_position_moves_away_from_the_true_one():
    true, false = (
        readings(walked(each), "gps")[20][1] for each in ("", 'dragged = { at = "10s", speed = 3, bearing = 90 }')
    )
    away_m, bearing_deg = geodesy.course(true["lat"], true["lon"], false["lat"], false["lon"])
    assert (away_m, bearing_deg, false["speed_m_s"]) == pytest.approx((30, 90, 13**0.5), abs=0.2)


def test_a_saturated_compass_sticks_though_its_owner_turns():
    model = 'stream Look = magnetometer("heading", turn: 30) every 1s; user rest 9500ms; task Main = rest;'
    seen = [
        data for _, data in readings(walked('saturated = { at = "4500ms" }', model, "magnetometer"), "magnetometer")
    ]
    assert [len({each["heading_deg"] for each in part}) for part in (seen[:5], seen[5:])] == [5, 1]
    assert {abs(seen[-1][axis]) for axis in ("x_ut", "y_ut", "z_ut")} == {1200}


def test_each_device_draws_its_own_and_a_seed_repeats_them():
    first, again = (walked('frozen = { chance = 0.3, at = "0s..9s" }', scenarios=400) for _ in range(2))
    assert (90 < first.summary.injected["frozen"] < 150, first.events) == (True, again.events)


def test_a_finding_replays_and_shrinks_to_the_fault_that_it_needs(tutti):
    model = (
        'event Fix = gps("fix", walk: 5); interaction go = Fix -> fix; interaction a -> a; task Main = (go [] a)(4..8);'
    )
    tables = "[faults.gps]\nfrozen = { chance = 0.5 }\nweek_rollover = { chance = 0.5 }\nclock_drift = {}\ndragged = {}"
    run = tutti("run", tutti.virtual_suite(model, "event['t'] > 1.5e15", tables), "--scenarios", 20, "--out", "out")
    (finding,) = json.loads((tutti.folder / "out/summary.json").read_text())["findings"]
    assert (run.status, "go (1 event, with the sensor's `week_rollover`)" in run.stdout) == (1, True)
    assert "came back" in tutti("replay", "out", finding["first_index"]).stdout


def test_simulate_takes_them_too(tutti):
    options = "--format", "nmea", "--fast", "--count", 3, "--fault", 'week_rollover = { at = "1500ms" }'
    lines = [line for line in tutti("simulate", "gps", *options).stdout.splitlines() if "RMC" in line]
    first, second, third = (pynmeagps.NMEAReader.parse(each).date for each in lines)
    assert ((second - first).days in (0, 1), (first - third).days in (7167, 7168)) == (True, True)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("frozn", "did you mean `frozen`"), ("saturated", "not of gps"), ('frozen={at="9s..1s"}', "lower end")],
)
def test_a_fault_that_cannot_be_is_refused(tutti, fault, words):
    refused = tutti("simulate", "gps", "--count", 1, "--fault", fault)
    assert (refused.status, words in refused.stderr) == (2, True)


def test_a_suite_is_told_of_a_fault_for_another_sensor(tutti):
    refused = tutti("check", tutti.suite(WALK, "faults.gps.saturated = {}"))
    assert (refused.status, "is a fault of magnetometer" in refused.stderr) == (2, True)
