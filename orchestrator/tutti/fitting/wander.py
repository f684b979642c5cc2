"""The error in a receiver's positions. With no truth to go by, it is how far they stray from a point or a line."""

import math
from typing import Any

import numpy as np

from tutti.fitting.estimates import FEWEST_EVENTS, Estimate, Estimates, Floats, recurring, span, untold
from tutti.fitting.logs import Fixes
from tutti.fitting.outages import LATE
from tutti_simulators import geodesy
from tutti_simulators.receiver import REFLECTION_S

_JUMPS = ("reflection_every_s", "reflection_m")
KEYS = ("error_m", "memory_s", *_JUMPS)
_STILL_M_S = 0.3
_WIDEST_M = 200  # root mean square; more is a journey
_MEMORIES = {"error_m": 25, "memory_s": 50}  # that a log must last; a shorter one makes both seem smaller
_SHORTEST_S, _ENOUGH_S = 120, 1800
_JUMP = 4.2  # deviations of one axis's step, which chance exceeds once in 7,000
_SMALLEST_JUMP_M = 3
_MOST_SLOTS = 1 << 21


def strays_m(fixes: Fixes) -> tuple[Any, str]:
    """North and east as one number, or None if its own way cannot be told from its error; and how it moved."""
    places = fixes.places_m()
    line = np.polyfit(fixes.at_s, places, 1)
    is_still = abs(line[0]) < _STILL_M_S
    strays = places - (places.mean() if is_still else np.polyval(line, fixes.at_s))
    velocity = fixes.speed_m_s * np.exp(1j * np.radians(np.nan_to_num(fixes.course_deg)))
    velocity = velocity[np.isfinite(velocity)]
    says_so = len(velocity) and np.quantile(abs(velocity - velocity.mean()), 0.9) > 1.5
    # An error is rough or slow. What is smooth and quick is movement: in twice the time it goes twice as far.
    lag = max(1, min(round(2 / fixes.period_s), len(strays) // 4))
    near, far = (np.quantile(abs(strays[each:] - strays[:-each]), 0.8) for each in (lag, 2 * lag))
    is_smooth = near > 0.5 * lag * fixes.period_s and far > 1.75 * near
    if says_so or is_smooth or np.std(strays) > _WIDEST_M or _goes_away(strays, fixes.period_s):
        return None, "that moved about"
    return strays, "that stood still" if is_still else f"that went straight on at {abs(line[0]):.1f} m/s"


def _goes_away(strays: Any, period_s: float) -> bool:
    """For a minute, and much further than it usually strays: a short trip in a long stand."""
    away_m = abs(strays - complex(np.median(strays.real), np.median(strays.imag)))
    size = min(max(15, round(60 / period_s)), len(away_m))
    minutes_m = np.median(np.r_[away_m[: len(away_m) // size * size], away_m[-size:]].reshape(-1, size), axis=1)
    return bool(minutes_m.max() > max(8 * np.median(away_m), 40))


def covariances(fixes: Fixes, strays: Any, counted: Any = True) -> Floats:
    """At each whole number of periods, over the pairs of fixes that there are."""
    steps = np.minimum(np.diff(fixes.at_s) / fixes.period_s, len(strays))  # no memory that can be told is longer
    slots = np.rint(np.r_[0, np.cumsum(steps)]).astype(int)
    counted = counted & (slots - slots[np.argmax(counted)] < _MOST_SLOTS)
    strays, slots = strays[counted], slots[counted] - slots[counted][0]
    grid = np.zeros((2, 1 << int(2 * slots[-1] + 1).bit_length()), complex)
    grid[0, slots], grid[1, slots] = strays, 1
    sums, pairs = np.fft.ifft(abs(np.fft.fft(grid)) ** 2).real[:, : slots[-1] // 2 + 1]
    return np.array(np.interp(np.arange(len(sums)), (some := pairs > 0.5).nonzero()[0], sums[some] / pairs[some]))


def memory_s(covariance: Floats, period_s: float) -> float:
    if not len(below := (covariance < covariance[0] / math.e).nonzero()[0]):
        return len(covariance) * period_s
    before, after = np.log(np.maximum(covariance[below[0] - 1 : below[0] + 1] / covariance[0], 1e-9))
    return float(below[0] - 1 + (before + 1) / (before - after)) * period_s


def fit_wander(fixes: Fixes, strays: Any, seen_s: float) -> Estimates:
    if strays is None:
        return untold("without its true way, a turn cannot be told from an error; log it standing still", *KEYS)
    if seen_s < _SHORTEST_S:
        return untold(f"too short: {span(seen_s)} of fixes, and the error takes minutes to change", *KEYS)
    if np.mean((np.diff(fixes.lat) == 0) & (np.diff(fixes.lon) == 0)) > 0.98:
        return untold("the receiver holds its position while it stands, which hides its error", *KEYS)
    if np.std(strays) < (rounding_m := _rounding_m(fixes)) / 2:
        why = "it strays no more than its digits are rounded"
        exact = {key: Estimate(value, why) for key, value in zip(KEYS, (0, 1, math.inf, 0), strict=True)}
        return exact if rounding_m < 0.5 else untold(why, *KEYS)
    found, jumped = _jumps(fixes, strays, max(_SMALLEST_JUMP_M, 2 * rounding_m))
    mixed = ", with any jumps counted in" * (found["reflection_m"].value is None and not jumped.any())
    if (clear := _clear_of(jumped, fixes)).mean() < 0.2:
        return found | untold("it jumps too often to show the error in between", "error_m", "memory_s")
    period_s, covariance, seen_s = fixes.period_s, covariances(fixes, strays, clear), seen_s * clear.mean()
    error_m, lasts_s = math.sqrt(covariance[0]), memory_s(covariance, period_s)
    memories = seen_s / max(lasts_s, period_s)
    for key, value, doubt in (("error_m", error_m, 0.5), ("memory_s", lasts_s, 1.2)):
        found[key] = Estimate(value, f"{memories:,.0f} times the error's memory, ±{doubt / memories**0.5:.0%}{mixed}")
        if memories < _MEMORIES[key]:
            needed = span(_MEMORIES[key] * max(lasts_s, period_s))
            found |= untold(f"too short: at least {needed} are needed; so far it is {value:,.1f}, likely too low", key)
    if lasts_s < 0.7 * period_s:
        found |= untold(f"the error is forgotten between fixes that are {span(period_s)} apart", "memory_s")
    return found


def _rounding_m(fixes: Fixes) -> float:
    """The last digit of its latitudes, be they written in degrees or in minutes."""
    steps = sorted((10.0**-digits / parts for digits in range(2, 8) for parts in (1, 60)), reverse=True)
    fitting = (step for step in steps if abs((fixes.lat / step + 0.5) % 1 - 0.5).max() < 0.02)
    return next(fitting, 0) * geodesy.EQUATOR_DEGREE_M


def _jumps(fixes: Fixes, strays: Any, smallest_m: float) -> tuple[Estimates, np.ndarray]:
    """And which steps they are. A reflection is a jump out and a jump back."""
    period_s, steps_m = fixes.period_s, abs(np.diff(strays))
    prompt, none = np.diff(fixes.at_s) < LATE * period_s, np.zeros(len(steps_m), bool)
    least_m = max(_JUMP * float(np.median(steps_m[prompt])) / math.sqrt(2 * math.log(2)), smallest_m)
    jumps_m, steps = steps_m[jumped := prompt & (steps_m > least_m)], int(prompt.sum())
    if period_s > REFLECTION_S:
        return untold(f"a jump may come and go between fixes that are {span(period_s)} apart", *_JUMPS), none
    if len(jumps_m) <= 3 + steps / 1000 and (not len(jumps_m) or np.median(jumps_m) < 1.2 * least_m):
        return recurring(_JUMPS, f"jumps of over {least_m:.2g} m", 0, steps * period_s, _ENOUGH_S), none
    if len(jumps_m) >= 2 * FEWEST_EVENTS and jumps_m.mean() < 1.6 * least_m:
        return untold(f"its jumps are hardly larger than its usual steps, of up to {least_m:.2g} m", *_JUMPS), none
    count, every_s = math.ceil(len(jumps_m) / 2), -period_s / math.log1p(-len(jumps_m) / steps / 2)
    return recurring(_JUMPS, "jumps", count, steps * period_s, _ENOUGH_S, every_s, jumps_m.mean()), jumped


def _clear_of(jumped: np.ndarray, fixes: Fixes) -> np.ndarray:
    """Which fixes are in no reflection. Jumps and gaps cut the log up, and a short piece beside a jump may be one."""
    pieces = np.r_[0, np.cumsum(jumped | (np.diff(fixes.at_s) >= LATE * fixes.period_s))]
    is_short = np.bincount(pieces)[pieces] * fixes.period_s < 7 * REFLECTION_S
    return np.asarray(~(is_short & np.isin(pieces, np.r_[pieces[:-1][jumped], pieces[1:][jumped]])))
