import pytest

from tests.rig.memo import MODEL as MEMO, memo_bus
from tests.rig.virtual import play
from tutti.language.compiler import compile_text
from tutti.results.coverage import TRANSITIONS, Goals, reliability

LEAVES = "".join(f"interaction {name} -> {name};" for name in "abcd")


def steer(model, *arguments, **options):
    return play(model, *arguments, scenarios=None, until="coverage", **options).summary


@pytest.mark.parametrize(
    "tree",
    [
        "a >> [b] >> (c [] d)",
        "(a >> b) ||| (c >> d)",
        "(a >> b) |=| c |=| [d]",
        "(a >> b >> c) [> d",
        "(a >> b)* [> (c >> d)",
        "(a >> b) |> (c >> d)",
        "a(0..2) >> b(2) >> (c @0 [] d)",
        "a >> ((b >> T) [] c) >> d",
    ],
)
def test_the_transitions_that_the_tree_allows_are_those_that_happen(tree):
    model = f"{LEAVES} task T = {tree};"
    expected = sum(kind == TRANSITIONS for kind, _ in Goals(compile_text(model).program).items)
    summary = steer(model)
    transitions = summary.coverage.kinds[TRANSITIONS]
    assert (transitions.covered, transitions.total, summary.coverage.stopped) == (
        expected,
        expected,
        "everything was covered",
    )


def test_steering_finds_a_branch_of_one_in_ten_thousand_and_claims_no_reliability():
    summary = steer(f"{LEAVES} task T = a(1..3) >> (b [] (c >> d) @0.0001);")
    assert (summary.coverage.stopped, summary.reliability) == ("everything was covered", None)
    assert summary.scenarios.passed < 200


def test_steering_stops_and_names_what_the_conditions_never_allow():
    summary = steer("think 1s; var n: int; interaction a -> a; interaction b -> b when n > 0; task T = a >> [b];")
    assert "the rest is unreachable" in summary.coverage.stopped
    assert "`b`" in summary.coverage.stopped
    assert (summary.verdict, summary.coverage.kinds["tasks"].missing) == ("passed", ["b"])


def test_steering_covers_every_form_combination_gap_and_boundary_of_memo():
    summary = steer(MEMO, bus=memo_bus(), max_steps=30)
    kinds = summary.coverage.kinds
    assert {kind: each.missing for kind, each in kinds.items() if each.missing and kind != TRANSITIONS} == {}
    assert (summary.verdict, kinds["boundaries"].total) == ("passed", 46)


def test_an_unsteered_run_lists_what_it_missed():
    model = "interaction x = equivalent(Speech_x @0.9999, Mouse_x) -> x; task T = x;"
    summary = play(model).summary
    assert summary.coverage.kinds["combinations"].missing == ["x: Mouse_x"]
    assert (summary.reliability.estimate, summary.reliability.scenarios) == (1, 20)


def test_the_interval_is_wilsons():
    """Newcombe's example (Statistics in Medicine, 1998): 81 of 263."""
    found = reliability(81, 263 - 81)
    assert (round(found.low, 4), round(found.high, 4)) == (0.2553, 0.3662)
