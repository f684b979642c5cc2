"""Held against what a car can do, as worked out from the fixes of an ideal receiver."""

import math
from itertools import pairwise
from random import Random

import pytest

from tutti_simulators import Body, Gps, geodesy
from tutti_simulators.routes import Point, Route

HZ = 10


def zigzag(seed):
    """With hairpins, and legs that are shorter than a car."""
    random, points = Random(seed), [Point(45.0, 5.0)]
    bearing_deg = random.uniform(0, 360)
    for _ in range(12):
        points.append(Point(*geodesy.destination(*points[-1][:2], bearing_deg, random.choice([3, 25, 80, 300]))))
        bearing_deg += random.choice([-175, -90, -30, 10, 60, 90, 150])
    return Route.through(points)


def driver(route=None):
    settings = Gps.settings_type(
        level="device", hz=HZ, mode="drive", profile="ideal", routes={"r": route} if route else {}
    )
    return Gps(Body(45.0, 5.0), Random(1), settings)


def assert_a_car_could(fixes):
    for one, other in pairwise(fixes):
        speed_m_s, turn = (
            other["speed_m_s"],
            abs(math.radians(geodesy.turn_between(one["course_deg"], other["course_deg"]))),
        )
        turn = max(0, turn - math.radians(0.1))  # of rounding
        assert -6.2 <= (speed_m_s - one["speed_m_s"]) * HZ <= 2.7
        assert turn * HZ * speed_m_s <= 4.05
        assert turn * HZ <= (speed_m_s + 0.01) / 5.5
        moved_m = geodesy.distance(one["lat"], one["lon"], other["lat"], other["lon"])
        assert moved_m == pytest.approx(speed_m_s / HZ, abs=0.07)


@pytest.mark.parametrize("seed", range(12))
def test_it_follows_a_route_as_a_car_can_and_stops_at_its_end(seed):
    route = zigzag(seed)
    fixes = [each.data for each in driver(route).render("fix", route="r", speed=40).samples]
    assert_a_car_could(fixes)
    assert (fixes[-1]["lat"], fixes[-1]["speed_m_s"]) == (pytest.approx(route.points[-1].lat, abs=1e-6), 0)
    for point in route.points:
        assert min(geodesy.distance(*point[:2], each["lat"], each["lon"]) for each in fixes) < 15
    assert max(each["speed_m_s"] for each in fixes) > 10


@pytest.mark.parametrize("seed", range(6))
def test_a_stream_whose_goal_keeps_changing_does_too_and_arrives(seed):
    gps, random, fixes = driver(), Random(seed), []
    for steps in (30, 100, 5, 200, 1500):
        goal = geodesy.destination(gps.body.lat, gps.body.lon, random.uniform(0, 360), random.choice([2, 8, 400]))
        fixes += [gps.sample("fix", 1 / HZ, to_lat=goal[0], to_lon=goal[1], speed=30).data for _ in range(steps)]
    assert_a_car_could(fixes)
    assert (gps.body.lat, gps.body.lon, fixes[-1]["speed_m_s"]) == (*goal, 0)


def test_it_brakes_to_a_halt_and_stays_parked():
    gps = driver()
    fixes = [gps.sample("fix", 1 / HZ, speed=speed).data for speed in [20] * 100 + [0] * 60]
    assert_a_car_could(fixes)
    assert (fixes[99]["speed_m_s"], fixes[110]["speed_m_s"] > 10, fixes[-1]) == (20, True, fixes[-20])


@pytest.mark.parametrize("mode", ["walk", "drive"])
def test_a_speed_of_0_goes_nowhere(mode):
    gps = Gps(body := Body(45.0, 5.0), Random(1), Gps.settings_type(mode=mode, profile="ideal"))
    assert gps.render("fix", walk=50, speed=0).samples[-1].data["speed_m_s"] == 0
    assert gps.sample("fix", 1, to_lat=44, to_lon=5, speed=0).data["speed_m_s"] == 0
    assert body == Body(45.0, 5.0)


def test_without_a_speed_it_cruises_at_a_towns():
    assert 11 <= max(each.data["speed_m_s"] for each in driver().render("fix", walk=500).samples) <= 16
