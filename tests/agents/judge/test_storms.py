"""A slice of `benchmarks.storms`: pauses, delays, loss and restarts, with each of its four kinds of application."""

import pytest

from benchmarks.storms import FOUND, weather
from benchmarks.stormy import FAULTS


@pytest.mark.parametrize("seed", range(4))
def test_no_storm_gets_a_correct_application_blamed(seed):
    outcome = weather(seed, scenarios=500)
    assert (outcome.false, outcome.scenarios["passed"] > 490) == ([], True)


@pytest.mark.parametrize(("seed", "fault"), list(enumerate(FAULTS)))
def test_most_faults_are_found_in_a_storm_too(seed, fault):
    """Of a run with each kind of application, as one mishap can fall on most of a run's faults."""
    outcomes = [weather(seed + more, fault, scenarios=200) for more in range(4)]
    assert [each.false for each in outcomes] == [[]] * 4
    assert sum(each.struck[FOUND] for each in outcomes) >= sum(each.struck.total() for each in outcomes) / 2
