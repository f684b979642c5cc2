from collections import Counter

import pytest

from tutti.language.compiler import compile_text
from tutti_agents.choices.streams import Choices, Stream
from tutti_agents.program.trials import Shape
from tutti_agents.user.fusion import Planner


def plans(form, people=3000, each=1):
    task = compile_text(f"interaction x = {form}; task T = x;").program.tasks["x"]
    planners = [Planner(Choices(3, i, Stream.FUSION), Choices(3, i, Stream.TIMING)) for i in range(people)]
    return [(planner, planner.plan(task, task.weights)) for planner in planners for _ in range(each)]


def gap_s(trial):
    return trial.offsets_s[trial.gap[1]] - trial.offsets_s[trial.gap[0]]


def shares(values):
    counts = Counter(values)
    return {key: count / counts.total() for key, count in counts.items()}


def test_redundant_events_are_independent_given_that_one_is_drawn():
    found = plans("redundant(Speech_a @0.3, Mouse_a @0.7) -> a")
    drawn = shares("".join(sorted(event.modality[0] for event in trials[0].events)) for _, trials in found)
    assert drawn == pytest.approx({"s": 0.09 / 0.79, "m": 0.49 / 0.79, "ms": 0.21 / 0.79}, abs=0.025)


def test_tiny_probabilities_need_no_redrawing():
    assert {len(trials[0].events) for _, trials in plans("redundant(Speech_a @1e-12, Mouse_a @0) -> a", 50)} == {1}


def test_equivalent_events_are_drawn_by_their_probability():
    found = plans("equivalent(Speech_a @0.6, Mouse_a, Gesture_a) -> a")
    expected = {"speech": 0.6, "mouse": 0.2, "gesture": 0.2}
    assert shares(trials[0].events[0].modality for _, trials in found) == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("parts", ["Speech_a, Mouse_a", "Speech_a, Mouse_a, Gesture_a"])
@pytest.mark.parametrize("shape", [Shape.PROPER, Shape.APART])
def test_gaps_keep_the_margin_and_a_third_lie_near_the_edge(parts, shape):
    found = plans(f"complementary({parts}) -> a with probe 1")
    sign = 1 if shape is Shape.APART else -1
    from_edge_s = [sign * (gap_s(t) - 0.5) for _, trials in found for t in trials if t.shape is shape]
    assert min(from_edge_s) >= 0.02 - 1e-9
    assert shares(distance <= 0.08 for distance in from_edge_s)[True] == pytest.approx(1 / 3, abs=0.035)


def test_a_window_shorter_than_four_margins_still_holds_its_gaps():
    found = plans("complementary(Speech_a, Mouse_a) -> a with window 50ms", 200)
    assert all(0 <= gap_s(trials[0]) <= 0.03 + 1e-9 for _, trials in found)


def test_each_person_keeps_one_habit():
    found = [(p, gap_s(t[0])) for p, t in plans("complementary(Speech_a, Mouse_a) -> a", 60, each=20)]
    assert {(p.simultaneous, gap < 0.175) for p, gap in found if gap < 0.42} == {(True, True), (False, False)}


def test_the_share_of_probes_is_as_set_and_the_proper_form_follows_each():
    found = [trials for _, trials in plans("complementary(Speech_a, Mouse_a) -> a with probe 0.2")]
    assert shares(map(len, found))[2] == pytest.approx(0.2, abs=0.025)
    assert {trials[-1].shape for trials in found} == {Shape.PROPER}
    assert {trials[0].shape for trials in found} == {Shape.PROPER, Shape.APART, Shape.PARTIAL}
    assert len({trials[-1].events for trials in found}) == 2
