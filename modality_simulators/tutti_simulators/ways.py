"""Where a body is at each moment of an act, so that its other sensors can agree with the one that acts."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

from tutti_simulators import geodesy
from tutti_simulators.body import Body

Pose = tuple[float, float, float, float]  # seconds into the act, latitude, longitude and heading


def pose_of(body: Body, at_s: float) -> Pose:
    return at_s, body.lat, body.lon, body.heading_deg


def body_at(way: Sequence[Pose], at_s: float, body: Body) -> tuple[Body, float]:
    """A copy of the body as it is then, and its speed."""
    place = bisect(way, at_s, key=itemgetter(0))
    (from_s, *before), (to_s, *after) = way[max(0, place - 1)], way[min(place, len(way) - 1)]
    share, (length_m, bearing_deg) = (
        (at_s - from_s) / (to_s - from_s or 1),
        geodesy.course(before[0], before[1], after[0], after[1]),
    )
    lat, lon = geodesy.destination(before[0], before[1], bearing_deg, share * length_m) if length_m else before[:2]
    heading_deg = (before[2] + share * geodesy.turn_between(before[2], after[2])) % 360
    return replace(body, lat=lat, lon=lon, heading_deg=heading_deg), length_m / (to_s - from_s or 1)
