"""The way that a scenario went, for the report."""

from typing import Any

_MOST_POINTS = 400


class Track:
    """Positions as they were sent. A long one is thinned evenly."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self._seen, self._stride = 0, 1

    def add(self, data: dict[str, Any]) -> None:
        if self._seen % self._stride == 0 and "lat" in data:
            self.points.append((data["lat"], data["lon"]))
            if len(self.points) == _MOST_POINTS:
                self.points, self._stride = self.points[::2], self._stride * 2
        self._seen += 1
