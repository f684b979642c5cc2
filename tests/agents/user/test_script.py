"""The procedural style: operators as functions, ticks, and what counts as a step."""

import pytest

from tests.rig.needs import ROOT
from tests.rig.trees import assert_frequencies
from tests.rig.virtual import play, silent
from tutti.language.compiler import compile_text
from tutti.language.generation import Generator


def walks(body, declarations="", count=2000, max_steps=200):
    program = compile_text(f"var T: char; n: int; {declarations} begin {body} end").program
    generator = Generator(program)
    return [generator.walk(5, index, max_steps) for index in range(count)]


def evaluated(call, times):
    return walks(f"while n < {times} begin call_App('<' + {call} + '>'); n = n + 1; end")


@pytest.mark.parametrize(
    ("call", "times", "expected"),
    [
        ("choice('a', 'b', 0.7)", 1, {"<a>": 0.7, "<b>": 0.3}),
        ("choice('a', '', 0.5, n = 1, 1, n >= 1, 0)", 3, {"<a> <a> <>": 0.5, "<> <a> <>": 0.5}),
        ("choice(['a', 'b', 'c'], [0.5, 0.3, 0.2])", 1, {"<a>": 0.5, "<b>": 0.3, "<c>": 0.2}),
        ("choice(['a', 'b', 'c'], [0.5, null, null], n = 0, [0, null, null])", 1, {"<b>": 0.5, "<c>": 0.5}),
        ("enabling('a', 'b')", 5, {"<a> <b> <a> <b> <a>": 1}),
        ("concur(enabling('a', 'b'), 'c', 0.6)", 3, {"<c> <a> <b>": 0.4, "<a> <b> <c>": 0.36, "<a> <c> <b>": 0.24}),
        ("indepen(enabling('a', 'b'), 'c', 0.8)", 3, {"<a> <b> <c>": 0.8, "<c> <a> <b>": 0.2}),
        (
            "deact(enabling('a', 'b'), 'c', 0.2)",
            2,
            {"<a> <b>": 0.64, "<a> <c>": 0.16, "<c> <a>": 0.16, "<c> <c>": 0.04},
        ),
        ("suspend('a', 'c', 0.25)", 2, {"<c> <a>": 0.25, "<a> <a>": 0.5625, "<a> <c>": 0.1875}),
        ("option('a', 0.3)", 1, {"<a>": 0.3, "<>": 0.7}),
        ("enabling(iteration('a', 2), 'b')", 4, {"<a> <a> <b> <a>": 1}),
        ("enabling(iteration('a', 1, 2), 'b')", 2, {"<a> <a>": 0.5, "<a> <b>": 0.5}),
        ("iteration(enabling('a', n))", 4, {"<a> <1> <a> <3>": 1}),
    ],
)
def test_each_evaluation_takes_one_step_and_starts_again_after_the_last(call, times, expected):
    assert_frequencies(evaluated(call, times), expected)


def test_each_call_has_its_own_place_and_sees_local_variables():
    declarations = (
        "function next(p: float, leaf: char) returns(r: char) begin r = enabling(choice(leaf, 'no', p), 'z'); end"
    )
    body = "call_A(next(1, 'x')); call_A(enabling('a', 'b')); call_A(next(1, 'y')); call_A(next(1, 'y'));"
    assert walks(body, declarations, 1)[0].tasks == ["x", "a", "z", "y"]


def test_a_model_that_never_acts_lists_the_leaves_that_it_draws():
    assert walks("T = enabling('a', 'b'); T = option('c', 0);", count=1)[0].tasks == ["a"]


def test_an_operator_and_the_tick_that_sends_its_leaf_are_one_step():
    (walk,) = walks("while true call_A(iteration('a'));", count=1, max_steps=7)
    assert (walk.tasks, walk.steps, walk.truncated) == (["a"] * 7, 7, True)


