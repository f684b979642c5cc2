"""All the due calls of a worker, made a tick at a time behind a single timer of the event loop."""

import asyncio
import math
import time
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

from tutti_agents.runtime.delays import DelayLog

_NOTABLE_LAG_S = 0.002  # the loop's timers are only good to a millisecond
_CALLS_PER_TICK = 256  # then sockets get their turn, so that a backlog does not also delay the replies
_SLOTS_PER_S = 16
_BUSY = 0.1  # the share of its time in ticks at which a worker begins to nap between them
_Call = tuple[float, int, Callable[..., object], tuple[Any, ...]]


class Scheduler:
    """Waking up, reading and writing each cost as much as an event. So a busy worker does them once every `tick_s`."""

    def __init__(self, lag: DelayLog, tick_s: float = 0.0, *, is_direct: bool = False) -> None:
        """`is_direct` if the client writes at the loop's next turn, with no task in between."""
        self._loop = asyncio.get_running_loop()
        self.now = time.monotonic if type(self._loop).time is asyncio.BaseEventLoop.time else self._loop.time
        self._lag, self.tick_s = lag, tick_s
        self._writing, self._reading = (0, 0) if is_direct else (2, 1)  # further turns of the loop that each takes
        self._heap: list[_Call] = []
        self._later: dict[int, list[_Call]] = {}  # by slot of time. A heap of thousands would be slow to pop
        self._order = count()
        self._timer: asyncio.Handle | None = None
        self._timer_s, self._near_s, self._began_s, self._busy = math.inf, self.now(), -math.inf, 0.0

    def call_at(self, due_s: float, call: Callable[..., object], *arguments: Any) -> None:
        """Calls that are due at the same time are made in the order in which they were asked for."""
        if due_s < self._near_s:
            heappush(self._heap, (due_s, next(self._order), call, arguments))
        elif (later := self._later.get(slot := int(due_s * _SLOTS_PER_S))) is not None:
            later.append((due_s, next(self._order), call, arguments))
            return
        else:
            self._later[slot] = [(due_s, next(self._order), call, arguments)]
            heappush(self._heap, (due_s := slot / _SLOTS_PER_S, -1, self._bring_near, (slot,)))
        if due_s < self._timer_s:  # time that had passed before the call was asked for is no lag of the loop
            self._set_timer(max(due_s, self.now()))

    def close(self) -> None:
        self._heap.clear()
        self._later.clear()
        self._timer_s = -math.inf
        if self._timer is not None:
            self._timer.cancel()

    def _bring_near(self, slot: int) -> None:
        self._near_s = max(self._near_s, (slot + 1) / _SLOTS_PER_S)
        for call in self._later.pop(slot):
            heappush(self._heap, call)

    def _set_timer(self, due_s: float) -> None:
        if due_s < self._timer_s:
            if self._timer is not None:
                self._timer.cancel()
            self._timer, self._timer_s = self._loop.call_at(due_s, self._tick, due_s), due_s

    def _after(self, turns: int, call: Callable[[float], None], at_s: float) -> None:
        self._timer = self._loop.call_soon(*((self._after, turns - 1, call, at_s) if turns else (call, at_s)))

    def _nap(self, until_s: float) -> None:
        """The loop runs a timer that is due behind what the sockets have brought, and `call_soon` ahead of it."""
        time.sleep(max(0, until_s - self.now()))
        self._timer = self._loop.call_at(0, self._after, self._reading, self._tick, until_s)

    def _tick(self, due_s: float) -> None:
        heap, began_s = self._heap, self.now()
        if began_s - due_s > _NOTABLE_LAG_S:
            self._lag.add(due_s, began_s)
        self._timer, self._timer_s, now_s = None, -math.inf, max(began_s, due_s)  # calls must not set the timer
        try:
            for _ in range(_CALLS_PER_TICK):
                if not heap or (heap[0][0] > now_s and heap[0][0] > (now_s := self.now())):
                    break
                _, _, call, arguments = heappop(heap)
                call(*arguments)
        finally:
            now_s, kept = self.now(), math.exp(self._began_s - began_s)  # an average over about a second
            self._busy, self._began_s = self._busy * kept + now_s - began_s, began_s
            if self._busy > _BUSY and heap and now_s < heap[0][0] < began_s + self.tick_s:
                self._after(self._writing, self._nap, began_s + self.tick_s)
            else:
                self._timer_s = math.inf
                if heap:
                    self._set_timer(heap[0][0])
