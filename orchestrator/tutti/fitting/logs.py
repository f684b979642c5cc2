"""Reads a log of fixes or of compass readings, whichever its form, as arrays."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from tutti.errors import BadInput
from tutti.fitting.compass_csv import Readings, read_readings, readings_of
from tutti.fitting.estimates import Floats
from tutti_simulators import geodesy
from tutti_simulators.nmea_logs import read_moments
from tutti_simulators.routes import gpx_points, read_recording, unix_s

# Found among a receiver's binary messages too. Other sentences are most of a log, and slow to parse.
_SENTENCE = re.compile(r"\$[A-Z]{2}(?:GGA|GNS|RMC|GLL|ZDA),[^$*\n]{0,200}(?:\*\w\w)?")
_KNOT_M_S = 1852 / 3600
_SAID = ("satellites", "hdop", "speed_m_s", "course_deg")


@dataclass(frozen=True, slots=True)
class Fixes:
    """In the order of time. What the receiver did not say is NaN."""

    at_s: Floats
    lat: Floats
    lon: Floats
    satellites: Floats
    hdop: Floats
    speed_m_s: Floats
    course_deg: Floats
    voids: Floats  # how often it said that it had no fix, before this one
    notes: tuple[str, ...] = ()

    @property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.at_s)))

    def places_m(self) -> Any:
        """North and east as one number. Added up step by step, so that a steady course is a straight line."""
        lat = np.radians(self.lat[1:] + self.lat[:-1]) / 2
        squeeze = 1 - geodesy.ECCENTRICITY_SQUARED * np.sin(lat) ** 2
        across = geodesy.EQUATOR_DEGREE_M / np.sqrt(squeeze)
        north = np.diff(self.lat) * across * (1 - geodesy.ECCENTRICITY_SQUARED) / squeeze
        return np.cumsum(np.r_[0, north + 1j * ((np.diff(self.lon) + 180) % 360 - 180) * across * np.cos(lat)])


def read_sensor_log(path: Path, hz: float | None = None, unit: str | None = None) -> Fixes | Readings:
    try:
        text = read_recording(path)
        points = gpx_points(path, text.strip()) if text.lstrip().startswith("<") else None
    except ValueError as error:
        raise BadInput(str(error)) from None
    is_native = text.lstrip().startswith("{")
    if points is None and not (sentences := _SENTENCE.findall(text)) and not is_native:
        return read_readings(path, text, hz, unit)
    if hz or unit:
        raise BadInput(f"{path}: --hz and --unit are for a CSV of compass readings, which this is not")
    if points is not None:
        return _fixes(path, map(_of_point, points), 0)
    if not sentences:
        return _native(path, text)
    moments, skipped = read_moments("\n".join(sentences))
    rows = (
        (
            at_s,
            *it.place,
            *map((it.said | {"speed_m_s": it.said.get("knots", math.nan) * _KNOT_M_S}).get, _SAID),
            it.voids,
        )
        for at_s, it in moments
        if it.place
    )
    return _fixes(path, rows, skipped)


def _of_point(it: Any) -> Sequence[Any]:
    at_s = it.time and unix_s(it.time)
    speed, course = (getattr(it, key, None) for key in ("speed", "course"))  # which only a track has
    return at_s, it.latitude, it.longitude, it.satellites, it.horizontal_dilution, speed, course, 0


def _native(path: Path, text: str) -> Fixes | Readings:
    """What `simulate` writes by default."""
    rows, senders, skipped = [], set(), 0
    for line in filter(str.strip, text.split("\n")):
        try:
            event = orjson.loads(line)
            data, at_s = event["data"], event["t"] / 1e6
            keys = {"gps": ("lat", "lon", *_SAID), "magnetometer": ("x_ut", "y_ut", "z_ut")}[event["modality"]]
            senders.add((event["session"], event["modality"]))
            rows.append([at_s, *(float(data[key]) for key in keys)])
        except (ValueError, TypeError, LookupError):
            skipped += 1
    if len(senders) != 1 or not rows:
        raise BadInput(
            f"{path}: JSON must be the native events of one GPS receiver or compass; this has {len(senders)}"
        )
    if senders.pop()[1] == "gps":
        return _fixes(path, ([*row, 0] for row in rows), skipped)
    return readings_of(path, np.array(rows), skipped, [])


def _fixes(path: Path, rows: Iterable[Sequence[Any]], skipped: int) -> Fixes:
    table = np.array([[_figure(each) for each in row] for row in rows]).reshape(-1, 8)
    sound = (abs(table[:, 1]) <= 90) & (abs(table[:, 2]) <= 180) & table[:, 1:3].any(axis=1) & np.isfinite(table[:, 0])
    skipped, table = skipped + int((~sound).sum()), table[sound]
    table = table[np.unique(table[:, 0].round(3), return_index=True)[1]]
    said = f"{skipped:,} lines or points were skipped, as unsound or without a time" * bool(skipped)
    if len(table) < 2:
        raise BadInput(
            f"{path}: this log is too short to tell anything: it has no two fixes with times{said and '; '}{said}"
        )
    table[:, 0] -= table[0, 0]
    table[:, 3:5][(table[:, 3:5] <= 0) | (table[:, 3:5] >= 99)] = np.nan  # as receivers write what they do not know
    at_s, lat, lon, satellites, hdop, speed_m_s, course_deg, voids = table.T
    return Fixes(at_s, lat, lon, satellites, hdop, speed_m_s, course_deg, voids, (said,) * bool(said))


def _figure(value: float | None) -> float:
    return value if value is not None and abs(value) < 1e12 else math.nan
