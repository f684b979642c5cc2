from collections import Counter

from tutti_agents.totals.sums import Sums


def test_draining_hands_over_all_that_was_merged_and_leaves_nothing():
    sums, part = Sums(covered=Counter(a=1, b=2)), Sums(covered=Counter(b=3, c=4))
    part.lateness.record(0.01)
    sums.merge(part)
    sums.merge(part)
    drained = sums.drain()
    assert (drained.covered, drained.lateness.count(), sums) == ({"a": 1, "b": 8, "c": 8}, 2, Sums())
    assert (part.covered, part.lateness.count()) == ({"b": 3, "c": 4}, 1)
