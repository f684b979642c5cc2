"""A satellite receiver under an open sky."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar

from tutti_simulators import geodesy
from tutti_simulators.body import Body
from tutti_simulators.simulator import Argument, Field, Simulator

_FIX_INTERVAL_S = 0.1
_ERROR_MEMORY_S = 60.0  # a receiver's error drifts; it does not jump from fix to fix
_RANGE_ERROR_M = 1.5  # per axis, at an HDOP of 1
_RADIUS_68 = 1.51  # in standard deviations: the circle that holds 68% of fixes
_HALF_THE_EARTH_M = 20_000_000


class Gps(Simulator):
    modality = "gps"
    arguments: ClassVar = {
        "walk": Argument(float, "Metres to walk straight ahead", -_HALF_THE_EARTH_M, _HALF_THE_EARTH_M),
        "to_lat": Argument(float, "Latitude to face and walk to", -90, 90),
        "to_lon": Argument(float, "Longitude to face and walk to", -180, 180),
        "speed": Argument(float, "Metres a second. Without it, the walk's time is skipped", 0.01, 1000),
    }
    together = (("to_lat", "to_lon"),)
    rivals = (("walk", "to_lat"),)
    fields: ClassVar = {
        "lat": Field(float, "Degrees north"),
        "lon": Field(float, "Degrees east"),
        "accuracy_m": Field(float, "Radius that holds 68% of fixes"),
        "speed_m_s": Field(float, "Speed over the ground"),
        "course_deg": Field(float, "Direction of travel, from true north"),
        "satellites": Field(int, "Satellites in use"),
        "hdop": Field(float, "Horizontal dilution of precision"),
    }

    def __init__(self, body: Body, noise: Random) -> None:
        super().__init__(body, noise)
        self._pace_m_s = noise.uniform(1.1, 1.6)
        self._satellites = noise.randint(8, 14)
        self._hdop = round(3.1 / math.sqrt(self._satellites), 1)
        self._sigma_m = _RANGE_ERROR_M * self._hdop
        self._error_m = complex(noise.gauss(0, self._sigma_m), noise.gauss(0, self._sigma_m))  # north, east

    def recognise(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
        if "to_lat" in arguments:
            distance_m = self.body.walk_to(arguments["to_lat"], arguments["to_lon"])
        else:
            distance_m = arguments.get("walk", 0)
            self.body.walk(distance_m)
        speed_m_s = arguments.get("speed", self._pace_m_s)
        walk_s = max(abs(distance_m) / speed_m_s, _FIX_INTERVAL_S)
        lat, lon = self._measure(walk_s)
        return walk_s if "speed" in arguments else _FIX_INTERVAL_S, {
            "lat": round(lat, 7),
            "lon": round(lon, 7),
            "accuracy_m": round(self._sigma_m * _RADIUS_68, 1),
            "speed_m_s": round(abs(self.noise.gauss(speed_m_s if distance_m else 0, 0.05)), 2),
            "course_deg": round(self.body.heading_deg + (180 if distance_m < 0 else 0)) % 360,
            "satellites": self._satellites,
            "hdop": self._hdop,
        }

    def _measure(self, elapsed_s: float) -> tuple[float, float]:
        kept = math.exp(-elapsed_s / _ERROR_MEMORY_S)
        fresh_m = self._sigma_m * math.sqrt(1 - kept * kept)
        self._error_m = self._error_m * kept + complex(self.noise.gauss(0, fresh_m), self.noise.gauss(0, fresh_m))
        direction_deg = math.degrees(math.atan2(self._error_m.imag, self._error_m.real))
        return geodesy.destination(self.body.lat, self.body.lon, direction_deg, abs(self._error_m))
