"""NMEA 0183 sentences, as a receiver and a compass write them."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import reduce
from operator import xor
from typing import Any

from tutti_simulators.geoid import geoid_height_m

_KNOTS_PER_M_S = 3600 / 1852
_VDOP_PER_HDOP = 1.6


def encode_nmea(modality: str, name: str, data: dict[str, Any], unix_s: float) -> list[bytes]:
    bodies = _position(data, unix_s) if modality == "gps" else _heading(data) if modality == "magnetometer" else ()
    return [b"$%s*%02X\r\n" % (body, reduce(xor, body)) for body in map(str.encode, bodies)]


def _angle(degrees: float, width: int, signs: str) -> str:
    """Rounded as a whole, so that minutes never come out as 60."""
    whole, minutes = divmod(round(abs(degrees) * 600_000), 600_000)
    return f"{whole:0{width}d}{minutes / 10_000:07.4f},{signs[degrees < 0]}"


def _position(fix: dict[str, Any], unix_s: float) -> Iterator[str]:
    moment = datetime.fromtimestamp(round(unix_s, 2), UTC)
    clock = f"{moment:%H%M%S}.{moment.microsecond // 10_000:02d}"
    place = f"{_angle(fix['lat'], 2, 'NS')},{_angle(fix['lon'], 3, 'EW')}"
    knots, course, hdop = f"{fix['speed_m_s'] * _KNOTS_PER_M_S:.2f}", f"{fix['course_deg']:.1f}", fix["hdop"]
    numbers = [f"{2 * number + 1:02d}" for number in range(fix["satellites"])]
    heights = f"{fix['alt_m']:.1f},M,{geoid_height_m(fix['lat'], fix['lon']):.1f},M"
    yield f"GPGGA,{clock},{place},1,{len(numbers):02d},{hdop:.1f},{heights},,"
    yield f"GPRMC,{clock},A,{place},{knots},{course},{moment:%d%m%y},,,A"
    vdop = hdop * _VDOP_PER_HDOP
    yield f"GPGSA,A,3,{','.join((numbers + [''] * 12)[:12])},{math.hypot(hdop, vdop):.1f},{hdop:.1f},{vdop:.1f}"
    # The sky is made up: evenly spread, and the higher the stronger.
    sky = [f"{n},{(up := 15 + int(n) * 23 % 70):02d},{int(n) * 137 % 360:03d},{30 + up // 5}" for n in numbers]
    for first in range(0, len(sky), 4):
        yield f"GPGSV,{math.ceil(len(sky) / 4)},{first // 4 + 1},{len(sky):02d},{','.join(sky[first : first + 4])}"
    yield f"GPVTG,{course},T,,M,{knots},N,{fix['speed_m_s'] * 3.6:.2f},K,A"


def _heading(reading: dict[str, Any]) -> Iterator[str]:
    declination = reading["declination_deg"]
    magnetic = round((reading["heading_deg"] - declination) * 10) % 3600 / 10
    yield f"HCHDG,{magnetic:.1f},,,{abs(declination):.1f},{'EW'[declination < 0]}"
    yield f"HCHDT,{reading['heading_deg']:.1f},T"
