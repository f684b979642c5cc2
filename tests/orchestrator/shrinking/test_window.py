from hypothesis import given, strategies as st

from tutti.shrinking.window import edge

GAPS = [n / 10 for n in range(20)]


@given(st.integers(3, 17), st.integers(0, 19))
def test_the_edge_is_found_in_spite_of_one_stray_outcome(cut, stray):
    found = edge([(gap, (n < cut) != (n == stray and abs(n - cut) > 2)) for n, gap in enumerate(GAPS)])
    assert found == (GAPS[cut - 1], GAPS[cut])


def test_a_failure_that_does_not_turn_on_the_gap_has_no_edge():
    for fused in (lambda n: True, lambda n: False, lambda n: n % 2 == 0, lambda n: n > 9):
        assert edge([(gap, fused(n)) for n, gap in enumerate(GAPS)]) is None
