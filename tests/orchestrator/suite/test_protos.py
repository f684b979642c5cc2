"""Users' `.proto` files, and what a suite says of them."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from tutti.errors import BadInput
from tutti.suite import protos
from tutti.suite.protos import load_message, path_problem, shape_problems
from tutti_agents.wire import Template

CAR = """syntax = "proto3";
package car;
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
enum Gear { PARK = 0; DRIVE = 1; }
message Fix {
  message Place { double lat = 1; }
  string car_id = 1; uint32 speed = 2; Gear gear = 3; Place place = 4; repeated Place trail = 5;
  map<string, Place> stops = 6; google.protobuf.Timestamp at = 7; google.protobuf.Struct notes = 8;
  bytes photo = 9; bool is_on = 10; oneof source { string gps = 11; string wifi = 12; }
}
"""
KINDS = {"{int}": int, "{float}": float, "{bool}": bool, "{str}": str, "{bytes}": bytes, "{any}": None}
INT, FLOAT, BOOL, STR, BYTES, ANY = map(Template, KINDS)


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


@pytest.fixture(scope="module")
def car(tmp_path_factory):
    return write(tmp_path_factory.mktemp("protos") / "car.proto", CAR)


def problems(car, shape):
    return list(shape_problems(load_message(car, "car.Fix"), shape, lambda template: KINDS[template.text]))


def test_a_file_is_read_with_a_bom_crlf_old_comments_and_an_awkward_path(tmp_path, monkeypatch):
    text = b"\xef\xbb\xbf// caf\xe9\r\nmessage A {\r\n  optional int32 n = 1;\r\n}\r\n"
    write(tmp_path / "mes données: a=b" / "-é car.proto", text)
    write(tmp_path / "mes données: a=b" / "grpc_tools.py", "raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    assert load_message(Path("mes données: a=b/-é car.proto"), "A").encode({"n": 1}) == b"\x08\x01"


def test_imports_are_found_beside_the_file_and_from_a_parent(tmp_path):
    write(tmp_path / "acme/units/v1/units.proto", 'edition = "2023"; package units; message Speed { int32 kmh = 1; }')
    write(tmp_path / "acme/car/v1/near.proto", 'syntax = "proto2"; message Near { optional bool is = 1; }')
    text = """syntax = "proto3"; import "acme/units/v1/units.proto"; import "near.proto";
    message Car { units.Speed speed = 1; Near near = 2; } service Fleet { rpc Get(Car) returns (Car); }"""
    file = write(tmp_path / "acme/car/v1/car.proto", text)
    assert load_message(file, ".Car").decode(b"\x0a\x02\x08\x05") == {"speed": {"kmh": 5}}
    assert load_message(file, "units.Speed").name == "protobuf `units.Speed`"


def test_a_file_is_compiled_once_until_it_changes(tmp_path, monkeypatch):
    compiled, protoc = [], protos._protoc
    monkeypatch.setattr(protos, "_protoc", lambda file: compiled.append(file) or protoc(file))
    file = write(tmp_path / "a.proto", "message A {} message B {}")
    load_message(file, "A")
    load_message(file, "B")
    load_message(write(file, "message C {}"), "C")
    assert len(compiled) == 2


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ('syntax = "proto3";\nmessage A {\n  int32 n = 1\n}', ':4: error: expected ";"'),
        ('syntax = "proto3";\n\nmessage A { Lost n = 1; }', ':3: error: "Lost" is not defined'),
        ('syntax = "proto3";\nimport "lost.proto";', ':2: error: import "lost.proto" was not found or had errors'),
        ("message A {}".encode("utf-16"), ":1: error: this file is not UTF-8 text"),
        ("message A {" * 500 + "}" * 500, ":1: error: "),
    ],
    ids=["syntax", "type", "import", "UTF-16", "deep"],
)
def test_a_wrong_file_is_refused_at_its_line(tmp_path, content, error):
    file = write(tmp_path / "é a.proto", content)
    with pytest.raises(BadInput) as refusal:
        load_message(file, "A")
    assert str(refusal.value).startswith(f"{file}{error}")


def test_an_error_in_an_imported_file_names_that_file(tmp_path):
    wrong = write(tmp_path / "lib/wrong.proto", 'syntax = "proto3";\nmessage {')
    with pytest.raises(BadInput) as refusal:
        load_message(write(tmp_path / "app/a.proto", 'import "lib/wrong.proto";'), "A")
    assert str(refusal.value).startswith(f"{wrong}:2: error: ")


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"lost\.proto: error: No such file"):
        load_message(tmp_path / "lost.proto", "A")


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("car.Fox", "did you mean `car.Fix`?"),
        ("Place", "did you mean `car.Fix.Place`?"),
        ("zzz", "it has car.Fix, car.Fix.Place, "),
    ],
)
def test_an_unknown_message_is_refused_with_a_suggestion(car, name, fix):
    with pytest.raises(ValueError, match=f"car.proto has no message `{name}`") as refusal:
        load_message(car, name)
    assert fix in str(refusal.value)


@pytest.mark.parametrize(
    "shape",
    [
        {"car_id": STR, "speed": INT, "gear": STR, "place": {"lat": INT}, "at": FLOAT, "photo": BYTES, "is_on": BOOL},
        {"gear": Template("DRIVE"), "speed": 3.0, "at": datetime(2030, 1, 1, tzinfo=UTC), "photo": STR, "gps": "a"},
        dict.fromkeys(("car_id", "speed", "gear", "place", "trail", "stops", "at", "notes", "photo"), ANY),
        {"trail": [ANY, {"lat": FLOAT}], "stops": {"home": {"lat": 1}}, "notes": {"a": [BYTES, {"b": 1}]}, "gear": INT},
        ANY,
    ],
)
def test_fields_that_suit_the_message_have_no_problem(car, shape):
    assert problems(car, shape) == []


def test_every_problem_of_the_fields_is_reported_with_its_keys(car):
    shape = {
        "carId": STR,
        "car_id": INT,
        "speed": FLOAT,
        "gear": Template("DRIV"),
        "place": STR,
        "trail": [{"lat": 1}, {"lat": "north", "zzz": 1}],
        "stops": [1],
        "at": BOOL,
        "is_on": 1,
        "gps": ANY,
        "wifi": STR,
    }
    assert problems(car, shape) == [
        (("carId",), "`car.Fix` has no field `carId`; did you mean `car_id`?"),
        (("car_id",), "`car_id` takes text, and not `{int}`, which is an integer; convert it with `|text`"),
        (("speed",), "`speed` takes an integer, and not `{float}`, which is a float; round it with `|int`"),
        (("gear",), "`gear` takes a constant of `car.Gear`, and not 'DRIV'; did you mean `DRIVE`?"),
        (("place",), "`place` takes a table of the fields of `car.Fix.Place`, and not `{str}`, which is text"),
        (("trail", "1", "lat"), "`trail.1.lat` takes a number, and not 'north'"),
        (("trail", "1", "zzz"), "`car.Fix.Place` has no field `zzz`; it has lat"),
        (("stops",), "`stops` takes a table, and not a list"),
        (
            ("at",),
            "`at` takes a time before the year 10000, in Unix seconds or as 2030-01-31T12:00:00Z, "
            "and not `{bool}`, which is true or false",
        ),
        (("is_on",), "`is_on` takes true or false, and not 1"),
        (("wifi",), "`wifi` and `gps` are both of the oneof `source`, so only one can be set"),
    ]


def test_a_number_out_of_range_is_reported(car):
    assert problems(car, {"speed": -1}) == [
        (("speed",), "`speed` takes an integer from 0 to 4,294,967,295, and not -1")
    ]


@pytest.mark.parametrize(
    "path",
    [
        "place.lat",
        "trail[0].lat",
        "trail[?lat > `1`].lat | [0]",
        "trail[*].{north: lat} | [0].north",
        "stops.home.lat",
        "stops.*.lat",
        "notes.any.thing",
        "length(trail)",
        "@",
        "not ( valid",
    ],
)
def test_a_path_that_may_lead_somewhere_has_no_problem(car, path):
    assert path_problem(load_message(car, "car.Fix"), path) is None


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("carId", "`car.Fix` has no field `carId`; did you mean `car_id`?"),
        ("sped > `3`", "`car.Fix` has no field `sped`; did you mean `speed`?"),
        ("trail[-1].lan", "`car.Fix.Place` has no field `lan`; did you mean `lat`?"),
        ("trail[?lat].lan", "`car.Fix.Place` has no field `lan`; did you mean `lat`?"),
        ("stops.home | lan", "`car.Fix.Place` has no field `lan`; did you mean `lat`?"),
        ("at.seconds", "`at` is a single value, and has no field `seconds`"),
        ("place.lat.degrees", "`place.lat` is a single value, and has no field `degrees`"),
    ],
)
def test_a_path_through_a_field_that_the_message_lacks_is_reported(car, path, problem):
    assert path_problem(load_message(car, "car.Fix"), path) == problem
