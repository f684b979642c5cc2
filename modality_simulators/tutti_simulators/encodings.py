"""Turns an event into the bytes of a format that a template cannot describe. Others add theirs by entry point."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from tutti_simulators.gpsd import encode_gpsd
from tutti_simulators.nmea import encode_nmea

ENTRY_POINT = "tutti.encodings"

# From modality, name, data and Unix time, to the messages: none, if the format has no place for this event.
Encoding = Callable[[str, str, dict[str, Any], float], Sequence[bytes]]


@cache
def encodings() -> dict[str, Encoding]:
    added = {entry.name: entry.load() for entry in entry_points(group=ENTRY_POINT)}
    return added | {"nmea": encode_nmea, "gpsd": encode_gpsd}


def encode(encoding: str, modality: str, name: str, data: dict[str, Any], unix_s: float) -> Sequence[bytes]:
    return encodings()[encoding](modality, name, data, unix_s)
