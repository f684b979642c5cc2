"""A three-axis magnetometer in the Earth's field, and the compass heading that is worked out from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, lru_cache
from random import Random
from typing import Any, ClassVar, Literal

import pydantic

from tutti_simulators import geodesy
from tutti_simulators.body import Body
from tutti_simulators.movement import minimum_jerk, sample_times
from tutti_simulators.simulator import RAW, Argument, Block, Field, Sample, Settings, Simulator

Vector = tuple[float, float, float]
_SETTLE_S = 0.05
_DISTURBANCE_S = 3.0
_LOOKING_ROUND_DEG_S = 10.0


@dataclass(frozen=True, slots=True)
class Device:
    hard_iron: float = field(default=0, metadata={"meaning": "Hard iron: deviation of each axis's offset, µT"})
    soft_iron_share: float = field(default=0, metadata={"meaning": "Soft iron: deviation of each entry of its matrix"})
    noise: float = field(default=0, metadata={"meaning": "Noise: deviation of a reading, µT"})
    step: float = field(default=0.0001, metadata={"meaning": "Resolution, µT"})
    disturbance: float = field(default=0, metadata={"meaning": "Deviation of a disturbance, which lasts 3 s, µT"})
    disturbance_every_s: float = field(default=math.inf, metadata={"meaning": "Mean time between disturbances, s"})


DEVICES = {
    "ideal": Device(),
    "calibrated": Device(0.3, 0.004, 0.2, 0.15),
    "uncalibrated": Device(8, 0.05, 0.3, 0.15),
    "indoors": Device(0.3, 0.004, 0.3, 0.15, 12, 15),
}


@cache
def _world_magnetic_model() -> Any:
    from pygeomag import GeoMag

    return GeoMag(coefficients_file="wmm/WMM_2025.COF")


@lru_cache(maxsize=4096)
def earth_field_ut(lat: float, lon: float, alt_m: float, year: float) -> Vector:
    """North, east and down. Outside 2025 to 2030 the model is extrapolated."""
    found = _world_magnetic_model().calculate(lat, lon, alt_m / 1000, year, allow_date_outside_lifespan=True)
    return found.x / 1000, found.y / 1000, found.z / 1000


def _turned(a: float, b: float, angle_deg: float) -> tuple[float, float]:
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    return a * cos + b * sin, b * cos - a * sin


class MagnetometerSettings(Settings):
    hz: float = pydantic.Field(default=25, ge=0.01, le=100, description="Readings a second, at device level")
    profile: Literal["ideal", "calibrated", "uncalibrated", "indoors"] = pydantic.Field(
        default="calibrated", description="The device and its surroundings; see below"
    )
    year: float | None = pydantic.Field(
        default=None, ge=2000, le=2100, description="Of the field. By default, mid-year"
    )


class Magnetometer(Simulator):
    modality = "magnetometer"
    settings_type = MagnetometerSettings
    settings: MagnetometerSettings
    arguments: ClassVar = {
        "turn": Argument(float, "Degrees to turn; clockwise is positive", -3600, 3600),
        "heading": Argument(float, "Direction to turn to, from true north"),
        "pitch": Argument(float, "Degrees to look up", -89, 89),
        "roll": Argument(float, "Degrees to lean to the right", -180, 180),
    }
    rivals = (("turn", "heading"),)
    fields: ClassVar = {
        "heading_deg": Field(float, "Clockwise from true north, 0 up to 360, with the tilt taken out"),
        "declination_deg": Field(float, "From true to magnetic north; east is positive"),
        "accuracy_deg": Field(float, "Error that 95% of undisturbed readings stay within"),
        "x_ut": Field(float, "The field forwards, in microtesla"),
        "y_ut": Field(float, "To the right"),
        "z_ut": Field(float, "Downwards"),
    }

    def __init__(self, body: Body, noise: Random, settings: Settings | None = None) -> None:
        super().__init__(body, noise, settings)
        self._device = device = DEVICES[self.settings.profile]
        self._year = self.settings.year or datetime.now(UTC).year + 0.5
        self._turn_rate_deg_s = noise.uniform(240, 400)
        self._hard_iron = [noise.gauss(0, device.hard_iron) for _ in range(3)]
        self._soft_iron = [[(r == c) + noise.gauss(0, device.soft_iron_share) for c in range(3)] for r in range(3)]
        self._disturbance, self._disturbed_s = [0.0] * 3, 0.0

    @classmethod
    def prepare(cls, settings: Settings, texts: Any) -> None:
        _world_magnetic_model()

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        start_deg, angle_deg = self.body.heading_deg, self._aim(arguments)
        duration_s = _SETTLE_S + abs(angle_deg) / self._turn_rate_deg_s
        samples, period_s = [], 1 / self.settings.hz
        for at_s in sample_times(duration_s, self.settings.hz) if self.settings.level == "device" else ():
            self.body.heading_deg = (start_deg + angle_deg * minimum_jerk(at_s / duration_s)) % 360
            samples.append(Sample(at_s, RAW, self._read(period_s)))
        self.body.heading_deg = (start_deg + angle_deg) % 360
        samples.append(Sample(duration_s, name, self._read(duration_s - len(samples) * period_s)))
        return Block(self.modality, tuple(samples), {"heading_deg": self.body.heading_deg})

    def sample(self, name: str, elapsed_s: float, /, **arguments: Any) -> Sample | None:
        self.check(arguments)
        self.body.turn(self._aim(arguments))
        return Sample(elapsed_s, name, self._read(elapsed_s))

    def improvise(self) -> Block | None:
        period_s, name = 1 / self.settings.hz, RAW if self.settings.level == "device" else "heading"
        sample = Sample(period_s, name, self._read(period_s))
        self.body.turn(_LOOKING_ROUND_DEG_S * period_s)
        return Block(self.modality, (sample,))

    def _aim(self, arguments: Mapping[str, Any]) -> float:
        """Tilts the body, and returns how far it is to turn."""
        body = self.body
        body.pitch_deg, body.roll_deg = arguments.get("pitch", body.pitch_deg), arguments.get("roll", body.roll_deg)
        if "heading" in arguments:
            return geodesy.turn_between(body.heading_deg, arguments["heading"])
        return float(arguments.get("turn", 0))

    def _read(self, elapsed_s: float) -> dict[str, Any]:
        body, device = self.body, self._device
        # The field changes by about a part in ten thousand over a kilometre, and is slow to work out.
        north, east, down = earth_field_ut(round(body.lat, 2), round(body.lon, 2), round(body.alt_m, -2), self._year)
        x, y, z = (part + extra for part, extra in zip((north, east, down), self._passing(elapsed_s), strict=True))
        x, y = _turned(x, y, body.heading_deg)
        z, x = _turned(z, x, body.pitch_deg)
        y, z = _turned(y, z, body.roll_deg)
        x, y, z = (
            round(
                round((a * x + b * y + c * z + self.noise.gauss(offset, device.noise)) / device.step) * device.step, 4
            )
            for (a, b, c), offset in zip(self._soft_iron, self._hard_iron, strict=True)
        )
        right, level_z = _turned(y, z, -body.roll_deg)
        ahead = _turned(level_z, x, -body.pitch_deg)[1]
        declination_deg, strength = math.degrees(math.atan2(east, north)), math.hypot(north, east, down)
        error = math.hypot(device.hard_iron, device.noise, device.soft_iron_share * strength)
        return {
            "heading_deg": round((math.degrees(math.atan2(-right, ahead)) + declination_deg) * 10) % 3600 / 10,
            "declination_deg": round(declination_deg, 2),
            "accuracy_deg": round(math.degrees(math.atan2(2 * error, math.hypot(north, east))), 1),
            "x_ut": x,
            "y_ut": y,
            "z_ut": z,
        }

    def _passing(self, elapsed_s: float) -> list[float]:
        """Something of steel that comes near and goes again."""
        self._disturbed_s = max(0, self._disturbed_s - elapsed_s)
        if not self._disturbed_s and self.noise.random() < elapsed_s / self._device.disturbance_every_s:
            self._disturbance = [self.noise.gauss(0, self._device.disturbance) for _ in range(3)]
            self._disturbed_s = _DISTURBANCE_S
        nearness = math.sin(math.pi * self._disturbed_s / _DISTURBANCE_S) ** 2
        return [part * nearness for part in self._disturbance]
