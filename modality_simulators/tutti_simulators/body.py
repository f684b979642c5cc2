"""Where a simulated person truly is. Sensors report this, with their own errors."""

from dataclasses import dataclass

from tutti_simulators import geodesy


@dataclass(slots=True)
class Body:
    lat: float = 45.1934
    lon: float = 5.7680
    heading_deg: float = 0.0  # clockwise from true north

    def walk(self, distance_m: float) -> None:
        self.lat, self.lon = geodesy.destination(self.lat, self.lon, self.heading_deg, distance_m)

    def walk_to(self, lat: float, lon: float) -> float:
        """Face the place and go there. Returns the distance in metres."""
        distance_m, bearing_deg = geodesy.course(self.lat, self.lon, lat, lon)
        if distance_m > 0:
            self.heading_deg = bearing_deg
        self.lat, self.lon = lat, lon
        return distance_m

    def turn(self, angle_deg: float) -> None:
        self.heading_deg = (self.heading_deg + angle_deg) % 360
