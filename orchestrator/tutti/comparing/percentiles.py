"""A percentile's confidence interval, from histograms alone, for replies that are slow in spells.

It is Woodruff's: an interval for the share of replies under the percentile, read back off the histogram. If slow
replies come together, that share varies between stretches of a run by more than chance, which widens the interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tutti.comparing.comparison import Estimate
from tutti_agents.totals import Histogram, Timed

LEAST_STRETCHES = 3
_MOST_STRETCHES = 10  # longer ones are less alike
_LEAST_REPLIES, _LEAST_BEYOND = 10, 3
_BUCKET = 1.01
_LEAST_MS = 0.01
# The net latency leaves out the most that Tutti, the broker and the machine could have added. Against an application
# whose times are known, what they did add was about a third of that: give or take a sixth at p50, and a half above it.
_OWN_SHARE, _OWN_DOUBT, _OWN_DOUBT_IN_TAIL = 1 / 3, 1 / 6, 1 / 2


@dataclass(frozen=True, slots=True)
class Sample:
    latency: Histogram
    net_latency: Histogram
    intervals: Sequence[Timed]  # its parts in order of time, which may be coarse

    def has(self, percent: int) -> bool:
        return self.latency.count() >= max(_LEAST_REPLIES, _LEAST_BEYOND * 100 / (100 - percent))

    def own_ms(self, percent: int) -> float:
        """How much of the percentile is likely not the application's doing."""
        return round(_OWN_SHARE * (self.latency.percentile_ms(percent) - self.net_latency.percentile_ms(percent)), 2)

    def percentile_ms(self, percent: int, z: float) -> Estimate:
        """Without `own_ms`. `z` is the confidence, in standard deviations."""
        share, count = percent / 100, self.latency.count()
        reach = self._widened(z, share) ** 2 / count  # Wilson's interval, which holds near 100% too
        middle, half = share + reach / 2, math.sqrt(reach * share * (1 - share) + reach**2 / 4)
        shares = share, (middle - half) / (1 + reach), min(1.0, (middle + half) / (1 + reach) + 1 / count)
        own_ms, whole_ms = self.own_ms(percent), (self.latency.percentile_ms(100 * each) for each in shares)
        estimate, low, high = (round(max(_LEAST_MS, each - own_ms, each / 2), 2) for each in whole_ms)
        return Estimate(estimate=estimate, low=round(low / _BUCKET, 3), high=high)

    def _widened(self, z: float, share: float) -> float:
        """A spell of Tutti's own delays raises the whole latency and lowers the net one, and cancels as in `own_ms`."""
        if (stretches := min(len(self.intervals), _MOST_STRETCHES)) < LEAST_STRETCHES:
            return z
        whole, net = (_deviations(each, stretches, share) for each in zip(*self.intervals, strict=True))
        seen, freedom = (((1 - _OWN_SHARE) * whole + _OWN_SHARE * net) ** 2).sum(), stretches - 1
        excess = max(0.0, seen * stretches / freedom - 1)
        t = z + (z**3 + z) / (4 * freedom)  # nearly Student's, as the excess is known from few stretches
        return math.sqrt(z**2 + t**2 * excess)


def _deviations(intervals: Sequence[Histogram], stretches: int, share: float) -> NDArray[np.float64]:
    """How many more replies than usual each stretch has under the percentile. By chance, their squares add up to 1."""
    parts = np.array_split([each.counts() for each in intervals], stretches)
    up_to = np.array([part.sum(axis=0) for part in parts]).cumsum(axis=1)
    counts, shares = up_to[:, -1], up_to.sum(axis=0) / up_to[:, -1].sum()
    if not len(edges := ((shares > 0) & (shares < 1)).nonzero()[0]):
        return np.zeros(stretches)
    usual = shares[edge := edges[np.abs(shares[edges] - share).argmin()]]
    return np.asarray((up_to[:, edge] - usual * counts) / math.sqrt(counts.sum() * usual * (1 - usual)))


def own_doubt_ms(old: Sample, new: Sample, percent: int) -> float:
    """By how much a change may be off, as `own_ms` is an estimate. What the two runs have in common cancels."""
    doubt = _OWN_DOUBT if percent <= 50 else _OWN_DOUBT_IN_TAIL
    return abs(new.own_ms(percent) - old.own_ms(percent)) / _OWN_SHARE * doubt


def change(old: Estimate, new: Estimate, doubt_ms: float = 0) -> Estimate:
    """As a share of the old value. The intervals are joined as Zou and Donner do."""
    ratio, doubt = new.estimate / old.estimate, math.log1p(doubt_ms / min(old.estimate, new.estimate))
    down = math.hypot(math.log(new.estimate / new.low), math.log(old.high / old.estimate), doubt)
    up = math.hypot(math.log(new.high / new.estimate), math.log(old.estimate / old.low), doubt)
    estimate, low, high = (round(ratio * math.exp(each) - 1, 4) for each in (0, -down, up))
    return Estimate(estimate=estimate, low=low, high=high)
