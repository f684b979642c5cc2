"""A hand and a gesture recogniser."""

from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar

from tutti_simulators.body import Body
from tutti_simulators.simulator import Argument, Field, Simulator

_USUAL_S = 0.3
_DURATION_S = {"tap": 0.09, "long_press": 0.7, "swipe": 0.2, "pinch": 0.4, "rotate": 0.5, "circle": 0.7}
_AIM_DEG = 2.0
_AIM_OF_VIEW = 0.01


class Gesture(Simulator):
    modality = "gesture"
    arguments: ClassVar = {
        "x": Argument(float, "Where in the view, from 0 (left) to 1. By default near the middle", 0, 1),
        "y": Argument(float, "Likewise, from 0 (top) to 1", 0, 1),
        "bearing": Argument(float, "Direction to point in, from true north. By default straight ahead"),
        "confidence": Argument(float, "The recogniser's confidence, in place of a drawn one", 0, 1),
    }
    together = (("x", "y"),)
    fields: ClassVar = {
        "x": Field(float, "Where in the view it ended, 0 to 1"),
        "y": Field(float, "Likewise, downwards"),
        "bearing_deg": Field(float, "Direction of the arm, from true north"),
        "confidence": Field(float, "0 to 1"),
        "duration_s": Field(float, "Length of the movement, which ends as the event is sent"),
    }

    def __init__(self, body: Body, noise: Random) -> None:
        super().__init__(body, noise)
        self._tempo = noise.uniform(0.8, 1.2)
        self._neatness = noise.uniform(12, 35)

    def recognise(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
        usual_s = _DURATION_S.get("swipe" if name.startswith("swipe") else name, _USUAL_S)
        duration_s = round(usual_s * self._tempo * self.noise.uniform(0.9, 1.1), 3)
        spread = _AIM_OF_VIEW if "x" in arguments else 0.12
        x, y = (round(min(max(self.noise.gauss(arguments.get(axis, 0.5), spread), 0), 1), 3) for axis in "xy")
        bearing_deg = self.noise.gauss(arguments.get("bearing", self.body.heading_deg), _AIM_DEG)
        drawn = round(self.noise.betavariate(self._neatness, 2), 3)
        return duration_s, {
            "x": x,
            "y": y,
            "bearing_deg": round(bearing_deg * 10) % 3600 / 10,
            "confidence": arguments.get("confidence", drawn),
            "duration_s": duration_s,
        }
