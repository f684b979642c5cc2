"""What a worker has measured of its own lateness, and of the application's wait for a CPU."""

import math
from bisect import bisect_right
from collections import deque

from tutti_agents.judge.oracles import GUARD_FLOOR_S

_BUCKET_S = 0.005
_MEMORY_S = 120.0


class DelayLog:
    """The longest delay that was in progress at each recent moment."""

    def __init__(self) -> None:
        self._longest: dict[int, float] = {}
        self._order: deque[int] = deque()
        self._forgotten_s = 0.0  # the longest of those too old to keep

    def add(self, start_s: float, end_s: float) -> None:
        delay_s, last = end_s - start_s, int(end_s // _BUCKET_S)
        for bucket in range(int(max(start_s, end_s - _MEMORY_S) // _BUCKET_S), last + 1):
            if bucket not in self._longest:
                self._order.append(bucket)
            self._longest[bucket] = max(delay_s, self._longest.get(bucket, 0.0))
        while self._order[0] < last - _MEMORY_S / _BUCKET_S:
            self._forgotten_s = max(self._forgotten_s, self._longest.pop(self._order.popleft()))

    def longest_s(self, start_s: float, end_s: float) -> float:
        oldest_s = end_s - _MEMORY_S
        buckets = range(int(max(start_s, oldest_s) // _BUCKET_S), int(end_s // _BUCKET_S) + 1)
        longest_s = max(self._longest.get(bucket, 0.0) for bucket in buckets)
        return max(longest_s, self._forgotten_s) if start_s < oldest_s else longest_s


class Delays:
    def __init__(self) -> None:
        self.loop = DelayLog()
        self.echoes = DelayLog()
        self.quickest_echo_s = math.inf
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

    def guard_s(self, *sent_s: float) -> float:
        """How far the gaps between these events may have changed on their way. A constant delay changes none."""
        longest_s = max((self.echoes.longest_s(at_s, at_s) for at_s in sent_s), default=0.0)
        return max(GUARD_FLOOR_S, longest_s - self.quickest_echo_s)

    def recent_s(self, since_s: float, now_s: float) -> float:
        """The worst lag of the loop or the broker in that time."""
        echo_s = self.echoes.longest_s(since_s, now_s) - self.quickest_echo_s
        return max(self.loop.longest_s(since_s, now_s), echo_s)

    def excuse_s(self, since_s: float, now_s: float) -> float:
        """How much of a reply's time since `since_s` may not be the application's doing."""
        return self.measured_s(since_s, now_s, GUARD_FLOOR_S)

    def measured_s(self, since_s: float, now_s: float, floor_s: float = 0.0) -> float:
        each_way_s = max(self.loop.longest_s(since_s, now_s), self.echoes.longest_s(since_s, now_s))
        return max(floor_s, 2 * each_way_s) + self.cpu_wait_s(since_s)

    def cpu_wait_s(self, since_s: float, until_s: float = math.inf) -> float:
        """The application's, between the readings that enclose that time."""
        if not self._cpu_waits:
            return 0.0
        before = max(0, bisect_right(self._cpu_waits, (since_s, math.inf)) - 1)
        after = min(len(self._cpu_waits) - 1, bisect_right(self._cpu_waits, (until_s, math.inf)) + 1)
        return self._cpu_waits[after][1] - self._cpu_waits[before][1]
