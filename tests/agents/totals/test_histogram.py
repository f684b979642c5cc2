import pickle

import pytest
from hypothesis import given, strategies as st
from pydantic import TypeAdapter

from tutti_agents.totals.histogram import FEW, MANY, Histogram
from tutti_agents.totals.latencies import Latencies


def test_merged_histograms_give_percentiles_within_one_percent():
    whole, part = Histogram(), Histogram()
    for ms in range(1, 1001):
        part.record(ms / 1000)
        if ms % 100 == 0:
            whole.merge(part)
            part = Histogram()
    assert (whole.count(), part.count(), part.percentile_ms(99)) == (1000, 0, 0)
    assert [whole.percentile_ms(p) for p in (50, 99, 100)] == pytest.approx([500, 990, 1000], rel=0.01)


def recorded(*times_s):
    histogram = Histogram()
    for seconds in times_s:
        histogram.record(seconds)
    return histogram


@given(st.lists(st.floats(-1, 1e6)))
def test_a_histogram_is_the_same_after_it_was_sent_or_stored(times_s):
    adapter = TypeAdapter(Histogram)
    sent = pickle.loads(pickle.dumps(recorded(*times_s)))
    assert sent == adapter.validate_json(adapter.dump_json(recorded(*times_s))) == recorded(*times_s)
    assert (sent.count(), sent == recorded(*times_s, 1)) == (len(times_s), False)


def test_a_time_can_be_recorded_many_times_at_once():
    histogram = recorded(0.2)
    histogram.record(0.1, 3)
    assert histogram == recorded(0.1, 0.1, 0.1, 0.2)


def test_a_stored_histogram_has_a_count_for_each_bucket_in_use():
    assert TypeAdapter(Histogram).dump_json(recorded(-1, 0, 0.001, 0.001, 1)) == b'{"counts":{"0":2,"695":2,"1389":1}}'


@pytest.mark.parametrize("sizes", [(3, 5), (FEW, FEW + 1), (MANY, 7, MANY, 0)])
def test_few_times_and_many_add_up_alike_however_they_were_sent(sizes):
    whole, merged, by_task, merged_by_task = Histogram(), Histogram(), Latencies(), Latencies()
    for size in sizes:
        part, part_by_task = Histogram(), Latencies()
        for number in range(size):
            for histogram, latencies in ((whole, by_task), (part, part_by_task)):
                histogram.record(number / 1000)
                latencies.record("ab"[number % 2], number / 1000, number / 3000)
        merged.merge(pickle.loads(pickle.dumps(part)))
        merged_by_task.merge(pickle.loads(pickle.dumps(part_by_task)))
    assert (merged.count(), merged, merged_by_task) == (sum(sizes), whole, by_task)
