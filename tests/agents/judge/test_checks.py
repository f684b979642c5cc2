"""The six CARE checks of the procedural style."""

from random import Random

import pytest

from tests.rig import fusers
from tests.rig.virtual import later, play, silent, stall

EARLY = "TestRedundant_EquivalenceEarly(Speech_a, Mouse_a, 'done', 5)"
LATE = "TestRedundant_EquivalenceLate(Speech_a, Mouse_a, done, 500ms)"
PAIR = "TestComplementaryEarly(Speech_a, Mouse_a, 'done', 5)"
LATE_PAIR = "TestComplementaryLate(Speech_a, Mouse_a, 'done', 5)"
ASSIGNED = "TestAssignment(Speech_a, Mouse_a, 'done', 5)"
EITHER = "TestEquivalence(Speech_a, Mouse_a, 5)"


def judge(check, react, ticks=3, chance=0.3, scenarios=60, **options):
    model = f"""var round, tw: int; begin do begin
        tw = 0;
        do begin Modalities(Speech_a, Mouse_a, {chance}, {chance}); call_App(''); tw = tw + 1; end while tw < {ticks};
        {check};
        round = round + 1;
    end while round < 3; end"""
    return play(model, react, scenarios=scenarios, **options)


def absorbing(event, peer):
    """Fuses one pair, and ignores the rest of its window."""
    if event.t - peer.memory.get("fused", 0) > 500_000:
        peer.memory[event.modality] = event.t
        if all(event.t - peer.memory.get(modality, 0) <= 500_000 for modality in ("speech", "mouse")):
            peer.memory.update(fused=min(peer.memory["speech"], peer.memory["mouse"]), speech=0, mouse=0)
            peer.say("done")


@pytest.mark.parametrize(("ticks", "chance"), [(3, 0.3), (25, 0.08)], ids=["one window", "many windows"])
@pytest.mark.parametrize(
    ("check", "react", "checked"),
    [
        (EARLY, fusers.early(), {"equivalence", "redundancy"}),
        (EARLY, fusers.early(0.49, after_s=0.3), {"equivalence", "redundancy"}),
        (LATE, fusers.late(parts=None), {"equivalence", "redundancy"}),
        (LATE, fusers.early(after_s=1.4), {"equivalence", "redundancy"}),
        (PAIR, fusers.all_parts(), {"complementarity"}),
        (PAIR, absorbing, {"complementarity"}),
        (LATE_PAIR, fusers.all_parts(), {"complementarity"}),
        (ASSIGNED, fusers.only("speech"), {"assignment"}),
        (EITHER, fusers.always, {"equivalence"}),
        (EITHER, lambda event, peer: [peer.say(event.modality), peer.say("done", 0.9)], {"equivalence"}),
    ],
)
def test_a_correct_application_passes_every_scenario(check, react, checked, ticks, chance):
    played = judge(check, react, ticks, chance)
    assert (played.summary.findings, played.summary.scenarios.passed) == ([], 60)
    assert {kind for _, kind in played.checked} == checked


@pytest.mark.parametrize(
    ("check", "react", "broken"),
    [
        (EARLY, fusers.always, "redundancy"),
        (EARLY, fusers.early(deaf_to="mouse"), "equivalence"),
        (EARLY, fusers.early(0.15), "redundancy"),
        (EARLY, fusers.early(after_s=0.7), "redundancy"),
        (EARLY, fusers.early(after_s=1.3), "equivalence"),
        (LATE, fusers.early(), "equivalence"),
        (LATE, silent, "redundancy"),
        (PAIR, fusers.only("speech"), "complementarity"),
        (PAIR, fusers.all_parts(first="mouse"), "complementarity"),
        (PAIR, fusers.all_parts(0.05), "complementarity"),
        (LATE_PAIR, fusers.always, "complementarity"),
        (ASSIGNED, fusers.always, "assignment"),
        (ASSIGNED, silent, "assignment"),
        (EITHER, fusers.only("mouse"), "equivalence"),
        (EITHER, lambda event, peer: peer.say(event.modality), "equivalence"),
    ],
)
def test_a_faulty_application_fails_the_property_that_it_breaks(check, react, broken):
    assert broken in judge(check, react).properties


@pytest.mark.parametrize(("check", "react"), [(EARLY, fusers.early(0.6)), (PAIR, fusers.all_parts(0.6))])
def test_ticks_across_the_edge_find_a_window_that_is_too_wide(check, react):
    assert judge(check, react, ticks=25, chance=0.08).summary.verdict == "failed"


def test_a_check_with_nothing_to_judge_decides_nothing():
    assert judge(EARLY, silent, chance=0).summary.reason.startswith("nothing was checked")


def test_a_check_judges_each_event_once():
    model = f"begin call_A(Speech_a); {EARLY}; {EARLY}; call_A(Mouse_a); {EARLY}; end"
    assert play(model, fusers.early(), scenarios=1).checked == {("done", "equivalence"): 2}


@pytest.mark.parametrize(
    "calls", ["call_A(Gesture_a); call_A(Speech_a);", "call_A(Speech_a); wait 6; call_A('other');"]
)
def test_what_another_event_may_have_caused_is_not_held_against_the_application(calls):
    assert play(f"begin {calls} {EARLY}; end", fusers.early()).summary.findings == []


@pytest.mark.parametrize(
    ("check", "react"), [(EARLY, fusers.early()), (PAIR, fusers.all_parts()), (EITHER, fusers.always)]
)
def test_no_mix_of_stalls_and_freezes_fails_a_correct_application(check, react):
    random, started = Random(check), []

    def chaos(peer):
        random.choice([stall, peer.bus.freeze])(random.choice([0.01, 0.03, 0.1, 0.4, 1.2]))
        later(random.uniform(1, 6), chaos, peer)

    def ready(peer):
        started.append(started or chaos(peer))
        peer.say("ready")

    scenarios = judge(check, react, ticks=8, scenarios=300, concurrency=20, ready=ready).summary.scenarios
    assert (scenarios.failed, scenarios.errored) == (0, 0)
    assert min(scenarios.passed, scenarios.inconclusive) > 5


@pytest.mark.parametrize("check", [EARLY, ASSIGNED])
@pytest.mark.parametrize(("pause_s", "verdict"), [(1.6, "inconclusive"), (0, "failed")])
def test_an_answer_that_a_pause_of_the_machine_puts_behind_the_next_event_is_in_doubt(check, pause_s, verdict):
    def react(event, peer):
        peer.say("done", 2.7 if event.seq == 1 else 0.3)
        if event.seq == 1:
            later(0.5, stall, pause_s)

    (result,) = play(f"begin call_A(Speech_a); wait 2500ms; call_A(Speech_a); {check}; end", react, scenarios=1).results
    assert result.verdict == verdict


def test_an_output_that_came_before_an_event_at_the_same_instant_is_not_its_answer():
    assert play(f"begin call_A(Speech_a); {EITHER}; end", silent, scenarios=1).properties == {"equivalence"}


def test_a_checks_replies_are_timed_under_its_name():
    summary = judge(EARLY, fusers.early(after_s=0.2), scenarios=5).summary
    assert {task: round(each.p50, -1) for task, each in summary.task_latency_ms.items()} == {"done": 200}
