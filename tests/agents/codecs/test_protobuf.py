"""Against pure-protobuf, which shares no code with Google's runtime."""

import math
import pickle
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum
from random import Random
from typing import Annotated

import pytest
from hypothesis import given, strategies as st
from pure_protobuf.annotations import Field, ZigZagInt, double, fixed32, uint
from pure_protobuf.message import BaseMessage

from tests.rig.documents import SCALARS, assert_read_or_refused, assert_storable, damaged
from tutti.suite.protos import load_message
from tutti_agents.codecs import Protobuf

NEW = """
syntax = "proto3";
package car;
import "google/protobuf/any.proto";
import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import public "old.proto";
enum Gear { PARK = 0; DRIVE = 1; }
message Place { double lat = 1; }
message Fix {
  string car_id = 1; int64 offset = 2; uint64 odometer = 3; sint32 climb = 4; fixed32 flags = 5; bool is_on = 6;
  bytes blob = 7; Gear gear = 8; Place place = 9; repeated int32 cells = 10; map<int32, string> doors = 11;
  google.protobuf.Timestamp at = 12; float speed = 13; optional int32 fuel = 14;
  oneof source { string gps = 15; Place guess = 16; }
}
message Extras {
  google.protobuf.Duration took = 1; google.protobuf.Struct notes = 2; google.protobuf.Int64Value count = 3;
  google.protobuf.Any detail = 4; map<bool, Place> places = 5; repeated Extras more = 6;
}
"""
OLD = """
syntax = "proto2";
package car;
message Old {
  enum Mode { ON = 1; }
  required int32 id = 1; optional int32 level = 2 [default = 7]; optional Mode mode = 3; map<string, int32> names = 4;
  optional group Part = 5 { optional string name = 1; }
  extensions 100 to 200;
}
extend Old { optional int32 bonus = 100; }
"""
WIDE = "message Wide { repeated Wide more = 1; " + " ".join(f"bool b{at} = {at};" for at in range(2, 300)) + "}"
EMPTY = {"car_id": "", "offset": 0, "odometer": 0, "climb": 0, "flags": 0, "is_on": False, "blob": "", "gear": "PARK"}
EMPTY |= {"cells": [], "doors": {}, "speed": 0.0}
URL = "type.googleapis.com/"
EXTRAS = {
    "took": -1.5,
    "notes": {"a": [1, 2.5, None, "x", True, {}], "b": None},
    "count": 0,
    "detail": {"@type": f"{URL}car.Place", "lat": 1.5},
    "places": {"true": {"lat": 2.0}},
    "more": [
        {"detail": {"@type": f"{URL}google.protobuf.Duration", "value": 2.0}, "places": {}, "more": []},
        {"detail": {"@type": f"{URL}other.Kind", "value": "AP8="}, "places": {}, "more": []},
    ],
}
OLD_DOCUMENT = {"id": 1, "mode": "ON", "names": {"a": 1, "b": 2}, "part": {"name": "x"}, "[car.bonus]": 3}


class Gear(IntEnum):
    PARK = 0
    DRIVE = 1


@dataclass
class Place(BaseMessage):
    lat: Annotated[double, Field(1)] = 0.0


@dataclass
class Door(BaseMessage):
    key: Annotated[int, Field(1)] = 0
    value: Annotated[str, Field(2)] = ""


@dataclass
class Time(BaseMessage):
    seconds: Annotated[int, Field(1)] = 0
    nanos: Annotated[int, Field(2)] = 0


@dataclass
class Fix(BaseMessage):
    car_id: Annotated[str, Field(1)] = ""
    offset: Annotated[int, Field(2)] = 0
    odometer: Annotated[uint, Field(3)] = 0
    climb: Annotated[ZigZagInt, Field(4)] = 0
    flags: Annotated[fixed32, Field(5)] = 0
    is_on: Annotated[bool, Field(6)] = False
    blob: Annotated[bytes, Field(7)] = b""
    gear: Annotated[Gear, Field(8)] = Gear.PARK
    place: Annotated[Place | None, Field(9)] = None
    cells: Annotated[list[int], Field(10)] = field(default_factory=list)
    doors: Annotated[list[Door], Field(11)] = field(default_factory=list)
    at: Annotated[Time | None, Field(12)] = None
    speed: Annotated[float, Field(13)] = 0.0


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protos")
    (folder / "old.proto").write_text(OLD)
    (folder / "car.proto").write_text(NEW + WIDE)
    return lambda name: load_message(folder / "car.proto", f"car.{name}")


