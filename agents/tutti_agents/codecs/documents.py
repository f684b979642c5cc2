"""Makes a *document* of a decoded value: only what JSON holds, so that it is the same once stored and read back."""

import math
import struct
from base64 import b64encode
from collections.abc import Callable, Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any
from uuid import UUID

import orjson

MAX_DEPTH = 100
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"
_MAX_VALUES = 1 << 21  # twice what the largest payload can spell out
_CHARACTERS_A_VALUE = 8
_MAX_DECIMAL_BITS = 2048  # the time to write decimal digits grows with the square of their number
_EPOCH = datetime(1970, 1, 1)


class Pairs(list[tuple[Any, Any]]):
    """A map whose keys have not been hashed, since not all can be."""


class Allowance:
    """References, default values and keys within keys all let a small payload stand for a huge document."""

    def __init__(self) -> None:
        self._left = _MAX_VALUES

    def spend(self, values: int = 0, characters: int = 0) -> None:
        self._left -= values + characters // _CHARACTERS_A_VALUE
        if self._left < 0:
            raise ValueError(f"it stands for more than {_MAX_VALUES:,} values")


def plain(value: Any, convert: Callable[[Any], Any] = lambda value: value) -> Any:
    """Keys, dates, UUIDs, NaN, infinity and integers past 64 bits become text, and bytes become base 64.

    `convert` is asked first about any value of a type that JSON lacks.
    """
    return _Walk(convert).document(value, 0)


class _Walk:
    def __init__(self, convert: Callable[[Any], Any]) -> None:
        self._convert, self._allowance = convert, Allowance()

    def document(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is str:
            self._allowance.spend(0, len(value))
            return value if value.isascii() else value.encode(errors="replace").decode()  # lone surrogates
        if kind is int:
            return value if -(1 << 63) <= value < 1 << 64 else self.document(_digits(value), depth)
        if kind is float:
            return value if math.isfinite(value) else {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")
        if kind is bool or value is None:
            return value
        if kind is not list and kind is not dict and kind is not Pairs:
            converted = self._convert(value)
            return self.document(_simpler(value) if converted is value else converted, depth)
        if depth >= MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        self._allowance.spend(len(value))
        if kind is list:
            return [self.document(each, depth + 1) for each in value]
        pairs = value.items() if kind is dict else value
        return {self._key(key, depth + 1): self.document(each, depth + 1) for key, each in pairs}

    def _key(self, key: Any, depth: int) -> str:
        found = self.document(key, depth)
        text: str = found if isinstance(found, str) else self.document(orjson.dumps(found).decode(), depth)
        return text


def _digits(number: int) -> str:
    return str(number) if number.bit_length() <= _MAX_DECIMAL_BITS else hex(number)


def _float(number: Real | Decimal) -> float:
    try:
        return float(number)
    except OverflowError:
        return -math.inf if number < 0 else math.inf


_SIMPLER: list[tuple[Any, Callable[[Any], Any]]] = [
    (bytes | bytearray | memoryview, lambda raw: b64encode(bytes(raw)).decode()),
    (Enum, lambda member: member.value),
    (str, str.__str__),
    (int, int),
    (Mapping, lambda mapping: Pairs(mapping.items())),
    (list | tuple, list),
    (Set, lambda members: sorted(members, key=repr)),  # or the order would differ from worker to worker
    (date | time, lambda moment: moment.isoformat().replace("+00:00", "Z")),
    (timedelta, timedelta.total_seconds),
    (UUID, str),
    (Real | Decimal, _float),
]


def _simpler(value: Any) -> Any:
    if type(value).__module__ == "numpy" and type(listed := value.tolist()) is not type(value):
        return listed
    for kind, simplify in _SIMPLER:
        if isinstance(value, kind):
            return simplify(value)
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    raise ValueError(f"it holds a value of the type `{type(value).__name__}`, which JSON has no form for")


def check_depth(value: Any, depth: int = 0) -> None:
    """Before a library writes it, since one in C may overflow its stack."""
    if isinstance(value, dict | list | tuple):
        if depth >= MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        for each in value.values() if isinstance(value, dict) else value:
            check_depth(each, depth + 1)


def moment(unix_s: int, nanos: int) -> str | float:
    """In RFC 3339, or in Unix seconds for a year that it cannot write."""
    try:
        whole = _EPOCH + timedelta(seconds=unix_s + nanos // 10**9)
    except OverflowError:
        return unix_s + nanos / 1e9
    fraction = f".{nanos % 10**9:09}".removesuffix("000").removesuffix("000").removesuffix(".000")
    return f"{whole.isoformat()}{fraction}Z"


def shortest(single: float) -> float:
    """The 32-bit float that was sent as 1.1 is read as 1.1, and not as 1.100000023841858."""
    for digits in range(6, 10):
        candidate = float(f"{single:.{digits}g}")
        if struct.unpack("f", struct.pack("f", candidate))[0] == single:
            return candidate
    return single
