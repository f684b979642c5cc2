"""Small systems, each with one thing to learn. What is learned is run against them, and against a broken one."""

import json
from random import Random

import pytest

from tests.rig import worlds
from tests.rig.virtual import Bus, dispatch, later
from tests.rig.worlds import START_S, learn
from tutti.errors import BadInput
from tutti.suite.loading import load_suite


def recording(application, says, users=40, steps=6, name="u{}".format):
    """`application(topic, payload, memory)` gives its replies, and `says(random, who)` one input."""
    random, lines, memory = Random(1), [], {}
    for number in range(users):
        at_s = START_S + 3 * number * (users > 4)
        for _ in range(steps):
            at_s += random.uniform(0.5, 3)
            topic, payload = says(random, name(number))
            replies = application(topic, payload, memory)
            lines += [(at_s, topic, payload), *((at_s + 0.01 + at / 1000, *each) for at, each in enumerate(replies))]
    return "".join(
        json.dumps({"tst": at_s, "topic": topic, "payload": text}) + "\n" for at_s, topic, text in sorted(lines)
    )


def verdict(folder, application, scenarios=30):
    def hear(topic, payload):
        for out, text in application(topic, payload.decode(), memory):
            later(0.01, bus.publish, out, text.encode())

    bus, memory = Bus(), {}
    bus.application = hear
    return dispatch(load_suite(folder / "learned"), bus, scenarios=scenarios, probe=True).summary.verdict


def written(folder):
    return "".join(each.read_text() for each in sorted((folder / "learned").iterdir()))


def heater(limit=20):
    def application(topic, payload, memory):
        said = json.loads(payload)
        return [(f"heat/{topic[3:]}", json.dumps({"on": said["celsius"] < limit, "echo": said["request"]}))]

    return application


def measures(random, who):
    said = {"celsius": round(random.uniform(5, 35), 1), "request": f"r{random.getrandbits(40):x}", "unit": None}
    return f"in/{who}", json.dumps(said)


def test_a_threshold_and_a_copied_value_are_checked(tmp_path):
    def forgetful(topic, payload, memory):
        return [(out, json.dumps(json.loads(text) | {"echo": "r0"})) for out, text in heater()(topic, payload, memory)]

    learn(tmp_path, recording(heater(), measures))
    assert [verdict(tmp_path, each) for each in (heater(), heater(25), forgetful)] == ["passed", "failed", "failed"]


def lamp(obeys=("ON", "OFF")):
    def application(topic, payload, memory):
        is_change = memory.get(topic) != payload and payload in obeys
        memory[topic] = payload if payload in obeys else memory.get(topic)
        return [(topic.replace("/set", "/state"), payload)] * is_change

    return application


def switches(random, who):
    return f"lamp/{who}/set", random.choice(["ON", "OFF"])


def test_a_state_that_is_announced_only_when_it_changes_is_checked(tmp_path):
    learn(tmp_path, recording(lamp(), switches))
    assert (verdict(tmp_path, lamp()), verdict(tmp_path, lamp(["ON"]))) == ("passed", "failed")


def test_devices_that_stay_are_the_identities(tmp_path):
    def known_only(topic, payload, memory):
        return heater()(topic, payload, memory) * (topic[3:] in rooms)

    rooms = ["hall", "den", "loft"]
    account = learn(tmp_path, recording(known_only, measures, 3, 100, rooms.__getitem__))
    assert (account["users"], account["inputs"], verdict(tmp_path, known_only)) == (3, ["in/{id}"], "passed")


def test_one_user_needs_no_identity_and_other_systems_are_left_out(tmp_path):
    random = Random(2)
    noise = ({"tst": START_S + random.uniform(0, 300), "topic": "door/bell", "payload": "ring"} for _ in range(30))
    account = learn(tmp_path, recording(heater(), measures, 1, 200) + "".join(json.dumps(it) + "\n" for it in noise))
    assert (account["inputs"], account["unrelated"], account["explained"]) == (["in/u0"], {"door/bell": 30}, 400)
    assert verdict(tmp_path, heater(), 3) == "passed"


