import gc
from itertools import count
from random import Random

import pytest
import z3

from benchmarks import mutants
from tutti import BadInput
from tutti.design import predicate_tests

SAMPLE = "(a + b < c and not p) or r > s"


def drawn(random, operators, names):
    if not operators:
        number = next(names)
        part = f"x{number} {random.choice(mutants.SIGNS)} y{number}" if random.random() < 0.6 else f"p{number}"
    else:
        left = random.randrange(operators)
        part = (random.choice(["and", "or"]), drawn(random, left, names), drawn(random, operators - 1 - left, names))
    return ("not", part) if random.random() < 0.25 else part


def test_the_textbooks_sizes():
    assert [len(predicate_tests(SAMPLE, criterion)) for criterion in ("bor", "bro", "bre")] == [4, 5, 5]
    assert len(predicate_tests("a and (b and c or not b and d)", "bor")) in (5, 6)


@pytest.mark.parametrize("seed", range(40))
def test_each_criterion_kills_every_mutant_of_its_kind_within_tais_bound(seed):
    operators, epsilon = seed % 6 + 1, (1, 0.25, 3)[seed % 3]
    predicate, kinds = drawn(Random(seed), operators, count()), []
    for criterion, kind in (
        ("bor", mutants.boolean_operator),
        ("bro", mutants.relational_operator),
        ("bre", mutants.off_by(epsilon)),
    ):
        cases = predicate_tests(mutants.text(predicate), criterion, epsilon if criterion == "bre" else None)
        kinds.append(kind)
        assert len(cases) <= (operators + 2 if criterion == "bor" else 2 * operators + 3)
        assert not mutants.is_killed(predicate, cases)
        assert [
            each for kind in kinds for each in mutants.mutants(predicate, kind) if not mutants.is_killed(each, cases)
        ] == []


def test_xor_and_a_repeated_relation():
    assert {(*case.values.values(), case.expected) for case in predicate_tests("a xor b")} == {
        (a, b, a != b) for a in (False, True) for b in (False, True)
    }
    cases = predicate_tests("(x < 1 and p) or (not x < 1 and q)")
    assert {case.constraint[0] for case in cases} == {"<", "=", ">"}
    assert all(case.expected == case.values["p" if case.values["x"] < 1 else "q"] for case in cases)


def test_another_pairing_is_tried_and_what_none_makes_feasible_has_no_values():
    assert all(case.values for case in predicate_tests("x >= 0 and x <= 10"))
    assert [case.constraint for case in predicate_tests("x > 0 and x > 10", "bor") if case.values is None] == [
        ("f", "t")
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a &&", "cannot be read"),
        ("a + 1", "not true or false"),
        ("a and a < 1", "used as two"),
        ("f(a)", "cannot use"),
    ],
)
def test_a_wrong_predicate_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        predicate_tests(text)


def test_the_solvers_memory_is_freed_without_the_collector():
    def contexts():
        return sum(type(each) is z3.Context for each in gc.get_objects())

    gc.disable()
    try:
        before = contexts()
        assert predicate_tests(SAMPLE, "bre")
        assert contexts() == before
    finally:
        gc.enable()
