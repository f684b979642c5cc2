"""Lateness that is not the application's makes an attempt inconclusive, and never a finding."""

import asyncio
from random import Random
from types import SimpleNamespace

import pytest

from tests.rig import fusers
from tests.rig.virtual import Bus, echo, later, play, silent, stall

PLAIN = "interaction a -> a; task T = a;"
PAIR = "interaction x = complementary(Task_a, Control_b) -> done; task T = x;"


def now():
    return asyncio.get_running_loop().time()


def once(action, react):
    """The action comes with the first event of the run, before the application sees it."""
    pending = [action]

    def reacting(event, peer):
        if pending:
            pending.pop()(peer)
        react(event, peer)

    return reacting


def outage(peer):
    peer.bus.lose(0.2)


def causes(played):
    assert played.summary.findings == []
    return " ".join(played.summary.inconclusive_causes)


def test_a_gap_that_a_stall_pushed_over_the_edge_is_inconclusive():
    assert "crossed the window's edge" in causes(
        play(PAIR, once(lambda _: stall(0.6), fusers.all_parts()), scenarios=1)
    )


def test_a_middle_event_that_a_stall_pushed_over_the_edge_is_inconclusive():
    model = "interaction x = redundant(Task_a @1, Task_b @1, Task_c @1) early -> done; task T = x;"
    assert "crossed the window's edge" in causes(play(model, once(lambda _: stall(0.6), fusers.early()), scenarios=1))


def test_an_output_of_a_window_that_closed_before_a_late_event_left_is_inconclusive():
    def freeze_then_answer(peer):
        later(0.001, stall, 0.7)
        later(0.002, peer.bus.connections[0].on_message, peer._topic, b'{"output": "done"}', False)

    model = "interaction x = redundant(Task_a @1, Task_b @1) late -> done; task T = x;"
    assert "closed without it" in causes(play(model, once(freeze_then_answer, silent), scenarios=1))


def test_a_gap_that_landed_next_to_the_edge_is_no_check_and_is_inconclusive_if_it_gets_the_other_answer():
    as_planned = play(PAIR, once(lambda _: stall(0.495), fusers.all_parts()), scenarios=1)
    assert (as_planned.summary.scenarios.passed, as_planned.checked) == (1, {})
    assert "guard band" in causes(play(PAIR, once(lambda _: stall(0.495), fusers.all_parts(0.49)), scenarios=1))


def test_a_second_answer_to_a_pair_in_the_guard_band_is_inconclusive_even_during_a_later_task():
    def react(event, peer):
        peer.say(*(("b", 0.5) if event.name == "b" else ("done", 0.7 * peer.memory.get("fired", 0))))
        peer.memory["fired"] = 1

    model = "interaction x = redundant(Task_a @1, Control_a @1) -> done; interaction b -> b; task T = x >> b;"
    assert "guard band" in causes(play(model, once(lambda _: stall(0.495), react), scenarios=1))


def test_a_stall_that_leaves_the_gap_inside_decides_nothing_wrongly():
    assert (
        play(PAIR, once(lambda _: later(0.01, stall, 0.46), fusers.all_parts()), scenarios=1).summary.verdict
        == "passed"
    )


def test_an_application_that_fuses_by_arrival_is_not_blamed_for_a_broker_that_held_one_part_back():
    def by_arrival(event, peer):
        event.t = now() * 1e6
        fusers.all_parts()(event, peer)

    assert "guard band" in causes(play(PAIR, once(lambda peer: peer.bus.freeze(0.7), by_arrival), scenarios=1))


@pytest.mark.parametrize("hindrance", [lambda peer: stall(1.5), lambda peer: peer.bus.freeze(1.5)])
def test_a_reply_that_the_worker_or_the_broker_delayed_is_inconclusive(hindrance):
    assert "less than the measured delays" in causes(play(PLAIN, once(hindrance, echo), scenarios=1))


def test_a_small_delay_does_not_excuse_a_very_late_reply():
    react = once(lambda peer: peer.bus.freeze(0.1), lambda event, peer: peer.say("a", 1.5))
    assert play(PLAIN, react, scenarios=1).properties == {"response"}


@pytest.mark.parametrize(("starved", "verdict"), [(0.8, "inconclusive"), (0.1, "failed")])
def test_time_that_the_application_waited_for_a_cpu_is_not_held_against_it(starved, verdict):
    played = play(PLAIN, lambda event, peer: peer.say("a", 3), cpu_wait=lambda: now() * starved)
    assert played.summary.verdict == verdict


