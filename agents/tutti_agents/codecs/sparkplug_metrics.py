"""Sparkplug's datatypes: which one a value is sent as, and how each is read."""

import struct
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any, NamedTuple

import orjson

from tutti_agents.codecs.documents import MAX_DEPTH, TOO_DEEP, Allowance, shortest
from tutti_agents.codecs.misfits import described


class Datatype(IntEnum):
    """Those that Tutti sends."""

    INT64 = 4
    UINT64 = 8
    DOUBLE = 10
    BOOLEAN = 11
    STRING = 12
    DATE_TIME = 13
    BYTES = 17
    INT64_ARRAY = 25
    UINT64_ARRAY = 29
    DOUBLE_ARRAY = 31
    BOOLEAN_ARRAY = 32
    STRING_ARRAY = 33


_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}
_PACKED = {22: "b", 23: "h", 24: "i", 25: "q", 26: "B", 27: "H", 28: "I", 29: "Q", 30: "f", 31: "d", 34: "q"}
_ARRAYS = {
    Datatype.INT64: Datatype.INT64_ARRAY,
    Datatype.UINT64: Datatype.UINT64_ARRAY,
    Datatype.DOUBLE: Datatype.DOUBLE_ARRAY,
    Datatype.BOOLEAN: Datatype.BOOLEAN_ARRAY,
    Datatype.STRING: Datatype.STRING_ARRAY,
}
_ITEMS: dict[Datatype | None, Datatype] = {array: item for item, array in _ARRAYS.items()}


class Reading(NamedTuple):
    """A metric's value as it is sent: in this field of the message."""

    datatype: Datatype
    field: str
    content: Any


def flattened(metrics: Any, folders: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if not isinstance(metrics, dict):
        raise ValueError(f"the metrics must be a table of names and values, and not {described(metrics)}")
    if len(folders) >= MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    for key, value in metrics.items():
        if key == "":
            raise ValueError("a metric's name cannot be empty")
        if isinstance(value, dict):
            yield from flattened(value, (*folders, str(key)))
        else:
            yield "/".join((*folders, str(key))).encode().decode(), value


def reading(name: str, value: Any, before: Datatype | None = None) -> Reading:
    """Keeps the datatype that the metric had `before` if that can hold the value, since a change costs a rebirth."""
    try:
        are_tables = isinstance(value, list) and all(each and isinstance(each, dict) for each in value)
        if are_tables and (value or before is Datatype.STRING):  # no array holds them
            return _single(orjson.dumps(value).decode(), before)
        return _array(value, before) if isinstance(value, list | tuple) else _single(value, before)
    except (ValueError, OverflowError, struct.error, orjson.JSONEncodeError):
        wanted = "a number of 64 bits, true or false, text, bytes, or a list of one of the first three"
        raise ValueError(f"the metric `{name[:100]}` takes {wanted}, and not {described(value)}") from None


def _single(value: Any, before: Datatype | None) -> Reading:
    match value:
        case None:
            return Reading(before or Datatype.STRING, "is_null", True)
        case bool():
            return Reading(Datatype.BOOLEAN, "flag", value)
        case int() | float() if isinstance(value, float) or before is Datatype.DOUBLE:
            return Reading(Datatype.DOUBLE, "double", float(value))
        case int() if 0 <= value < 2**64 and (value >= 2**63 or before is Datatype.UINT64):
            return Reading(Datatype.UINT64, "long", value)
        case int() if -(2**63) <= value < 2**63:
            return Reading(Datatype.INT64, "long", value % 2**64)
        case str():
            return Reading(Datatype.STRING, "text", value.encode().decode())
        case bytes() | bytearray():
            return Reading(Datatype.BYTES, "raw", bytes(value))
        case datetime():
            unix_ms = round(value.replace(tzinfo=value.tzinfo or UTC).timestamp() * 1000)
            return Reading(Datatype.DATE_TIME, "long", unix_ms % 2**64)
    raise ValueError


def _array(values: list[Any] | tuple[Any, ...], before: Datatype | None) -> Reading:
    kinds = {_single(each, _ITEMS.get(before)).datatype for each in values} or {_ITEMS.get(before, Datatype.STRING)}
    if kinds <= {Datatype.INT64, Datatype.UINT64, Datatype.DOUBLE}:
        kinds = {max(kinds)}  # the widest
    datatype = _ARRAYS.get(kinds.pop())
    if kinds or datatype is None or None in values:
        raise ValueError
    if datatype is Datatype.STRING_ARRAY:
        if any("\0" in each for each in values):
            raise ValueError
        return Reading(datatype, "raw", b"".join(each.encode() + b"\0" for each in values))
    if datatype is Datatype.BOOLEAN_ARRAY:
        bits = "".join("01"[each] for each in values) + "0" * (-len(values) % 8)
        return Reading(datatype, "raw", struct.pack("<I", len(values)) + int(bits or "0", 2).to_bytes(len(bits) // 8))
    return Reading(datatype, "raw", struct.pack(f"<{len(values)}{_PACKED[datatype]}", *values))


def values_of(metrics: Any, allowance: Allowance) -> dict[str, Any]:
    """A metric that has only an alias goes by that number."""
    return {
        each.name or str(each.alias): None if each.is_null else _value(each, each.datatype, allowance)
        for each in metrics
    }


def _value(holder: Any, datatype: int, allowance: Allowance) -> Any:
    field = holder.WhichOneof("value")
    if field is None:
        return None
    content = getattr(holder, field)
    match field:
        case "int" | "long":
            # Commands may leave the datatype out, and a small negative number is likelier than a huge one.
            bits = _SIGNED_BITS.get(datatype) if datatype else 32 if field == "int" else 64
            return content if bits is None else _signed(content, bits)
        case "float":
            return shortest(content)
        case "raw":
            return _unpacked(content, datatype, allowance)
        case "template":
            return values_of(content.metrics, allowance)
        case "table":
            columns = list(zip(content.columns, content.datatypes, strict=False))
            return [
                {name: _value(cell, kind, allowance) for (name, kind), cell in zip(columns, row.cells, strict=False)}
                for row in content.rows
            ]
    return content


def _signed(number: int, bits: int) -> int:
    """Some senders extend the sign of a short integer to the whole field, and some do not."""
    number %= 1 << bits
    return number - (1 << bits) if number >> bits - 1 else number


def _unpacked(raw: bytes, datatype: int, allowance: Allowance) -> Any:
    if code := _PACKED.get(datatype):
        count, rest = divmod(len(raw), struct.calcsize(f"<{code}"))
        if rest:
            raise ValueError("an array ends in the middle of a number")
        numbers = struct.unpack(f"<{count}{code}", raw)
        return [shortest(each) for each in numbers] if code == "f" else list(numbers)
    if datatype == Datatype.STRING_ARRAY:
        return raw.decode(errors="replace").removesuffix("\0").split("\0") if raw else []
    if datatype == Datatype.BOOLEAN_ARRAY:
        count = int.from_bytes(raw[:4], "little")
        if count > (len(raw) - 4) * 8:
            raise ValueError("an array of Booleans is shorter than it says")
        allowance.spend(count)
        return [bool(raw[4 + at // 8] << at % 8 & 0x80) for at in range(count)]
    return raw
