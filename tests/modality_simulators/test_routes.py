from functools import reduce
from operator import xor

import pytest

from tests.rig import needs
from tutti_simulators.routes import read_route

POINTS = """
<trkpt lat="45" lon="5"><ele>200</ele><time>2020-01-01T10:00:00Z</time></trkpt>
<trkpt lat="45.001" lon="5"><ele>210</ele><time>2020-01-01T10:00:50Z</time></trkpt>"""
GPX = f'<?xml version="1.0" encoding="UTF-8"?>\n<gpx version="1.1"><trk><trkseg>{POINTS}</trkseg></trk></gpx>\n'


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def fix(clock, minutes, status="A", day="010101"):
    return sentence(f"GPRMC,{clock},{status},33{minutes:07.4f},S,15112.0000,E,1.0,90.0,{day},,")


@pytest.fixture
def read(tmp_path):
    def reading(content):
        (tmp_path / "way").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_route(tmp_path / "way")

    return reading


@pytest.mark.parametrize("saved", [GPX, "\n" + GPX, GPX.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_track_is_followed_at_its_recorded_pace(read, saved):
    route = read(saved)
    assert route.place_at(route.along_at(25)) == pytest.approx((45.0005, 5, 205, 0))


def test_times_that_go_backwards_are_not_believed(read):
    assert read(GPX.replace("10:00:50", "09:00:00")).times_s == ()


def test_a_logs_bad_lines_are_skipped_and_counted_and_midnight_passes(read):
    bad = [fix("235958", 9)[:-4] + "00\r\n", "$GPRMC,2359\r\n", "noise\r\n"]
    route = read(
        "".join(["# a header\n", fix("235959", 1), *bad, fix("000000", 9, "V"), fix("000001", 1.001, day="020101")])
    )
    assert (route.skipped, route.times_s) == (3, (0, 2))
    assert route.points[0][:2] == pytest.approx((-33 - 1 / 60, 151.2))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no positions"),
        (GPX.replace(POINTS, ""), "has no positions"),
        (sentence("HCHDT,1.0,T") + "words\n", r"has no positions \(1 lines"),
        (GPX[:-20], "not valid GPX"),
        (GPX.encode("utf-16"), "save it as UTF-8"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "never expanded"),
    ],
)
def test_a_file_that_gives_no_way_says_why(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("name", "points", "timed"),
    [("around-visnjan-with-car.gpx", 104, True), ("route.gpx", 55, False), ("Mojstrovka.gpx", 184, False)],
)
def test_real_tracks_are_read_whole(name, points, timed):
    route = read_route(needs.shared(f"geo/{name}"))
    assert (len(route.points), bool(route.times_s), route.skipped) == (points, timed, 0)


def undated(clock, minutes, kind="GGA", alt="10.0"):
    rest = {"GGA": f"1,08,0.9,{alt},M,0.0,M,,", "GNS": f"AN,08,0.9,{alt},0.0,,,V"}[kind]
    return sentence(f"GN{kind},{clock},33{minutes:07.4f},S,15112.0000,E,{rest}")


@pytest.mark.parametrize(
    ("log", "hours"),
    [
        ([fix("170000", 1), fix("080000", 2, day="020101")], 15),
        ([fix("080000", 2, day="030101"), fix("170000", 1)], 39),
        ([fix("170000", 1), fix("170000", 2, day="020101")], 24),
        ([undated("170000", 1), fix("170000", 1), undated("180000", 2), fix("180000", 2, day="020101")], 25),
        ([fix("170000", 1), undated("180000", 2), sentence("GPZDA,180001,03,01,2001,00,00")], 49),
        ([undated("230000", 1), fix("010000", 2)], 2),
        ([undated("170000", 1), undated("080000", 2)], 15),
        ([undated("170000", 1, "GNS"), undated("180000", 2, "GNS"), undated("190000", 3, "GGA").replace("*", "1*")], 1),
    ],
)
def test_fixes_play_in_the_order_of_their_dates_and_times(read, log, hours):
    route = read("".join(log))
    assert ([round(-60 * (point.lat + 33)) for point in route.points], route.times_s) == ([1, 2], (0, hours * 3600))


@pytest.mark.parametrize("height", ["NaN", "inf", "-inf", "1e308"])
def test_a_height_that_is_no_number_is_left_out(read, height):
    assert [point.alt_m for point in read(GPX.replace("210", height)).points] == [200, None]
    assert [point.alt_m for point in read(undated("100000", 1) + undated("100100", 2, alt=height)).points] == [10, None]


def test_a_fix_at_no_place_is_skipped(read):
    nowhere = [sentence(f"GPGLL,{lat},N,00500.0,E,100001,A,A") for lat in ("inf", "nan")]
    assert len(read("".join([fix("100000", 1), *nowhere])).points) == 1
