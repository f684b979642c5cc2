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


BRIEF = "think 0ms; interaction go = Speech_go -> ok; user rest 300ms; task Main = go >> rest;"


@pytest.mark.parametrize("roles", ["", "role ann, bob;"])
@pytest.mark.parametrize("how", [{"concurrency": 1}, {"concurrency": 3}, {"rate": 2.0}, {"scenario_duration_s": 1.0}])
@pytest.mark.parametrize(("beats", "verdict"), [(0, "failed"), (4, "failed"), (40, "passed")])
def test_a_shared_heartbeat_is_missed_though_each_scenario_is_briefer(tmp_path, roles, how, beats, verdict):
    heart = Heart(lambda number: number >= beats)
    how = {"concurrency": 3} | how if "rate" not in how else how
    run = play_suite(tmp_path, roles + BRIEF + EVERY, BEAT, heart, scenarios=70, **how)
    assert (run.summary.verdict, {task.split()[0] for _, task in run.broken}) == (
        verdict,
        {"output"} if beats < 40 else set(),
    )
    assert not [each for each in run.summary.warnings if "could miss" in each]


def test_no_injected_error_excuses_the_shared_heartbeat_that_a_scenario_stays_for(tmp_path):
    run = play_suite(
        tmp_path,
        "deadline 100ms; window 50ms;" + BRIEF + EVERY,
        BEAT + "\nfaults.speech.duplicate = 1",
        Heart(lambda number: True),
    )
    assert run.broken == {("response", "output beat")}


def test_only_one_scenario_stays_for_a_steady_heartbeat_and_judges_nothing_else_meanwhile(tmp_path):
    def application(topic, payload, bus):
        bus.publish("ok" + topic[2:], b"{}")
        later(7, bus.publish, "ok" + topic[2:], b"{}")  # past the lingering of all but the one that stays
        for number in () if len(bus.sent) > 1 else range(1, 5):
            later(10 * number, bus.publish, "beat", b"{}")

    model = BRIEF + "output beat: unsolicited every 15s;"
    run = play_suite(tmp_path, model, BEAT, application, scenarios=200, concurrency=3)
    assert (run.summary.scenarios.passed, sum(each.duration_s > 1 for each in run.results)) == (200, 1)


def test_a_scenario_that_stays_for_a_heartbeat_is_cut_short_as_any_other(tmp_path):
    model, heart = BRIEF + "output beat: unsolicited every 60s;", Heart(lambda number: True)
    run = play_suite(tmp_path, model, BEAT, heart, scenarios=None, duration_s=5.0, concurrency=3)
    assert (run.summary.verdict, run.summary.scenarios.inconclusive) == ("passed", 0)
    assert max(each.duration_s for each in run.results) == pytest.approx(5 + 30, abs=1)
    assert ("output beat", "response") not in run.checked


@pytest.mark.parametrize(("model", "is_warned"), [(BRIEF, True), (GO, False)])
def test_a_heartbeat_of_its_own_that_no_scenario_could_miss_is_a_warning(tmp_path, model, is_warned):
    def application(topic, payload, bus):
        bus.publish("ok" + topic[2:], b"{}")
        for number in range(8):
            later(number, bus.publish, "beat" + topic[2:], b"{}")

    summary = play_suite(tmp_path, model + EVERY, SEND + 'receive.beat.topic = "beat/{id}"', application).summary
    warning = "no scenario lasted the 1.5 s that `beat` may stay away, so none could miss it; see `--scenario-duration`"
    assert (summary.verdict, summary.warnings) == ("passed", [warning] * is_warned)


@pytest.mark.parametrize(("topic", "broken"), [("beat", set()), ("beat/{id}", {("response", "output bob.beat")})])
def test_a_heartbeat_is_owed_to_each_role_only_if_it_names_an_identity(tmp_path, topic, broken):
    def application(sent_on, payload, bus):
        bus.publish("ok" + sent_on[2:], b"{}")
        for number in range(8):
            later(number, bus.publish, topic.format(id=sent_on[3:]), b"{}")

    tables = SEND + f'receive.beat = {{ topic = "{topic}", shared = {str(not broken).lower()} }}'
    assert play_suite(tmp_path, "role ann, bob;" + GO + EVERY, tables, application).broken == broken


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
