"""What a worker has measured of its own lateness, and of the application's wait for a CPU."""

import math
from bisect import bisect_right
from collections import deque

from tutti_agents.judge import GUARD_FLOOR_S, Delay, Measure

_BUCKETS_PER_S = 200
_BUCKETS_KEPT = 120 * _BUCKETS_PER_S
_LAG_REMEMBERED_S, _LAG_FRESH_S = 2.0, 0.1


class DelayLog:
    """The longest delay that was in progress at each recent moment."""

    def __init__(self) -> None:
        self._longest: list[float] = []
        self._first = 0  # the bucket that the list begins with
        self._forgotten_s = 0.0  # the longest of those before it

    def add(self, start_s: float, end_s: float) -> None:
        longest, last = self._longest, int(end_s * _BUCKETS_PER_S)
        if last - self._first > 2 * _BUCKETS_KEPT:
            gone, self._first = last - _BUCKETS_KEPT - self._first, last - _BUCKETS_KEPT
            self._forgotten_s = max(self._forgotten_s, max(longest[:gone], default=0))
            del longest[:gone]
        longest += [0.0] * (last - self._first + 1 - len(longest))
        for place in range(max(0, int(start_s * _BUCKETS_PER_S) - self._first), last - self._first + 1):
            longest[place] = max(longest[place], end_s - start_s)

    def at(self, moment_s: float) -> float:
        place = int(moment_s * _BUCKETS_PER_S) - self._first
        return self._forgotten_s if place < 0 else self._longest[place] if place < len(self._longest) else 0.0

    def longest_s(self, start_s: float, end_s: float) -> float:
        first, end = int(start_s * _BUCKETS_PER_S) - self._first, int(end_s * _BUCKETS_PER_S) - self._first + 1
        if first < 0:
            return max([self._forgotten_s, *self._longest[: max(0, end)]])
        return max(found) if (found := self._longest[first:end]) else 0.0


class Delays:
    def __init__(self) -> None:
        self.loop = DelayLog()
        self.echoes = DelayLog()
        self.quickest_echo_s = math.inf
        self._about = (0, 0), 0.0
        self._lag = -math.inf, 0.0  # until when it holds, and what it is
        self._cpu_waits: deque[tuple[float, float]] = deque(maxlen=1500)  # (when told, seconds in all)

    def note_echo(self, covers_s: float, sent_s: float, back_s: float) -> None:
        """An echo follows the events sent since `covers_s`, so none of them took longer than it did."""
        self.echoes.add(covers_s, back_s)
        self.quickest_echo_s = min(self.quickest_echo_s, back_s - sent_s)

    def note_cpu_wait(self, now_s: float, total_s: float) -> None:
        self._cpu_waits.append((now_s, total_s))

    def knows_cpu_wait_at(self, moment_s: float) -> bool:
        """A reading is taken before it is told, so it is the second one told after a moment that covers it."""
        return not self._cpu_waits or (len(self._cpu_waits) > 1 and self._cpu_waits[-2][0] >= moment_s)

    def measure(self, asked: Measure, now_s: float, heard_s: float | None) -> Delay:
        guards_s, lag_s = tuple(map(self._guard_s, asked.sent_s)), self.lag_s(now_s)
        if (since_s := asked.since_s) is None:
            cpu_wait_s = 0.0 if asked.cpu_since_s is None else self.cpu_wait_s(asked.cpu_since_s, asked.cpu_until_s)
            return Delay(now_s, asked.through_s, None, 0.0, cpu_wait_s, guards_s, None, asked.not_before_s, lag_s)
        excuse_s = self.measured_s(since_s, now_s, GUARD_FLOOR_S)
        cpu_wait_s = self.cpu_wait_s(since_s, asked.cpu_until_s)
        return Delay(now_s, asked.through_s, since_s, excuse_s, cpu_wait_s, guards_s, heard_s, 0.0, lag_s)

    def _guard_s(self, sent_s: float) -> float:
        """A constant delay changes no gap, so a guard band is only what an echo took beyond the quickest."""
        beyond_s = self.echoes.at(sent_s) - self.quickest_echo_s
        return max(GUARD_FLOOR_S, beyond_s)

    def lag_s(self, now_s: float) -> float:
        """The worst of late, if it is worth allowing for."""
        if now_s > self._lag[0]:
            lag_s = self.recent_s(now_s - _LAG_REMEMBERED_S, now_s)
            self._lag = now_s + _LAG_FRESH_S, lag_s * (lag_s > GUARD_FLOOR_S / 2)
        return self._lag[1]

    def recent_s(self, since_s: float, now_s: float) -> float:
        """The worst lag of the loop or the broker in that time."""
        echo_s = self.echoes.longest_s(since_s, now_s) - self.quickest_echo_s
        return max(self.loop.longest_s(since_s, now_s), echo_s)

    def measured_s(self, since_s: float, now_s: float, floor_s: float = 0.0) -> float:
        """How much of a reply's time since `since_s` may not be the application's doing."""
        each_way_s = max(self.loop.longest_s(since_s, now_s), self.echoes.longest_s(since_s, now_s))
        return max(floor_s, 2 * each_way_s) + self.cpu_wait_s(since_s)

    def about(self, since_s: float, now_s: float) -> float:
        """As `measured_s`, worked out once for all the replies that share their buckets."""
        if (buckets := (int(since_s * _BUCKETS_PER_S), int(now_s * _BUCKETS_PER_S))) != self._about[0]:
            self._about = buckets, self.measured_s(min(since_s, now_s), now_s)
        return self._about[1]

    def cpu_wait_s(self, since_s: float, until_s: float = math.inf) -> float:
        """The application's, between the readings that enclose that time."""
        if not self._cpu_waits or since_s >= self._cpu_waits[-1][0]:
            return 0.0
        before = max(0, bisect_right(self._cpu_waits, (since_s, math.inf)) - 1)
        after = min(len(self._cpu_waits) - 1, bisect_right(self._cpu_waits, (until_s, math.inf)) + 1)
        return self._cpu_waits[after][1] - self._cpu_waits[before][1]
