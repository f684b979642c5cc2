"""Many GPS devices at once, as arrays. Each gives the fixes that `Gps.improvise` gives with the same noise."""

import math
from collections.abc import Sequence
from itertools import compress
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutti_simulators import geodesy
from tutti_simulators.body import Body
from tutti_simulators.gps import PACES_M_S, GpsSettings
from tutti_simulators.receiver import REFLECTION_S, SPEED_ERROR, changes_in, quality
from tutti_simulators.simulator import RAW

_Floats = NDArray[np.float64]


def _draw(noises: list[Random], times: int = 1) -> _Floats:
    """A row for each time, and a column for each device."""
    return np.fromiter(map(Random.random, noises * times), float, len(noises) * times).reshape(times, -1)


def _normals(draws: _Floats) -> _Floats:
    """Four rows from four, by Box and Muller's method."""
    radius, angle = np.sqrt(-2 * np.log(1 - draws[0:4:2])), math.tau * draws[1:4:2]
    return np.stack((radius * np.cos(angle), radius * np.sin(angle)), axis=1).reshape(4, -1)


def _shifted(lat: _Floats, lon: _Floats, north_m: _Floats, east_m: _Floats) -> tuple[_Floats, _Floats]:
    """As `geodesy.shifted`, which is left with the polar places and the long steps."""
    cosine = np.cos(np.radians(lat))
    squeeze = 1 - geodesy.ECCENTRICITY_SQUARED * (1 - cosine * cosine)
    across = geodesy.EQUATOR_DEGREE_M / np.sqrt(squeeze)
    to_lat = lat + north_m / (across * (1 - geodesy.ECCENTRICITY_SQUARED) / squeeze)
    to_lon = (lon + east_m / (across * cosine) + 180) % 360 - 180
    curved = (abs(lat) >= geodesy.POLAR_DEG) | (north_m * north_m + east_m * east_m >= geodesy.STEP_M**2)
    for each in curved.nonzero()[0].tolist():
        to_lat[each], to_lon[each] = geodesy.shifted(*(row.item(each) for row in (lat, lon, north_m, east_m)))
    return to_lat, to_lon


def _rounded(values: _Floats, scale: float) -> _Floats:
    return np.rint(values * scale) / scale + 0.0  # adding 0 takes the sign off -0.0


class GpsCrowd:
    """People who set out from one place and go straight on, each at a pace of their own."""

    def __init__(self, body: Body, noises: Sequence[Random], settings: GpsSettings) -> None:
        self.name = RAW if settings.level == "device" else "fix"
        self._body, self._noises, self._period_s = body, list(noises), 1 / settings.hz
        self._sky = sky = settings.sky
        self._lat, self._lon = np.full(len(noises), float(body.lat)), np.full(len(noises), float(body.lon))
        self._pace_m_s = np.array([noise.uniform(*PACES_M_S[settings.mode]) for noise in noises])
        self._satellites = np.array([noise.randint(*sky.satellites) for noise in noises])
        self._blind_s = np.array([noise.uniform(*sky.first_fix_s) for noise in noises])
        self._errors = _normals(_draw(self._noises, 4))  # north, east, up and speed, in standard deviations
        self._reflection_m, self._reflected_s = np.zeros((2, len(noises))), np.zeros(len(noises))
        self._qualities = np.array([quality(sky, max(1, satellites)) for satellites in range(sky.satellites[1] + 1)]).T

    @staticmethod
    def suits(body: Body, settings: GpsSettings) -> bool:
        """Near a pole every fix takes an exact geodesic, so a step of many would be long, and no cheaper."""
        return not settings.routes and abs(body.lat) < geodesy.POLAR_DEG

    def step(self) -> tuple[NDArray[np.bool_], dict[str, NDArray[Any]]]:
        """One period later: which devices have a fix, and each field of what every device would report."""
        way_m, heading = self._pace_m_s * self._period_s, math.radians(self._body.heading_deg)
        self._lat, self._lon = _shifted(self._lat, self._lon, way_m * math.cos(heading), way_m * math.sin(heading))
        if self._sky.error_m:
            self._advance()
        hdop, sigma_m, accuracy_m = self._qualities.take(self._satellites, axis=1)
        errors_m = self._errors * sigma_m
        if self._reflected_s.any():
            errors_m[:2] += self._reflection_m * (self._reflected_s > 0)
        lat, lon = _shifted(self._lat, self._lon, errors_m[0], errors_m[1])
        return self._blind_s == 0, {
            "lat": _rounded(lat, 1e7),
            "lon": _rounded(lon, 1e7),
            "alt_m": _rounded(self._body.alt_m + 2 * errors_m[2], 10),
            "accuracy_m": accuracy_m,
            "speed_m_s": _rounded(abs(self._pace_m_s + SPEED_ERROR * errors_m[3]), 100),
            "course_deg": np.full(len(lat), round(self._body.heading_deg * 10) % 3600 / 10),
            "satellites": self._satellites.copy(),
            "hdop": hdop,
        }

    def _advance(self) -> None:
        """Each device draws from its noise in the order of `Receiver.advance`."""
        sky, noises, period_s = self._sky, self._noises, self._period_s
        kept, fresh, change, loss, reflection = changes_in(sky, period_s)
        draws = _draw(noises, 5)
        new = _normals(draws)
        new[:3] = self._errors[:3] * kept + new[:3] * fresh
        self._errors = new
        self._blind_s, self._reflected_s = (
            np.maximum(0, each - period_s) for each in (self._blind_s, self._reflected_s)
        )
        for each in (draws[4] < change).nonzero()[0].tolist():
            seen = self._satellites[each] + noises[each].choice((-1, 1))
            self._satellites[each] = min(max(seen, sky.satellites[0]), sky.satellites[1])
        if loss and (seeing := self._blind_s == 0).any():
            for each in seeing.nonzero()[0][_draw(list(compress(noises, seeing.tolist())))[0] < loss].tolist():
                self._blind_s[each] = noises[each].expovariate(1 / sky.loss_s)
        if reflection:
            for each in (_draw(noises)[0] < reflection).nonzero()[0].tolist():
                size_m, angle = sky.reflection_m * noises[each].uniform(0.5, 1.5), noises[each].uniform(0, math.tau)
                self._reflection_m[:, each] = size_m * math.cos(angle), size_m * math.sin(angle)
                self._reflected_s[each] = noises[each].expovariate(1 / REFLECTION_S)