INT32 = st.integers(-(2**31), 2**31 - 1)
FIXES = st.fixed_dictionaries(
    {
        "car_id": st.text(),
        "offset": st.integers(-(2**63), 2**63 - 1),
        "odometer": st.integers(0, 2**64 - 1),
        "climb": INT32,
        "flags": st.integers(0, 2**32 - 1),
        "is_on": st.booleans(),
        "gear": st.sampled_from(["PARK", "DRIVE"]),
        "place": st.fixed_dictionaries({"lat": st.floats(-90, 90)}),
        "cells": st.lists(INT32),
        "doors": st.dictionaries(INT32.map(str), st.text(), max_size=1),
    }
)


@given(document=FIXES)
def test_another_library_reads_what_is_written_and_writes_what_is_read(load, document):
    doors = [Door(int(key), value) for key, value in document["doors"].items()]
    theirs = Fix(**document | {"gear": Gear[document["gear"]], "place": Place(**document["place"]), "doors": doors})
    assert Fix.loads(load("Fix").encode(document)) == theirs
    assert load("Fix").decode(bytes(theirs)) == EMPTY | document


def test_defaults_are_included_only_for_fields_without_presence(load):
    assert load("Fix").decode(b"") == EMPTY
    assert load("Fix").decode(load("Fix").encode({"fuel": 0, "guess": {}})) == EMPTY | {"fuel": 0, "guess": {"lat": 0}}


def test_bytes_times_short_floats_and_unknown_constants_are_read_plainly(load):
    theirs = Fix(blob=b"\x00\xff", at=Time(1_700_000_000, 5), speed=1.1, place=Place(math.nan))
    wanted = {"blob": "AP8=", "at": "2023-11-14T22:13:20.000000005Z", "speed": 1.1, "place": {"lat": "NaN"}, "gear": 9}
    assert load("Fix").decode(bytes(theirs) + b"\x40\x09") == EMPTY | wanted
    assert load("Fix").decode(load("Fix").encode(wanted)) == EMPTY | wanted


def test_the_largest_short_float_goes_both_ways(load):
    assert load("Fix").decode(load("Fix").encode({"speed": 3.4028235e38}))["speed"] == 3.4028235e38


@pytest.mark.parametrize(
    ("value", "theirs"),
    [
        ({"gear": 1, "offset": 3.0, "speed": 2}, Fix(gear=Gear.DRIVE, offset=3, speed=2.0)),
        ({"blob": b"\xfb\xff"}, Fix(blob=b"\xfb\xff")),
        ({"blob": "+/8="}, Fix(blob=b"\xfb\xff")),
        ({"blob": "-_8"}, Fix(blob=b"\xfb\xff")),
        ({"place": None, "gps": None, "guess": None, "doors": {1: None}}, Fix()),
        ({"at": 1_700_000_000.1}, Fix(at=Time(1_700_000_000, 100_000_000))),
        ({"at": -0.25}, Fix(at=Time(-1, 750_000_000))),
        ({"at": "1970-01-01T01:00:01.5+01:00"}, Fix(at=Time(1, 500_000_000))),
        ({"at": datetime(1970, 1, 2, tzinfo=UTC)}, Fix(at=Time(86_400))),
        ({"at": {"seconds": 4}}, Fix(at=Time(4))),
    ],
)
def test_a_value_may_be_given_in_any_form_that_is_exact(load, value, theirs):
    assert Fix.loads(load("Fix").encode(value)) == theirs


@pytest.mark.parametrize(("name", "document"), [("Extras", EXTRAS), ("Old", OLD_DOCUMENT)])
def test_well_known_types_groups_and_extensions_go_both_ways(load, name, document):
    found = load(name).decode(load(name).encode(document))
    assert repr(found) == repr(document)
    assert_storable(found)


