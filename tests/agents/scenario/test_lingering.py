"""Outputs that come when a scenario has ended, or for none at all."""

import json

import pytest

from tests.rig.virtual import Bus, echo, judge_again, later, play, play_suite
from tutti.runs.rejudging import shared_of

GO = "interaction go = Speech_go -> go; task T = go;"
OWN = '[send.speech."*"]\ntopic = "in/{id}"\njson = { name = "{name}" }\n[receive.go]\ntopic = "out/{id}"\n'


def again_after(seconds, output="go"):
    def react(event, peer):
        echo(event, peer)
        peer.say(output, seconds)

    return react


def own(*delays_s, payload=b"{}"):
    def application(topic, _, bus):
        for number, delay_s in enumerate(delays_s):
            later(delay_s, bus.publish, "out/" + topic[3:], payload if number else b"{}")

    return application


def test_a_late_output_fails_its_scenario_and_says_that_it_was_late():
    summary = play(GO, again_after(0.05)).summary
    assert (summary.scenarios.failed, [each.defect for each in summary.findings]) == (20, ["unwanted"])
    assert summary.findings[0].got.startswith("another `go` came 50 ms after Speech_go, as a late output")


def test_a_lingering_scenario_holds_no_place_and_only_the_last_are_cut_short():
    played = play(f"think 100ms; {GO}", again_after(4), scenarios=100, concurrency=1)
    failed = [each.job.scenario for each in played.results if each.violation]
    assert played.summary.peak_concurrency == 1
    assert failed == list(range(len(failed)))
    assert 60 < len(failed) < 100
    assert played.intervals[-1].start_s < 100 * 0.5


@pytest.mark.parametrize(
    ("model", "react", "tables"),
    [
        (GO, again_after(0.05), 'run.linger = "0s"'),
        (GO, again_after(0.5), 'run.linger = "400ms"'),
        (GO, again_after(0.05, "unheard_of"), ""),
        (f"output go: state; {GO}", lambda _, peer: (peer.say("go"), peer.say("go", 0.05)), ""),
    ],
    ids=["no lingering", "after it", "not the model's", "a repeated state"],
)
def test_what_would_not_have_been_surplus_or_comes_too_late_fails_nothing(model, react, tables):
    assert play(model, react, tables=tables).summary.verdict == "passed"


@pytest.mark.parametrize(("react", "verdict"), [(echo, "passed"), (again_after(0.05), "failed")])
def test_an_answer_to_stop_is_no_late_output_and_hides_none(react, verdict):
    assert play(GO, react, stopped=lambda peer: peer.say("go", 0.03)).summary.verdict == verdict


def test_an_output_for_a_session_that_never_existed_is_a_finding():
    def react(event, peer):
        echo(event, peer)
        peer.bus.publish(peer._topic.replace(event.session, "undefined"), b'{"output": "go"}')

    summary = play(GO, react).summary
    assert (summary.verdict, summary.scenarios.passed) == ("failed", 20)
    assert [(each.count, "undefined" in each.got) for each in summary.findings] == [(20, True)]


@pytest.mark.parametrize("more", ["", "identity.pool = 10\n", 'mqtt.connection = "per-scenario"\n'])
def test_a_late_output_in_an_application_s_own_formats(tmp_path, more):
    summary = play_suite(tmp_path, GO, more + OWN, own(0.001, 0.05)).summary
    assert (summary.scenarios.failed, len(summary.findings)) == (10, 1)


@pytest.mark.parametrize(
    "tables",
    [
        f"identity.pool = 1\n{OWN}",
        f'wire.reset.tasks = ["go"]\n{OWN}',
        f'wire.teardown.send = ["bye"]\n{OWN}[send.control.bye]\ntopic = "in/{{id}}"\njson = {{}}\n',
    ],
    ids=["the identity's next scenario", "a reset", "a teardown"],
)
def test_an_answer_to_something_else_is_no_late_output(tmp_path, tables):
    assert play_suite(tmp_path, GO, tables, own(0.02)).summary.scenarios.passed == 10


WILL = 'wire.will = { topic = "in/{id}", text = "offline" }\n'
ANYBODY_S = OWN.replace("out/{id}", "out")


def answers_anybody(topic, payload, bus):
    later(0.02, bus.publish, "out", b"{}")


@pytest.mark.parametrize(
    ("tables", "application"),
    [(f"identity.pool = 1\n{WILL}{OWN}", own(0.02)), (f"identity.pool = 2\n{WILL}{ANYBODY_S}", answers_anybody)],
    ids=["the same identity", "a topic that names nobody"],
)
def test_an_answer_to_the_will_of_a_later_scenario_is_no_late_output(tmp_path, tables, application):
    model = "interaction drop = Control_drop -> go; interaction back = Control_reconnect; task T = drop >> back;"
    assert play_suite(tmp_path, model, tables, application).summary.scenarios.passed == 10


@pytest.mark.parametrize("topic", ["out", "out/{var.room}"])
def test_nor_is_an_answer_to_a_later_scenario_that_each_device_hears_for_itself(tmp_path, topic):
    def application(_, payload, bus):
        later(0.02, bus.publish, topic.replace("{var.room}", "den"), b"{}")

    tables = 'identity.pool = 3\nmqtt.client_id = "{id}"\n' + OWN.replace("out/{id}", topic)
    played = play_suite(tmp_path, f'var room: string = "den"; {GO}', tables, application, concurrency=1)
    assert played.summary.scenarios.passed == 10


