import pytest

from tutti.language.compiler import compile_text
from tutti_agents.program.decisions import PER_LEAF, SIGNS
from tutti_agents.program.runnable import Runnable
from tutti_simulators import Body


def decide(condition, *replies):
    """Whether the condition held for each reply, and the evaluations that were noted, as a sign for each leaf."""
    model = f"""var n: int; interaction go; task Main = go;
        on x begin if false n = 0; end
        on y begin n = 0; if {condition} n = 1; end"""
    runnable = Runnable(compile_text(model).program)
    state = runnable.new_state(1, 0, Body(), float)
    runnable.begin(state)
    held = []
    for state.reply in replies:
        try:
            runnable.handlers["y"][0](state)
            held.append(state.variables[0] == 1)
        except ZeroDivisionError:
            held.append(None)
    assert all(number == 1 for number, *_ in runnable.routines.evaluations)
    noted = [
        {leaf // PER_LEAF: SIGNS[leaf % PER_LEAF] for leaf in leaves} for _, *leaves in runnable.routines.evaluations
    ]
    return held, noted


@pytest.mark.parametrize(
    ("relation", "held"),
    [("<", [0]), ("<=", [0, 1]), (">=", [1, 2]), (">", [2])],
)
def test_an_ordering_notes_its_sign_and_is_false_for_what_has_no_order(relation, held):
    outcomes, noted = decide(f"reply.a {relation} 2", *({"a": a} for a in (1, 2, 2.5, None, "two")))
    assert outcomes == [position in held for position in range(5)]
    assert noted == [{0: sign} for sign in "<=>?"]


def test_a_leaf_that_is_not_reached_is_not_noted():
    replies = {"a": True, "b": 5}, {"a": False, "c": True}, {"a": False, "c": True}, {"a": True, "b": 0, "c": None}
    held, noted = decide("(reply.a and reply.b > 1) or not reply.c", *replies)
    assert held == [True, False, False, True]
    assert noted == [{0: "t", 1: ">"}, {0: "f", 2: "t"}, {0: "t", 1: "<", 2: "f"}]


def test_the_longest_condition_that_is_watched_notes_every_leaf():
    held, noted = decide(" or ".join(f"reply.a < {limit}" for limit in range(10)), {"a": 8})
    assert (held, noted) == ([True], [dict(enumerate(">>>>>>>>=<"))])


def test_an_evaluation_that_ends_in_an_error_is_not_noted():
    assert decide("n = 0 and 1 / n > 0", {}) == ([None], [])
