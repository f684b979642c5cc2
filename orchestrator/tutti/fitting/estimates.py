"""What a log tells of one key of a profile."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
FEWEST_EVENTS = 25  # whose rate has a standard error of 20%
FEWEST_SAMPLES = 30


@dataclass(frozen=True, slots=True)
class Estimate:
    value: Any  # None if the log does not tell
    basis: str  # what it rests on, or why there is none


Estimates = dict[str, Estimate]


def untold(why: str, *keys: str) -> Estimates:
    return dict.fromkeys(keys, Estimate(None, why))


def span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def recurring(keys: tuple[str, str], what: str, count: int, seen_s: float, enough_s: float, *found: float) -> Estimates:
    """The time between things that happen, and their size. It takes `enough_s` without any to say that none do."""
    seen = f"{count or 'no'} {what} in {span(seen_s)}"
    if not count and seen_s >= enough_s:
        return {keys[0]: Estimate(np.inf, seen), keys[1]: Estimate(0, seen)}
    if not count:
        return untold(f"too short: {seen}, and {span(enough_s)} are needed", *keys)
    if count < FEWEST_EVENTS:
        why = f"too short: {seen}, and {FEWEST_EVENTS} are needed; these suggest"
        return {key: Estimate(None, f"{why} {value:,.0f}") for key, value in zip(keys, found, strict=True)}
    return {key: Estimate(value, f"{seen}, ±{count**-0.5:.0%}") for key, value in zip(keys, found, strict=True)}
