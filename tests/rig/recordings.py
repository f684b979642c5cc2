"""Sensors' logs, as lists of a time and the data, and as the files that loggers make of those."""

import json
from functools import reduce
from operator import xor
from random import Random

from tutti_simulators import Body
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.gpsd import iso_time
from tutti_simulators.nmea import encode_nmea

START_S = 1_800_000_000
PROFILES = {
    "gps": """modality = "gps"
error_m = 4
memory_s = 5
satellites = [6, 8]
geometry = 3.5
first_fix_s = [1, 2.5]
loss_every_s = 40
loss_s = 4
reflection_every_s = 50
reflection_m = 40
""",
    "magnetometer": """modality = "magnetometer"
hard_iron = 0
soft_iron_share = 0
noise = 0.4
step = 0.3
disturbance = 15
disturbance_every_s = 12
offset = [12, -30, 7]
matrix = [[1.1, 0.05, 0.02], [0.05, 0.9, -0.04], [0.02, -0.04, 1.01]]
""",
}


def played(modality, seconds, *, hz=1, seed=0, move=None, **settings):
    """`move` is given the body and the time. By default a receiver stands, and a compass turns level."""
    kind, body, log = SIMULATORS[modality], Body(), []
    sensor = kind(body, Random(seed), kind.settings_type(hz=hz, **settings))
    for number in range(round(seconds * hz)):
        if move:
            move(body, number / hz)
        elif modality == "magnetometer":
            body.turn(10 / hz)
        if sample := sensor.sample("sample", 1 / hz):
            log.append((START_S + number / hz, sample.data))
    return log


def nmea(log):
    """Where the data are None, the receiver says that it has no fix."""
    void = b"$%b*%02X\r\n" % (body := b"GPRMC,,V,,,,,,,,,,N", reduce(xor, body))
    return "".join(b"".join(encode_nmea("gps", "", it, at_s)[:2] if it else [void]).decode() for at_s, it in log)


def gpx(log):
    point = '<trkpt lat="{lat}" lon="{lon}"><time>{0}</time><sat>{satellites}</sat><hdop>{hdop}</hdop></trkpt>\n'
    return f"<gpx><trk><trkseg>{''.join(point.format(iso_time(at_s), **it) for at_s, it in log)}</trkseg></trk></gpx>"


def native(modality, log):
    return "\n".join(
        json.dumps({"session": "a", "modality": modality, "t": at_s * 1e6, "data": it}) for at_s, it in log
    )


def csv(log, names="time,x,y,z", scale=1, time=str):
    rows = ([time(at_s), *(f"{it[f'{axis}_ut'] * scale:.8g}" for axis in "xyz")] for at_s, it in log)
    return "\n".join([names, *map(",".join, rows)]) + "\n"