def test_a_number_can_be_the_identity(tmp_path):
    def application(topic, payload, memory):
        said = json.loads(payload)
        return [("out", json.dumps({"device_id": said["device_id"]}))] * (type(said["device_id"]) is int)

    learn(tmp_path, recording(application, lambda random, who: ("in", json.dumps({"device_id": who})), 4, 30, int))
    assert verdict(tmp_path, application) == "passed"


def test_send_and_ignore_overrule_the_guess(tmp_path):
    def chatty(topic, payload, memory):
        return [*heater()(topic, payload, memory), (f"log/{topic[3:]}", "{}")]

    account = learn(tmp_path, recording(chatty, measures), send=["in/+"], ignore=["log/#"])
    assert (account["inputs"], account["outputs"], account["messages"]) == (["in/{id}"], ["heat/{id}"], 480)


def test_secrets_are_not_copied(tmp_path):
    secrets = {"password": "hunter-two", "apiKey": "k-123", "note": "eyJhbGciOiJIUzI1NiJ9.e30.x", "pin": 4711}

    def application(topic, payload, memory):
        return [(f"out/{topic[3:]}", json.dumps({"access_token": "t-456"}))]

    said = json.dumps({"name": "login", "login": secrets})
    account = learn(tmp_path, recording(application, lambda random, who: (f"in/{who}", said)))
    assert [each for each in (*secrets.values(), "t-456") if str(each) in written(tmp_path) + json.dumps(account)] == []
    assert "[secret]" in account["notes"][0]


HOSTILE = [
    '"; end task',
    "{id} {var.x}",
    "a\\b\n// c",
    "‘x’ “y”",
    "]]\n[app.x]\ncommand = 'y'",
    "'''",
    "\x1b[31m",
    "é名",
]


@pytest.mark.parametrize("text", HOSTILE)
def test_the_traffics_text_stays_text(tmp_path, text):
    def application(topic, payload, memory):
        said = json.loads(payload)
        return [(f"out/{topic[3:]}", json.dumps({text: said[text]}))] * (said["fixed"] == [text])

    def says(random, who):
        return f"in/{who}", json.dumps({text: random.choice([text, "plain", 3]), "fixed": [text]})

    learn(tmp_path, recording(application, says))
    assert (load_suite(tmp_path / "learned").suite.app, verdict(tmp_path, application)) == ({}, "passed")


def test_a_recording_with_no_times_gives_formats_and_order_and_says_so(tmp_path):
    lines = map(json.loads, recording(heater(), measures).splitlines())
    account = learn(tmp_path, "".join(f"{each['topic']} {each['payload']}\n" for each in lines))
    assert (account["inputs"], verdict(tmp_path, heater())) == (["in/{id}"], "passed")
    assert "windows" in account["notes"][0]


def test_a_recording_that_supports_no_check_writes_nothing(tmp_path):
    with pytest.raises(BadInput, match="supports no check"):
        learn(tmp_path, recording(lambda *_: [], measures))
    assert not (tmp_path / "learned").exists()


@pytest.mark.parametrize("seed", range(3))
def test_what_is_learned_from_other_peoples_traffic_passes_and_finds_another_window(tmp_path, seed):
    def run(scale):
        changed = worlds.draw_world(seed)
        for act in changed.acts.values():
            act.window_s *= scale
        return dispatch(load_suite(tmp_path / "learned"), worlds.Served(changed), scenarios=100).summary.verdict

    learn(tmp_path, worlds.record_people(worlds.draw_world(seed), seed))
    assert (run(1), run(0.5)) == ("passed", "failed")


def test_the_command_says_what_it_guessed_and_overwrites_nothing(tutti, snapshot):
    (tutti.folder / "traffic.jsonl").write_text(worlds.record_people(worlds.draw_world(0), 0, 300))
    assert tutti("learn", "traffic.jsonl", "-o", "learned").stdout + written(tutti.folder) == snapshot
    again = tutti("learn", "traffic.jsonl", "-o", "learned")
    assert (again.status, "nothing was written" in again.stderr) == (2, True)
