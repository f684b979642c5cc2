"""What goes wrong with a sensor itself, apart from its usual errors."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from tutti_simulators import geodesy
from tutti_simulators.simulator import Block, Sample

KINDS = FROZEN, JUMP, DRIFT, ROLLOVER, DRAGGED, SATURATED = (
    "frozen",
    "clock_jump",
    "clock_drift",
    "week_rollover",
    "dragged",
    "saturated",
)
_ROLLOVER_S = 1024 * 7 * 86_400  # a GPS week's number has ten bits
_MAGNET_SHARE = 3.0  # of the sensor's range: the field of what has come near
_AXES = ("x_ut", "y_ut", "z_ut")


@dataclass(frozen=True, slots=True)
class Fault:
    """Each pair is a range that a device draws from."""

    kind: str
    chance: float = 1.0
    at_s: tuple[float, float] = (0.0, 0.0)
    lasts_s: tuple[float, float] | None = None  # None for ever
    size: tuple[float, float] = (0.0, 0.0)  # seconds of a jump, a share of drift, m/s of a drag, or a range in µT
    bearing_deg: tuple[float, float] = (0.0, 360.0)


@dataclass(slots=True)
class _Spell:
    kind: str
    start_s: float
    end_s: float
    size: float
    bearing_deg: float
    has_begun: bool = False


class Hardware:
    """One device. Leaving a kind out with `spared` changes nothing of the others."""

    def __init__(
        self,
        faults: Sequence[Fault],
        random: Random,
        spared: Collection[str] = (),
        on_begin: Callable[[str], None] = lambda kind: None,
    ) -> None:
        self._on_begin, self._spells = on_begin, list[_Spell]()
        self._latest: dict[frozenset[str], dict[str, Any]] = {}  # of each form of reading, the last that was not frozen
        for fault in faults:
            befalls, start_s = random.random() < fault.chance, random.uniform(*fault.at_s)
            end_s = start_s + (random.uniform(*fault.lasts_s) if fault.lasts_s else math.inf)
            spell = _Spell(fault.kind, start_s, end_s, random.uniform(*fault.size), random.uniform(*fault.bearing_deg))
            self._spells += [spell] * (befalls and fault.kind not in spared)

    def block(self, block: Block, start_s: float) -> Block:
        return replace(block, samples=tuple(self.sample(each, start_s + each.offset_s) for each in block.samples))

    def sample(self, sample: Sample, at_s: float) -> Sample:
        """`at_s` is since the device was switched on."""
        data, clock_s, is_frozen = sample.data, 0.0, False
        for spell in (each for each in self._spells if each.start_s <= max(0.0, at_s) < each.end_s):
            if not spell.has_begun:
                spell.has_begun = True
                self._on_begin(spell.kind)
            since_s, is_frozen = at_s - spell.start_s, is_frozen or spell.kind == FROZEN
            clock_s += {JUMP: spell.size, DRIFT: spell.size * since_s, ROLLOVER: -_ROLLOVER_S}.get(spell.kind, 0.0)
            if spell.kind == DRAGGED:
                data = _dragged(data, spell.bearing_deg, spell.size, since_s)
            elif spell.kind == SATURATED:
                data = _saturated(data, spell.bearing_deg, spell.size)
        if is_frozen:
            data = self._latest.setdefault(frozenset(data), data)
        else:
            self._latest[frozenset(data)] = data
        return Sample(sample.offset_s, sample.name, data, clock_s)


def _dragged(fix: dict[str, Any], bearing_deg: float, speed_m_s: float, since_s: float) -> dict[str, Any]:
    """As a spoofer does it: the speed and the course agree with the false way, and the accuracy stays good."""
    lat, lon = geodesy.destination(fix["lat"], fix["lon"], bearing_deg, speed_m_s * since_s)
    ways = ((fix["speed_m_s"], fix["course_deg"]), (speed_m_s, bearing_deg))
    north, east = (sum(speed * part(math.radians(angle)) for speed, angle in ways) for part in (math.cos, math.sin))
    moving = {"speed_m_s": round(math.hypot(north, east), 2), "course_deg": _tenths(math.atan2(east, north))}
    return fix | {"lat": round(lat, 7), "lon": round(lon, 7)} | moving


def _saturated(reading: dict[str, Any], bearing_deg: float, range_ut: float) -> dict[str, Any]:
    """A magnet that is fixed to the device drives its axes to the end of their range, so the heading sticks."""
    signs = math.cos(math.radians(bearing_deg)), math.sin(math.radians(bearing_deg)), 1.0
    fields = (
        reading[axis] + math.copysign(_MAGNET_SHARE * range_ut, sign) for axis, sign in zip(_AXES, signs, strict=True)
    )
    x, y, z = (round(min(max(each, -range_ut), range_ut), 4) for each in fields)
    heading_deg = _tenths(math.atan2(-y, x) + math.radians(reading["declination_deg"]))
    return reading | {"x_ut": x, "y_ut": y, "z_ut": z, "heading_deg": heading_deg}


def _tenths(angle: float) -> float:
    return round(math.degrees(angle) * 10) % 3600 / 10
