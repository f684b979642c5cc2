"""A GPS profile from a receiver's fixes."""

import numpy as np

from tutti.fitting.estimates import FEWEST_SAMPLES, Estimate, Estimates, span, untold
from tutti.fitting.logs import Fixes
from tutti.fitting.outages import find_outages, fit_outages
from tutti.fitting.stands import longest_stand
from tutti.fitting.wander import fit_wander, strays_m
from tutti.suite.profiles import RANGES

_ENOUGH_S = 600  # for satellites to come and go


def fit_sky(fixes: Fixes) -> tuple[str, Estimates]:
    """And what the log is of."""
    subject = f"{len(fixes.at_s):,} fixes in {span(fixes.at_s[-1])}, {span(fixes.period_s)} apart"
    if len(fixes.at_s) < FEWEST_SAMPLES:
        return subject, untold(f"too short: at least {FEWEST_SAMPLES} fixes are needed", *RANGES["gps"])
    strays, motion = strays_m(fixes)
    outages = find_outages(fixes, moves=strays is None)
    found = fit_wander(fixes, strays, outages.tracked_s)
    if strays is None and (stand := longest_stand(fixes)) and (strays := strays_m(stand)[0]) is not None:
        found = fit_wander(stand, strays, find_outages(stand, moves=False).tracked_s)
        motion += f", and whose error is that of the {span(stand.at_s[-1])} for which it stayed in one place"
    found |= fit_outages(outages, fixes.period_s) | _constellation(fixes)
    if found["error_m"].value == 0 and (found["first_fix_s"].value or found["loss_s"].value):
        found["error_m"] = Estimate(0.01, found["error_m"].basis)  # as an ideal receiver always has a fix
    pauses = f"; pauses of the logger, left out: {outages.pauses}" * bool(outages.pauses and outages.is_telling)
    return f"{subject}, of a receiver {motion}{pauses}", found


def _constellation(fixes: Fixes) -> Estimates:
    found = untold("the log does not count them", "satellites") | untold("the log lacks HDOP or satellites", "geometry")
    counts, geometry = (each[np.isfinite(each)] for each in (fixes.satellites, fixes.hdop * np.sqrt(fixes.satellites)))
    if len(counts):
        low, high = (round(each) for each in np.quantile(counts, (0.02, 0.98)))
        found["satellites"] = Estimate((low, high), f"96% of {len(counts):,} fixes")
        if (len(counts) + 1) * fixes.period_s < _ENOUGH_S:
            found |= untold(f"too short: {span(_ENOUGH_S)} are needed; so far it is {low} to {high}", "satellites")
    if len(geometry) >= FEWEST_SAMPLES:
        usual = np.clip(geometry, *np.quantile(geometry, (0.02, 0.98)))
        found["geometry"] = Estimate(usual.mean(), f"the mean of {len(geometry):,} fixes")
    return found
