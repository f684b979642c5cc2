"""A compass profile from one device's readings."""

import math

import numpy as np

from tutti.fitting.compass_csv import Readings
from tutti.fitting.estimates import FEWEST_SAMPLES, Estimate, Estimates, Floats, recurring, span, untold
from tutti.fitting.iron import fit_iron
from tutti.suite.profiles import RANGES
from tutti_simulators.magnetometer import DISTURBANCE_S

_DISTURBANCES = ("disturbance_every_s", "disturbance")
_ENOUGH_S = 300
_STILL_UT = 1.5
_FAINTEST_UT = 2  # of a disturbance
_FINEST_UT = 0.0001


def fit_device(readings: Readings) -> tuple[str, Estimates]:
    """And what the log is of."""
    field_ut, at_s = readings.field_ut, readings.at_s
    subject = f"{len(field_ut):,} readings" + ("" if at_s is None else f" in {span(at_s[-1])}")
    if len(field_ut) < FEWEST_SAMPLES or not np.ptp(field_ut, axis=0).any():
        why = f"too short: at least {FEWEST_SAMPLES} readings are needed, and they must not all be the same"
        return subject, untold(why, *RANGES["magnetometer"])
    strays: Floats | None = field_ut - np.median(field_ut, axis=0)
    found = untold("it was not turned all the way round, either level or every way", "offset", "matrix")
    found |= untold("one device does not show how devices differ", "hard_iron", "soft_iron_share")
    if iron := fit_iron(field_ut):
        strays, motion = iron.strays_ut, "turned level" if iron.is_level else "turned every way"
        how = "a level turn, which cannot show z: tilt it every way too" if iron.is_level else "turns every way"
        found |= {"offset": Estimate(iron.offset_ut, how), "matrix": Estimate(iron.matrix, how)}
        own = Estimate(0, "every simulated device is this one; raise it to make them differ")
        found |= {"hard_iron": own, "soft_iron_share": own}
    elif strays is not None and np.quantile(abs(strays).max(axis=1), 0.7) < max(_STILL_UT, 3 * _jitter(field_ut, 4)):
        motion = "that lay still"
    else:
        strays, motion = None, "that moved"
    found["step"] = step = _step(field_ut)
    found["noise"] = _noise(field_ut, strays, step.value or 0)
    return f"{subject}, of a compass {motion}", found | _disturbances(at_s, strays)


def _deviation(values: Floats) -> float:
    """Without those that are far out."""
    deviation = float(np.quantile(abs(values), 0.68) or np.std(values))
    for _ in range(3):
        deviation = math.sqrt(np.mean(values[abs(values) <= 3.5 * deviation] ** 2))
    return deviation


def _jitter(field_ut: Floats, order: int) -> float:
    """Differences of a high order leave little of a smooth turn."""
    return _deviation(np.diff(field_ut, order, axis=0)) / math.sqrt(math.comb(2 * order, order))


def _noise(field_ut: Floats, strays: Floats | None, step_ut: float) -> Estimate:
    fresh = field_ut[np.r_[True, np.diff(field_ut, axis=0).any(axis=1)]]  # a logger may be quicker than its sensor
    if len(fresh) < FEWEST_SAMPLES:
        return Estimate(None, f"too short: only {len(fresh)} readings differ from the one before")
    noise = _jitter(fresh if _jitter(fresh, 4) > step_ut else field_ut, 4)
    if strays is not None:
        noise = min(noise, _deviation(strays))
    elif noise > 1.25 * _jitter(fresh, 6):
        return Estimate(None, "it moves too far between readings; log it lying still")
    return Estimate(round(math.sqrt(max(0, noise**2 - step_ut**2 / 12)), 3), f"{len(fresh):,} readings")


def _step(field_ut: Floats) -> Estimate:
    gaps = np.concatenate([np.diff(np.unique(axis.round(6))) for axis in field_ut.T])
    if len(gaps) < 6:
        return Estimate(None, "too short: the readings take too few values")
    step = gaps[gaps < 1.5 * gaps.min()].mean()
    if np.mean(gaps < 1.5 * gaps.min()) < 0.5:  # most values in between were never seen
        step = np.gcd.reduce(np.rint(gaps / _FINEST_UT).astype(int)) * _FINEST_UT
    return Estimate(max(round(step, 4), _FINEST_UT), f"{len(gaps) + 3:,} different values")


def _disturbances(at_s: Floats | None, strays: Floats | None) -> Estimates:
    if strays is None:
        return untold("they cannot be told from its movement; lay it still, or turn it right round", *_DISTURBANCES)
    if at_s is None:
        return untold("the log has no times in a known unit; give --hz, or name the column time_s", *_DISTURBANCES)
    gaps_s = np.diff(at_s)
    seen_s = float(gaps_s[gaps_s <= DISTURBANCE_S].sum())  # a longer gap is a pause of the logger
    if np.median(gaps_s) > DISTURBANCE_S / 2 or not seen_s:
        return untold("one may come and go between two readings", *_DISTURBANCES)
    sizes, usual = np.linalg.norm(strays, axis=1), _deviation(strays)
    high = max(7 * usual, _FAINTEST_UT)
    spells = np.cumsum(sizes < high / 3)  # one ends only well below where it began, or noise would split it
    count = len(found := np.unique(spells[sizes > high]))
    if not count:
        return recurring(_DISTURBANCES, "disturbances", 0, seen_s, _ENOUGH_S)
    # One rises and falls as the square of a sine, whose own square is 3/8 on average.
    energy = np.sum(strays[np.isin(spells, found)] ** 2) * seen_s / len(strays) / strays.shape[1]
    size_ut, every_s = math.sqrt(energy / count / (DISTURBANCE_S * 3 / 8)), seen_s / count - DISTURBANCE_S
    return recurring(_DISTURBANCES, "disturbances", count, seen_s, _ENOUGH_S, every_s, size_ut)
