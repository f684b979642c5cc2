import base64
import json
import shutil
import time
import tomllib
from functools import partial

import cbor2
import jsonschema
import msgpack
import pytest

from tests.rig import needs
from tests.rig.needs import ROOT
from tests.rig.virtual import Bus, dispatch
from tutti.drafting.asyncapi import write_suite
from tutti.drafting.asyncapi.parsing import Parser
from tutti.errors import BadInput
from tutti.previewing.messages import print_messages
from tutti.suite.loading import load_suite

THERMOSTAT, GATEWAY = (ROOT / f"tests/data/{name}.asyncapi.yaml" for name in ("thermostat", "gateway"))
EXAMPLES = ["2/streetlights-mqtt.yml", "3/streetlights-mqtt-asyncapi.yml"]
EXAMPLES += [f"{version}/social-media/comments-service/asyncapi.yaml" for version in (2, 3)]
IN_HEADER, IN_PAYLOAD = ({"location": f"$message.{part}#/id"} for part in ("header", "payload"))
WHOLE = {"type": "integer", "minimum": 1, "maximum": 3}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def channel(address, *payloads, **more):
    return {"address": address, "messages": {f"m{n}": {"payload": it, **more} for n, it in enumerate(payloads)}}


def api(asked, reply=None, action="receive", **more):
    operation = {"action": action, "channel": asked} | ({"reply": reply} if reply else {})
    return {"asyncapi": "3.0.0", "defaultContentType": "application/json", "operations": {"ask": operation}, **more}


def texts(folder):
    return {each.name: each.read_text() for each in folder.iterdir()}


@pytest.fixture
def draft(tmp_path):
    def draft(document, name="suite"):
        if isinstance(document, dict):
            (tmp_path / "api.json").write_text(json.dumps(document))
        write_suite(tmp_path / "api.json" if isinstance(document, dict) else document, tmp_path / name)
        assert load_suite(tmp_path / name).model.source.report() == ""
        return tmp_path / name

    return draft


@pytest.fixture
def sent(capsys):
    def sent(folder):
        capsys.readouterr()
        print_messages(folder, 40, 1, None, json=True)
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return sent


def run(folder, application, **options):
    bus = Bus()
    bus.application = partial(application, bus=bus)
    return dispatch(load_suite(folder), bus, scenarios=10, probe=True, **options)


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_published_example_gives_the_same_valid_suite_in_yaml_and_as_json(tmp_path, draft, sent, example):
    source = needs.shared("asyncapi")
    shutil.copytree(source, copy := tmp_path / "json", copy_function=shutil.copyfile)
    for file in list(copy.rglob("*.y*ml")):
        file.with_suffix(".json").write_text(json.dumps(Parser().read(file)).replace(".yaml#", ".json#"))
    as_json = (copy / example).with_suffix(".json")
    one, other = texts(draft(source / example)), texts(draft(as_json, "other"))
    assert one == {key: it.replace(as_json.name, (source / example).name) for key, it in other.items()}
    assert not any("mosquitto.org" in each for each in one.values())
    topics = {each["topic"] for each in sent(tmp_path / "suite")}
    assert topics in ({"comment/liked"}, {"smartylighting/streetlights/1/0/event/streetlight-1/lighting/measured"})


@pytest.mark.parametrize("example", EXAMPLES[:2])
@pytest.mark.parametrize(("command", "verdict"), [("on", "passed"), (True, "failed"), (None, "inconclusive")])
def test_unsolicited_outputs_give_a_verdict_if_any_comes(draft, example, command, verdict):
    def lights(topic, payload, bus):
        if command:
            topic = topic.replace("event", "action").replace("lighting/measured", "turn/on")
            bus.publish(topic, json.dumps({"command": command}).encode())

    assert run(draft(needs.shared("asyncapi") / example), lights).summary.verdict == verdict


def thermostat(topic, payload, bus, most):
    asked = json.loads(payload)
    state = {"id": asked["id"], "valve": {"percent": min(most, round(asked["celsius"] * 3.4))}}
    bus.publish(topic.replace("/set", "/state"), json.dumps(state).encode())


def test_a_reply_that_breaks_its_schema_at_a_boundary_is_found(draft):
    sound = run(folder := draft(THERMOSTAT), partial(thermostat, most=100))
    assert sound.summary.verdict == "passed"
    assert sound.checked["schema of state", "expectation"] == len(sound.sent)
    (finding,) = run(folder, partial(thermostat, most=200)).summary.findings
    assert finding.defect == "malformed"
    assert "`state` breaks `maximum` of its schema at `payload.valve.percent`: 102 came" in finding.message


