"""CBOR, as in RFC 8949."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC
from io import BytesIO
from typing import Any
from uuid import UUID

from tutti_agents.codecs.documents import MAX_DEPTH, TOO_DEEP, check_depth, moment, plain

_REFERENCES = (25, 29)
# Dates as text, hints, URIs and the like, marks for references, sets, and CBOR's own signature.
_AS_THEIR_CONTENT = frozenset((0, 21, 22, 23, 24, 28, 32, 33, 34, 35, 36, 256, 258, 1004, 55799))
_MAX_COMPOUND_KEYS = 100
_HARMLESS_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Cbor:
    name = "CBOR"

    def encode(self, value: Any) -> bytes:
        import cbor2

        try:
            check_depth(value)
            return cbor2.dumps(value, timezone=UTC, default=lambda encoder, other: encoder.encode(plain(other)))
        except (cbor2.CBORError, ValueError) as error:
            raise ValueError(f"this cannot be written as CBOR: {error}") from None

    def decode(self, payload: bytes) -> Any:
        import cbor2

        stream = BytesIO(payload)
        try:
            if len(payload) > _HARMLESS_BYTES and _compound_keys(payload) > _MAX_COMPOUND_KEYS:
                raise ValueError(f"more than {_MAX_COMPOUND_KEYS} of its keys are arrays or maps")
            value = cbor2.CBORDecoder(stream, semantic_decoders=_EveryTag(), max_depth=MAX_DEPTH).decode()
            if stream.tell() < len(payload):
                raise ValueError(f"it goes on after its value, which ends at byte {stream.tell():,}")
            return plain(value, _convert)
        except cbor2.CBORDecodeEOF:
            problem = "it ends too early"
        except (cbor2.CBORError, ValueError) as error:
            problem = TOO_DEEP if "nesting depth" in str(error) else str(error)
        raise ValueError(f"this cannot be read as CBOR: {problem}")


@dataclass(slots=True, eq=False)  # hashed by identity, so that as keys they cannot be made to collide
class _Tagged:
    tag: int
    value: Any


class _EveryTag(Mapping[int, Callable[[Any, bool], _Tagged]]):
    """Takes all tags from the library, which would compile patterns, parse e-mail and follow references."""

    def __getitem__(self, tag: int) -> Callable[[Any, bool], _Tagged]:
        return lambda value, _is_key: _Tagged(tag, value)

    def __iter__(self) -> Iterator[int]:
        return iter(())

    def __len__(self) -> int:
        return 0


def _convert(value: Any) -> Any:
    import cbor2

    if isinstance(value, cbor2.CBORSimpleValue):
        return {"simple": value.value}
    if not isinstance(value, _Tagged):
        return None if value is cbor2.undefined else value
    if value.tag in _REFERENCES:
        raise ValueError(f"it refers to an earlier value with the tag {value.tag}, which Tutti does not follow")
    try:
        return _meaning(value.tag, value.value)
    except (ArithmeticError, ValueError):
        return {"tag": value.tag, "value": value.value}


def _meaning(tag: int, content: Any) -> Any:
    match tag, content:
        case _ if tag in _AS_THEIR_CONTENT:
            return content
        case 1, int() | float():
            return moment(math.floor(content), round(content % 1 * 1e6) * 1000)
        case 2, bytes():
            return int.from_bytes(content)
        case 3, bytes():
            return ~int.from_bytes(content)
        case 4, [int(exponent), int(mantissa)]:
            return float(f"{mantissa}e{exponent}")
        case 5, [int(exponent), int(mantissa)]:
            return math.ldexp(mantissa, exponent)
        case 30, [int(numerator), int(denominator)]:
            return numerator / denominator
        case 37, bytes():
            return UUID(bytes=content)
    return {"tag": tag, "value": content}


def _compound_keys(payload: bytes) -> int:
    """Arrays are easily given equal hashes, and a map with a megabyte of such keys takes a minute to build."""
    outer: list[tuple[int, bool]] = []
    at, count, left, in_map = 0, 0, 1, False
    while at < len(payload) and (left or outer) and len(outer) <= MAX_DEPTH + 1:
        if not left:
            left, in_map = outer.pop()
            continue
        major, short = divmod(payload[at], 32)
        width = 1 << short - 24 if 24 <= short < 28 else 0
        length = int.from_bytes(payload[at + 1 : at + 1 + width]) if width else short
        at += 1 + width
        is_open = short == 31  # runs until a break, which is of major type 7
        if major == 7 and is_open:
            left = 0
        elif major in (4, 5) or is_open:
            count += in_map and left % 2 == 0 and major >= 4
            outer.append((left - 1, in_map))
            in_map = major == 5
            left = 2 * len(payload) if is_open else length * (1 + in_map)
        elif major != 6:
            left -= 1
            at += length if major in (2, 3) else 0
    return count
