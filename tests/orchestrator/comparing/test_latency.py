"""The statistics alone, on drawn latencies."""

import numpy as np
import pytest

from tutti.comparing.latency import PERCENTS, changes
from tutti.comparing.percentiles import Sample
from tutti_agents.totals import Histogram, Timed


def histogram(times_s):
    made = Histogram()
    for time_s in np.ravel(times_s):
        made.record(time_s)
    return made


def sample(times_s, own_s=0.0, bound=1):
    """A row of times for each interval. Tutti's delays add `own_s` to each, and could have added `bound` times that."""
    whole_s, net_s = times_s + own_s, times_s + own_s - bound * own_s
    intervals = [Timed(*(histogram(each).coarse() for each in pair)) for pair in zip(whole_s, net_s)]
    return Sample(histogram(whole_s), histogram(net_s), intervals)


@pytest.fixture
def draw():
    random = np.random.default_rng(1)
    return lambda each=60, wander=0.0: 0.04 * random.lognormal(random.normal(0, wander, (8, 1)), 0.3, (8, each))


def compare(*pairs, tolerance=0.2, floor_ms=1):
    return list(changes({str(n): pair for n, pair in enumerate(pairs)}, dict.fromkeys(PERCENTS, floor_ms), tolerance))


@pytest.mark.parametrize(("factor", "verdict"), [(1.3, "slower"), (1.1, "same"), (1, "same"), (0.7, "faster")])
def test_a_change_counts_if_it_is_beyond_the_tolerance(draw, factor, verdict):
    found = compare(*((sample(draw(200)), sample(draw(200) * factor)) for _ in range(10)))
    assert {each.verdict for each in found} == {verdict}


def test_many_tasks_with_few_replies_raise_few_false_alarms_even_with_no_tolerance(draw):
    runs = [compare(*((sample(draw(5)), sample(draw(5))) for _ in range(30)), tolerance=0) for _ in range(20)]
    assert sum(any(each.verdict == "slower" for each in run) for run in runs) <= 1


def test_intervals_hold_where_slow_replies_come_together_and_would_not_if_order_were_ignored(draw):
    def misses(pairs):
        return sum(not it.change.low < 0 < it.change.high for pair in pairs for it in compare(pair)[0].percentiles[:1])

    pairs = [(sample(draw(wander=0.3)), sample(draw(wander=0.3))) for _ in range(100)]
    assert misses(pairs) <= 5
    assert misses([[Sample(it.latency, it.net_latency, ()) for it in pair] for pair in pairs]) > 40


def test_a_slower_tail_alone_is_flagged(draw):
    slowed = draw(100)
    slowed[:, :4] *= 4
    (found,) = compare((sample(draw(100)), sample(slowed)))
    assert (found.verdict, [each.verdict for each in found.percentiles]) == ("slower", ["same", "same", "slower"])


def test_one_stall_is_not_a_slower_tail(draw):
    stalled = draw(100)
    stalled[3, :20] += 0.5
    assert compare((sample(draw(100)), sample(stalled)))[0].verdict == "same"


def test_tuttis_own_delays_are_not_held_against_the_application(draw):
    assert compare((sample(draw()), sample(draw(), own_s=0.03)))[0].verdict == "undecided"
    assert compare((sample(draw() / 20), sample(draw() / 10)), floor_ms=8)[0].verdict == "undecided"
    assert compare((sample(draw() / 200), sample(draw() / 100)))[0].verdict == "same"


@pytest.mark.parametrize("bound", [2.5, 3, 4])
def test_a_busier_machine_in_the_old_run_neither_hides_a_slower_task_nor_makes_one_up(draw, bound):
    old = sample(draw(200), 0.008, bound)
    found = compare(*((old, sample(draw(200) * factor, 0.002, bound)) for factor in (1.3, 1)))
    assert [each.verdict for each in found] == ["slower", "same"]


def test_a_busy_spell_of_the_machine_does_not_hide_a_slower_task(draw):
    spell_s = np.array([[0.0]] * 5 + [[0.012]] * 3)
    (found,) = compare((sample(draw(200), spell_s, 3), sample(draw(200) * 1.3, spell_s, 3)))
    assert (found.verdict, found.percentiles[0].change.low > 0.15) == ("slower", True)


def test_a_percentile_needs_replies_beyond_it(draw):
    found = compare(*((sample(draw()), sample(draw(each))) for each in (1, 2, 4, 40)))
    assert [len(each.percentiles) for each in found] == [0, 1, 2, 3]
    assert found[0].verdict == "too few"