@pytest.mark.parametrize("is_echoed", [True, False])
@pytest.mark.parametrize("place", [IN_HEADER, IN_PAYLOAD])
@pytest.mark.parametrize("kind", ["string", "integer"])
def test_a_reply_goes_to_the_address_given_and_needs_the_requests_id(draft, place, kind, is_echoed):
    def application(topic, payload, bus):
        asked, said = json.loads(payload), bus.properties.get(topic, {})
        reply = json.dumps({"id": asked["id"] if is_echoed else asked["id"] * 2}).encode()
        echo = {"correlation_data": said.get("correlation_data", b"") * is_echoed}
        bus.publish(said.get("response_topic") or asked["back"], reply, properties=echo)

    back = {"location": place["location"].replace("/id", "/back")}
    reply = {"address": back, "channel": channel(None, record(id={"type": kind}), correlationId=place)}
    folder = draft(api(channel("ask", record(id={"type": kind}), correlationId=place), reply))
    assert run(folder, application).summary.verdict == ("passed" if is_echoed else "failed")


def test_tutti_answers_what_the_application_asks(draft, sent):
    def application(topic, payload, bus):
        if topic.endswith("/hello"):
            bus.publish(topic.replace("hello", "ask"), b'{"id": 7}', properties={"response_topic": "to/app"})

    reply = channel(None, record(id={"type": "integer"}, n=WHOLE), record(no={"const": True}), correlationId=IN_PAYLOAD)
    asked = channel("{car}/ask", record(id={"type": "integer"}), correlationId=IN_PAYLOAD)
    document = api(asked, {"channel": reply, "address": {"location": "$message.header#/to"}}, "send")
    document["operations"]["hello"] = {"action": "receive", "channel": {"address": "{car}/hello"}}
    played = run(folder := draft(document), application)
    answers = [json.loads(payload) for topic, payload in played.sent if topic == "to/app"]
    assert (played.summary.verdict, len(answers)) == ("passed", len(played.sent) / 2)
    assert {(each["id"], "no" in each) for each in answers} == {(7, True), (7, False)}
    assert {each["topic"] for each in sent(folder)} == {"car-1/hello", "replies"}


def test_a_reply_is_told_from_other_messages_on_its_channel(draft):
    def application(topic, payload, bus, kinds, level=1):
        for kind in kinds:
            bus.publish(topic.replace("in", "out"), json.dumps({"the kind": kind, "level": level}).encode())

    out = channel("{car}/out", *(record(**{"the kind": {"const": it}}, level=WHOLE) for it in ("done", "tick")))
    reply = {"channel": {"$ref": "#/channels/out"}, "messages": [{"$ref": "#/channels/out/messages/m0"}]}
    document = api(channel("{car}/in", WHOLE), reply, channels={"out": out})
    document["operations"]["tell"] = {"action": "send", "channel": reply["channel"]}
    folder = draft(document)
    assert run(folder, partial(application, kinds=["tick", "done", "tick"])).summary.verdict == "passed"
    assert run(folder, partial(application, kinds=["tick"])).summary.findings[0].defect == "unanswered"
    assert "`payload.level`" in run(folder, partial(application, kinds=["tick"], level=4)).summary.findings[0].message


def test_version_2_with_encodings_bindings_and_listed_identities(draft, sent, capsys):
    def application(topic, payload, bus, retain):
        bus.publish(topic.rpartition("/")[0] + "/alarm", b"on", retain=retain)

    folder, notes = draft(GATEWAY), capsys.readouterr().err
    assert all(each in notes for each in ("`record` is left out", "avro", "`audit` is left out", "kafka", "login"))
    assert "s3cret" not in notes + str(texts(folder))
    assert tomllib.loads(texts(folder)["tutti.toml"])["identity"] == [{"name": "north"}, {"name": "south"}]
    decoders = set()
    for message in sent(folder):
        payload = base64.b64decode(message["payload_base64"])
        decoders.add(decode := cbor2.loads if payload[0] >= 0xA0 else msgpack.loads)
        assert message["topic"].endswith(f"/sensor-{decode(payload)['sensor']}")
        assert (message["qos"], message["retain"]) == (2, True)
    assert len(decoders) == 2
    assert [run(folder, partial(application, retain=it)).summary.verdict for it in (True, False)] == [
        "passed",
        "failed",
    ]


