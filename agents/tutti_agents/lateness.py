"""How long after their planned time events really left, as a histogram that can be merged."""

from hdrh.histogram import HdrHistogram

_MOST_US = 3_600_000_000


class Lateness:
    def __init__(self) -> None:
        self._histogram = HdrHistogram(1, _MOST_US, 2)

    def record(self, late_s: float) -> None:
        self._histogram.record_value(min(max(int(late_s * 1e6), 0), _MOST_US))

    def count(self) -> int:
        return int(self._histogram.get_total_count())

    def drain(self) -> bytes:
        """Hand over what has been recorded, for `merge`, and start again."""
        encoded: bytes = self._histogram.encode() if self.count() else b""
        self._histogram.reset()
        return encoded

    def merge(self, encoded: bytes) -> None:
        if encoded:
            self._histogram.decode_and_add(encoded)

    def percentile_ms(self, percent: float) -> float:
        return round(int(self._histogram.get_value_at_percentile(percent)) / 1000, 2)
