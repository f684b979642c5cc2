import pytest

from tests.rig import fusers
from tests.rig.virtual import play, silent


def judge(form, react, scenarios=40):
    return play(f"probe 0.4; interaction x = {form}; task T = x(3);", react, scenarios=scenarios)


def twice(event, peer):
    peer.say("done")
    peer.say("done", 0.3)


EARLY = "redundant(Speech_a, Mouse_a) early -> done"
LATE = "redundant(Speech_a, Mouse_a) late -> done"
PAIR = "complementary(Speech_a, Gesture_a) -> done"
TRIPLE = "complementary(Speech_a, Gesture_a, Mouse_a) -> done"
EITHER = "equivalent(Speech_a, Mouse_a) -> done"
ASSIGNED = "assigned(Speech_a, not Mouse_a) -> done"


@pytest.mark.parametrize(
    ("form", "react", "checked"),
    [
        ("Speech_a -> done", fusers.always, {"response"}),
        ("Speech_a -> nothing", silent, {"response"}),
        (EITHER, fusers.always, {"equivalence"}),
        (EARLY, fusers.early(), {"equivalence", "redundancy"}),
        (EARLY, fusers.early(0.485), {"equivalence", "redundancy"}),
        (EARLY, fusers.early(0.515), {"equivalence", "redundancy"}),
        (LATE, fusers.late(), {"equivalence", "redundancy"}),
        (LATE, fusers.late(parts=None), {"equivalence", "redundancy"}),
        (LATE, fusers.early(after_s=1.4), {"equivalence", "redundancy"}),
        ("redundant(Speech_a, Mouse_a) -> done", fusers.late(), {"equivalence", "redundancy"}),
        ("redundant(Speech_a, Mouse_a) -> done", fusers.early(), {"equivalence", "redundancy"}),
        (PAIR, fusers.all_parts(), {"complementarity"}),
        (TRIPLE, fusers.all_parts(parts=3), {"complementarity"}),
        (f"{PAIR} with window 200ms", fusers.all_parts(0.2), {"complementarity"}),
        (f"{PAIR} with probe 0", fusers.all_parts(5), {"complementarity"}),
        (ASSIGNED, fusers.only("speech"), {"assignment"}),
    ],
)
def test_a_correct_application_passes_every_scenario(form, react, checked):
    played = judge(form, react)
    assert (played.summary.verdict, played.summary.scenarios.passed) == ("passed", 40)
    assert {kind for _, kind in played.checked} == checked


@pytest.mark.parametrize(
    ("form", "react", "broken"),
    [
        ("Speech_a -> done", silent, {"response"}),
        ("Speech_a -> done", lambda event, peer: peer.say("done", 1.1), {"response"}),
        ("Speech_a -> nothing", lambda event, peer: peer.say("done", 0.95), {"response"}),
        (EITHER, fusers.only("speech"), {"equivalence"}),
        (EITHER, twice, {"equivalence"}),
        (EARLY, fusers.always, {"redundancy"}),
        (EARLY, fusers.early(0.45), {"redundancy"}),
        (EARLY, fusers.late(), {"redundancy"}),
        (f"{EARLY} with probe 0", fusers.early(deaf_to="mouse"), {"equivalence"}),
        (f"{EARLY} with probe 1", fusers.early(0.55), {"redundancy"}),
        (f"{LATE} with probe 0", fusers.early(), {"equivalence", "redundancy"}),
        (f"{LATE} with probe 0", fusers.early(after_s=1.6), {"equivalence", "redundancy"}),
        (PAIR, fusers.only("speech"), {"complementarity"}),
        (f"{PAIR} with probe 0", fusers.only("speech"), {"complementarity"}),
        (PAIR, fusers.all_parts(first="speech"), {"complementarity"}),
        (PAIR, fusers.all_parts(0.45), {"complementarity"}),
        (PAIR, fusers.all_parts(0.55), {"complementarity"}),
        (TRIPLE, fusers.all_parts(parts=2), {"complementarity"}),
        (ASSIGNED, fusers.always, {"assignment"}),
        (ASSIGNED, silent, {"assignment"}),
    ],
)
def test_a_faulty_application_fails_the_property_that_it_breaks(form, react, broken):
    played = judge(form, react, 80)
    assert (played.summary.verdict, played.properties) == ("failed", broken)


@pytest.mark.parametrize(("scenarios", "verdict"), [(19, "passed"), (20, "failed")])
def test_early_is_judged_over_the_run_and_needs_twenty_lone_events(scenarios, verdict):
    model = "interaction x = redundant(Speech_a @1, Mouse_a @0) early -> done; task T = x;"
    summary = play(model, fusers.early(after_s=0.6), scenarios=scenarios).summary
    assert (summary.verdict, summary.scenarios.passed) == (verdict, scenarios)


def test_most_replies_may_be_slow_if_a_tenth_are_early():
    delays_s = iter([0, 0.6, 0.6, 0.6, 0.6] * 8)
    model = "interaction x = redundant(Speech_a @1, Mouse_a @0) early -> done; task T = x;"
    assert play(model, lambda event, peer: peer.say("done", next(delays_s)), scenarios=40).summary.verdict == "passed"


def test_a_plain_interaction_waits_out_no_window_and_a_fused_one_does():
    model = "interaction p = Task_p -> done; interaction f = equivalent(Task_f) -> done; task T = p >> f >> p;"
    first, second, third = (event["t"] for event in play(model, fusers.always, scenarios=1).sessions()[0])
    assert second - first < 5_000
    assert 510_000 <= third - second < 530_000


def test_a_finding_says_what_was_expected_and_what_came():
    model = "interaction x = redundant(Speech_a @1, Mouse_a @1) early -> done;\ntask T = x;"
    (finding,) = play(model, fusers.always).summary.findings
    assert (finding.count, finding.first_index, finding.place.line) == (20, 0, 1)
    assert finding.expected.startswith("one `done` within 1 s for ")
    assert finding.expected.endswith("apart with a window of 500 ms")
    assert finding.got.startswith("another `done` came")
    assert [message.name for message in finding.trace] == ["start", "ready", "a", "done", "a", "done"]


def test_a_late_output_is_told_from_a_missing_one():
    (finding,) = play("interaction x -> done; task T = x;", lambda event, peer: peer.say("done", 1.5)).summary.findings
    assert finding.got == "`done` came 500 ms late"