TREE = {"type": "object", "required": ["n"], "properties": {"n": WHOLE, "kids": {"items": {"$ref": "#/tree"}}}}
TEXTS = ["{id}", '"); x', "a\\b\n", "“", "{event.x|int}"]
SCHEMAS = [
    ({"type": "integer", "minimum": 0, "exclusiveMaximum": 10}, [0, 1, 4, 8, 9]),
    ({"type": "number", "exclusiveMinimum": 0, "maximum": 1}, [0.1, 0.2, 0.5, 0.9, 1]),
    ({"type": "integer", "minimum": -7, "maximum": 7, "multipleOf": 5}, [-5, 0, 5]),
    ({"type": "integer", "minimum": 2**62, "maximum": 2**62}, [2**62]),
    ({"type": "string", "minLength": 2, "maxLength": 5}, ["xx", "text", "xxxxx"]),
    ({"type": "string", "examples": ["hall", 3]}, ["hall"]),
    ({"type": ["boolean", "null"]}, [True, False, None]),
    ({"enum": [1, "a", None, {"b": [None]}]}, [1, "a", None, {"b": [None]}]),
    ({"enum": TEXTS}, TEXTS),
    (record(**{each: {"const": each} for each in [*TEXTS, ""]}, **{"\x1b": {"const": 1}}), None),
    ({"allOf": [WHOLE, {"minimum": 2}, {"not": {"const": 3}}]}, [2]),
    ({"oneOf": [WHOLE, {"type": "integer", "minimum": 3, "maximum": 4}]}, [1, 2, 4]),
    ({"oneOf": [record(a=WHOLE), record(a={"enum": [3, 4]})]}, [{"a": 1}, {"a": 2}, {"a": 4}]),
    ({"anyOf": [record(a={"const": 1}), {"const": "b"}]}, [{"a": 1}, "b"]),
    (record(a=WHOLE, b=WHOLE) | {"if": record(a={"const": 1}), "then": record(b={"const": 3})}, None),
    (record(a=WHOLE) | {"properties": {"a": {"const": 1}, "b": {"const": 2}}}, [{"a": 1, "b": 2}, {"a": 1}]),
    ({"type": "array", "items": WHOLE, "minItems": 3, "uniqueItems": True}, [[1, 2, 3]]),
    ({"type": "array", "items": [WHOLE, {"type": "boolean"}]}, None),
    ({"type": "object", "minProperties": 2, "additionalProperties": WHOLE}, None),
    ({"$ref": "#/tree"}, None),
    *(({"type": "string", "pattern": it}, None) for it in (r"^[A-Z]{2}-\d{4}$", r"^[a-z]+@[a-z]+\.(com|org)$")),
    *(({"type": "string", "format": it}, None) for it in ("uuid", "date-time", "date", "email", "ipv4", "ipv6")),
]


@pytest.mark.parametrize(("schema", "wanted"), SCHEMAS)
def test_every_payload_fits_its_own_schema(draft, sent, schema, wanted):
    payloads = {each["payload"] for each in sent(draft(api(channel("in", schema), tree=TREE)))}
    validator = jsonschema.Draft7Validator(schema | {"tree": TREE}, format_checker=jsonschema.FormatChecker())
    assert payloads
    assert [each for each in payloads if not validator.is_valid(json.loads(each))] == []
    assert wanted is None or sorted(map(repr, map(json.loads, payloads))) == sorted(map(repr, wanted))


@pytest.mark.parametrize(
    ("unusable", "reason"),
    [
        (channel("a/#", WHOLE), "wildcard"),
        (channel("a/{b", WHOLE), "brace"),
        (channel(None, WHOLE), "no address"),
        (channel("b", WHOLE | {"minimum": 9}), "no payload that fits"),
        (channel("b", record(next={"$ref": "#/channels/b/messages/m0/payload"})), "no payload that fits"),
        (channel("b", WHOLE, contentType="application/xml"), "application/xml"),
        (channel("b", {"schemaFormat": "application/vnd.google.protobuf", "schema": "message A {}"}), "protobuf"),
    ],
)
def test_what_cannot_be_used_is_left_out_with_a_note(draft, sent, capsys, unusable, reason):
    document = api(channel("in", WHOLE), channels={"b": unusable}, info={"title": "x\n*/ task\u2028"})
    document["operations"]["other"] = {"action": "receive", "channel": {"$ref": "#/channels/b"}}
    folder = draft(document)
    assert reason in capsys.readouterr().err
    assert {each["topic"] for each in sent(folder)} == {"in"}


