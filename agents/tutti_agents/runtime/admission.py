"""How many scenarios a worker may run at once: more while it keeps time, fewer when the machine or the broker lags."""

import math
import sys

_FIRST_LIMIT = 25
_GROWTH_PER_S = 350
_SMOOTHING_S = 0.5
_LAGGING = 0.6  # of the margin, on average; single delays are often twice that
_LAGGING_HARMLESSLY = 1.5  # the same, while it puts no attempt in doubt
_DOUBTED = 0.05  # of attempts, at which lag is harmful: then about 0.3% are in doubt twice
_ATTEMPTS_REMEMBERED = 200
_SHRINK_PER_S = 0.15
_PATIENCE_S = 1.5  # for harmless lag to pass by itself, as that of a collection or a neighbour does
_LEAST_SHARE = 0.1  # lag that no load of ours causes must not bring the run to a halt
_HIGHEST_LEAST = 250
_HEADROOM = 1000  # above those running, so that a burst cannot start many more than are known to fit
_REGROWTH_PER_S = 0.05  # after the broker has dropped messages
_STRAIN_SMOOTHING_S = 5.0  # longer than a single stall
_STRAINED = 0.25  # of the time
_CUT = 0.6
_REGROWTH_PER_VERDICT = 0.2


class _Bearable:
    """The load at which a strained machine still gives verdicts. Lag comes and goes, but a retry needs lasting room."""

    def __init__(self) -> None:
        self.load, self._strain, self._doubted = math.inf, 0.0, 0.0
        self._under_way = 0  # attempts that began before the last cut, and so say nothing of it

    def note_strain(self, elapsed_s: float, strained_s: float) -> None:
        self._strain += (strained_s - self._strain * elapsed_s) / _STRAIN_SMOOTHING_S

    def note_attempt(self, active: int, least: float, *, doubted: bool) -> None:
        if self._under_way:
            self._under_way -= 1
            return
        self._doubted += (doubted - self._doubted) / _ATTEMPTS_REMEMBERED
        if not doubted:
            self.load += _REGROWTH_PER_VERDICT
        elif self._doubted > _DOUBTED and self._strain > _STRAINED:
            self.load, self._doubted, self._under_way = max(least, min(self.load, active) * _CUT), 0.0, active


class Admission:
    def __init__(self, margin_s: float, *, adapts: bool = True) -> None:
        self.most = 0
        self._margin_s = margin_s
        self._tolerated_s, self._doubted = margin_s * _LAGGING_HARMLESSLY, 0.0
        self._limit = float(_FIRST_LIMIT if adapts else sys.maxsize)
        self._delay_s, self._lagged_s, self._patience_s = 0.0, 0.0, _PATIENCE_S
        self._carried = math.inf  # scenarios at once that the broker is thought to carry with no loss
        self._dropped_s = -math.inf
        self._bearable, self._active = _Bearable(), 0
        self.lagging = False

    @property
    def limit(self) -> int:
        return int(min(self._limit, self._carried, self._bearable.load, self.most))

    @property
    def holds_back(self) -> bool:
        return self.lagging or self._bearable.load < self.most

    @property
    def _least(self) -> float:
        return max(1.0, min(self.most * _LEAST_SHARE, _HIGHEST_LEAST))

    def note_attempt(self, *, doubted: bool, may_cut: bool = True) -> None:
        self._doubted += (doubted - self._doubted) / _ATTEMPTS_REMEMBERED
        harmless = max(0.0, 1 - self._doubted / _DOUBTED)
        self._tolerated_s = self._margin_s * (_LAGGING + (_LAGGING_HARMLESSLY - _LAGGING) * harmless)
        self._patience_s = _PATIENCE_S * harmless
        if may_cut:
            self._bearable.note_attempt(self._active, self._least, doubted=doubted)

    def note_drop(self, at_s: float, active: int) -> None:
        if at_s > self._dropped_s + _SMOOTHING_S:
            self._carried, self._dropped_s = max(1.0, min(self._carried, active or self.limit) / 2), at_s

    def update(self, elapsed_s: float, delay_s: float, active: int, cpu_wait_s: float = 0.0) -> None:
        """Take in the worst delay of the last `elapsed_s`, and what is new of the application's wait for a CPU."""
        elapsed_s, self._active = min(elapsed_s, _SMOOTHING_S / 2), active
        self._bearable.note_strain(elapsed_s, max(elapsed_s * self.lagging, min(cpu_wait_s, _SMOOTHING_S)))
        self._carried *= 1 + _REGROWTH_PER_S * elapsed_s
        # One long stall says little about load, so it weighs no more than a short one.
        self._delay_s += (min(delay_s, 4 * self._tolerated_s) - self._delay_s) * elapsed_s / _SMOOTHING_S
        self.lagging = self._delay_s > self._tolerated_s
        self._lagged_s = min(max(0.0, self._lagged_s + (elapsed_s if self.lagging else -elapsed_s)), 2 * _PATIENCE_S)
        if not self.most:
            return
        least = self._least
        if self.lagging:
            shed = _SHRINK_PER_S * elapsed_s if self._lagged_s > self._patience_s else 0
            self._limit = min(self._limit, active) * (1 - shed)
        if not self.lagging or self._limit < least:
            ceiling = least if self.lagging else min(self.most, max(self._limit, active + _HEADROOM))
            # Scenarios that last long are still there when the lag has passed, so they are known to fit.
            self._limit = min(max(self._limit, active) + max(_GROWTH_PER_S * elapsed_s, 1), ceiling)