@pytest.mark.parametrize(
    ("name", "value", "problem"),
    [
        ("Fix", [1], "the message takes a table of the fields of `car.Fix`, and not a list"),
        ("Fix", {"carId": "a"}, "`car.Fix` has no field `carId`"),
        ("Fix", {"offset": 1.5}, "`offset` takes an integer, and not 1.5"),
        ("Fix", {"offset": True}, "`offset` takes an integer, and not true"),
        ("Fix", {"flags": -1}, "`flags` takes an integer from 0 to 4,294,967,295, and not -1"),
        ("Fix", {"speed": 1e39}, "`speed` takes a number of a size below 3.4e+38, and not 1e+39"),
        ("Fix", {"place": {"lat": "north"}}, "`place.lat` takes a number, and not 'north'"),
        ("Fix", {"cells": [1, None]}, "`cells.1` takes an integer, and not null"),
        ("Fix", {"doors": {"left": "a"}}, "the key of `doors.left` takes an integer, and not 'left'"),
        ("Fix", {"blob": "a b"}, "`blob` takes bytes or base 64, and not 'a b'"),
        ("Fix", {"gear": "FLY"}, "`gear` takes a constant of `car.Gear`, and not 'FLY'"),
        ("Fix", {"at": 1.7e12}, "`at` takes a time before the year 10000, in Unix seconds"),
        ("Fix", {"gps": "a", "guess": {}}, "`guess` and `gps` are both of the oneof `source`"),
        ("Old", {}, "the message lacks the required field `id`"),
        ("Old", {"id": 1, "mode": 2}, "`mode` takes a constant of `car.Old.Mode`, and not 2"),
        ("Extras", {"detail": {"@type": "car.Plaice", "lat": 1}}, "`detail` takes the `@type` of a message"),
    ],
)
def test_a_value_that_does_not_suit_is_refused_by_its_place(load, name, value, problem):
    with pytest.raises(ValueError, match=f"cannot be written as protobuf `car.{name}`") as refusal:
        load(name).encode(value)
    assert problem in str(refusal.value)


def test_any_value_in_any_field_is_written_or_refused(load):
    odd = [None, True, -1, 2**64, 10**400, math.nan, math.inf, 1e300, "", "\ud800", "a\0", "2030-01-01", b"x", object()]
    circle = {}
    circle["notes"] = circle
    odd += [datetime.min, datetime.max, circle]
    shaped = [form for it in odd for form in (it, [it], {"@type": it, "value": it}, {"1": it}, {"true": it})]
    shaped += [{it: 1} for it in odd[:-1]]
    for name, keys in (("Fix", [*EMPTY, "at", "guess"]), ("Extras", EXTRAS), ("Old", OLD_DOCUMENT)):
        codec, required = load(name), {"id": 1} if name == "Old" else {}
        for value in (required | {key: each} for key in keys for each in shaped):
            if not codec.misfits(value):
                assert_storable(codec.decode(codec.encode(value)))


@given(value=SCALARS)
def test_a_struct_holds_any_scalar(load, value):
    found = load("Extras").decode(load("Extras").encode({"notes": {"a": value}}))["notes"]["a"]
    assert found == (float(value) if type(value) is int else value)


def nested(tag, payload):
    size, length = len(payload), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return tag + length + bytes([size]) + payload


def test_hostile_payloads_are_refused_with_their_cause(load):
    deep = packed = b""
    for _ in range(150):
        deep = nested(b"\x32", deep)
        packed = nested(b"\x22", nested(b"\x0a", b"/car.Extras") + nested(b"\x12", packed))
    for name, payload, cause in [
        ("Fix", b"\x0a\xff\xff\xff\x7fa", "damaged or cut short"),
        ("Fix", b"\x30\x01\x00", "damaged or cut short"),
        ("Fix", b"\x0a\x01\xff", "not UTF-8"),
        ("Old", b"", "lacks the required field `id`"),
        ("Extras", deep, "nested more than 100 deep"),
        ("Extras", packed, "nested more than 100 deep"),
    ]:
        with pytest.raises(ValueError, match=f"cannot be read as protobuf `car.{name}`: .*{cause}"):
            load(name).decode(payload)


def test_default_values_cannot_multiply_without_bound(load, monkeypatch):
    monkeypatch.setattr("tutti_agents.codecs.documents._MAX_VALUES", 10_000)
    with pytest.raises(ValueError, match="stands for more than 10,000 values"):
        load("Wide").decode(b"\x0a\x00" * 50_000)


def test_a_damaged_payload_is_read_or_refused(load):
    random = Random(1)
    fix = {"car_id": "a", "at": 5.5, "doors": {1: "x"}, "cells": [1, -1], "speed": 1.5, "gear": 1}
    for name, document in (("Fix", fix), ("Extras", EXTRAS), ("Old", OLD_DOCUMENT)):
        codec = load(name)
        payload = codec.encode(document)
        for _ in range(2000):
            assert_read_or_refused(codec, damaged(payload, random))


def test_it_travels_by_pickle_after_it_has_been_used(load):
    payload = load("Fix").encode({"car_id": "a"})
    assert pickle.loads(pickle.dumps(load("Fix"))).decode(payload)["car_id"] == "a"


def test_descriptors_that_are_damaged_or_lack_the_message_are_refused(load):
    with pytest.raises(ValueError, match="cannot be used"):
        Protobuf(b"\xff", "car.Fix").decode(b"")
    with pytest.raises(ValueError, match=r"no message `car\.Bus`"):
        Protobuf(load("Fix").descriptors, "car.Bus").encode({})
