"""A way to follow, from a GPX track or route or from an NMEA log."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from tutti_simulators import geodesy
from tutti_simulators.nmea_logs import Fix, read_log

MAX_BYTES = 32 << 20
_FASTEST_M_S = 350.0  # recorded times that need more than this are not believed
_HIGHEST_M = 1e6


class Point(NamedTuple):
    lat: float
    lon: float
    alt_m: float | None = None
    at_s: float | None = None


@dataclass(frozen=True, slots=True)
class Route:
    points: tuple[Point, ...]
    along_m: tuple[float, ...]  # to each point
    bearings_deg: tuple[float, ...]  # from each point to the next
    times_s: tuple[float, ...]  # from the first point; empty if the file's times are missing or useless
    skipped: int = 0  # lines or points that could not be used

    @classmethod
    def through(cls, points: Sequence[Point], skipped: int = 0) -> "Route":
        legs = [geodesy.course(a.lat, a.lon, b.lat, b.lon) for a, b in pairwise(points)]
        times = [point.at_s for point in points if point.at_s is not None]
        spans = [later - earlier for earlier, later in pairwise(times)]
        along_m = tuple(accumulate((length for length, _ in legs), initial=0.0))
        timed = len(times) == len(points) > 1 and min(spans) >= 0 and along_m[-1] < _FASTEST_M_S * sum(spans)
        times_s = tuple(at_s - times[0] for at_s in times) if timed else ()
        return cls(tuple(points), along_m, (*(bearing for _, bearing in legs), 0.0), times_s, skipped)

    def along_at(self, elapsed_s: float) -> float:
        """How far the recording had come."""
        leg = bisect_right(self.times_s, elapsed_s) - 1
        if leg >= len(self.points) - 1:
            return self.along_m[-1]
        share = (elapsed_s - self.times_s[leg]) / (self.times_s[leg + 1] - self.times_s[leg])
        return self.along_m[leg] + share * (self.along_m[leg + 1] - self.along_m[leg])

    def place_at(self, along_m: float) -> tuple[float, float, float | None, float | None]:
        """Latitude, longitude, altitude and course. Past its end, the last point, with no course."""
        leg = bisect_right(self.along_m, along_m) - 1
        start = self.points[leg]
        if leg == len(self.points) - 1:
            return start.lat, start.lon, start.alt_m, None
        gone_m, end = along_m - self.along_m[leg], self.points[leg + 1]
        alt_m = start.alt_m
        if alt_m is not None and end.alt_m is not None:
            alt_m += (end.alt_m - alt_m) * gone_m / (self.along_m[leg + 1] - self.along_m[leg])
        return *geodesy.destination(start.lat, start.lon, self.bearings_deg[leg], gone_m), alt_m, self.bearings_deg[leg]


def read_recording(path: Path) -> str:
    """Raises ValueError, with the file's name and the cause."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise ValueError(f"{path}: this file is larger than the limit of {MAX_BYTES >> 20} MiB")
    if "\0" in text[:4]:
        raise ValueError(f"{path}: this file is not UTF-8 text; save it as UTF-8")
    return text


def read_route(path: Path) -> Route:
    """Raises ValueError, likewise."""
    text = read_recording(path)
    found, skipped = _from_gpx(path, text.strip()) if text.lstrip().startswith("<") else read_log(text)
    points = [
        Point(lat, lon, alt_m if alt_m is not None and abs(alt_m) < _HIGHEST_M else None, at_s)
        for lat, lon, alt_m, at_s in found
        if abs(lat) <= 90 and abs(lon) <= 180
    ]
    skipped += len(found) - len(points)
    if not points:
        said = f" ({skipped:,} lines or points could not be read)" * bool(skipped)
        raise ValueError(f"{path}: this file has no positions{said}; a GPX track or route, or an NMEA log, is needed")
    return Route.through(points, skipped)


def _from_gpx(path: Path, text: str) -> tuple[list[Fix], int]:
    return [
        (p.latitude, p.longitude, p.elevation, unix_s(p.time) if p.time else None) for p in gpx_points(path, text)
    ], 0


def gpx_points(path: Path, text: str) -> list[Any]:
    import gpxpy
    from gpxpy.gpx import GPXException

    if "<!ENTITY" in text:
        raise ValueError(f"{path}: this file declares XML entities, which are never expanded")
    try:
        gpx = gpxpy.parse(text)
    except (GPXException, RecursionError, ValueError, OverflowError) as error:
        raise ValueError(f"{path}: this is not valid GPX: {error}") from None
    tracked: list[Any] = [point for track in gpx.tracks for segment in track.segments for point in segment.points]
    return tracked or [point for route in gpx.routes for point in route.points] or gpx.waypoints


def unix_s(moment: datetime) -> float | None:
    """GPX's times are in UTC, unless they say otherwise."""
    try:
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:  # an offset of a day or more
        return None
