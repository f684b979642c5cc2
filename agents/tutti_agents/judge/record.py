"""What a scenario remembers of its messages and of its way."""

import contextlib
from typing import Any, NamedTuple

import orjson

_MOST_BRACKETS = 100  # JSON writers refuse deep nesting
_MOST_POINTS = 400


class Message(NamedTuple):
    """One line of a scenario's trace."""

    at_s: float  # since the scenario began
    sent: bool
    modality: str  # empty for an output
    name: str
    content: bytes  # JSON, cut short if it is long
    task: str
    step: int
    planned_s: float | None = None

    def fields(self) -> dict[str, Any]:
        if self.content.count(b"[") + self.content.count(b"{") <= _MOST_BRACKETS:
            with contextlib.suppress(orjson.JSONDecodeError):
                return dict(orjson.loads(self.content))
        return {"shortened": self.content.decode(errors="replace")}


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
