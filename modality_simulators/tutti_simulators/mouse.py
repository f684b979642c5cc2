"""A hand on a mouse. Fields are named as in W3C Pointer Events."""

import math
from collections.abc import Mapping
from random import Random
from typing import Any, ClassVar, Literal

import pydantic

from tutti_simulators.body import Body
from tutti_simulators.movement import Tremor, minimum_jerk, sample_times
from tutti_simulators.simulator import RAW, Argument, Block, Field, Sample, Settings, Simulator

ACTIONS = ("click", "double_click", "drag", "scroll", "move")
_TARGET_PX = 80
_FIRST_THRUST = 0.75  # of a movement's time; the rest corrects its overshoot
_NOTCH_PX = 120
_NOTCH_S = 0.04
_BUTTON_BITS = (1, 4, 2, 8, 16)
_PRESSES = {"click": (True, False), "double_click": (True, False) * 2, "move": ()}  # down or up
_PLACES_KEPT = 1000


class MouseSettings(Settings):
    hz: float = pydantic.Field(
        default=125, ge=1, le=1000, description="Reports a second while it moves, at device level"
    )
    profile: Literal["ideal", "human"] = pydantic.Field(
        default="human", description="`ideal` has no tremor, overshoot or scatter"
    )
    screen: tuple[pydantic.PositiveInt, pydantic.PositiveInt] = pydantic.Field(
        default=(1920, 1080), description="In pixels"
    )


class Mouse(Simulator):
    modality = "mouse"
    settings_type = MouseSettings
    settings: MouseSettings
    arguments: ClassVar = {
        "x": Argument(float, "Centre of the target, in pixels. By default each name has a place of its own", -1e5, 1e5),
        "y": Argument(float, "Likewise, downwards", -1e5, 1e5),
        "width": Argument(float, f"Size of the target in pixels; by default {_TARGET_PX}", 1, 10_000),
        "button": Argument(float, "0 main (the default), 1 middle, 2 secondary", 0, 4),
        "action": Argument(str, "By default the event's name if that is one, else a click", choices=ACTIONS),
        "to_x": Argument(float, "Where a drag ends", -1e5, 1e5),
        "to_y": Argument(float, "Likewise, downwards", -1e5, 1e5),
        "notches": Argument(float, "Of a scroll; down is positive. By default 3", -1000, 1000),
    }
    together = (("x", "y"), ("to_x", "to_y"))
    fields: ClassVar = {
        "type": Field(str, "The action. In a raw sample: `pointermove`, `pointerdown`, `pointerup` or `wheel`"),
        "clientX": Field(int, "Where the pointer is. An action ends inside its target"),
        "clientY": Field(int, "Likewise, downwards"),
        "button": Field(int, "The button of the action"),
        "buttons": Field(int, "Those held down, as bits"),
        "deltaY": Field(int, "Pixels scrolled"),
        "pointerType": Field(str, "`mouse`"),
        "duration_s": Field(float, "Of the whole action; reaching follows Fitts's law"),
    }

    def __init__(self, body: Body, noise: Random, settings: Settings | None = None) -> None:
        super().__init__(body, noise, settings)
        self._human, self._raw = self.settings.profile == "human", self.settings.level == "device"
        self._click_s = noise.uniform(0.06, 0.11)
        self._seconds_per_bit = noise.uniform(0.08, 0.14)
        self._tremor = Tremor(noise, 0.6 * self._human)
        self._pointer = complex(*self.settings.screen) / 2
        self._places: dict[str, complex] = {}
        self._samples: list[Sample] = []
        self._at_s, self._button, self._held = 0.0, 0, False

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        action = arguments.get("action", name if name in ACTIONS else "drag" if "to_x" in arguments else "click")
        target = complex(arguments["x"], arguments["y"]) if "x" in arguments else self._place_of(name)
        width, scrolled = arguments.get("width", _TARGET_PX), 0
        self._at_s, self._button = 0.0, int(arguments.get("button", 0))
        self._reach(target, width)
        if action == "drag":
            target = complex(arguments["to_x"], arguments["to_y"]) if "to_x" in arguments else self._somewhere()
            self._press(True, self._click_s / 2)
            self._reach(target, width)
            self._press(False, self._click_s / 2)
        elif action == "scroll":
            notches = round(arguments.get("notches", 3))
            scrolled = notches * _NOTCH_PX
            for _ in range(abs(notches)):
                self._at_s += _NOTCH_S
                self._report("wheel", self._at_s, self._pointer, scrolled // abs(notches))
        else:
            for down in _PRESSES[action]:
                self._press(down, self._click_s / 2)
        duration_s = math.ceil(self._at_s * 1000) / 1000
        data = self._fields(action, self._pointer, scrolled)
        data["duration_s"] = duration_s
        samples = (*self._samples, Sample(duration_s, name, data))
        self._samples.clear()
        return Block(self.modality, samples, {"clientX": target.real, "clientY": target.imag})

    def improvise(self) -> Block | None:
        place = self._somewhere()
        return self.render(self.noise.choices(ACTIONS, (6, 1, 1, 1, 3))[0], x=place.real, y=place.imag)

    def _reach(self, target: complex, width: float) -> None:
        noise, start = self.noise, self._pointer
        bits = math.log2(abs(target - start) / width + 1)
        duration_s = self._seconds_per_bit * bits * noise.uniform(0.9, 1.1)
        end = target + self._human * width * complex(noise.triangular(-0.4, 0.4), noise.triangular(-0.4, 0.4))
        # The first thrust goes a little too far, and to one side.
        too_far, aside = noise.gauss(0.04, 0.03), noise.gauss(0.0, 0.02)
        if self._raw:
            self._trace(start, end, (end - start) * self._human * complex(too_far, aside), duration_s)
        self._pointer, self._at_s = end, self._at_s + duration_s

    def _trace(self, start: complex, end: complex, miss: complex, duration_s: float) -> None:
        thrust = _FIRST_THRUST if self._human else 1
        for at_s in sample_times(duration_s, self.settings.hz):
            share = at_s / duration_s
            place = start + (end + miss - start) * minimum_jerk(share / thrust) - miss * minimum_jerk(share * 2.5 - 1.5)
            self._report("pointermove", self._at_s + at_s, place + self._tremor.at(at_s))

    def _press(self, down: bool, after_s: float) -> None:
        self._held, self._at_s = down, self._at_s + after_s
        self._report("pointerdown" if down else "pointerup", self._at_s, self._pointer)

    def _report(self, kind: str, at_s: float, place: complex, scrolled: int = 0) -> None:
        if self._raw:
            self._samples.append(Sample(at_s, RAW, self._fields(kind, place, scrolled)))

    def _fields(self, kind: str, place: complex, scrolled: int) -> dict[str, Any]:
        width, height = self.settings.screen
        x, y = round(place.real), round(place.imag)
        return {
            "type": kind,
            "clientX": 0 if x < 0 else x if x < width else width - 1,
            "clientY": 0 if y < 0 else y if y < height else height - 1,
            "button": self._button,
            "buttons": _BUTTON_BITS[self._button] * self._held,
            "deltaY": scrolled,
            "pointerType": "mouse",
        }

    def _somewhere(self) -> complex:
        width, height = self.settings.screen
        return complex(width * self.noise.uniform(0.06, 0.94), height * self.noise.uniform(0.06, 0.94))

    def _place_of(self, name: str) -> complex:
        if name not in self._places and len(self._places) < _PLACES_KEPT:
            self._places[name] = self._somewhere()
        return self._places.get(name) or self._somewhere()