@pytest.mark.parametrize(("starved", "verdict"), [(0.8, "inconclusive"), (0.05, "failed")])
@pytest.mark.parametrize("answers", [False, True])
def test_a_window_that_such_a_wait_kept_open_for_the_next_interaction_is_not_held_against_it(answers, starved, verdict):
    def react(event, peer):
        """It gets to the pair 0.2 s late, and so takes `c` to be a part of that."""
        if event.name != "c":
            peer.memory["open_until_s"] = now() + 0.2 + 0.5
            fuse(event, SimpleNamespace(memory=peer.memory.setdefault("parts", {}), say=peer.say))
        elif now() > peer.memory["open_until_s"]:
            peer.say("c")
        elif answers:
            peer.say("done")

    fuse, model = fusers.all_parts(), f"think 100ms; probe 0; interaction c -> c; {PAIR.replace('= x;', '= x >> c;')}"
    summary = play(model, react, cpu_wait=lambda: now() * starved).summary
    assert summary.verdict == verdict
    assert any("two interactions in one window" in each for each in summary.inconclusive_causes) == (starved > 0.5)


def test_such_a_window_excuses_no_rule():
    def react(event, peer):
        peer.say("c") if event.name == "c" else fuse(event, peer)

    model = f"""think 100ms; probe 0; var said: bool; interaction c -> c; {PAIR.replace("= x;", "= x >> c;")}
    on c begin said = true; end whenever said expect never within 1s;"""
    fuse = fusers.all_parts()
    summary = play(model, react, cpu_wait=lambda: now() * 0.45).summary
    assert (summary.scenarios.failed, summary.findings[0].task) == (20, "whenever said")


def test_a_constant_delay_to_a_far_broker_widens_no_guard_band():
    summary = play(PAIR, fusers.all_parts(), bus=Bus(delay_s=0.08), scenarios=100).summary
    assert (summary.scenarios.passed, summary.held_back_s) == (100, 0)


def test_a_reply_that_was_lost_together_with_echoes_is_inconclusive():
    assert "echoes" in causes(play(PLAIN, once(outage, echo), scenarios=1))


def test_silence_during_an_outage_is_not_a_pass():
    played = play("interaction a -> nothing; task T = a;", once(outage, silent), scenarios=1)
    assert ("echoes" in causes(played), played.summary.scenarios.retried) == (True, 1)


def test_an_inconclusive_scenario_runs_again_under_a_new_session_and_is_counted_once():
    played = play(PLAIN, once(lambda _: stall(1.5), echo), scenarios=1, retries=1)
    assert dict(played.summary.scenarios) == {"passed": 1, "failed": 0, "inconclusive": 0, "errored": 0, "retried": 1}
    assert len(played.sessions()) == 2


@pytest.mark.parametrize(
    ("disaster", "reason"),
    [
        (lambda peer: peer.bus.restart(1000), "the line went dead"),
        (lambda peer: peer.bus.freeze(1000), "the broker stopped answering"),
    ],
)
def test_the_loss_of_the_broker_ends_the_run_without_a_finding(disaster, reason):
    summary = play(PLAIN, once(disaster, silent), scenarios=500, concurrency=10).summary
    assert (summary.verdict, summary.scenarios.inconclusive, summary.findings) == ("inconclusive", 500, [])
    assert summary.reason.startswith(reason)


def test_an_application_that_falls_silent_on_a_sound_broker_has_hung_and_no_scenario_fails_for_it():
    deaf = once(lambda peer: setattr(peer.bus, "application", lambda *_: None), silent)
    summary = play(PLAIN, deaf, scenarios=500, concurrency=10).summary
    assert (summary.verdict, summary.scenarios.inconclusive) == ("failed", 500)
    assert [(each.property, each.defect) for each in summary.findings] == [("response", "hang")]


def test_a_long_stall_of_the_worker_is_not_taken_for_a_dead_broker():
    assert play(PLAIN, once(lambda _: stall(20), echo), scenarios=1, retries=1).summary.verdict == "passed"


@pytest.mark.parametrize(
    ("form", "application"),
    [
        ("redundant(Speech_a, Mouse_a, Gesture_a) early", fusers.early()),
        ("redundant(Speech_a, Mouse_a, Gesture_a) late", fusers.late(parts=3)),
        ("complementary(Speech_a, Mouse_a, Gesture_a)", fusers.all_parts(parts=3)),
        ("assigned(Speech_a, not Mouse_a)", fusers.only("speech")),
    ],
)
def test_no_mix_of_stalls_and_freezes_fails_a_correct_application(form, application):
    random = Random(form)

    def chaos(peer):
        random.choice([stall, peer.bus.freeze])(random.choice([0.01, 0.03, 0.1, 0.4, 1.2]))
        later(random.uniform(1, 4), chaos, peer)

    model = f"probe 0.3; interaction x = {form} -> done; task T = x(3);"
    scenarios = play(model, once(chaos, application), scenarios=600, concurrency=30).summary.scenarios
    assert (scenarios.failed, scenarios.errored) == (0, 0)
    assert min(scenarios.passed, scenarios.inconclusive) > 5
