"""Reads a sensor's profile from a file, as `tutti fit` writes it or a person does."""

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from zlib import crc32

from tutti.errors import BadInput, nearest
from tutti.files import parse_toml, read_text
from tutti_simulators.magnetometer import DEVICES, Device
from tutti_simulators.receiver import SKIES, Sky

NAMED: dict[str, Mapping[str, Sky | Device]] = {"gps": SKIES, "magnetometer": DEVICES}
USUAL = {"gps": "open_sky", "magnetometer": "calibrated"}  # whose values stand for the keys that a file leaves out
RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "gps": {
        "error_m": (0, 1000),
        "memory_s": (0.01, 1e6),
        "satellites": (1, 99),
        "geometry": (0.1, 500),
        "first_fix_s": (0, 3600),
        "loss_every_s": (10, math.inf),  # any less, and a slow receiver would never have a fix
        "loss_s": (0, 3600),
        "reflection_every_s": (1, math.inf),
        "reflection_m": (0, 10_000),
    },
    "magnetometer": {
        "hard_iron": (0, 10_000),
        "soft_iron_share": (0, 1),
        "noise": (0, 1000),
        "step": (0.0001, 100),
        "disturbance": (0, 10_000),
        "disturbance_every_s": (0.1, math.inf),
        "offset": (-10_000, 10_000),
        "matrix": (-10, 10),
    },
}
_SHAPES = {
    "satellites": "two whole numbers, the least and the most,",
    "first_fix_s": "two numbers, the least and the most,",
    "offset": "three numbers",
    "matrix": "three rows of three numbers",
}


@dataclass(slots=True)
class Profiles:
    """The files that one suite names. With `copies`, a run's folder, they are read from there."""

    folder: Path
    copies: Path | None = None
    texts: dict[str, str] = field(default_factory=dict)  # by the name of the copy
    _read: dict[str, Sky | Device] = field(default_factory=dict)

    def read_into(self, modality: str, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        name = settings.get("profile")
        if modality not in NAMED or not isinstance(name, str) or name.replace("-", "_") in NAMED[modality]:
            return settings
        copy = f"{modality}-profile-{crc32(name.encode(errors='replace')):08x}.toml"
        path = self.copies / copy if self.copies else self.folder / name
        if not name.isprintable() or not (name.lower().endswith(".toml") or os.path.isfile(path)):  # noqa: PTH113
            return settings
        if copy not in self._read:  # a design may name it in thousands of rows
            self.texts[copy] = read_text(path)
            self._read[copy] = parse_profile(path, self.texts[copy], modality)
        return {**settings, "profile": self._read[copy]}


def parse_profile(path: Path, text: str, modality: str) -> Sky | Device:
    try:
        given = parse_toml(text)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    if given.pop("modality", None) != modality:
        raise BadInput(f'{path}: this is no profile for {modality}, which has the line modality = "{modality}"')
    usual, ranges, problems = NAMED[modality][USUAL[modality]], RANGES[modality], []
    for key, value in given.items():
        if key not in ranges:
            problems.append(f"unknown key {key[:40]!r}; did you mean `{nearest(key, ranges, 0)}`?")
        elif not _fits(value, getattr(usual, key), *ranges[key]) or _is_no_range(key, value):
            low, high = ranges[key]
            within = f"from {low:,g}, or inf for never" if high == math.inf else f"from {low:,g} to {high:,.0f}"
            problems.append(f"`{key}` must be {_SHAPES.get(key, 'a number')} {within}")
    if not problems:
        profile = replace(usual, **{key: _frozen(value) for key, value in given.items()})
        if not (problems := list(_clashes(profile))):
            return profile
    raise BadInput("\n".join(f"{path}: {problem}" for problem in problems[:20]))


def _fits(value: Any, like: Any, low: float, high: float) -> bool:
    if isinstance(like, tuple):
        is_alike = isinstance(value, list) and len(value) == len(like)
        return is_alike and all(_fits(each, like[0], low, high) for each in value)
    return type(value) in (int, float) and low <= value <= high and not 1e300 < value < math.inf


def _is_no_range(key: str, value: Any) -> bool:
    if key == "satellites" and any(isinstance(each, float) for each in value):
        return True
    return key in ("satellites", "first_fix_s") and bool(value[0] > value[1])


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _clashes(profile: Sky | Device) -> Iterator[str]:
    if isinstance(profile, Device):
        if not math.isclose(profile.step, round(profile.step, 4)):
            yield "`step` must be a multiple of 0.0001"
        pairs = [("disturbance_every_s", "disturbance")]
    else:
        if not profile.error_m and (profile.first_fix_s[1] or profile.loss_s or profile.reflection_m):
            yield "with `error_m = 0` the receiver is ideal, and has no wait, loss or jump; make it 0.01"
        pairs = [("loss_every_s", "loss_s"), ("reflection_every_s", "reflection_m")]
    for every, size in pairs:
        if (getattr(profile, every) < math.inf) != bool(getattr(profile, size)):
            yield f"`{every}` and `{size}` go together: give both a value above 0, or make them inf and 0"
