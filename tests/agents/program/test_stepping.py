import json

import pytest
from hypothesis import given, settings

from tests.rig import trees
from tests.rig.needs import ROOT
from tests.rig.trees import assert_frequencies
from tutti.language.compiler import compile_text
from tutti.language.generation import Generator

EXACT = [json.loads(line) for line in (ROOT / "tests/data/probabilities.jsonl").read_text().splitlines()]


def walks(tree, declarations=trees.LEAVES, count=4000, max_steps=200):
    generator = Generator(compile_text(f"task Main = {tree}; {declarations}").program)
    return [generator.walk(5, index, max_steps) for index in range(count)]


@pytest.mark.parametrize("case", EXACT, ids=lambda case: case["tree"])
def test_traces_come_with_their_exact_probability(case):
    assert_frequencies(walks(case["tree"], count=20_000), case["traces"])


@settings(max_examples=200)
@given(trees.trees)
def test_every_trace_of_a_random_tree_is_one_that_the_tree_allows(tree):
    most = 6
    allowed = {(len(t.rstrip("…")), t.replace(trees.SILENT, "")) for t in trees.language(tree, most)}
    for walk in walks(trees.text(tree), count=40, max_steps=most):
        assert (walk.steps, "".join(walk.tasks) + "…" * walk.truncated) in allowed


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ("a @0.5 [] no @0.25 [] b", {"a": 2 / 3, "b": 1 / 3}),
        ("(no >> a) [] b", {"b": 1}),
        ("[no @0.9] >> a", {"a": 1}),
        ("no(0..3) >> a", {"a": 1}),
        ("no [> a @0.01", {"a": 1}),
        ("a [> no @0.99", {"a": 1}),
        ("a |> no @0.99", {"a": 1}),
        ("a @1 ||| b", {"a b": 1}),
        ("a @1 |=| b |=| c", {"a b c": 0.5, "a c b": 0.5}),
        ("a @0.5 |=| b |=| c", {"b a c": 1 / 6, "b c a": 1 / 12, "a b c": 0.25}),
        ("a(1..3)", {"a": 1 / 3, "a a": 1 / 3, "a a a": 1 / 3}),
        ("[a]", {"a": 0.5, "": 0.5}),
        ("a [> b", {"a": 0.9, "b": 0.1}),
        ("a |> b", {"a": 0.9, "b a": 0.1}),
        ("a |> (b >> c) @1", {"b c a": 1}),
        ("[a >> b @0.25]", {"a b": 0.25, "": 0.75}),
        ("a @(1/4) [] b", {"a": 0.25, "b": 0.75}),
        ("a >> [Main]", {"a": 0.5, "a a": 0.25, "a a a": 0.125}),
        ("a [] b |=| c", {"a c": 0.25, "b c": 0.25, "c a": 0.25, "c b": 0.25}),
        ("a ||| b [> c @0.5", {"c": 0.5, "a c": 0.125, "a b": 0.125}),
        ("a [> b @0.5 |> c @1", {"c a": 0.5, "c b": 0.5}),
        ("a |> b @1 >> c []>> d", {"b a c d": 1}),
    ],
)
def test_operators_leave_out_what_cannot_start_and_keep_their_defaults_and_precedence(tree, expected):
    assert_frequencies(walks(tree, f"{trees.LEAVES} interaction no when false;"), expected)


def test_the_first_true_condition_gives_the_probability_at_the_time_of_the_draw():
    declarations = f"{trees.LEAVES} var n: int; before a, b begin n = n + 1; end"
    found = walks("(a @(0.5, n = 1: 1, n >= 1: 0) [] b)(3)", declarations)
    assert_frequencies(found, {"a a b": 0.5, "b a b": 0.5})


def test_a_task_draws_its_values_before_its_operands_are_asked():
    declarations = f"{trees.LEAVES} var k: int; before Main begin k = randint(1, 2); end"
    assert_frequencies(walks("a @(0, k = 1: 1) [] b(k) @(0, k = 2: 1)", declarations), {"a": 0.5, "b b": 0.5})


def test_skipping_an_option_is_a_step_so_an_endless_skip_is_cut():
    (walk,) = walks("[a @0]*", count=1, max_steps=7)
    assert (walk.tasks, walk.steps, walk.truncated) == ([], 7, True)


def test_a_scenario_that_ends_on_its_last_allowed_step_is_not_cut():
    assert not walks("a >> b", count=1, max_steps=2)[0].truncated


def test_tail_recursion_takes_no_stack():
    (walk,) = walks("a >> Main", count=1, max_steps=50_000)
    assert (walk.steps, walk.error) == (50_000, None)


def test_without_an_application_its_tasks_are_available_but_conditions_of_interactions_hold():
    (walk,) = walks("x >> y >> no", "application x; application y when false; interaction no when false;", 1)
    assert (walk.tasks, walk.waits_for) == (["x", "y"], ["no"])


def test_events_are_rendered_when_the_choice_of_tasks_depends_on_them():
    declarations = 'event Walk = gps("fix", walk: 100); interaction go = Walk; interaction a, b;'
    assert_frequencies(walks("go >> (a @(0, Walk.lat > 45.194: 1) [] b)", declarations, 20), {"go a": 1})
