"""A hand on a mouse. Fields are named as in W3C Pointer Events."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar

from tutti_simulators.body import Body
from tutti_simulators.simulator import Argument, Field, Simulator

_SCREEN_PX = (1920, 1080)
_TARGET_PX = 80


class Mouse(Simulator):
    modality = "mouse"
    arguments: ClassVar = {
        "x": Argument(float, "Centre of the target, in pixels. By default each name has a place of its own"),
        "y": Argument(float, "Likewise, downwards"),
        "width": Argument(float, f"Size of the target in pixels; by default {_TARGET_PX}", 1, 10_000),
        "button": Argument(float, "0 main (the default), 1 middle, 2 secondary", 0, 4),
    }
    together = (("x", "y"),)
    fields: ClassVar = {
        "clientX": Field(int, "Where the click landed, always inside the target"),
        "clientY": Field(int, "Likewise, downwards"),
        "button": Field(int, "The button pressed"),
        "pointerType": Field(str, "`mouse`"),
        "duration_s": Field(float, "Time to reach the target and click, by Fitts's law"),
    }

    def __init__(self, body: Body, noise: Random) -> None:
        super().__init__(body, noise)
        self._click_s = noise.uniform(0.06, 0.11)
        self._seconds_per_bit = noise.uniform(0.08, 0.14)
        self._pointer = (_SCREEN_PX[0] / 2, _SCREEN_PX[1] / 2)
        self._places: dict[str, tuple[float, float]] = {}

    def recognise(self, name: str, arguments: Mapping[str, Any]) -> tuple[float, dict[str, Any]]:
        target = (arguments["x"], arguments["y"]) if "x" in arguments else self._place_of(name)
        width = arguments.get("width", _TARGET_PX)
        bits = math.log2(math.dist(self._pointer, target) / width + 1)
        duration_s = round((self._click_s + self._seconds_per_bit * bits) * self.noise.uniform(0.9, 1.1), 3)
        x, y = (round(centre + self.noise.triangular(-0.4, 0.4) * width) for centre in target)
        self._pointer = (x, y)
        return duration_s, {
            "clientX": x,
            "clientY": y,
            "button": int(arguments.get("button", 0)),
            "pointerType": "mouse",
            "duration_s": duration_s,
        }

    def _place_of(self, name: str) -> tuple[float, float]:
        if name not in self._places:
            x, y = (self.noise.uniform(_TARGET_PX, size - _TARGET_PX) for size in _SCREEN_PX)
            self._places[name] = (x, y)
        return self._places[name]
