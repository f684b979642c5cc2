"""Against u-msgpack-python, which shares no code with msgpack."""

import math
from datetime import UTC, datetime
from random import Random

import pytest
import umsgpack as peer
from hypothesis import given

from tests.rig.documents import DOCUMENTS, assert_read_or_refused, assert_storable, damaged, within_memory
from tutti_agents.codecs import Msgpack

CODEC = Msgpack()
NOON = datetime(2030, 1, 2, 12, 0, 0, 250_000, UTC)
EXAMPLES = [
    (b"\x00\xff", "AP8="),
    ({1: "a", (1, 2): math.nan, None: -math.inf}, {"1": "a", "[1,2]": "NaN", "null": "-Infinity"}),
    (peer.Ext(5, b"abc"), {"type": 5, "data": "YWJj"}),
    (peer.Ext(-7, b""), {"type": -7, "data": ""}),
    (NOON, "2030-01-02T12:00:00.250Z"),
    (peer.Ext(-1, bytes(4) + (2**62).to_bytes(8)), 2.0**62),
]


@given(DOCUMENTS)
def test_another_library_reads_what_is_written_and_writes_what_is_read(document):
    assert repr(peer.unpackb(CODEC.encode(document))) == repr(document)
    assert repr(CODEC.decode(peer.packb(document))) == repr(document)


def test_bytes_and_times_are_sent_as_such():
    assert peer.unpackb(CODEC.encode([b"\x00\xff", NOON])) == [b"\x00\xff", NOON]


def test_an_integer_past_64_bits_is_refused():
    with pytest.raises(ValueError, match="more than 64 bits"):
        CODEC.encode([2**64])


@pytest.mark.parametrize(("value", "document"), EXAMPLES)
def test_extensions_and_what_else_json_lacks_are_given_a_plain_form(value, document):
    assert CODEC.decode(peer.packb(value)) == document
    assert_storable(document)


HOSTILE = {
    "empty": (b"", "ends too early"),
    "trailing": (b"\x01\x01", "goes on after its value"),
    "long arrays": (b"\xdd\x00\x08\x00\x00" * 90 + bytes(600_000), "ends too early"),
    "long bytes": (b"\xc6\x7f\xff\xff\xffa", "ends too early"),
    "long map": (b"\xdf\xff\xff\xff\xff", "ends too early"),
    "deep": (b"\x91" * 101 + b"\x00", "nested more than 100 deep"),
    "deeper": (b"\x91" * 100_000, "nested more than 100 deep"),
    "bad text": (b"\xa1\xff", "not UTF-8"),
    "unused byte": (b"\xc1", "0xc1"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_payload_is_refused_with_its_cause_and_in_little_memory(case):
    payload, cause = HOSTILE[case]
    with within_memory(4), pytest.raises(ValueError, match=f"cannot be read as MessagePack: .*{cause}"):
        CODEC.decode(payload)


def test_a_damaged_payload_is_read_or_refused():
    random = Random(1)
    for payload in [peer.packb(value) for value, _ in EXAMPLES] * 800:
        assert_read_or_refused(CODEC, damaged(payload, random))
