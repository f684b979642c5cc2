"""One heap of due calls for a whole worker, worked off a tick at a time behind a single timer of the event loop."""

import asyncio
import math
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

from tutti_agents.runtime.delays import DelayLog

_NOTABLE_LAG_S = 0.002  # the loop's timers are only good to a millisecond
_CALLS_PER_TICK = 128  # then sockets get their turn, so that a backlog does not also delay the replies
_REST = 8  # times as long as a tick took, until the next: a turn of the loop and a write cost as much as an event


class Scheduler:
    def __init__(self, lag: DelayLog, tick_s: float = 0.0) -> None:
        """Under load, ticks begin `tick_s` apart."""
        self._loop = asyncio.get_running_loop()
        self.now = self._loop.time
        self._lag, self._tick_s = lag, tick_s
        self._heap: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = count()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_s, self._rested_s = math.inf, -math.inf

    def call_at(self, due_s: float, call: Callable[..., object], *arguments: Any) -> None:
        """Calls that are due at the same time are made in the order in which they were asked for."""
        heappush(self._heap, (due_s, next(self._order), call, arguments))
        if due_s < self._timer_s:  # time that had passed before the call was asked for is no lag of the loop
            self._set_timer(max(due_s, self.now()))

    def close(self) -> None:
        self._heap.clear()
        if self._timer is not None:
            self._timer.cancel()

    def _set_timer(self, due_s: float) -> None:
        if (due_s := max(due_s, self._rested_s)) < self._timer_s:
            if self._timer is not None:
                self._timer.cancel()
            self._timer, self._timer_s = self._loop.call_at(due_s, self._tick), due_s

    def _tick(self) -> None:
        heap, due_s, began_s = self._heap, self._timer_s, self.now()
        if began_s - due_s > _NOTABLE_LAG_S:
            self._lag.add(due_s, began_s)
        self._timer, self._timer_s, self._rested_s = None, -math.inf, -math.inf  # calls must not set the timer
        now_s = max(began_s, due_s)
        try:
            for _ in range(_CALLS_PER_TICK):
                if not heap or (heap[0][0] > now_s and heap[0][0] > (now_s := self.now())):
                    self._rested_s = began_s + min(self._tick_s, _REST * (now_s - began_s))
                    break
                _, _, call, arguments = heappop(heap)
                call(*arguments)
        finally:
            self._timer_s = math.inf
            if heap:
                self._set_timer(heap[0][0])
