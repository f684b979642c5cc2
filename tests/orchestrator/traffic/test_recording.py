import json
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.rig import brokers, needs
from tutti.errors import BadInput
from tutti.traffic import recording
from tutti.traffic.recording import read_recordings

LINE = '{"tst": 1800000000.5, "topic": "a/b", "qos": 1, "retain": 0, "payload": "on"}\n'


def read(folder, text):
    (folder / "it").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_recordings([folder / "it"])[0]


def client(broker, program, *words):
    return [needs.program(program), "-h", "127.0.0.1", "-p", str(urlsplit(broker.url).port), *words]


@pytest.mark.parametrize("form", [("-F", "%j"), ("-F", "%J"), ("-F", "%U %t %p"), ("-v",)])
def test_what_mosquitto_sub_writes_is_read(tmp_path, mosquitto, form):
    payloads = {"t/1": '{"a":"é b"}', "t/2": '"quoted"', "t/3": "12"}
    for topic, payload in payloads.items():
        subprocess.run(client(mosquitto, "mosquitto_pub", "-t", topic, "-m", payload, "-r", "-q", "1"), check=True)
    heard = subprocess.run(client(mosquitto, "mosquitto_sub", "-t", "t/#", "-C", "3", *form), capture_output=True)
    found = read(tmp_path, heard.stdout)
    assert {each.topic: each.payload.decode() for each in found.messages} == payloads
    assert (found.has_times, found.messages[0].at_s > 1e9) == (form != ("-v",),) * 2


@pytest.mark.parametrize(
    "saved", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n\r\n"), str.rstrip]
)
def test_a_file_as_people_save_it_is_the_same(tmp_path, saved):
    found = read(tmp_path, saved(LINE * 2))
    assert ([(it.at_s, it.topic, it.payload, it.qos) for it in found.messages], found.notes) == (
        [(1800000000.5, "a/b", b"on", 1)] * 2,
        [],
    )


@pytest.mark.parametrize("text", [LINE * 2 + LINE[:30], "1800000000.1 a/b on\n" * 2 + "1800000000.2 a/b o"])
def test_a_last_line_that_is_cut_off_is_left_out_with_a_note(tmp_path, text):
    found = read(tmp_path, text)
    assert (len(found.messages), found.notes) == (
        2,
        [f"{tmp_path / 'it'}:3: the last line is cut off, and was left out"],
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it:1: this recording is empty"),
        ("\n\n", "it:1: this recording is empty"),
        (LINE + "{oops\n" + LINE, "it:2: this line is no recorded message: it is not JSON"),
        (LINE + '{"topic": "a"}\n', "it:2: .* no key `tst`"),
        (LINE.replace('"a/b"', "3"), "it:1: .* wrong kind"),
        (LINE.replace("1800000000.5", '"noon"'), "it:1: .*noon"),
        (LINE.encode("utf-16"), "it:1: this file is UTF-16"),
        (b"\x89PNG\r\n", "it:1: .*tutti record"),
    ],
)
def test_an_unreadable_one_gets_a_message_with_its_line(tmp_path, text, words):
    with pytest.raises(BadInput, match=words):
        read(tmp_path, text)


def test_one_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MOST_MESSAGES", 2)
    with pytest.raises(BadInput, match="it:3: over 2 messages"):
        read(tmp_path, LINE * 5)


def test_record_keeps_bytes_flags_and_properties_and_ends_cleanly(tutti, mosquitto):
    running, path = tutti.start("record", "--broker", mosquitto.url, "--topic", "t/#", "-o", "it"), tutti.folder / "it"
    running.until(lambda: "Recording" in running.stderr)
    said = "-V", "5", "-D", "publish", "user-property", "k", "v", "-D", "publish", "correlation-data", "c"
    subprocess.run(client(mosquitto, "mosquitto_pub", "-t", "other", "-m", "x", "-q", "1"), check=True)
    subprocess.run(client(mosquitto, "mosquitto_pub", "-t", "t/1", "-s", "-r", "-q", "1", *said), input=b"\xff\0")
    running.until(lambda: path.read_text()).process.send_signal(2)
    assert (running.wait().status, json.loads(path.read_text())["payload_base64"]) == (0, "/wA=")
    (message,) = read_recordings([path])[0].messages
    assert (message.topic, message.payload, message.qos, message.retain) == ("t/1", b"\xff\0", 1, True)
    assert message.properties == {"correlation_data": "c", "user": {"k": "v"}}
    assert tutti("record", "--broker", mosquitto.url, "-o", "it").status == 2


def test_record_works_on_a_broker_without_mqtt_5_and_says_when_there_is_none(tutti):
    with brokers.amqtt(tutti.folder) as broker:
        assert "Wrote" in tutti("record", "--broker", broker.url, "--duration", "200ms", "-o", "it").stderr
    gone = tutti("record", "--broker", broker.url, "-o", "none")
    assert (gone.status, "nothing listens" in gone.stderr, (tutti.folder / "none").exists()) == (3, True, False)


def test_check_lists_the_messages_that_no_table_matches(tutti):
    tables = """
    send.task.a = { topic = "in/{id}", json = { kind = "a", who = "{id}" } }
    receive.a = { topic = "out/{id}", match = { kind = "a" } }
    """
    heard = [("in/u1", '{"kind": "a", "who": 1, "more": 2}'), ("out/u1", '{"kind": "a"}'), ("tutti-echo/x", "")]
    heard += [("in/u1", '{"kind": "b"}'), ("out/u1", "text"), ("out/u1", '{"kind": "b"}'), ("x/1", ""), ("x/2", "")]
    (tutti.folder / "it").write_text("".join(f"1800000000 {topic} {payload}\n" for topic, payload in heard))
    checked = tutti("check", tutti.suite("interaction a -> a; task Main = a;", tables, app=None), "--against", "it")
    assert [line.split() for line in checked.stdout.splitlines()[1:]] == [
        line.split()
        for line in (
            "5 of 7 messages in it match no table of the suite",
            "2 x/+: no table has this topic",
            "1 in/u1: not the payload of [send.task.a]",
            "1 out/u1: not readable as [receive.a]",
            "1 out/u1: no `match` of [receive.a]",
        )
    ]
