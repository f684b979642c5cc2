"""A car, which takes time to speed up and to stop, and slows down for a bend."""

import math
from array import array
from dataclasses import dataclass

from tutti_simulators import geodesy
from tutti_simulators.body import Body
from tutti_simulators.routes import Route

STEP_S = 0.1
TOP_SPEED_M_S = 60.0
ACCELERATION_M_S2, BRAKING_M_S2, CORNERING_M_S2 = 2.5, 6.0, 4.0  # the most; an ordinary car's, on a dry road
TIGHTEST_M = 5.5  # the radius of a turn at full lock
_EASY_BRAKING_M_S2, _EASY_CORNERING_M_S2 = 2.0, 2.5  # what the driver plans with
_STOPS_FROM_M_S = BRAKING_M_S2 * STEP_S
_CHORD_M = 8.0  # over which a route's bend is measured
_MOST_LIMITS = 100_000
_limits: dict[int, tuple[Route, float, "array[float]"]] = {}  # by a route's id, as hashing one is slow


@dataclass(slots=True)
class Car:
    """Each method goes on for one step of at most `STEP_S`."""

    speed_m_s: float = 0.0

    def straight(self, body: Body, left_m: float, wanted_m_s: float, step_s: float, way: int = 1) -> float:
        """Returns how far it went. `way` is -1 in reverse."""
        gone_m = min(left_m, self._pace(min(wanted_m_s, _stoppable_m_s(left_m)), step_s))
        body.walk(way * gone_m)
        self.speed_m_s *= gone_m < left_m
        return gone_m

    def towards(self, body: Body, lat: float, lon: float, wanted_m_s: float, step_s: float) -> bool:
        """Returns whether it has arrived and stopped."""
        left_m, bearing_deg = geodesy.course(body.lat, body.lon, lat, lon)
        if left_m <= max(self.speed_m_s * step_s, 0.02) and self.speed_m_s <= _STOPS_FROM_M_S:
            body.lat, body.lon, self.speed_m_s = lat, lon, 0.0
            return True
        self._steer(body, left_m, bearing_deg, min(wanted_m_s, _stoppable_m_s(left_m)), step_s)
        return False

    def along(self, body: Body, route: Route, at_m: float, wanted_m_s: float, step_s: float) -> float:
        """Returns how far along it now is. It aims a little ahead, so it cuts a corner that no car could take."""
        ahead_m, length_m = _CHORD_M + 0.4 * self.speed_m_s, route.along_m[-1]
        lat, lon, alt_m, _ = route.place_at(min(at_m + ahead_m, length_m))
        body.alt_m = body.alt_m if alt_m is None else alt_m
        if at_m + ahead_m >= length_m:
            is_there = self.towards(body, lat, lon, wanted_m_s, step_s)
            return length_m if is_there else min(at_m + self.speed_m_s * step_s, math.nextafter(length_m, 0))
        away_m, bearing_deg = geodesy.course(body.lat, body.lon, lat, lon)
        _, spacing_m, limits_m_s = _speed_limits(route)
        self._steer(body, away_m, bearing_deg, min(wanted_m_s, limits_m_s[int(at_m / spacing_m) + 1]), step_s)
        return at_m + max(
            0.0, self.speed_m_s * step_s + 0.2 * min(0.0, ahead_m - away_m) + 0.2 * max(0.0, 0.9 * ahead_m - away_m)
        )

    def _pace(self, wanted_m_s: float, step_s: float) -> float:
        """Returns the distance that it covers."""
        change_m_s = min(wanted_m_s, TOP_SPEED_M_S) - self.speed_m_s
        self.speed_m_s += min(max(change_m_s, -BRAKING_M_S2 * step_s), ACCELERATION_M_S2 * step_s)
        return self.speed_m_s * step_s

    def _steer(self, body: Body, away_m: float, bearing_deg: float, wanted_m_s: float, step_s: float) -> None:
        off = math.radians(geodesy.turn_between(body.heading_deg, bearing_deg))
        side = math.copysign(1, off) if abs(off) > math.pi / 2 else math.sin(off)
        bend = 2 * side / max(0.1, min(away_m, _CHORD_M + self.speed_m_s))  # the inverse of a radius
        if away_m < 1.98 * TIGHTEST_M * abs(math.sin(off)):  # it lies inside the tightest turn, so first get clear
            bend = 0.0
        bend = min(max(bend, -1 / TIGHTEST_M), 1 / TIGHTEST_M)
        gone_m = self._pace(min(wanted_m_s, math.sqrt(_EASY_CORNERING_M_S2 / max(abs(bend), 1e-9))), step_s)
        most = CORNERING_M_S2 / max(self.speed_m_s**2, 1e-9)
        body.turn(math.degrees(min(max(bend, -most), most) * gone_m))
        body.walk(gone_m)


def _stoppable_m_s(left_m: float) -> float:
    return max(0.3, math.sqrt(2 * _EASY_BRAKING_M_S2 * max(0.0, left_m - 0.1)) - _EASY_BRAKING_M_S2 * STEP_S)


def _speed_limits(route: Route) -> tuple[Route, float, "array[float]"]:
    """At even steps along it, how fast one can go and still slow down for what comes."""
    if id(route) not in _limits:
        length_m = route.along_m[-1]
        spacing_m = max(_CHORD_M / 2, length_m / _MOST_LIMITS)
        places = [route.place_at(min(at * spacing_m, length_m))[:2] for at in range(int(length_m / spacing_m) + 3)]
        limits_m_s = array("d", [_STOPS_FROM_M_S] * len(places))
        for at in reversed(range(len(places) - 1)):
            before, after = places[max(0, at - 2)], places[min(at + 2, len(places) - 1)]
            (in_m, in_deg), (out_m, out_deg) = geodesy.course(*before, *places[at]), geodesy.course(*places[at], *after)
            turn = math.radians(abs(geodesy.turn_between(in_deg, out_deg))) * bool(in_m and out_m)
            radius_m = max(TIGHTEST_M, 2 * spacing_m / max(turn, 1e-6))
            slowing_m_s = math.sqrt(limits_m_s[at + 1] ** 2 + 2 * _EASY_BRAKING_M_S2 * spacing_m)
            limits_m_s[at] = min(math.sqrt(_EASY_CORNERING_M_S2 * radius_m), slowing_m_s)
        if len(_limits) >= 64:
            del _limits[next(iter(_limits))]
        _limits[id(route)] = route, spacing_m, limits_m_s
    return _limits[id(route)]
