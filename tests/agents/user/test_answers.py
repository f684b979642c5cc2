"""`send`: a device that the model plays answers the application's commands."""

import asyncio
import json

import pytest

from tests.rig.virtual import Bus, later, play_suite, stall

MOTOR = """
think 10ms..50ms;
var request: string;
output command: unsolicited;
event Ack = control("ack", request: request);
on command begin request = reply.request; ANSWER end
interaction move = Speech_move -> moved;
task Main = move(2);
"""
TABLES = """
run.retries = 0
send.speech.move = { topic = "voice/{id}", text = "move" }
send.control.ack = { topic = "ack/{id}", text = "{event.request}" }
receive.command.topic = "command/{id}"
receive.moved.topic = "moved/{id}"
"""


def now():
    return asyncio.get_running_loop().time()


class Controller:
    """Commands the motor, and reports `report_s` after its answer."""

    def __init__(self, report_s=0.01, commands=1):
        self.report_s, self.commands, self.asked_s, self.waits_s = report_s, commands, {}, []

    def __call__(self, topic, payload, bus):
        kind, who = topic.split("/")
        if kind == "voice":
            for _ in range(self.commands):
                self.asked_s[request := f"r{len(self.asked_s)}"] = now()
                bus.publish(f"command/{who}", json.dumps({"request": request}).encode())
        else:
            self.waits_s.append(now() - self.asked_s[payload.decode()])
            if self.commands == 1:
                later(self.report_s, bus.publish, f"moved/{who}", b"{}")


def played(folder, answer, application, model=MOTOR, **options):
    return play_suite(folder, model.replace("ANSWER", answer), TABLES, application, **options)


@pytest.mark.parametrize(
    ("answer", "least_s", "most_s"),
    [("send Ack;", 0, 0), ("send Ack after 120ms;", 0.12, 0.12), ("send Ack after 50ms..200ms;", 0.05, 0.2)],
)
def test_an_answer_leaves_when_it_is_due(tmp_path, answer, least_s, most_s):
    run = played(tmp_path, answer, controller := Controller(), scenarios=50)
    assert (run.summary.verdict, len(controller.waits_s)) == ("passed", 100)
    assert least_s <= min(controller.waits_s) < least_s + 0.02
    assert most_s - 0.02 < max(controller.waits_s) < most_s + 0.01


def test_the_time_that_a_device_took_is_in_neither_the_deadline_nor_the_latency(tmp_path):
    summary = played(tmp_path, "send Ack after 3s;", Controller(0.9)).summary
    assert summary.verdict == "passed"
    assert 890 < summary.latency_ms["max"] < 920


def test_the_time_that_the_application_took_still_is(tmp_path):
    assert played(tmp_path, "send Ack after 3s;", Controller(1.1)).broken == {("response", "move")}


def test_a_silent_device_sends_nothing_and_the_deadline_runs(tmp_path):
    run = played(tmp_path, "if false send Ack;", controller := Controller())
    assert (run.broken, controller.waits_s) == ({("response", "move")}, [])


def test_several_answers_are_under_way_each_with_its_own_arguments_and_outlast_the_tasks(tmp_path):
    model = MOTOR.replace("-> moved", "").replace("move(2)", "move")
    tables = TABLES.replace('receive.moved.topic = "moved/{id}"', "")
    run = play_suite(tmp_path, model.replace("ANSWER", "send Ack after 2s..4s;"), tables, Controller(commands=3))
    assert sorted(payload for topic, payload in run.sent if topic.startswith("ack/")) == sorted(
        b"r%d" % number for number in range(30)
    )


def test_a_seed_gives_the_same_delays(tmp_path):
    def waits_ms(seed):
        played(tmp_path, "send Ack after 100ms..900ms;", controller := Controller(), scenarios=1, seed=seed)
        return [round(each, 2) for each in controller.waits_s]

    assert waits_ms(3) == waits_ms(3) != waits_ms(4)


@pytest.mark.parametrize(("after", "stall_s", "verdict"), [("200ms", 0.5, "inconclusive"), ("400ms", 0, "failed")])
def test_an_answer_that_tutti_sent_late_is_not_held_against_the_application(tmp_path, after, stall_s, verdict):
    def gives_up_after_300_ms(topic, payload, bus):
        kind, who = topic.split("/")
        if kind == "voice":
            bus.publish(f"command/{who}", b'{"request": "r"}')
            later(0.1, stall, stall_s)
            began_s[who] = now()
        else:
            bus.publish(f"moved/{who}", json.dumps({"ok": now() - began_s[who] < 0.3}).encode())

    began_s, model = {}, MOTOR.replace("-> moved", "-> moved where reply.ok")
    run = played(tmp_path, f"send Ack after {after};", gives_up_after_300_ms, model, scenarios=1)
    assert [each.verdict for each in run.results] == [verdict]


def test_an_answer_to_the_very_command_that_is_wrong_does_not_excuse_it(tmp_path):
    def commands_as_tutti_stalls(topic, payload, bus):
        if topic.startswith("voice/"):
            bus.publish("command" + topic[5:], b'{"request": "wrong"}')
            later(0.0001, stall, 0.1)

    run = played(tmp_path, 'send Ack after 10ms; expect request = "right";', commands_as_tutti_stalls, scenarios=1)
    assert [each.verdict for each in run.results] == ["failed"]


def test_a_device_that_answers_for_ever_does_not_keep_its_scenario_going(tmp_path):
    def insists(topic, payload, bus):
        kind, who = topic.split("/")
        bus.publish(f"command/{who}", b'{"request": "r"}')
        if kind == "voice":
            bus.publish(f"moved/{who}", b"{}")

    summary = played(tmp_path, "send Ack after 100ms;", insists, scenarios=2).summary
    assert (summary.verdict, summary.wall_s < 20) == ("passed", True)


def test_send_and_after_are_still_names(tmp_path):
    model = """
    var send, after: int;
    function every() returns(n: int) begin send = after + 1; n = send; end
    interaction send = Speech_move -> moved when every() = 1;
    task after = send;
    """
    tables = TABLES.replace('receive.command.topic = "command/{id}"', "")
    run = play_suite(tmp_path, model, tables, lambda topic, _, bus: bus.publish("moved" + topic[5:], b"{}"), bus=Bus())
    assert run.checked == {("send", "response"): 10}
