import json

import pytest
from pynmeagps import NMEAReader

from tutti_simulators.geoid import geoid_height_m
from tutti_simulators.gpsd import encode_gpsd
from tutti_simulators.nmea import encode_nmea


@pytest.mark.parametrize(
    ("lat", "lon", "height_m"),
    [(0, 0, 17), (51.5, 0, 46), (40.7, -74, -33), (4.7, 78.8, -106), (90, 180, 15), (-90, -180, -30)],
)
def test_sea_level_is_where_surveys_have_it(lat, lon, height_m):
    assert geoid_height_m(lat, lon) == pytest.approx(height_m, abs=3)


def test_gpsd_and_nmea_give_the_height_above_sea_level_and_above_the_ellipsoid():
    fix = dict(lat=0, lon=0, alt_m=100, speed_m_s=0, course_deg=0, accuracy_m=1, hdop=1, satellites=4)  # noqa: C408
    report, sentence = (
        json.loads(*encode_gpsd("gps", "fix", fix, 0)),
        NMEAReader.parse(encode_nmea("gps", "fix", fix, 0)[0]),
    )
    assert (report["altMSL"], report["altHAE"], report["geoidSep"]) == (100, 117, 17)
    assert (sentence.alt, sentence.sep) == (100, 17)
