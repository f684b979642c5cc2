"""When a receiver had no fix, as against when its logger was not writing."""

import math
from dataclasses import dataclass

import numpy as np

from tutti.fitting.estimates import Estimate, Estimates, Floats, recurring, span, untold
from tutti.fitting.logs import Fixes

PAUSE_S = 300  # a longer silence is the logger's
LATE = 1.75  # periods between two fixes, from which on one is missing
_ENOUGH_S = 1800
_KEYS = ("loss_every_s", "loss_s")


@dataclass(frozen=True, slots=True)
class Outages:
    missed: Floats  # the fixes that each loss cost
    first_fix_s: Floats  # each time that it was switched on
    pauses: int
    tracked_s: float  # with a fix
    is_telling: bool  # whether a gap means anything


def find_outages(fixes: Fixes, *, moves: bool) -> Outages:
    """If a receiver says when it has no fix, then a silence is a pause. If it never does, a short silence is a loss."""
    period_s, gaps_s, voids = fixes.period_s, np.diff(fixes.at_s), fixes.voids[1:]
    late, speaks = gaps_s > LATE * period_s, bool(fixes.voids.any())
    paused = late & (gaps_s - voids * period_s > max(PAUSE_S, 10 * period_s))
    lost = late & ~paused & (voids > 0 if speaks else ~_rests(fixes) if moves else True)
    waits = np.r_[fixes.voids[0], voids[paused]] * period_s
    rested = late & ~paused & ~lost  # if most gaps are such, it writes by distance and not by the clock
    is_regular = np.mean(abs(gaps_s / period_s - 1) < 0.25) > 0.7 and rested.sum() <= max(lost.sum(), 5)
    missed = np.rint(gaps_s[lost] / period_s) - 1
    return Outages(missed, waits[waits > 0], int((late & ~lost).sum()), gaps_s[~late].sum(), speaks or bool(is_regular))


def _rests(fixes: Fixes) -> np.ndarray:
    """The gaps in which it hardly went on. Many loggers write nothing while their owner rests."""
    places, lag = fixes.places_m(), max(1, min(round(60 / fixes.period_s), len(fixes.at_s) // 2))
    pace_m_s = np.median(abs(places[lag:] - places[:-lag]) / (fixes.at_s[lag:] - fixes.at_s[:-lag]))
    return np.asarray(abs(np.diff(places)) < pace_m_s * np.diff(fixes.at_s) / 2)


def fit_outages(outages: Outages, period_s: float) -> Estimates:
    found = untold("the log does not begin with the receiver saying that it has no fix yet", "first_fix_s")
    if len(waits := outages.first_fix_s):
        found["first_fix_s"] = Estimate((waits.min(), waits.max()), f"starts without a fix: only {len(waits)}")
    if not outages.is_telling:
        return found | untold("the logger writes at uneven times, so a gap need not be a loss", *_KEYS)
    if not (count := len(outages.missed)):
        return found | recurring(_KEYS, "losses", 0, outages.tracked_s, _ENOUGH_S)
    # A loss costs whole fixes, and the next may begin just as it ends.
    begins = count / (count + outages.tracked_s / period_s)
    goes_on = (1 - 1 / outages.missed.mean() - begins) / (1 - begins)
    if goes_on < 0.05:
        return found | untold(f"its {count} gaps are too brief to measure with fixes {span(period_s)} apart", *_KEYS)
    every_s, lasts_s = -period_s / math.log1p(-begins), -period_s / math.log(goes_on)
    return found | recurring(_KEYS, "losses", count, outages.tracked_s, _ENOUGH_S, every_s, lasts_s)
