"""Scenarios that keep one session for hours."""

import gc
import sys

import pytest

from tests.rig.memo import SOAK, memo_bus
from tests.rig.virtual import Bus, play

MODEL = "think 1s; interaction a -> a; task T = a(2);"


def last(react, seconds=60, **options):
    return play(MODEL, react, scenarios=1, scenario_duration_s=seconds, **options)


def test_a_model_that_ends_begins_again_in_the_same_session_until_the_time_is_up():
    played = last(lambda event, peer: peer.say("a"))
    (events,) = played.sessions()
    assert (events[-1]["t"] - events[0]["t"]) / 1e6 == pytest.approx(59, abs=3)
    assert (played.summary.verdict, played.checked) == ("passed", {("a", "response"): len(events)})


@pytest.mark.parametrize("keep_going", [False, True])
def test_it_goes_on_after_a_failure_only_if_asked_to(keep_going):
    played = play(
        MODEL,
        lambda event, peer: peer.say("a", 1.2 * (event.seq % 10 == 0)),
        scenarios=1,
        scenario_duration_s=120,
        keep_going=keep_going,
    )
    (finding,), (events,) = played.summary.findings, played.sessions()
    assert (finding.count, played.summary.scenarios.failed) == (len(events) // 10, 1)
    assert (len(events) > 40) == keep_going


@pytest.mark.parametrize("wait", ["application x;", "var n: int; application x when n > 0; before x begin n = 0; end"])
def test_an_output_that_never_comes_fails_once_and_the_model_begins_again(wait):
    def react(event, peer):
        if event.seq != 5:
            peer.say("x", 0.1)

    model = f"think 1s; interaction a; {wait} task T = (a >> x)*;" + "on x begin n = 1; end" * ("var" in wait)
    played = play(model, react, scenarios=1, scenario_duration_s=120, keep_going=True)
    (finding,), (events,) = played.summary.findings, played.sessions()
    assert (finding.task, finding.count, len(events) > 100) == ("x", 1, True)


@pytest.mark.parametrize(("is_right", "verdict"), [(True, "passed"), (False, "failed")])
def test_a_lost_event_excuses_the_wait_for_its_output_though_other_checks_pass_first(is_right, verdict):
    def react(event, peer):
        if is_right or event.name != "a" or event.seq < 100:
            peer.say({"a": "x"}.get(event.name, event.name), 0.1)

    model = "think 1s; interaction a = Speech_a; application x; interaction b -> b; task T = (a >> x) ||| b(2);"
    played = play(model, react, scenarios=1, scenario_duration_s=250, tables="faults.speech.loss = 0.2")
    assert (played.summary.verdict, played.checked["x", "response"] > 15) == (verdict, True)


@pytest.mark.parametrize("is_late", [False, True], ids=["a doubt", "a failure"])
def test_trouble_inside_a_task_that_is_an_operand_does_not_make_its_output_surplus(is_late):
    def react(event, peer):
        if event.seq == 5 and not is_late:
            peer.bus.freeze(1.5)
        peer.say(event.name, 1.2 if is_late and event.seq == 5 else 0.1)

    model = """interaction on = equivalent(Gesture_on @0, ByVoice) -> on; task T = on*;
    task ByVoice = wake >> say; interaction wake = Speech_wake -> wake; interaction say = Speech_on;"""
    summary = play("task Main = T;" + model, react, scenarios=1, scenario_duration_s=120, keep_going=True).summary
    failures = [(each.task, each.count) for each in summary.findings]
    assert (failures, sum(summary.inconclusive_checks.values())) == ([("wake", 1)] * is_late, not is_late)


def test_an_inconclusive_check_is_counted_and_the_session_goes_on():
    def freeze_once(event, peer):
        if event.seq == 5:
            peer.bus.freeze(1.5)
        peer.say("a")

    played = last(freeze_once, 300)
    assert (played.summary.verdict, sum(played.summary.inconclusive_checks.values())) == ("passed", 1)
    assert len(played.sessions()) == 1


LISTENS = "think 1s; interaction e = Speech_e; output x: unsolicited;"
KINDS_OF_CHECK = pytest.mark.parametrize(
    "model",
    [
        """begin Modalities(Speech_e, Gesture_e, 1, 0); call_X(''); wait 1s;
        TestAssignment(Speech_e, Gesture_e, 'x', 5); end;""",
        "think 1s; interaction hi -> hi; interaction e = Speech_e; application x; task T = hi >> (e >> x)*;",
        LISTENS + "task T = e*; on x begin expect reply.ok; end",
        LISTENS
        + """var n: int; before e begin n = n + 1; end event F = task("f", n: n); interaction f = F;
        user rest 1500ms; task T = e >> f >> rest; whenever F.n = n expect x;""",
    ],
    ids=["procedural", "application", "handler", "whenever"],
)


def answering(model, *, freezes_at=None, spoils=()):
    """An application for each of those. It counts the events that it answers."""

    def react(event, peer):
        if event.name == "hi":
            peer.say("hi")
        elif event.name == ("f" if "whenever" in model else "e"):
            number = peer.memory["number"] = peer.memory.get("number", 0) + 1
            if number == freezes_at:
                peer.bus.freeze(1.6)
            if number not in spoils or "reply.ok" in model:
                peer.say("x", 0.1, ok=number not in spoils)

    return react


@KINDS_OF_CHECK
@pytest.mark.parametrize("trouble", [{"freezes_at": 5}, {}], ids=["a doubt", "lost events"])
@pytest.mark.parametrize(("spoils", "verdict"), [((), "passed"), (range(30, 200, 10), "failed")])
def test_trouble_excuses_no_defect_once_that_check_has_passed_again(model, trouble, spoils, verdict):
    tables = "" if trouble else "faults.speech.loss = 0.08"
    played = play(
        model, answering(model, spoils=spoils, **trouble), scenarios=1, scenario_duration_s=400, tables=tables
    )
    assert (played.summary.verdict, sum(played.summary.inconclusive_checks.values()) <= 1) == (verdict, True)


@KINDS_OF_CHECK
def test_one_wrong_answer_is_one_failure(model):
    played = play(model, answering(model, spoils=[5]), scenarios=1, scenario_duration_s=60, keep_going=True)
    assert [finding.count for finding in played.summary.findings] == [1]


def test_a_check_that_has_not_passed_since_a_lost_event_is_still_excused():
    def react(event, peer):
        if event.name == "add":
            peer.memory["n"] = peer.memory.get("n", 0) + 1
        elif event.name == "ask":
            peer.say("total", n=peer.memory.pop("n", 0))
        else:
            peer.say("battery", level=1)

    model = """think 1s; interaction add = Speech_add; interaction idle; output battery: unsolicited;
    on battery begin expect reply.level = 1; end
    interaction ask -> total where reply.n = 1; task T = add >> idle(5) >> ask;"""
    played = play(model, react, scenarios=1, scenario_duration_s=100, tables="faults.speech.loss = 0.3")
    assert (played.summary.verdict, played.summary.excused_checks > 0) == ("passed", True)


@pytest.mark.parametrize(
    "model",
    [SOAK, f"""stream S = gps("fix") every 1s; {MODEL} on a begin expect (select max(t_ms) from trace) > 0; end"""],
)
@pytest.mark.slow
def test_memory_does_not_grow_with_a_sessions_age(model):
    bus, blocks, garbage = memo_bus() if model is SOAK else Bus(), {}, {}

    def watch(batch):
        bus.events.clear()
        if (moment := batch.at_s // 10) not in garbage:
            garbage[moment] = gc.collect()  # it also empties Python's free lists, which earlier tests have filled
            held = sys.getallocatedblocks() + sum(garbage.values())
            # The least of each ten minutes, as choices are forgotten many at a time.
            blocks[moment // 60] = min(blocks.get(moment // 60, held), held)

    def react(event, peer):
        if event.name == "a":
            peer.say("a")

    summary = play(model, react, bus=bus, scenarios=3, scenario_duration_s=1850, watch=watch).summary
    assert (summary.verdict, summary.findings) == ("passed", [])
    assert blocks[2] - blocks[1] < 1500  # under one for each event


def test_the_soak_model_never_runs_out_of_things_to_check_and_finds_a_defect_again_and_again():
    played = play(SOAK, bus=memo_bus("lone-speech"), scenarios=5, scenario_duration_s=600, keep_going=True)
    assert played.properties == {"complementarity"}
    assert sum(each.failures for each in played.intervals if each.start_s > 300) > 3
