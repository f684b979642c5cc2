from itertools import product

import pytest
from hypothesis import given, settings, strategies as st

from tests.rig.arrays import PictChecker, uncovered
from tutti.design import pict

SIX = "".join(f"{name}: 0, 1, 2\n" for name in "ABCDEF")


def parts(cases, names):
    return {tuple(int(case.values[name]) for name in names) for case in cases}


def test_a_submodel_has_few_configurations_and_each_meets_every_one_of_the_others():
    cases = pict(SIX + "{ A, B, C } @ 1\n{ D, E }")
    assert (len(parts(cases, "ABC")), len(parts(cases, "DE")), len(cases)) == (3, 9, 27)
    assert (len(parts(cases, "ABCF")), len(parts(cases, "DEF"))) == (9, 27)


def test_one_submodel_of_all_parameters_has_the_strength_of_the_whole():
    assert uncovered(parts(pict(SIX + "{A,B,C,D,E,F}"), "ABCDEF"), [3] * 6, 2) == 0


def test_submodels_may_share_parameters():
    cases = pict(SIX + "{ A, B, C } @ 3\n{ C, D }\n{ D, A }")
    assert (len(parts(cases, "ABC")), uncovered(parts(cases, "ABCDEF"), [3] * 6, 2)) == (27, 0)


def test_a_seed_row_is_among_a_submodels_configurations():
    cases = pict(SIX + "{ A, B, C } @ 1", seed_rows="A\tB\tC\tF\n2\t0\t1\t2")
    assert (parts(cases[:1], "ABCF"), len(parts(cases, "ABC"))) == ({(2, 0, 1, 2)}, 3)


@pytest.mark.filterwarnings("ignore:.*never allow")
@settings(max_examples=15)
@given(
    st.lists(st.sets(st.sampled_from("ABCD"), min_size=2, max_size=3), min_size=1, max_size=2),
    st.lists(st.sampled_from(list(product("AB", "01", "CDE", "12"))), max_size=4),
)
def test_whatever_the_constraints_between_submodels_every_feasible_pair_is_covered(groups, bans):
    model = "A: 0, 1, ~2\nB: 0, 1\nC: 0, 1, 2\nD: 0, 1, 2\nE: 0, 1, ~2\n"
    model += "".join(f"{{ {', '.join(sorted(each))} }}\n" for each in groups)
    model += "".join("IF [{}] = {} THEN [{}] <> {};\n".format(*each) for each in bans)
    assert PictChecker(model).faults(pict(model)) == []
