"""Heartbeats, rules that time alone sets off, and retained state."""

import json

import pytest

from tests.rig.virtual import Bus, later, play_suite, stall

SEND = 'run.retries = 0\nsend.speech.go = { topic = "in/{id}", text = "go" }\nreceive.ok.topic = "ok/{id}"\n'
GO = "interaction go = Speech_go -> ok; user rest 6s; task Main = go >> rest;"
BEAT = SEND + 'receive.beat = { topic = "beat", shared = true }'
EVERY = "output beat: unsolicited every 1500ms;"
WHENEVER = """
var last: float;
output beat: unsolicited;
on beat begin last = now(); end
whenever now() - last > 1.5 expect false;
"""
WAS = """
var beats, seen: int;
output beat: unsolicited;
on beat begin beats = beats + 1; last = now(); end
var last: float;
whenever beats > 0 and not was(now() - last < 0.1, 1500ms) expect false;
"""


class Heart:
    """Beats every second from the first event, but leaves out those that `skips` names."""

    def __init__(self, skips=lambda number: False, first=lambda bus: None):
        self.skips, self.first, self.is_beating = skips, first, False

    def __call__(self, topic, payload, bus):
        bus.publish("ok" + topic[2:], b"{}")
        for number in () if self.is_beating else range(40):
            if not self.skips(number):
                later(number, bus.publish, "beat", b"{}")
        if not self.is_beating:
            self.first(bus)
        self.is_beating = True


@pytest.mark.parametrize("rule", [EVERY, WHENEVER, WAS])
def test_a_steady_heartbeat_passes_for_every_scenario_at_once(tmp_path, rule):
    summary = play_suite(tmp_path, GO + rule, BEAT, Heart()).summary
    assert (summary.verdict, summary.peak_concurrency) == ("passed", 10)


@pytest.mark.parametrize("rule", [EVERY, WHENEVER, WAS])
@pytest.mark.parametrize("skips", [lambda number: number > 1, lambda number: number == 3], ids=["dead", "missed"])
def test_a_heartbeat_that_stays_away_fails_though_no_message_comes(tmp_path, rule, skips):
    run = play_suite(tmp_path, GO + rule, BEAT, Heart(skips))
    assert (run.properties, run.summary.scenarios.failed, len(run.summary.findings)) == ({"response"}, 10, 1)


@pytest.mark.parametrize("rule", [EVERY, WHENEVER, WAS])
@pytest.mark.parametrize(
    "mishap", [lambda bus: later(2.5, bus.freeze, 2), lambda bus: later(2.5, stall, 2)], ids=["broker", "worker"]
)
def test_a_heartbeat_that_was_held_up_on_the_way_fails_nothing(tmp_path, rule, mishap):
    summary = play_suite(tmp_path, GO + rule, BEAT, Heart(first=mishap)).summary
    assert (summary.scenarios.failed, summary.scenarios.errored) == (0, 0)


LEVEL = """
var level: int = -1;  sets: int;
output level: state;
on level begin level = reply.level; end
before go begin expect level = FIRST + sets; sets = sets + 1; end
interaction go = Speech_go -> level >> ok;
task Main = go(2);
"""
RETAINED = SEND + 'receive.level = { topic = "level/{id}", retained = true }\nidentity = { name = "{n}", pool = 10 }'


def dimmer(retains):
    def application(topic, payload, bus):
        levels[who] = level = levels.get(who := topic[3:], 4) + 1
        bus.publish(f"level/{who}", json.dumps({"level": level}).encode(), retain=retains(level))
        bus.publish(f"ok/{who}", b"{}")

    levels = {}
    return application


def with_levels():
    bus = Bus()
    bus.retained = {f"level/{number}": b'{"level": 4}' for number in range(1, 11)}
    return bus


def test_the_stored_value_is_the_first_and_the_last_is_found_again(tmp_path):
    run = play_suite(tmp_path, LEVEL.replace("FIRST", "4"), RETAINED, dimmer(lambda level: True), bus=with_levels())
    assert (run.summary.verdict, run.checked["retained level", "response"]) == ("passed", 10)


def test_a_value_that_was_not_retained_fails(tmp_path):
    run = play_suite(tmp_path, LEVEL.replace("FIRST", "4"), RETAINED, dimmer(lambda it: it < 6), bus=with_levels())
    (finding,) = run.summary.findings
    assert (finding.task, run.summary.scenarios.failed) == ("retained level", 10)
    assert ("6" in finding.expected, "5" in finding.got) == (True, True)


def test_nothing_retained_at_all_is_said_so(tmp_path):
    model = LEVEL.replace("expect level = FIRST + sets;", "")
    (finding,) = play_suite(tmp_path, model, RETAINED, dimmer(lambda level: False)).summary.findings
    assert finding.got.endswith("found nothing")


def test_a_value_that_the_application_cleared_need_not_be_found(tmp_path):
    def clears(topic, payload, bus):
        bus.publish(f"level{topic[2:]}", b'{"level": 1}', retain=True)
        bus.publish(f"level{topic[2:]}", b"", retain=True)
        bus.publish(f"ok{topic[2:]}", b"{}")

    model = "output level: state; interaction go = Speech_go -> level >> ok; task Main = go;"
    assert play_suite(tmp_path, model, RETAINED, clears).summary.verdict == "passed"


@pytest.mark.parametrize(("require", "verdict"), [("", "passed"), ('run.require = ["every task"]\n', "inconclusive")])
def test_a_task_that_was_never_checked_can_leave_no_verdict(tmp_path, require, verdict):
    model = "var n: int; interaction go = Speech_go -> ok; interaction rare = Speech_go -> ok when n > 0;"
    summary = play_suite(tmp_path, model + "task Main = go [] rare;", require + SEND, Heart()).summary
    assert (summary.verdict, "`rare`" in (summary.reason or "")) == (verdict, bool(require))
