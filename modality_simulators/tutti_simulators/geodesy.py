"""Distances and bearings on WGS84, in metres and in degrees clockwise from true north.

An exact geodesic costs about forty times as much as the mid-latitude formula. Within `_NEAR_M`, and away
from the poles, the two agree to a centimetre, so the cheap one serves there.

Whole numbers are written as floats here, as Python does arithmetic on two floats twice as fast as on a mixture.
"""

from functools import lru_cache
from math import atan2, cos, degrees, hypot, radians, sin, sqrt

from geographiclib.geodesic import Geodesic

_NEAR_M = 2000.0
STEP_M = 40.0
POLAR_DEG = 80.0
DEGREE_RAD = radians(1)
RADIAN_DEG = degrees(1)
EQUATOR_DEGREE_M = radians(Geodesic.WGS84.a)
ECCENTRICITY_SQUARED: float = Geodesic.WGS84.f * (2 - Geodesic.WGS84.f)
_AXES_RATIO_SQUARED = 1 - ECCENTRICITY_SQUARED


def turn_between(from_deg: float, to_deg: float) -> float:
    """The shorter turn from one direction to another, in [-180, 180)."""
    return (to_deg - from_deg + 180) % 360 - 180


def _metres_per_degree(lat: float) -> tuple[float, float]:
    """Northwards and eastwards."""
    cosine = cos(lat * DEGREE_RAD)
    squeeze = 1.0 - ECCENTRICITY_SQUARED * (1.0 - cosine * cosine)
    across = EQUATOR_DEGREE_M / sqrt(squeeze)
    return across * _AXES_RATIO_SQUARED / squeeze, across * cosine


def _require_latitude(lat: float) -> None:
    if not -90 <= lat <= 90:
        raise ValueError(f"{lat} is not a latitude")


@lru_cache(maxsize=16)  # a model asks for the distance, then for the bearing
def course(lat1: float, lon1: float, lat2: float, lon2: float) -> tuple[float, float]:
    """The distance to the second place, and the bearing on which to set out."""
    if abs(lat1) < POLAR_DEG:
        cosine = cos(middle := (lat1 + lat2) * 0.5 * DEGREE_RAD)
        across = EQUATOR_DEGREE_M / sqrt(squeeze := 1.0 - ECCENTRICITY_SQUARED * (1.0 - cosine * cosine))
        dlon = (lon2 - lon1 + 180.0) % 360.0 - 180.0
        north_m, east_m = (lat2 - lat1) * (across * _AXES_RATIO_SQUARED / squeeze), dlon * (across * cosine)
        if (distance_m := hypot(north_m, east_m)) < _NEAR_M:
            return distance_m, (atan2(east_m, north_m) * RADIAN_DEG - dlon * sin(middle) * 0.5) % 360.0
    _require_latitude(lat1)
    _require_latitude(lat2)
    line = Geodesic.WGS84.Inverse(lat1, lon1, lat2, lon2)
    return line["s12"], line["azi1"] % 360


def distance(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    return course(lat1, lon1, lat2, lon2)[0]


def bearing(lat1: float, lon1: float, lat2: float, lon2: float) -> float:
    return course(lat1, lon1, lat2, lon2)[1]


def shifted(lat: float, lon: float, north_m: float, east_m: float) -> tuple[float, float]:
    """Within `STEP_M`, the ground is flat to a millimetre."""
    if -POLAR_DEG < lat < POLAR_DEG and north_m * north_m + east_m * east_m < STEP_M * STEP_M:
        north, east = _metres_per_degree(lat)
        return lat + north_m / north, (lon + east_m / east + 180.0) % 360.0 - 180.0
    return destination(lat, lon, degrees(atan2(east_m, north_m)), hypot(north_m, east_m))


@lru_cache(maxsize=16)  # a model asks for the latitude, then for the longitude
def destination(lat: float, lon: float, bearing_deg: float, distance_m: float) -> tuple[float, float]:
    if abs(lat) < POLAR_DEG and abs(distance_m) < _NEAR_M:
        dlat = dlon = 0.0
        for _ in range(2):  # the middle of the way depends on its end
            middle = lat + dlat * 0.5
            north, east = _metres_per_degree(middle)
            direction = (bearing_deg + dlon * sin(middle * DEGREE_RAD) * 0.5) * DEGREE_RAD
            dlat, dlon = distance_m * cos(direction) / north, distance_m * sin(direction) / east
        return lat + dlat, turn_between(0, lon + dlon)
    _require_latitude(lat)
    line = Geodesic.WGS84.Direct(lat, lon, bearing_deg, distance_m)
    return line["lat2"], line["lon2"]
