import pytest

from tutti_agents.totals.histogram import Histogram


def test_merged_histograms_give_percentiles_within_one_percent():
    whole, part = Histogram(), Histogram()
    for ms in range(1, 1001):
        part.record(ms / 1000)
        if ms % 100 == 0:
            whole.merge(part)
            part = Histogram()
    assert (whole.count(), part.count(), part.percentile_ms(99)) == (1000, 0, 0)
    assert [whole.percentile_ms(p) for p in (50, 99, 100)] == pytest.approx([500, 990, 1000], rel=0.01)
