"""Against the package `cbor`, which shares no code with cbor2, and the examples of RFC 8949."""

from itertools import product
from random import Random

import pytest
from cbor import cbor as peer
from hypothesis import given

from tests.rig.documents import DOCUMENTS, assert_read_or_refused, assert_storable, damaged, within_memory
from tutti_agents.codecs import Cbor

CODEC = Cbor()
EXAMPLES = {
    "1bffffffffffffffff": 2**64 - 1,
    "3bffffffffffffffff": "-18446744073709551616",
    "c249010000000000000000": "18446744073709551616",
    "c349010000000000000000": "-18446744073709551617",
    "c24101": 1,
    "f93e00": 1.5,
    "83f97c00f97e00f9fc00": ["Infinity", "NaN", "-Infinity"],
    "82f7f0": [None, {"simple": 16}],
    "c074323031332d30332d32315432303a30343a30305a": "2013-03-21T20:04:00Z",
    "c11a514b67b0": "2013-03-21T20:04:00Z",
    "c1fb41d452d9ec200000": "2013-03-21T20:04:00.500Z",
    "c1f97e00": {"tag": 1, "value": "NaN"},
    "c48221196ab3": 273.15,
    "c5822003": 1.5,
    "c4821b7fffffffffffffff01": "Infinity",
    "c5821b7fffffffffffffff01": {"tag": 5, "value": [2**63 - 1, 1]},
    "d81e820100": {"tag": 30, "value": [1, 0]},
    "d82550" + "00" * 16: "00000000-0000-0000-0000-000000000000",
    "d8236128": "(",
    "d9d9f7d90102820201": [2, 1],
    "d9270f6161": {"tag": 9999, "value": "a"},
    "a201020304": {"1": 2, "3": 4},
    "a282010200a1010200": {"[1,2]": 0, '{"1":2}': 0},
    "5f42010243030405ff": "AQIDBAU=",
    "bf61610161629f0203ffff": {"a": 1, "b": [2, 3]},
}


@given(DOCUMENTS)
def test_another_library_reads_what_is_written_and_writes_what_is_read(document):
    assert repr(peer.loads(CODEC.encode(document))) == repr(document)
    assert repr(CODEC.decode(peer.dumps(document))) == repr(document)


def test_bytes_are_sent_as_bytes_and_read_as_base_64():
    assert peer.loads(CODEC.encode({"audio": b"\x00\xff"})) == {"audio": b"\x00\xff"}
    assert CODEC.decode(peer.dumps({"audio": b"\x00\xff"})) == {"audio": "AP8="}


@pytest.mark.parametrize(("payload", "document"), EXAMPLES.items())
def test_tags_and_what_else_json_lacks_are_given_a_plain_form(payload, document):
    assert CODEC.decode(bytes.fromhex(payload)) == document
    assert_storable(document)


def test_nesting_is_read_up_to_the_limit():
    assert_storable(CODEC.decode(b"\x81" * 100 + b"\x00"))


HOSTILE = {
    "empty": (b"", "ends too early"),
    "trailing": (b"\x01\x01", "goes on after its value"),
    "long array": (b"\x9b" + b"\x7f" * 8, "ends too early"),
    "long bytes": (b"\x5a\x7f\xff\xff\xffa", "ends too early"),
    "long maps": (b"\xba\x00\x07\xff\xff\x00" * 90, "ends too early"),
    "deep arrays": (b"\x81" * 100 + b"\x80", "nested more than 100 deep"),
    "open arrays": (b"\x9f" * 2**20, "nested more than 100 deep"),
    "deep tags": (b"\xc6" * 5000 + b"\x00", "nested more than 100 deep"),
    "circle": (bytes.fromhex("d81c81d81d00"), "tag 29"),
    "string reference": (bytes.fromhex("d901008263616263d81900"), "tag 25"),
    "bad text": (b"\x61\xff", "text"),
    "lone break": (b"\xff", "break"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_payload_is_refused_with_its_cause_and_in_little_memory(case):
    payload, cause = HOSTILE[case]
    with within_memory(4), pytest.raises(ValueError, match=f"cannot be read as CBOR: .*{cause}"):
        CODEC.decode(payload)


def test_keys_within_keys_cannot_double_their_escapes_without_bound():
    with pytest.raises(ValueError, match="stands for more than"):
        CODEC.decode(b"\xa1" * 60 + b"\x61a" + b"\x00" * 60)


def test_a_map_of_keys_with_equal_hashes_is_refused_before_it_is_built():
    keys = b"".join(bytes([0x8D, *key, 0]) for key in product((0x20, 0x21), repeat=13))  # -1 and -2 hash alike
    with pytest.raises(ValueError, match="keys are arrays or maps"):
        CODEC.decode(b"\x83\x5f\x41\xa1\xff\xc6\xa1\x00\x80\xbf" + keys + b"\xff")


def test_a_large_payload_may_have_any_number_of_integer_keys_and_compound_values():
    records = [{-2: [b"\xa1\x80", {}], 6: 1.5, "n": {300: [at]}} for at in range(500)]
    assert CODEC.decode(peer.dumps(records))[499] == {"-2": ["oYA=", {}], "6": 1.5, "n": {"300": [499]}}


def test_a_damaged_payload_is_read_or_refused():
    random = Random(1)
    for payload in list(EXAMPLES) * 200:
        assert_read_or_refused(CODEC, damaged(bytes.fromhex(payload), random))
