import math
from itertools import pairwise
from random import Random
from statistics import correlation, mean

import pytest
from geographiclib.geodesic import Geodesic

from tutti_simulators import Body, Gps, geodesy
from tutti_simulators.gps import GpsSettings
from tutti_simulators.receiver import SKIES

HOME = (45.1934, 5.7680)


def standing(profile, seed, seconds):
    """Each second's fix, or None."""
    gps = Gps(Body(), Random(seed), GpsSettings(profile=profile))
    return [(sample := gps.sample("fix", 1.0)) and sample.data for _ in range(seconds)]


def error_m(fix):
    return Geodesic.WGS84.Inverse(*HOME, fix["lat"], fix["lon"], Geodesic.DISTANCE)["s12"]


@pytest.mark.parametrize("profile", ["open_sky", "city", "indoors"])
def test_the_error_is_within_a_tenth_of_the_profile_and_of_the_reported_accuracy(profile):
    sky = SKIES[profile]
    fixes = [fix for seed in range(400) for fix in standing(profile, seed, 120)[40::10] if fix]
    errors_m = list(map(error_m, fixes))
    # A reflection lasts 3 s, and its size is uniform from half to one and a half times the usual.
    wanted_m = math.sqrt(sky.error_m**2 + 3 / (3 + sky.reflection_every_s) * sky.reflection_m**2 * 13 / 12)
    assert math.sqrt(mean(error**2 for error in errors_m)) == pytest.approx(wanted_m, rel=0.1)
    assert mean(error <= fix["accuracy_m"] for error, fix in zip(errors_m, fixes)) == pytest.approx(0.68, rel=0.1)
    assert {fix["satellites"] for fix in fixes} == set(range(sky.satellites[0], sky.satellites[1] + 1))
    assert correlation([fix["hdop"] for fix in fixes], [fix["accuracy_m"] for fix in fixes]) > 0.8  # both are rounded


def test_the_error_is_remembered_for_as_long_as_the_profile_says():
    pairs = [(fixes[0]["lat"], fixes[60]["lat"]) for fixes in (standing("open_sky", seed, 61) for seed in range(2000))]
    assert correlation(*zip(*pairs)) == pytest.approx(1 / math.e, rel=0.1)


def test_in_a_city_the_first_fix_takes_time_fixes_get_lost_and_reflections_jump():
    days = [standing("city", seed, 3000) for seed in range(20)]
    assert all(next(second for second, fix in enumerate(day) if fix) >= 1 for day in days)
    assert mean(fix is None for day in days for fix in day[10:]) == pytest.approx(6 / 246, rel=0.25)
    steps_m = [geodesy.course(a["lat"], a["lon"], b["lat"], b["lon"])[0] for a, b in pairwise(filter(None, days[0]))]
    assert sorted(steps_m)[len(steps_m) // 2] < 3 < 20 < max(steps_m)


def test_ideal_has_no_error():
    assert {(fix["lat"], fix["lon"], fix["speed_m_s"]) for fix in standing("ideal", 1, 50)} == {(*HOME, 0)}


@pytest.mark.parametrize(("mode", "speed_m_s"), [("walk", 1.35), ("cycle", 5.25)])
def test_at_device_level_a_move_is_fixes_along_the_geodesic(mode, speed_m_s):
    settings = GpsSettings(level="device", profile="ideal", hz=5, mode=mode)
    *raw, last = Gps(Body(), Random(1), settings).render("fix", to_lat=45.2, to_lon=5.78).samples
    line = Geodesic.WGS84.InverseLine(*HOME, 45.2, 5.78)
    assert raw[0].data["speed_m_s"] == pytest.approx(speed_m_s, rel=0.25)
    assert [sample.offset_s for sample in raw[:3]] == pytest.approx([0.2, 0.4, 0.6])
    for sample in raw[::50]:
        wanted = line.Position(line.s13 * sample.offset_s / last.offset_s)
        assert geodesy.course(wanted["lat2"], wanted["lon2"], sample.data["lat"], sample.data["lon"])[0] < 0.1
    assert (last.name, last.data["lat"], last.data["lon"]) == ("fix", 45.2, 5.78)
