"""A head-worn compass that reports headings from true north."""

from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar

from tutti_simulators import geodesy
from tutti_simulators.body import Body
from tutti_simulators.simulator import Argument, Field, Simulator

_SETTLE_S = 0.05
_BIAS_DEG = 1.0  # what calibration leaves, fixed for one device
_JITTER_DEG = 0.5


class Magnetometer(Simulator):
    modality = "magnetometer"
    arguments: ClassVar = {
        "turn": Argument(float, "Degrees to turn; clockwise is positive", -3600, 3600),
        "heading": Argument(float, "Direction to turn to, from true north"),
    }
    rivals = (("turn", "heading"),)
    fields: ClassVar = {
        "heading_deg": Field(float, "Clockwise from true north, 0 up to 360"),
        "accuracy_deg": Field(float, "Error that 95% of readings stay within"),
    }

    def __init__(self, body: Body, noise: Random) -> None:
        super().__init__(body, noise)
        self._turn_rate_deg_s = noise.uniform(240, 400)
        self._bias_deg = noise.gauss(0, _BIAS_DEG)

    def recognise(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
        if "heading" in arguments:
            angle_deg = geodesy.turn_between(self.body.heading_deg, arguments["heading"])
        else:
            angle_deg = arguments.get("turn", 0)
        self.body.turn(angle_deg)
        reading_deg = self.noise.gauss(self.body.heading_deg + self._bias_deg, _JITTER_DEG)
        return _SETTLE_S + abs(angle_deg) / self._turn_rate_deg_s, {
            "heading_deg": round(reading_deg * 10) % 3600 / 10,
            "accuracy_deg": round(2 * abs(complex(_BIAS_DEG, _JITTER_DEG)), 1),
        }
