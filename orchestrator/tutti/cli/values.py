"""Reads the values of options that are more than a number."""

import re

from tutti.dispatch.broker import LOOPBACK
from tutti.errors import BadInput
from tutti.language.words import seconds
from tutti.suite.thresholds import read_threshold


def duration_s(option: str, text: str | None) -> float | None:
    try:
        length_s = None if text is None else seconds(text)
    except ValueError as error:
        raise BadInput(f"{option}: {error}") from None
    if length_s == 0:
        raise BadInput(f"{option} must be longer than 0")
    return length_s


def share(option: str, text: str) -> float:
    """A bare 20 is refused, as it would be 2,000%."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?%|(0|0?\.\d+)", text.strip())
    if not found:
        raise BadInput(f"{option} is a share, such as 20% or 0.2")
    return float(found[1]) / 100 if found[1] else float(found[2])


def listening_address(option: str, text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal():
        raise BadInput(f"{option} is a port, or a host and a port such as 127.0.0.1:9464")
    return host.strip("[]") or LOOPBACK, int(port)


def thresholds(texts: list[str] | None) -> tuple[str, ...]:
    try:
        return tuple(read_threshold(text).text for text in texts or ())
    except ValueError as error:
        raise BadInput(f"--threshold: {error}") from None
