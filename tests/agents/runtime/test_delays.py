import pytest

from tutti_agents.runtime.delays import DelayLog


def test_the_log_of_delays_is_bounded_but_still_excuses_what_it_has_forgotten():
    log = DelayLog()
    log.add(0, 3)
    for tick in range(60, 60_000):
        log.add(tick * 0.05, tick * 0.05 + 0.001)
    assert len(log._longest) < 50_000  # of 600,000
    assert log.longest_s(2990, 3000) == pytest.approx(0.001)
    assert log.longest_s(0, 3000) == 3