def test_tutti_does_not_check_its_own_messages(draft, capsys):
    both = {verb: {"message": {"payload": WHOLE}} for verb in ("publish", "subscribe")}
    folder = draft({"asyncapi": "2.0.0", "channels": {"chat": both}})
    assert "Tutti sends on its topic too" in capsys.readouterr().err
    assert run(folder, lambda topic, payload, bus: None).summary.verdict == "inconclusive"


@pytest.mark.parametrize(("version", "qos"), [("2.6.0", 2), ("3.0.0", 1)])
def test_a_trait_overrides_only_in_version_2(draft, sent, version, qos):
    own = {"bindings": {"mqtt": {"qos": 1}}, "traits": [{"bindings": {"mqtt": {"qos": 2, "retain": True}}}]}
    operations = {"a": own | {"action": "receive", "channel": {"address": "a"}}}
    document = {"operations": operations} if version == "3.0.0" else {"channels": {"a": {"publish": own}}}
    assert {(each["qos"], each["retain"]) for each in sent(draft(document | {"asyncapi": version}))} == {(qos, True)}


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path, draft):
    (copy := tmp_path / GATEWAY.name).write_text(GATEWAY.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert texts(draft(copy, "other")) == texts(draft(GATEWAY))


def with_payload(text):
    return f"asyncapi: 2.6.0\nchannels:\n  a:\n    publish:\n      message:\n        payload: {text}\n"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
DOUBLING = "s0: {}\n" + "".join(f"s{n + 1}: {{allOf: [$ref: '#/s{n}', $ref: '#/s{n}']}}\n" for n in range(40))
BRANCHING = "s0: {}\n" + "".join(
    f"s{n + 1}: {json.dumps(record(**{key: {'$ref': f'#/s{n}'} for key in 'abcdef'}))}\n" for n in range(15)
)
BAD = {
    "1: .*no key `asyncapi`": "openapi: 3.0.0",
    '1: .*version "1.2.0"': "asyncapi: 1.2.0",
    "2: .*not valid YAML.*a tab": "asyncapi: 3.0.0\n\tinfo: x",
    "2: .*`asyncapi` is given twice": "asyncapi: 3.0.0\nasyncapi: 3.0.0",
    "1: .*`channels` must be a mapping": "asyncapi: 2.0.0\nchannels: [a]",
    " .*no operation": "asyncapi: 3.0.0",
    "6: .*is a URL": with_payload("{$ref: 'https://example.invalid/a.json'}"),
    "6: .*no such file": with_payload("{$ref: 'gone.yaml#/a'}"),
    "6: .*leads nowhere": with_payload("{$ref: '#/a'}"),
    "7: .*or too far": with_payload("{$ref: '#/a'}\na: {$ref: '#/a'}"),
    "7: .*in a circle, with no": with_payload("{$ref: '#/a'}\na: {allOf: [$ref: '#/a']}"),
    '6: .*type` cannot be "int"': with_payload("{properties: {a: {type: int}}}"),
    "6: .*pattern .* cannot be used": with_payload("{pattern: '('}"),
    "6: .*nest": with_payload("[" * 100_000),
    "6: .*no anchor": with_payload("&a {not: *a}"),
    "1: .*more than 300,000 values": BOMB,
    r"\d+: .*more than 5,000 schemas": with_payload("{$ref: '#/s40'}") + DOUBLING,
    "1: .*too large": with_payload("{$ref: '#/s15'}") + BRANCHING,
    " .*larger than the limit": "#" * 5_000_000,
}


@pytest.mark.parametrize("problem", BAD)
def test_a_bad_document_is_refused_soon_with_its_place(tmp_path, problem):
    (tmp_path / "api.yaml").write_text(BAD[problem])
    began_s = time.process_time()
    with pytest.raises(BadInput, match=rf"api\.yaml:{problem}"):
        write_suite(tmp_path / "api.yaml", tmp_path / "suite")
    assert time.process_time() - began_s < 10
    assert not (tmp_path / "suite").exists()


def test_the_command_names_the_line_in_json_and_overwrites_nothing(tutti, tmp_path):
    (tmp_path / "api.json").write_text('{"asyncapi": "3.0.0",\n"operations": {"a":\n{"action": "go"}}}')
    assert "api.json:3: error: `a` needs" in tutti("init", "suite", "--asyncapi", "api.json").stderr
    assert [tutti("init", "suite", "--asyncapi", THERMOSTAT).status for _ in range(2)] == [0, 2]
    assert tutti("check", "suite").status == 0
