"""What each single field of protobuf takes."""

import math
import re
from base64 import b64decode
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from tutti_agents.codecs.misfits import Pending, described
from tutti_agents.codecs.protobuf_types import Field

_RANGES = {
    FieldDescriptor.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    FieldDescriptor.CPPTYPE_ENUM: (-(2**31), 2**31 - 1),
    FieldDescriptor.CPPTYPE_INT64: (-(2**63), 2**63 - 1),
    FieldDescriptor.CPPTYPE_UINT32: (0, 2**32 - 1),
    FieldDescriptor.CPPTYPE_UINT64: (0, 2**64 - 1),
}
_OVERFLOWS_AT = {FieldDescriptor.CPPTYPE_FLOAT: 2**128 - 2**103, FieldDescriptor.CPPTYPE_DOUBLE: 2**1024 - 2**970}
_URL_SAFE = str.maketrans("-_", "+/")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_1_TO_9999_S = (-62_135_596_800, 253_402_300_800)
_MAX_DURATION_S = 315_576_000_000


class Unsuitable(Exception):
    """`problem` reads on from the field's name."""

    def __init__(self, wanted: str, value: Any, hint: str = "", known: Iterable[str] = ()) -> None:
        self.problem = f"takes {wanted}, and not {described(value)}{hint}"
        self.word, self.known = value if isinstance(value, str) else "", tuple(known)


def is_a(value: Any, *kinds: type) -> bool:
    if isinstance(value, Pending):
        return value.kind in kinds
    return bool in kinds if isinstance(value, bool) else isinstance(value, kinds)


def scalar(field: Field, value: Any) -> Any:
    """As the runtime wants it. Of a `Pending` only the kind is checked, and the field's default stands in for it."""
    if field.enum_type:
        return _constant(field, value)
    if bounds := _RANGES.get(field.cpp_type):
        return _integer(value, *bounds)
    if limit := _OVERFLOWS_AT.get(field.cpp_type):
        return _float(value, limit)
    if field.type == FieldDescriptor.TYPE_BYTES:
        return raw(value)
    if field.type == FieldDescriptor.TYPE_STRING:
        return _text(value)
    if not is_a(value, bool):
        raise Unsuitable("true or false", value)
    return value is True


def map_key(field: Field, key: Any) -> Any:
    """The keys of TOML and JSON are all text."""
    if isinstance(key, str) and field.type == FieldDescriptor.TYPE_BOOL:
        key = {"true": True, "false": False}.get(key, key)
    elif isinstance(key, str) and field.cpp_type in _RANGES and re.fullmatch(r"-?[0-9]{1,30}", key):
        key = int(key)
    return scalar(field, key)


def _integer(value: Any, low: int, high: int) -> int:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not is_a(value, int):
        can_round = isinstance(value, Pending) and value.kind is float
        raise Unsuitable("an integer", value, "; round it with `|int`" if can_round else "")
    if isinstance(value, Pending):
        return 0
    if not low <= value <= high:
        raise Unsuitable(f"an integer from {low:,} to {high:,}", value)
    return int(value)


def _float(value: Any, limit: int) -> float:
    if isinstance(value, str) and value in ("NaN", "Infinity", "-Infinity"):  # as a document has them
        return float(value)
    if not is_a(value, int, float):
        raise Unsuitable("a number", value)
    if isinstance(value, Pending):
        return 0.0
    if limit <= abs(value) < math.inf:
        raise Unsuitable(f"a number of a size below {float(limit - 1):.2g}", value)
    return float(value)


def _constant(field: Field, value: Any) -> int:
    enum = field.enum_type
    if isinstance(value, Pending) and is_a(value, str, int):
        return int(enum.values[0].number)
    if isinstance(value, str) and value.isascii() and value in enum.values_by_name:
        return int(enum.values_by_name[value].number)
    if is_a(value, int, float):
        number = _integer(value, *_RANGES[field.cpp_type])
        if not enum.is_closed or number in enum.values_by_number:
            return number
    raise Unsuitable(f"a constant of `{enum.full_name}`", value, known=enum.values_by_name)


def _text(value: Any) -> str:
    if not is_a(value, str):
        raise Unsuitable("text", value, "; convert it with `|text`" if isinstance(value, Pending) else "")
    try:
        return "" if isinstance(value, Pending) else str(value.encode(), "utf-8")
    except UnicodeEncodeError:
        raise Unsuitable("text that UTF-8 can write", value) from None


def raw(value: Any) -> bytes:
    try:
        if isinstance(value, str):
            return b64decode(value.translate(_URL_SAFE) + "=" * (-len(value) % 4), validate=True)
        if is_a(value, bytes, bytearray, memoryview, str):
            return b"" if isinstance(value, Pending) else bytes(value)
    except ValueError:
        pass
    raise Unsuitable("bytes or base 64", value)


def timestamp(value: Any) -> tuple[int, int]:
    """Its seconds and nanoseconds. A time with no zone is in UTC."""
    if isinstance(value, Pending) and is_a(value, str, int, float):
        return 0, 0
    total_ns = None
    if is_a(value, int, float) and abs(value) < 2**63:
        total_ns = _nanoseconds(value)
    elif isinstance(value, str | datetime):
        total_ns = _since_epoch_ns(str(value))
    if total_ns is None or not _YEARS_1_TO_9999_S[0] <= total_ns // 10**9 < _YEARS_1_TO_9999_S[1]:
        raise Unsuitable("a time before the year 10000, in Unix seconds or as 2030-01-31T12:00:00Z", value)
    return divmod(total_ns, 10**9)


def duration(value: Any) -> tuple[int, int]:
    """Its seconds and nanoseconds, which have the same sign."""
    if isinstance(value, Pending) and is_a(value, str, int, float):
        return 0, 0
    is_spelt = isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]{1,9})?s", value)
    length_s = float(value[:-1]) if is_spelt else value
    if not (is_a(length_s, int, float) and abs(length_s) <= _MAX_DURATION_S):
        raise Unsuitable("a number of seconds, up to 10,000 years", value)
    seconds, nanos = divmod(_nanoseconds(abs(length_s)), 10**9)
    return (-seconds, -nanos) if length_s < 0 else (seconds, nanos)


def _nanoseconds(seconds: float) -> int:
    """By way of its shortest digits, or 1700000000.1 would end in 099999905."""
    mantissa, _, exponent = repr(float(seconds)).partition("e")
    whole, _, fraction = mantissa.partition(".")
    return round(seconds * 10**9) if exponent else int(whole + fraction[:9].ljust(9, "0"))


def _since_epoch_ns(text: str) -> int | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    finer = re.search(r"\.[0-9]{6}([0-9]{1,3})", text)  # than the microseconds that Python keeps
    since = time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH
    return since // timedelta(microseconds=1) * 1000 + (int(finer[1].ljust(3, "0")) if finer else 0)
