"""One heap of due calls for a whole worker, behind a single timer of the event loop."""

import asyncio
import math
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

from tutti_agents.runtime.delays import DelayLog

_NOTABLE_LAG_S = 0.002  # the loop's timers are only good to a millisecond
_CALLS_PER_TURN = 256  # then sockets get their turn, so that a backlog does not also delay the replies


def release(waiter: asyncio.Future[None] | None) -> None:
    if waiter is not None and not waiter.done():
        waiter.set_result(None)


class Scheduler:
    def __init__(self, lag: DelayLog) -> None:
        self._loop = asyncio.get_running_loop()
        self.now = self._loop.time
        self._lag = lag
        self._heap: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = count()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_s = math.inf

    def call_at(self, due_s: float, call: Callable[..., object], *arguments: Any) -> None:
        """Calls that are due at the same time are made in the order in which they were asked for."""
        heappush(self._heap, (due_s, next(self._order), call, arguments))
        # Time that had passed before the call was asked for is no lag of the loop.
        if due_s < self._timer_s and (soonest_s := max(due_s, self.now())) < self._timer_s:
            self._set_timer(soonest_s)

    def alarm(self, due_s: float | None) -> asyncio.Future[None]:
        """Done at that time, unless it is released sooner. Unlike a timeout, it raises nothing and leaves no cycle."""
        waiter = self._loop.create_future()
        if due_s is not None:
            self.call_at(due_s, release, waiter)
        return waiter

    def close(self) -> None:
        self._heap.clear()
        if self._timer is not None:
            self._timer.cancel()

    def _set_timer(self, due_s: float) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_s = self._loop.call_at(due_s, self._run), due_s

    def _run(self) -> None:
        heap, due_s, now_s = self._heap, self._timer_s, self.now()
        if now_s - due_s > _NOTABLE_LAG_S:
            self._lag.add(due_s, now_s)
        self._timer, self._timer_s = None, -math.inf  # calls that schedule others must not set the timer
        now_s = max(now_s, due_s)
        try:
            for _ in range(_CALLS_PER_TURN):
                if not heap or heap[0][0] > now_s:
                    break
                _, _, call, arguments = heappop(heap)
                call(*arguments)
        finally:
            self._timer_s = math.inf
            if heap:
                self._set_timer(heap[0][0])
