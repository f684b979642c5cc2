"""Encodings, properties, wills and logins, from a suite to the wire and back."""

import json

import cbor2
import msgpack
import pytest

from tests.rig.virtual import Bus, play_suite

MODEL = """
event Say = speech("say", text: one_of("on", "off"));
interaction say = Say -> lamp where reply.state = Say.text;
task Main = say(2);
"""
OUT = 'receive.lamp = { topic = "out/{id}", HOW }\n'
CODEC = """
def both(value):
    return {"state": value[::-1].decode()} if isinstance(value, bytes) else value["text"][::-1].encode()
"""


@pytest.mark.parametrize(
    ("kind", "loads", "dumps"), [("cbor", cbor2.loads, cbor2.dumps), ("msgpack", msgpack.loads, msgpack.dumps)]
)
def test_a_binary_encoding_is_filled_and_read_as_json_is(tmp_path, kind, loads, dumps):
    def application(topic, payload, bus):
        bus.publish("out" + topic[2:], dumps({"now": [loads(payload)["said"]["text"]]}))

    tables = f'send.speech.say = {{ topic = "in/{{id}}", {kind} = {{ said = {{ text = "{{event.text}}" }} }} }}\n'
    tables += OUT.replace("HOW", f'encoding = "{kind}", fields = {{ state = "now[0]" }}')
    assert play_suite(tmp_path, MODEL, tables, application).summary.verdict == "passed"


def test_protobuf_is_read_from_its_file(tmp_path):
    proto = 'syntax = "proto3"; package home; message Said { string text = 1; } message Lamp { string state = 1; }'
    (tmp_path / "home.proto").write_text(proto)
    tables = OUT.replace("HOW", 'protobuf = { file = "home.proto", message = "home.Lamp" }')
    tables += """[send.speech.say]
    topic = "in/{id}"
    protobuf = { file = "home.proto", message = "home.Said", fields = { text = "{event.text}" } }"""
    run = play_suite(tmp_path, MODEL, tables, lambda topic, payload, bus: bus.publish("out" + topic[2:], payload))
    assert (run.summary.verdict, {payload for _, payload in run.sent}) == ("passed", {b"\n\x02on", b"\n\x03off"})


def test_a_codec_beside_the_suite_serves_both_directions(tmp_path):
    (tmp_path / "backwards.py").write_text(CODEC)
    tables = 'send.speech.say = { topic = "in/{id}", encoding = "backwards:both" }\n'
    tables += OUT.replace("HOW", 'encoding = "backwards:both"')
    run = play_suite(tmp_path, MODEL, tables, lambda topic, payload, bus: bus.publish("out" + topic[2:], payload))
    assert (run.summary.verdict, {payload for _, payload in run.sent}) == ("passed", {b"no", b"ffo"})


def test_a_payload_that_is_not_in_its_encoding_is_a_finding(tmp_path):
    tables = 'send.speech.say = { topic = "in/{id}", text = "x" }\n' + OUT.replace("HOW", 'encoding = "cbor"')
    run = play_suite(tmp_path, MODEL, tables, lambda topic, _, bus: bus.publish("out" + topic[2:], b"\x81" * 5000))
    (finding,) = run.summary.findings
    assert "CBOR" in finding.got


def test_one_table_serves_every_output_that_a_field_names(tmp_path):
    def application(topic, payload, bus):
        bus.publish("out" + topic[2:], json.dumps({"head": {"kind": payload.decode()}}).encode())

    model = "interaction a = Speech_a -> a; interaction b = Speech_b -> b, no a; task Main = a >> b;"
    tables = 'send.speech."*" = { topic = "in/{id}", text = "{name}" }\n'
    tables += 'receive."*" = { topic = "out/{id}", name = "head.kind" }'
    run = play_suite(tmp_path, model, tables, application)
    assert (run.summary.verdict, {task for task, _ in run.checked}) == ("passed", {"a", "b"})