def test_operators_choose_values_in_a_task_tree_model_too():
    model = """var k: int; interaction a, b; task T = a >> b(k);
        before a begin k = pick(); end function pick() returns(r: int) begin r = choice(1, 2, 0.25); end"""
    generator = Generator(compile_text(model).program)
    assert_frequencies([generator.walk(0, index, 9) for index in range(2000)], {"a b": 0.25, "a b b": 0.75})


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("while true n = 1;", "without taking a step"),
        ("while true Modalities(Speech_a, 0.5);", "without taking a step"),
        ("T = choice('a', 'b', n + 2);", "between 0 and 1"),
        ("T = choice('a' + 1 / n, 'b', 1);", "division by zero"),
        ("wait n - 1s;", "a duration of 0 or more"),
        ("var c: colour; T = 'blue'; c = T;", '"blue" is not in the set `colour`'),
    ],
)
def test_a_run_time_error_of_the_body_names_its_line(body, message):
    (walk,) = walks(f"\n{body}", "set colour = {'red'};", 1)
    assert (walk.error.line, message in walk.error.message) == (2, True)


def test_a_model_typed_as_loosely_as_the_thesis_prints_its_own_runs():
    def lamp(event, peer):
        if event.name == "off" or event.t - peer.memory.get("on", 0) > 500_000:
            peer.memory[event.name] = event.t
            peer.say(event.name)

    played = play((ROOT / "tests/data/loose.ttt").read_text(), lamp)
    assert (played.summary.verdict, played.summary.scenarios.passed) == ("passed", 20)
    assert {("on", "redundancy"), ("on", "equivalence"), ("Lamp", "invariant")} == set(played.checked)


def test_a_tick_sends_what_was_drawn_or_else_its_symbol_and_takes_its_time():
    model = """tick 40ms; event Walk = gps("fix"); alias 'w' = Walk;
        begin
            call_A('hello'); call_A('w'); call_A('WALK'); call_A('Speech_hi'); call_A(Mouse_go); call_A(''); wait 1s;
            Modalities(Speech_a, Mouse_a, 1, 0); Modalities(Gesture_a, 1); call_A('ignored');
            Modalities(Speech_a, 0); call_A('ignored'); wait 2; call_A('last');
        end"""
    (events,) = play(model, silent, scenarios=1).sessions()
    assert [(e["modality"], e["name"], round((e["t"] - events[0]["t"]) / 1e4)) for e in events] == [
        *(("task", "hello", 0), ("gps", "fix", 4), ("gps", "fix", 8), ("speech", "hi", 12), ("mouse", "go", 16)),
        *(("speech", "a", 124), ("gesture", "a", 124), ("task", "last", 140)),
    ]


def test_a_tick_returns_the_last_output_since_the_one_before():
    def react(event, peer):
        peer.say("first")
        peer.say("get", 0.01)
        peer.say("slow", 0.15)

    model = """alias 'G' = get; begin
        expect call_A('') = ''; expect call_A('a') = 'G'; expect call_A('') = 'slow'; expect call_A('') = ''; end"""
    assert play(model, react).checked == {("model", "expectation"): 80}


def test_an_events_name_is_its_value_only_while_it_is_drawn():
    model = """begin expect Speech_a = '';
        Modalities(Speech_a, Mouse_a, 0, 1, true, 1, 0); call_A('');
        expect speech_A = 'Speech_a' and Mouse_a = '';
        Modalities(Mouse_a, 1); expect Speech_a = ''; end"""
    assert play(model, silent).summary.verdict == "passed"


def test_a_body_runs_instead_of_the_root_and_can_perform_it():
    model = "interaction a -> a; interaction b -> b; task Root = a >> b; begin perform b; perform Root; end"
    played = play(model)
    assert (played.results[0].tasks, played.checked["b", "response"]) == (["b", "a", "b"], 40)


def test_a_task_as_a_leaf_is_left_out_or_waited_for_as_in_a_tree():
    model = """var T: char; application pong; interaction never when false; interaction ping;
        begin perform ping; T = choice(task(never), task(pong), 0.9); expect T = 'pong'; perform pong; end"""
    assert play(model, lambda event, peer: peer.say("pong", 0.3)).summary.verdict == "passed"
    assert play(model, silent).properties == {"response"}


def test_what_opens_a_body_holds_from_the_start():
    model = "var n: int; begin invar(n = 1); INIT (n = 1) call_A(''); n = 2; call_A(''); end"
    played = play(model, silent)
    assert (played.properties, played.summary.findings[0].got) == ({"invariant"}, "n = 2")
