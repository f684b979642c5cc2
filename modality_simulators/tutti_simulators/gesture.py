"""A hand, on a screen or in the air, and a gesture recogniser."""

import cmath
import math
from collections.abc import Mapping
from random import Random
from typing import Annotated, Any, ClassVar, Literal

import pydantic

from tutti_simulators.body import Body
from tutti_simulators.movement import Tremor, minimum_jerk, sample_times
from tutti_simulators.simulator import RAW, RECOGNISED, Argument, Block, Field, Sample, Settings, Simulator, recognised
from tutti_simulators.strokes import SHAPES, Shape

_USUAL_S = 0.3
_AIM_DEG = 2.0
_AIM_OF_VIEW = 0.01
_ARM_M = 0.6


def _at_most_one(shares: dict[str, float]) -> dict[str, float]:
    if sum(shares.values()) > 1 + 1e-9:
        raise ValueError("these shares add up to more than 1")
    return shares


def _in_view(share: float) -> float:
    return 0 if share < 0.0 else 1 if share > 1.0 else round(share, 3)


class GestureSettings(Settings):
    hz: float = pydantic.Field(default=60, ge=1, le=240, description="Samples a second, at device level")
    profile: Literal["ideal", "human"] = pydantic.Field(
        default="human", description="`ideal` has no tremor, slant or scatter"
    )
    space: Literal["touch", "hand"] = pydantic.Field(default="touch", description="`hand` adds `z_m` to each touch")
    confusion: dict[str, Annotated[dict[str, pydantic.NonNegativeFloat], pydantic.AfterValidator(_at_most_one)]] = (
        pydantic.Field(
            default={},
            description="For a gesture, how often it is taken for each other: `{ tap = { long_press = 0.05 } }`",
        )
    )


class Gesture(Simulator):
    modality = "gesture"
    settings_type = GestureSettings
    settings: GestureSettings
    arguments: ClassVar = {
        "x": Argument(float, "Where in the view, from 0 (left) to 1. By default near the middle", 0, 1),
        "y": Argument(float, "Likewise, from 0 (top) to 1", 0, 1),
        "bearing": Argument(float, "Direction to turn to and point in, from true north. By default straight ahead"),
        "shape": Argument(str, "The movement, if the event's name is not one", choices=tuple(SHAPES)),
        "confidence": Argument(float, "The recogniser's confidence, in place of a drawn one", 0, 1),
    }
    together = (("x", "y"),)
    fields: ClassVar = {
        "x": Field(float, "Where in the view it was made, 0 to 1"),
        "y": Field(float, "Likewise, downwards"),
        "bearing_deg": Field(float, "Direction of the arm, from true north"),
        "angle_deg": Field(float, "Of a rotation; clockwise is positive"),
        "scale": Field(float, "Of a pinch"),
        **RECOGNISED,
        "phase": Field(str, "Only in a raw sample: `start`, `move` or `end`", raw=True),
        "touches": Field(list, "Only in a raw sample: `id`, `x` and `y` of each finger", raw=True),
    }

    def __init__(self, body: Body, noise: Random, settings: Settings | None = None) -> None:
        super().__init__(body, noise, settings)
        self._human = self.settings.profile == "human"
        self._tempo = noise.uniform(0.8, 1.2)
        self._neatness = noise.uniform(12, 35)
        self._hand = cmath.rect(noise.uniform(0.22, 0.38), self._human * noise.gauss(0, 0.08))  # its size and slant
        self._tremor = Tremor(noise, 0.001 * self._human)

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        noise, body, shape = self.noise, self.body, SHAPES.get(arguments.get("shape", name))
        body.heading_deg = arguments.get("bearing", body.heading_deg) % 360
        duration_s = round((shape.duration_s if shape else _USUAL_S) * self._tempo * noise.uniform(0.9, 1.1), 3)
        spread = self._human * (_AIM_OF_VIEW if "x" in arguments else 0.1)
        x = _in_view(noise.gauss(arguments.get("x", 0.5), spread))
        y = _in_view(noise.gauss(arguments.get("y", 0.5), spread))
        candidates = self._candidates(name)
        taken_for = candidates[0]
        drawn = round(noise.betavariate(self._neatness if taken_for == name else 4.0, 2.0), 3)
        data = {
            "x": x,
            "y": y,
            "bearing_deg": round(noise.gauss(body.heading_deg, _AIM_DEG * self._human) * 10) % 3600 / 10,
            "angle_deg": round(shape.angle_deg * noise.gauss(1, 0.08 * self._human), 1) if shape else 0.0,
            "scale": shape.scale if shape else 1.0,
            **recognised("name", candidates, arguments.get("confidence", drawn), duration_s),
        }
        raw = self._trace(shape, complex(x, y), duration_s) if shape and self.settings.level == "device" else []
        truth = {"name": name, "bearing_deg": body.heading_deg}
        for axis in ("x", "y"):
            if axis in arguments:
                truth[axis] = arguments[axis]
        return Block(self.modality, (*raw, Sample(duration_s, taken_for, data)), truth, taken_for != name)

    def improvise(self) -> Block | None:
        return self.render(self.noise.choice(list(SHAPES))).after(self.noise.uniform(0.2, 0.6))

    def _candidates(self, name: str) -> list[str]:
        """What the gesture is taken for, then what else it may have been."""
        if not (others := self.settings.confusion.get(name)):
            self.noise.random()  # as `choices` would, so that the draws after it do not depend on the settings
            return [name]
        taken_for = self.noise.choices([*others, name], [*others.values(), max(0, 1 - sum(others.values()))])[0]
        return list(dict.fromkeys([taken_for, name, *others]))

    def _trace(self, shape: Shape, centre: complex, duration_s: float) -> list[Sample]:
        noise, samples = self.noise, []
        hand = self._hand * cmath.rect(noise.gauss(1, 0.06 * self._human), noise.gauss(0, 0.04 * self._human))
        bow = self._human * complex(noise.gauss(0, 0.02), noise.gauss(0, 0.02))  # no one draws a straight line
        times = [0.0, *sample_times(duration_s, self.settings.hz), duration_s]
        for position, at_s in enumerate(times):
            share = minimum_jerk(at_s / duration_s)
            moves = shape.fingers(0) != shape.fingers(0.5)
            wobble = self._tremor.at(at_s) + hand * bow * moves * math.sin(math.pi * share)
            depth = {"z_m": round(_ARM_M * (0.6 + 0.4 * share), 3)} if self.settings.space == "hand" else {}
            places = (centre + hand * finger + wobble for finger in shape.fingers(share))
            touches = [
                {"id": finger, "x": round(min(max(p.real, 0), 1), 4), "y": round(min(max(p.imag, 0), 1), 4), **depth}
                for finger, p in enumerate(places)
            ]
            phase = "start" if not position else "end" if position == len(times) - 1 else "move"
            samples.append(Sample(at_s, RAW, {"phase": phase, "touches": touches}))
        return samples