def test_a_reply_is_matched_by_its_properties_and_the_model_sees_them(tmp_path):
    def application(topic, payload, bus):
        asked = bus.properties[topic]
        assert (asked["message_expiry"], asked["user"]) == (90, {"modality": "speech"})
        answer = {"correlation_data": asked["correlation_data"], "user": {"took": "3"}}
        bus.publish(asked["response_topic"], json.dumps({"state": payload.decode()}).encode(), properties=answer)

    tables = """
    mqtt.version = "5"
    receive.lamp = { topic = "replies", match_properties = { correlation_data = "{session}" } }
    [send.speech.say]
    topic = "in/{id}"
    text = "{event.text}"
    properties.response_topic = "replies"
    properties.correlation_data = "{session}"
    properties.message_expiry = "90s"
    properties.user.modality = "{modality}"
    """
    model = MODEL + 'on lamp begin expect reply.properties.user.took = "3"; end'
    summary = play_suite(tmp_path, model, tables, application).summary
    assert (summary.verdict, summary.peak_concurrency) == ("passed", 10)


DROPPING = """
interaction hello = Speech_hello -> seen where reply.text = "hello";
interaction vanish = Control_drop -> seen where reply.text = "gone";
interaction return = Control_reconnect;
task Main = hello >> vanish >> return >> hello;
"""
LINKED = """
wire.will = { topic = "in/{id}", text = "gone" }
send.speech.hello = { topic = "in/{id}", text = "hello" }
receive.seen = { topic = "out/{id}", text = "text" }
"""


def repeats(topic, payload, bus):
    bus.publish("out" + topic[2:], payload)


def test_the_will_is_published_when_a_device_drops_and_not_when_it_leaves(tmp_path):
    run = play_suite(tmp_path, DROPPING, LINKED, repeats)
    assert (run.summary.verdict, [payload for _, payload in run.sent].count(b"gone")) == ("passed", 10)


def test_a_suites_own_drop_is_sent_as_it_says(tmp_path):
    tables = LINKED.replace("wire.will", "send.control.drop") + "send.control.reconnect.skip = true"
    run = play_suite(tmp_path, DROPPING, tables, repeats, bus=(bus := Bus()))
    assert (run.summary.verdict, bus.logins) == ("passed", [])


def test_each_device_connects_as_itself(tmp_path, monkeypatch):
    for number in (1, 2):
        monkeypatch.setenv(f"LAMP_{number}", f"secret-{number}")
    tables = 'mqtt = { client_id = "c-{id}", username = "u-{id}" }\n' + LINKED
    tables += 'identity = { name = "lamp{n}", pool = 2, password_env = "LAMP_{n}" }'
    model = 'interaction hello = Speech_hello -> seen where reply.text = "hello"; task Main = hello;'
    assert play_suite(tmp_path, model, tables, repeats, bus=(bus := Bus())).summary.verdict == "passed"
    assert {(client_id, login.username, login.password) for client_id, login in bus.logins} == {
        ("c-lamp1", "u-lamp1", "secret-1"),
        ("c-lamp2", "u-lamp2", "secret-2"),
    }


@pytest.mark.parametrize("reset", ['send = ["clear"]', 'tasks = ["clear"]'])
@pytest.mark.parametrize("login", ["", 'mqtt.client_id = "{id}"'])
@pytest.mark.parametrize("ready", ["", 'wire.ready.tasks = ["clear", "Main"]'])
def test_a_device_that_has_been_left_dropped_is_connected_for_the_reset(tmp_path, reset, login, ready):
    def application(topic, payload, bus):
        if payload != b"offline":
            said[:] = [*said, payload] if payload == b"add" else []
            bus.publish("out" + topic[2:], b'{"count": %d}' % len(said))

    model = """
    interaction add = Control_add -> told where reply.count = 1;
    interaction clear = Control_clear -> told;
    interaction drop = Control_drop;
    task Main = add >> drop;"""
    tables = f"""identity.pool = 1\nwire.reset.{reset}\n{login}\n{ready}
    wire.will = {{ topic = "in/{{id}}", text = "offline" }}
    send.control.add = {{ topic = "in/{{id}}", text = "add" }}
    send.control.clear = {{ topic = "in/{{id}}", text = "clear" }}
    receive.told.topic = "out/{{id}}"\n"""
    said = []
    summary = play_suite(tmp_path, model, tables, application).summary
    assert (summary.scenarios.passed, summary.warnings) == (10, [])
