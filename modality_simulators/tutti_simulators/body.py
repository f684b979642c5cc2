"""Where a simulated person truly is. Sensors report this, with their own errors."""

from cmath import rect
from dataclasses import dataclass

from tutti_simulators import geodesy

_ARRIVED_M = 0.05


@dataclass(slots=True)
class Body:
    lat: float = 45.1934
    lon: float = 5.7680
    heading_deg: float = 0.0  # clockwise from true north
    alt_m: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    def walk(self, distance_m: float) -> None:
        way = rect(distance_m, self.heading_deg * geodesy.DEGREE_RAD)
        self.lat, self.lon = geodesy.shifted(self.lat, self.lon, way.real, way.imag)

    def walk_towards(self, lat: float, lon: float, distance_m: float) -> None:
        """Face the place and go that far, but not past it."""
        left_m, bearing_deg = geodesy.course(self.lat, self.lon, lat, lon)
        if left_m > 0:
            self.heading_deg = bearing_deg
        if distance_m < left_m - _ARRIVED_M:
            self.walk(distance_m)
        else:
            self.lat, self.lon = lat, lon

    def turn(self, angle_deg: float) -> None:
        self.heading_deg = (self.heading_deg + angle_deg) % 360
