"""A three-axis magnetometer in the Earth's field, and the compass heading that is worked out from it."""

import math
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, lru_cache
from random import Random
from typing import Annotated, Any, ClassVar, Literal

import pydantic

from tutti_simulators import geodesy
from tutti_simulators.body import Body
from tutti_simulators.movement import minimum_jerk, sample_times
from tutti_simulators.simulator import RAW, Argument, Block, Field, Sample, Settings, Simulator, named_or
from tutti_simulators.ways import pose_of

Vector = tuple[float, float, float]
_SETTLE_S = 0.05
DISTURBANCE_S = 3.0
_UNITS_PER_UT = 10_000  # the resolution of every device is a whole number of these
_LOOKING_ROUND_DEG_S = 10.0


@dataclass(frozen=True, slots=True, eq=False)
class Device:
    hard_iron: float = field(default=0, metadata={"meaning": "Hard iron: deviation of each axis's offset, µT"})
    soft_iron_share: float = field(default=0, metadata={"meaning": "Soft iron: deviation of each entry of its matrix"})
    noise: float = field(default=0, metadata={"meaning": "Noise: deviation of a reading, µT"})
    step: float = field(default=0.0001, metadata={"meaning": "Resolution, µT"})
    disturbance: float = field(default=0, metadata={"meaning": "Deviation of a disturbance, which lasts 3 s, µT"})
    disturbance_every_s: float = field(default=math.inf, metadata={"meaning": "Mean time between disturbances, s"})
    offset: Vector = field(default=(0, 0, 0), metadata={"own": "This device's hard iron: x, y and z, µT"})
    matrix: tuple[Vector, Vector, Vector] = field(
        default=((1, 0, 0), (0, 1, 0), (0, 0, 1)), metadata={"own": "This device's soft iron, row by row"}
    )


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


@lru_cache(maxsize=4096)
def _surroundings(
    lat: float, lon: float, alt_m: float, year: float, device: Device
) -> tuple[float, float, float, float, float, float]:
    """The Earth's field, its declination, and the declination and accuracy as a device reports them."""
    north, east, down = earth_field_ut(lat, lon, alt_m, year)
    declination_deg = math.degrees(math.atan2(east, north))
    error = math.hypot(device.hard_iron, device.noise, device.soft_iron_share * math.hypot(north, east, down))
    if own := _own_error(device, math.hypot(north, east, down)):
        error = math.hypot(error, own)
    accuracy_deg = math.degrees(math.atan2(2 * error, math.hypot(north, east)))
    return north, east, down, declination_deg, round(declination_deg, 2), round(accuracy_deg, 1)


def _own_error(device: Device, field_ut: float) -> float:
    """What one device's own iron adds to a level axis, as a deviation."""
    bent = [entry - (row == column) for row in (0, 1) for column, entry in enumerate(device.matrix[row])]
    return math.hypot(math.hypot(*device.offset[:2]) / math.sqrt(2), field_ut * math.hypot(*bent) / math.sqrt(6))


def _turned(a: float, b: float, angle_deg: float) -> tuple[float, float]:
    angle = angle_deg * geodesy.DEGREE_RAD
    cos, sin = math.cos(angle), math.sin(angle)
    return a * cos + b * sin, b * cos - a * sin


