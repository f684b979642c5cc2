"""Small defects, and brokers that are at fault, with real processes and both clients."""

import sys

import pytest

from tests.rig import brokers
from tests.rig.flawed import APP, GO, WAVE, own_formats, write_suite
from tutti.dispatch.process import ManagedProcess

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("client", ["aiomqtt", "mqttium"])]
FEW = "--scenarios", 20, "--seed", 1, "--local", "--no-shrink", "--json"
PATIENT = "deadline 5s;"


def findings(run):
    assert run.status == 1, run.stderr
    return [(each["defect"], each["got"]) for each in run.json["findings"]]


def test_a_second_answer_after_the_scenario_has_ended_fails_it(tutti, client):
    run = tutti("run", write_suite(tutti.folder, GO, app="repeats", client=client), *FEW)
    assert ([defect for defect, _ in findings(run)], run.json["scenarios"]["failed"]) == (["unwanted"], 20)


def test_an_injected_duplicate_excuses_no_malformed_reply(tutti, client):
    suite = write_suite(tutti.folder, GO, "faults.speech.duplicate = 0.3", "garbles", client=client)
    assert findings(tutti("run", suite, *FEW)) == [("malformed", 'this is not JSON: "a duplicate"')]


@pytest.mark.parametrize(
    ("level", "handler", "found"),
    [
        ("true", "expect reply.level >= 0;", ("untrue", "reply.level = true")),
        ("'\"high\"'", "level = reply.level;", ("malformed", 'it was malformed: "high" came')),
    ],
)
def test_a_field_of_the_wrong_type_fails_the_application(tutti, client, level, handler, found):
    model = f"{PATIENT} {GO} var level: int; on go begin {handler} end"
    assert findings(tutti("run", write_suite(tutti.folder, model, app=f"--level {level} ", client=client), *FEW)) == [
        found
    ]


def test_a_field_that_cannot_be_worked_out_is_malformed_and_no_lost_broker(tutti, client):
    own = own_formats("go", "look") + 'fields.level = "ceil(to_number(level))"'
    model = f"{PATIENT} interaction go = Speech_go -> go; interaction look = Gesture_look -> look; task T = go >> look;"
    run = tutti("run", write_suite(tutti.folder, model, app="--level '\"inf\"' ", client=client, own=own), *FEW)
    ((defect, got),) = findings(run)
    assert (defect, got.startswith("`level` cannot be worked out"), run.json["incidents"]) == ("malformed", True, [])


def test_a_typo_that_lets_a_forbidden_output_pass_is_warned_of(tutti, client):
    model = "interaction go = Speech_go -> go, no alarm where reply.levl = 1; task T = go;"
    right = own_formats("go", "alarm")
    for own, hint in ((right, "`levl`"), (right.replace("}/alarm", "}/alram"), "never matched")):
        run = tutti("run", write_suite(tutti.folder, model, app="alarms", client=client, own=own), *FEW[:-1])
        assert (run.status, hint in run.stdout.partition("Warning: ")[2]) == (0, True), run.stdout


def test_stalls_are_one_finding(tutti, client):
    suite = write_suite(tutti.folder, WAVE, app="stalls", client=client)
    (finding,) = tutti("run", suite, "--scenarios", 200, "--concurrency", 50, "--local", "--json").json["findings"]
    assert (bool(finding["stalls"]), bool(finding["absorbed"])) == (True, True)
    assert all(each["length_s"] > 1 for each in finding["stalls"])


def on_broker(tutti, broker, client, tables, *options, model=WAVE, qos=1, own=""):
    suite = write_suite(tutti.folder, model, f"mqtt.qos = {qos}\n{tables}", f"--qos {qos}", client=client, own=own)
    return tutti("run", suite, "--broker", broker.url, "--seed", 1, "--local", "--no-shrink", "--json", *options)


def test_what_a_broker_drops_is_not_the_application_s_fault(tutti, tmp_path, client):
    with brokers.mosquitto(tmp_path, settings=["max_queued_messages 5", "max_inflight_messages 5"]) as broker:
        run = on_broker(tutti, broker, client, "", "--scenarios", 200, "--concurrency", 200, model=GO)
    assert (run.json["findings"], run.status in (0, 3)) == ([], True)
    assert any("the broker dropped" in cause for cause in run.json["inconclusive_causes"])


@pytest.mark.parametrize("qos", [1, 2])
def test_what_a_broker_refuses_is_not_the_application_s_fault(tutti, tmp_path, client, qos):
    with brokers.mosquitto(tmp_path, acl="topic deny tutti/+/+/in/gesture\ntopic readwrite #\n") as broker:
        run = on_broker(tutti, broker, client, 'mqtt.version = "5"', "--scenarios", 10, qos=qos)
    assert (run.status, run.json["findings"]) == (3, [])
    assert "/in/gesture`: not authorised" in run.json["reason"]


def test_a_broker_s_receive_maximum_is_kept_to(tutti, tmp_path, client):
    with brokers.mosquitto(tmp_path, settings=["max_inflight_messages 10"]) as broker:
        run = on_broker(tutti, broker, client, 'mqtt.version = "5"', "--scenarios", 50, model=PATIENT + GO, qos=2)
    assert (run.status, run.json["scenarios"]["passed"], run.json["warnings"]) == (0, 50, [])


@pytest.mark.parametrize(("setting", "named"), [("max_qos 0", "Maximum QoS"), ("retain_available false", "Retain")])
def test_a_limit_that_the_broker_has_stated_is_named(tutti, tmp_path, client, setting, named):
    own = own_formats("go").replace("json = ", "retain = true\njson = ")
    with brokers.mosquitto(tmp_path, settings=[setting]) as broker:
        run = on_broker(tutti, broker, client, 'mqtt.version = "5"', model=GO, own=own)
    assert (run.status, named in run.json["reason"]) == (3, True), run.stderr


def test_two_runs_that_share_identities_say_so_and_blame_no_application(tutti, tmp_path, mosquitto, client):
    suite = write_suite(tmp_path, GO, "identity.pool = 8", None, client=client, own=own_formats("go"))
    options = "--broker", mosquitto.url, "--local", "--no-shrink", "--json"
    with ManagedProcess("it", [sys.executable, str(APP), "--broker", mosquitto.url], tmp_path / "it.log"):
        first = tutti.start("run", suite, "--duration", "10m", "--out", "out", *options).until_results()
        second = tutti("run", suite, "--scenarios", 16, *options)
        first.process.terminate()
        for summary in (second.json, first.wait().json):
            assert summary["findings"] == []
            assert "another run uses the same identities" in f"{summary['warnings']} {summary['reason']}"
