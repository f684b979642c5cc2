"""What users' own codecs may return, and what all of ours have in common."""

import math
import pickle
import subprocess
import sys
from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from fractions import Fraction
from uuid import UUID

import numpy as np
import pytest
from hypothesis import given

from tests.rig.documents import DOCUMENTS, assert_storable
from tutti_agents.codecs import Cbor, Msgpack, Sparkplug, plain


@dataclass
class Point:
    x: int
    tail: bytes


class Text(str):
    pass


@pytest.mark.parametrize(
    ("value", "document"),
    [
        (b"\x00\xff", "AP8="),
        ([math.nan, math.inf, -math.inf], ["NaN", "Infinity", "-Infinity"]),
        ([2**64 - 1, 2**64, -(2**63) - 1], [2**64 - 1, "18446744073709551616", "-9223372036854775809"]),
        ([1 << 20_000], ["0x1" + "0" * 5000]),
        ({1: 0, None: 0, False: 0, (1, "a"): 0, b"k": 0}, {"1": 0, "null": 0, "false": 0, '[1,"a"]': 0, "aw==": 0}),
        ((OrderedDict(a={"z", "y"}), Text("t")), [{"a": ["y", "z"]}, "t"]),
        ([datetime(2030, 1, 2, tzinfo=UTC), date(2030, 1, 2)], ["2030-01-02T00:00:00Z", "2030-01-02"]),
        ([timedelta(seconds=1.5), Decimal("2.5"), Fraction(1, 4), Fraction(10**400)], [1.5, 2.5, 0.25, "Infinity"]),
        ([IntEnum("Level", "LOW").LOW, Enum("Mode", {"ON": "on"}).ON], [1, "on"]),
        ([np.int8(3), np.float64(0.5), np.array([[True]])], [3, 0.5, [[True]]]),
        ([Point(1, b"a"), UUID(int=1)], [{"x": 1, "tail": "YQ=="}, "00000000-0000-0000-0000-000000000001"]),
        (["é\ud800"], ["é?"]),
    ],
)
def test_what_json_lacks_is_given_a_plain_form(value, document):
    assert plain(value) == document
    assert_storable(plain(value))


@given(DOCUMENTS)
def test_a_document_is_left_as_it_is(document):
    assert repr(plain(document)) == repr(document)


def test_a_value_with_no_plain_form_is_refused_by_its_type():
    with pytest.raises(ValueError, match="the type `object`"):
        plain({"a": [object()]})


def test_a_value_that_holds_itself_is_refused():
    value = []
    value.append(value)
    with pytest.raises(ValueError, match="nested more than 100 deep"):
        plain(value)


def test_shared_parts_cannot_multiply_without_bound():
    value = "x" * 10_000
    for _ in range(60):
        value = [value, value]
    with pytest.raises(ValueError, match="stands for more than"):
        plain(value)


@pytest.mark.parametrize("codec", [Cbor(), Msgpack(), Sparkplug()])
def test_a_codec_travels_by_pickle(codec):
    assert pickle.loads(pickle.dumps(codec)) == codec


@pytest.mark.parametrize("codec", [Cbor(), Msgpack(), Sparkplug()])
def test_what_cannot_be_written_is_refused_in_the_codecs_name(codec):
    deep = {}
    for _ in range(50_000):
        deep = {"a": deep}
    for value in (object(), "\ud800", {"\ud800": 1}, deep):
        with pytest.raises(ValueError, match=f"cannot be written as {codec.name}: ."):
            codec.encode({"metrics": {"m": value}})


def test_no_library_is_loaded_before_a_codec_is_used():
    code = """
import sys
from tutti_agents.codecs import *
Cbor(), Msgpack(), Sparkplug(), Protobuf(b"", "a.B").name, EdgeNode("g", "n")
assert not {"cbor2", "msgpack", "google.protobuf"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