class MagnetometerSettings(Settings):
    hz: float = pydantic.Field(default=25, ge=0.01, le=100, description="Readings a second, at device level")
    profile: Annotated[
        Literal["ideal", "calibrated", "uncalibrated", "indoors"] | pydantic.InstanceOf[Device],
        named_or(Device, DEVICES),
    ] = pydantic.Field(
        default="calibrated", description="The device and its surroundings; see below. Or [a file](fitting.md)"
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
        profile = self.settings.profile
        self._device = device = DEVICES[profile] if isinstance(profile, str) else profile
        self._year = self.settings.year or datetime.now(UTC).year + 0.5
        self._turn_rate_deg_s = noise.uniform(240, 400)
        hard = [own + noise.gauss(0.0, device.hard_iron) for own in device.offset]
        soft = [entry + noise.gauss(0.0, device.soft_iron_share) for row in device.matrix for entry in row]
        self._iron = array("d", hard + soft)  # a fifth of the size of lists
        self._disturbance: Vector = 0.0, 0.0, 0.0
        self._disturbed_s = 0.0

    @classmethod
    def prepare(cls, settings: Settings, texts: Any) -> None:
        _world_magnetic_model()

    def perform(self, name: str, arguments: Mapping[str, Any]) -> Block:
        body, settings = self.body, self.settings
        start_deg, angle_deg = body.heading_deg, self._aim(arguments)
        left_s = duration_s = _SETTLE_S + abs(angle_deg) / self._turn_rate_deg_s
        samples, way = [], [pose_of(body, 0.0)]
        if settings.level == "device":
            period_s = 1 / settings.hz
            for at_s in sample_times(duration_s, settings.hz):
                body.heading_deg = (start_deg + angle_deg * minimum_jerk(at_s / duration_s)) % 360
                samples.append(Sample(at_s, RAW, self._read(period_s)))
                way.append(pose_of(body, at_s))
            left_s -= len(samples) * period_s
        body.heading_deg = (start_deg + angle_deg) % 360
        samples.append(Sample(duration_s, name, self._read(left_s)))
        way = [*way, pose_of(body, duration_s)] if settings.level == "device" else []
        return Block(self.modality, tuple(samples), {"heading_deg": body.heading_deg}, way=way or ())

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
        body = self.body
        # The field changes by about a part in ten thousand over a kilometre, and is slow to work out.
        alt_m = body.alt_m and round(body.alt_m, -2)
        x, y, z, declination_deg, told_deg, accuracy_deg = _surroundings(
            round(body.lat, 2), round(body.lon, 2), alt_m, self._year, self._device
        )
        if nearness := self._passing(elapsed_s):
            north, east, down = self._disturbance
            x, y, z = x + north * nearness, y + east * nearness, z + down * nearness
        x, y = _turned(x, y, body.heading_deg)
        if body.pitch_deg or body.roll_deg:
            z, x = _turned(z, x, body.pitch_deg)
            y, z = _turned(y, z, body.roll_deg)
            x, y, z = self._sensed(x, y, z)
            right, level_z = _turned(y, z, -body.roll_deg)
            ahead = _turned(level_z, x, -body.pitch_deg)[1]
        else:
            x, y, z = self._sensed(x, y, z)
            ahead, right = x, y
        heading_deg = math.atan2(-right, ahead) * geodesy.RADIAN_DEG + declination_deg
        return {
            "heading_deg": round(heading_deg * 10.0) % 3600 / 10,
            "declination_deg": told_deg,
            "accuracy_deg": accuracy_deg,
            "x_ut": x,
            "y_ut": y,
            "z_ut": z,
        }

    def _sensed(self, x: float, y: float, z: float) -> Vector:
        """What the device makes of the field along its axes."""
        gauss, noise, step = self.noise.gauss, self._device.noise, self._device.step
        hard_x, hard_y, hard_z, xx, xy, xz, yx, yy, yz, zx, zy, zz = self._iron
        units = round(step * _UNITS_PER_UT)
        return (
            round((xx * x + xy * y + xz * z + gauss(hard_x, noise)) / step) * units / _UNITS_PER_UT,
            round((yx * x + yy * y + yz * z + gauss(hard_y, noise)) / step) * units / _UNITS_PER_UT,
            round((zx * x + zy * y + zz * z + gauss(hard_z, noise)) / step) * units / _UNITS_PER_UT,
        )

    def _passing(self, elapsed_s: float) -> float:
        """Something of steel comes near and goes again. Returns how near it is, from 0 to 1."""
        if (left_s := self._disturbed_s - elapsed_s) > 0.0:
            self._disturbed_s = left_s
        elif self.noise.random() < elapsed_s / self._device.disturbance_every_s:
            gauss, size = self.noise.gauss, self._device.disturbance
            self._disturbance, self._disturbed_s = (gauss(0, size), gauss(0, size), gauss(0, size)), DISTURBANCE_S
        else:
            self._disturbed_s = 0.0
            return 0.0
        return math.sin(math.pi * self._disturbed_s / DISTURBANCE_S) ** 2
