"""The jobs that a worker has been given and has not yet started."""

from collections import deque
from collections.abc import Iterator, Sequence

from tutti_agents.judge import Job
from tutti_agents.runtime.arrivals import LATEST_START_S, Ramp, time_of
from tutti_agents.runtime.messages import Orders

_ORDERS_REMEMBERED = 100  # few enough to follow a clock's drift


class JobQueue:
    def __init__(self, ramps: Sequence[Ramp]) -> None:
        self._ramps = ramps
        self._ready: deque[Job] = deque()
        self._arrivals: deque[tuple[float, Job]] = deque()  # each with its time on this machine's clock
        self._starts_s: deque[float] = deque(maxlen=_ORDERS_REMEMBERED)

    def admit(self, orders: Orders, now_s: float) -> list[float]:
        """Returns when the new arrivals are due. Only lengths of time are taken from the orchestrator's clock."""
        self._ready.extend(orders.again)
        if not self._ramps:
            self._ready.extend(map(Job, orders.fresh))
            return []
        self._starts_s.append(now_s - orders.elapsed_s)
        start_s = min(self._starts_s)  # by the orders that came quickest
        times_s = [start_s + time_of(self._ramps, index) for index in orders.fresh]
        self._arrivals.extend(zip(times_s, map(Job, orders.fresh), strict=True))
        return times_s

    def waiting(self, now_s: float) -> int:
        """Those that could start now, if there were room."""
        return len(self._ready) + sum(due_s <= now_s for due_s, _ in self._arrivals)

    def next_due(self, now_s: float) -> tuple[Job, float] | None:
        """With how long ago it should have started."""
        if self._arrivals and self._arrivals[0][0] <= now_s + 1e-6:
            due_s, job = self._arrivals.popleft()
            return job, max(0.0, now_s - due_s)
        return (self._ready.popleft(), 0.0) if self._ready else None

    def expired(self, now_s: float) -> Iterator[Job]:
        while self._arrivals and self._arrivals[0][0] < now_s - LATEST_START_S:
            yield self._arrivals.popleft()[1]

    def give_up(self, *, all_of_them: bool) -> list[Job]:
        """Or else only those that are not arrivals and have never been tried."""
        jobs = [*self._ready, *(job for _, job in self._arrivals if all_of_them)]
        self._ready = deque(job for job in self._ready if job.attempt and not all_of_them)
        if all_of_them:
            self._arrivals.clear()
        return [job for job in jobs if all_of_them or not job.attempt]