@pytest.mark.parametrize(
    "errands",
    [
        'wire.setup.send = ["hello"]',
        'identity.pool = 1\nwire.reset.send = ["hello"]',
        'identity.pool = 1\nwire.reset.tasks = ["greet"]',
        'identity.pool = 10\nwire = { setup.send = ["hello"], ready.tasks = ["go"], reset.send = ["hello"] }',
    ],
)
def test_an_answer_to_an_errand_that_awaits_none_does_not_reach_the_next_scenario(tmp_path, errands):
    def application(topic, payload, bus):
        if b"mumble" not in payload:
            own(0.9)(topic, payload, bus)

    model = "think 100ms; interaction greet = Control_hello; interaction mumble = Speech_mumble -> nothing;"
    model += GO.replace("T = go", "T = mumble >> go")
    tables = f'{errands}\n{OWN}[send.control.hello]\ntopic = "in/{{id}}"\njson = {{}}\n'
    assert play_suite(tmp_path, model, tables, application).summary.scenarios.passed == 10


def test_the_first_task_of_a_device_waits_until_its_setup_cannot_be_answered(tmp_path):
    def application(topic, payload, bus):
        if b"mumble" not in payload:
            own(0.9)(topic, payload, bus)

    model = "interaction mumble = Speech_mumble -> nothing; output ask: unsolicited;"
    model += GO.replace("T = go", "T = mumble >> go") + "on ask begin send Control_hello; end"
    tables = 'wire.setup.send = ["hello"]\nreceive.ask.topic = "ask/{id}"\n'
    tables += OWN + '[send.control.hello]\ntopic = "in/{id}"\njson = {}'
    played = play_suite(tmp_path, model, tables, application)
    assert played.summary.scenarios.passed == 10


def test_a_device_hears_and_answers_what_its_setup_sets_off(tmp_path):
    def application(topic, payload, bus):
        if payload == b"hello":
            later(0.5, bus.publish, "out/" + topic[3:], b"{}")

    model = "output go: unsolicited; on go begin send Control_done; end user rest 2s; task T = rest;"
    tables = f'wire.setup.send = ["hello"]\nsend.control."*" = {{ topic = "in/{{id}}", text = "{{name}}" }}\n{OWN}'
    assert [payload for _, payload in play_suite(tmp_path, model, tables, application).sent].count(b"done") == 10


def test_an_identity_rests_until_a_frozen_broker_has_given_up_what_it_holds(tmp_path):
    def application(topic, payload, bus):
        if payload == b"{}":
            later(0.1, bus.freeze, 2)
        if b"mumble" not in payload:
            own(0.2)(topic, payload, bus)

    model = "interaction mumble = Speech_mumble -> nothing;" + GO.replace("T = go", "T = mumble >> go")
    tables = (
        f'identity.pool = 1\nwire.reset.send = ["hello"]\n{OWN}[send.control.hello]\ntopic = "in/{{id}}"\njson = {{}}'
    )
    assert play_suite(tmp_path, model, tables, application).summary.scenarios.passed == 10


def test_an_output_that_comes_while_its_identity_rests_is_late_when_the_record_is_judged_again(tmp_path):
    model = f"interaction hum = Speech_hum; {GO}".replace("T = go", "T = go >> hum")
    played = play_suite(tmp_path, model, OWN, own(0.05))
    shared = shared_of(played.plan.loaded, played.plan.setup)
    assert all("as a late output" in judge_again(shared, each).result.message() for each in played.results)
    assert played.summary.scenarios.failed == 10


@pytest.mark.parametrize(("pool", "answers_on"), [(1, "out/{id}"), (10, "out")])
def test_an_answer_to_the_birth_of_a_later_scenario_is_no_late_output(tmp_path, pool, answers_on):
    def application(topic, payload, bus):
        _, _, kind, name, *_ = topic.split("/")
        if kind == "NDEATH" or (kind == "NBIRTH" and name not in online):
            later(0.02, bus.publish, answers_on.format(id=name), b"{}")
        (online.discard if kind == "NDEATH" else online.add)(name)

    online, model = set(), "think 1s; interaction drop = Control_drop -> go; task T = drop;"
    tables = f'identity.pool = {pool}\nwire.preset = "sparkplug"\nreceive.go.topic = "{answers_on}"'
    assert play_suite(tmp_path, model, tables, application).summary.scenarios.passed == 10


def test_a_late_output_counts_until_the_device_s_next_scenario_has_done_something(tmp_path):
    tables = f"identity.pool = 1\n{WILL}{OWN}"
    summary = play_suite(tmp_path, f"think 1s; {GO}", tables, own(0.001, 0.5)).summary
    assert (summary.scenarios.failed, "as a late output" in summary.findings[0].got) == (10, True)


@pytest.mark.parametrize("after_s", [0.001, 0.3])
def test_a_malformed_output_fails_whatever_was_injected(tmp_path, after_s):
    tables = f"faults.speech.duplicate = 1\n{OWN}"
    summary = play_suite(tmp_path, GO, tables, own(0.001, after_s, payload=b"oops")).summary
    assert (summary.scenarios.failed, [each.defect for each in summary.findings]) == (10, ["malformed"])


def test_a_malformed_output_fails_though_echoes_are_lost_and_a_retry_would_pass():
    def react(event, peer):
        return peer.raw(b"?") if "-a0" in event.session else echo(event, peer)

    bus = Bus()
    bus.drop = lambda topic, payload: "echo" in topic and json.loads(payload)[1] % 3 == 2
    summary = play(GO, react, bus=bus, scenarios=1, retries=3).summary
    assert (summary.verdict, [each.defect for each in summary.findings]) == ("failed", ["malformed"])
