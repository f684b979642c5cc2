"""Reads a threshold, such as `p99 < 200ms` or `failure_rate < 1%`."""

import re
from dataclasses import dataclass

from tutti.language.words import seconds

LATENCY, FAILURE_RATE, TRENDS = "latency", "failure_rate", "trends"
_FORM = re.compile(r"(p(?P<percent>\d{1,2}(\.\d+)?)|max|failure[ _]rate|trends) *(?P<sign><=?) *(?P<limit>.+)")
_SHARE = re.compile(r"(\d*\.?\d+) ?(%?)")


@dataclass(frozen=True, slots=True)
class Threshold:
    text: str
    metric: str
    limit: float  # milliseconds, a share or a count
    inclusive: bool
    percent: float = 100

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.inclusive else value < self.limit


def read_threshold(text: str) -> Threshold:
    """Raises ValueError."""
    if not (found := _FORM.fullmatch(text.strip().lower())):
        raise ValueError("a threshold looks like `p99 < 200ms`, `max < 1s`, `failure_rate < 1%` or `trends < 1`")
    inclusive = found["sign"] == "<="
    if found["percent"] or found[1] == "max":
        return Threshold(text, LATENCY, seconds(found["limit"]) * 1000, inclusive, float(found["percent"] or 100))
    if not (share := _SHARE.fullmatch(found["limit"])):
        raise ValueError(f"`{found['limit']}` is not a number")
    limit = float(share[1]) / (100 if share[2] else 1)
    if found[1] == TRENDS:
        return Threshold(text, TRENDS, limit, inclusive)
    if limit >= 1:
        raise ValueError("a failure rate is under 1; for a percentage, write `%`")
    return Threshold(text, FAILURE_RATE, limit, inclusive)
