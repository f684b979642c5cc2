import json
from random import Random

import pytest

from tutti.results.timeline import MOST_INTERVALS, Interval, Timeline
from tutti.results.trends import find_trends


def trends(seed, *, latency=lambda t: 3, failing=lambda t: 0.01, memory=lambda t: 50, active=lambda t: 100):
    """Each figure is a function of the share of the run that has passed, and has noise on top."""
    noise, intervals = Random(seed), []
    for number in range(100):
        t, spike = number / 100, 1 + 20 * (noise.random() < 0.1)
        p50, failures = latency(t) * noise.uniform(0.7, 1.3), sum(noise.random() < failing(t) for _ in range(200))
        size = round(memory(t) * noise.uniform(0.99, 1.01) * 1e6)
        figures = (number * 10, 10, 0, 0, 0, 200, failures, 0, active(t), active(t), size)
        intervals.append(Interval(*figures, net_latency_p50_ms=p50, net_latency_p99_ms=p50 * 3 * spike))
    return [trend.metric for trend in find_trends(intervals)]


@pytest.mark.parametrize(
    ("figures", "found"),
    [
        ({}, []),
        ({"latency": lambda t: 3 + 30 * t}, ["latency"]),
        ({"latency": lambda t: 100 if 0.4 < t < 0.6 else 3}, []),
        ({"latency": lambda t: 3 + 100 * (t > 0.7), "active": lambda t: 100 + 900 * (t > 0.7)}, []),
        ({"failing": lambda t: 0.08 * t}, ["failure_rate"]),
        ({"memory": lambda t: 50 + 20 * t}, ["app_memory"]),
        ({"memory": lambda t: min(50 + 200 * t, 130)}, []),
    ],
    ids=["steady", "slower", "a bad spell", "more load", "more failures", "a leak", "a cache that fills"],
)
def test_only_what_keeps_getting_worse_under_the_same_load_is_a_trend(figures, found):
    assert [trends(seed, **figures) for seed in range(20)] == [found] * 20


def test_three_days_take_a_bounded_number_of_intervals_and_lose_no_count():
    timeline = Timeline()
    for second in range(1, 72 * 3600):
        timeline.counts["passed"] += 1
        timeline.sums.latency.record(0.01)
        if timeline.is_due(second):
            timeline.close(second, None)
    assert MOST_INTERVALS / 2 <= len(timeline.intervals) < MOST_INTERVALS
    assert sum(each.passed for each in timeline.intervals) == timeline.start_s() > 71 * 3600
    assert {each.latency_p99_ms for each in timeline.intervals} == {10.04}


def test_histograms_are_stored_as_json_and_kept_in_a_third_of_its_size():
    timeline, noise = Timeline(), Random(1)
    for _ in range(5000):
        timeline.sums.latency.record(noise.lognormvariate(-3, 1.5))
    timeline.close(1, None)
    (interval,) = timeline.intervals
    stored = interval.row()[-1]
    assert sum(json.loads(stored)["latency"]["counts"].values()) == 5000
    assert len(interval.histograms) < len(stored) / 3
    assert Interval.of_row(interval.row()) == interval
