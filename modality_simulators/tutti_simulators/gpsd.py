"""The JSON reports that gpsd gives its clients."""

from datetime import UTC, datetime
from typing import Any

import orjson

from tutti_simulators.geoid import geoid_height_m


def iso_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode_gpsd(modality: str, name: str, data: dict[str, Any], unix_s: float) -> list[bytes]:
    if modality == "gps":
        names = {
            "lat": "lat",
            "lon": "lon",
            "altMSL": "alt_m",
            "speed": "speed_m_s",
            "track": "course_deg",
            "eph": "accuracy_m",
        }
        geoid_m = round(geoid_height_m(data["lat"], data["lon"]), 1)
        report: dict[str, Any] = {
            "class": "TPV",
            "mode": 3,
            "altHAE": round(data["alt_m"] + geoid_m, 3),
            "geoidSep": geoid_m,
        }
    elif modality == "magnetometer":
        names = {"heading": "heading_deg", "mag_x": "x_ut", "mag_y": "y_ut", "mag_z": "z_ut"}
        report = {"class": "ATT"}
    else:
        return []
    return [orjson.dumps(report | {"time": iso_time(unix_s)} | {key: data[field] for key, field in names.items()})]
