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


def test_an_inconclusive_check_is_counted_and_the_session_goes_on():
    def freeze_once(event, peer):
        if event.seq == 5:
            peer.bus.freeze(1.5)
        peer.say("a")

    played = last(freeze_once, 300)
    assert (played.summary.verdict, sum(played.summary.inconclusive_checks.values())) == ("passed", 1)
    assert len(played.sessions()) == 1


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
