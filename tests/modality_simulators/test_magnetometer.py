import math
from random import Random
from statistics import mean, pstdev

import pytest

from tests.rig import needs
from tutti_simulators import Body, Magnetometer, geodesy
from tutti_simulators.magnetometer import DEVICES, MagnetometerSettings

AXES = ("x_ut", "y_ut", "z_ut")


def readings(count=1, body=None, seed=1, **settings):
    compass = Magnetometer(body or Body(), Random(seed), MagnetometerSettings(**settings))
    return [compass.sample("heading", 0.1).data for _ in range(count)]


def test_the_field_matches_every_row_of_the_world_magnetic_models_test_values():
    lines = needs.shared("geo/WMM2025_TEST_VALUES.txt").read_text().splitlines()
    rows = [list(map(float, line.split())) for line in lines if line.strip() and not line.startswith("#")]
    assert len(rows) == 100
    for year, alt_km, lat, lon, declination, _, _, *field_nt in rows:
        (read,) = readings(body=Body(lat, lon, alt_m=alt_km * 1000), profile="ideal", year=year)
        assert [read[axis] * 1000 for axis in AXES] == pytest.approx(field_nt[:3], abs=0.1)
        assert read["declination_deg"] == pytest.approx(declination, abs=0.011)


def test_the_axes_turn_with_the_body_and_the_heading_ignores_tilt():
    (north,), (east,) = (readings(body=Body(heading_deg=heading), profile="ideal") for heading in (0, 90))
    assert (east["x_ut"], east["y_ut"], east["z_ut"]) == pytest.approx((north["y_ut"], -north["x_ut"], north["z_ut"]))
    (tilted,) = readings(body=Body(heading_deg=200, pitch_deg=30, roll_deg=-50), profile="ideal")
    assert tilted["heading_deg"] == 200
    assert math.hypot(*(tilted[axis] for axis in AXES)) == pytest.approx(
        math.hypot(*(north[axis] for axis in AXES)), abs=0.001
    )


@pytest.mark.parametrize("profile", ["calibrated", "uncalibrated"])
def test_noise_and_iron_are_within_a_tenth_of_the_profile(profile):
    device, (true,) = DEVICES[profile], readings(profile="ideal")
    one = [read["y_ut"] for read in readings(3000, profile=profile)]
    assert pstdev(one) == pytest.approx(device.noise, rel=0.1)
    assert all(abs(value / device.step - round(value / device.step)) < 1e-3 for value in one)
    many = [readings(seed=seed, profile=profile)[0]["y_ut"] for seed in range(1500)]
    soft = device.soft_iron_share * math.hypot(*(true[axis] for axis in AXES))
    assert pstdev(many) == pytest.approx(math.hypot(device.hard_iron, soft, device.noise), rel=0.1)


def test_the_stated_accuracy_holds_95_readings_in_100():
    many = [readings(seed=seed)[0] for seed in range(2000)]
    inside = mean(abs(geodesy.turn_between(0, read["heading_deg"])) <= read["accuracy_deg"] for read in many)
    assert inside == pytest.approx(0.95, abs=0.03)


def test_indoors_disturbances_come_and_pass():
    off_deg = [abs(geodesy.turn_between(0, read["heading_deg"])) for read in readings(6000, profile="indoors")]
    assert max(off_deg) > 30
    assert 0.8 < mean(off < 5 for off in off_deg) < 0.97
