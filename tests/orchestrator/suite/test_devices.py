"""What `tutti check` says of encodings, properties and logins that cannot work."""

import pytest

from tutti.errors import BadInput
from tutti.suite.loading import load_suite

MODEL = 'var n: int; event Fix = gps("fix"); interaction go = Fix -> ok; task Main = go;'
PROTO = 'syntax = "proto3";\npackage car;\nmessage Fix {\n  double lat = 1;\n  bool moving = 2;\n}\n'
SUITE = """model = "m.ttt"
[mqtt]
version = "5"
[send.gps.fix]
topic = "fix/{id}"
properties = { content_type = "x" }
[send.gps.fix.protobuf]
file = "car.proto"
message = "car.Fix"
[send.gps.fix.protobuf.fields]
lat = "{event.lat}"
moving = true
[receive.ok]
topic = "ok/{id}"
protobuf = { file = "car.proto", message = "car.Fix" }
fields = { where = "lat" }
match_properties = { content_type = "y" }
"""


def load(folder, right="", wrong=""):
    for name, text in {"m.ttt": MODEL, "car.proto": PROTO, "tutti.toml": SUITE}.items():
        (folder / name).write_text(text.replace(right, wrong, 1))
    return load_suite(folder)


def test_the_suite_as_it_is_loads(tmp_path):
    assert load(tmp_path).formats.receives[0].codec.decode(b"\x10\x01") == {"lat": 0.0, "moving": True}


@pytest.mark.parametrize(
    ("right", "wrong", "place", "words"),
    [
        ("bool moving", "boolean moving", "car.proto:5", "boolean"),
        ('file = "car.proto"', 'file = "cars.proto"', "tutti.toml:8", "cars.proto"),
        ('message = "car.Fix"', 'message = "car.Fox"', "tutti.toml:9", "car.Fix"),
        ('lat = "{', 'lot = "{', "tutti.toml:11", "did you mean `lat`"),
        ("moving = true", 'moving = "{event.lon}"', "tutti.toml:12", "moving"),
        ("moving = true", 'moving = "{var.n}"', "tutti.toml:12", "moving"),
        ('where = "lat"', 'where = "latt"', "tutti.toml:16", "did you mean `lat`"),
        ('content_type = "x"', 'content_typ = "x"', "tutti.toml:6", "content_type"),
        ('content_type = "x"', "message_expiry = -1", "tutti.toml:6", "seconds"),
        ('content_type = "x"', 'content_type = "{event.latt}"', "tutti.toml:", "did you mean `lat`"),
        ('content_type = "y"', 'correlation = "y"', "tutti.toml:17", "correlation_data"),
        ('version = "5"', 'version = "3.1.1"', "tutti.toml:6", "only MQTT 5"),
        ('version = "5"', 'version = "5"\nclient_id = "car"', "tutti.toml:4", "oust each other"),
        ('topic = "ok/{id}"', 'topic = "ok/{id}"\nshared = true', "tutti.toml:15", "no placeholder"),
        ('topic = "ok/{id}"', 'topic = "ok/{id}"\nencoding = "cbor"', "tutti.toml:13", "at most one"),
        ('protobuf = { file = "car.proto", message = "car.Fix" }', 'encoding = "cbr"', "tutti.toml:15", "`cbor`"),
        ("-> ok; task", "-> ok; on ok begin send Fux; end task", "m.ttt:1", "did you mean `Fix`"),
        ("var n", "output ok: unsolicited every 0s; var n", "m.ttt:1", "every 0 ms"),
    ],
)
def test_a_mistake_is_an_error_with_its_line(tmp_path, right, wrong, place, words):
    with pytest.raises(BadInput) as caught:
        load(tmp_path, right, wrong)
    assert place in str(caught.value)
    assert words in str(caught.value)
