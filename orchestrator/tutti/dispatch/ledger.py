"""Knows where each scenario is, so that each gets exactly one verdict whatever becomes of the workers."""

import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from tutti.results.position import Indices, Position
from tutti_agents.judge import Job, Result, Verdict
from tutti_agents.runtime import DROPPED, Report

_MOST_DISRUPTIONS = 10  # of one scenario, which may itself be what brings a worker down
_NONE: Indices = np.zeros(0, np.int64)


class Ledger:
    def __init__(self, scenarios: int | None, retries: int, position: Position | None = None) -> None:
        position = position or Position()
        self.end = math.inf if scenarios is None else scenarios
        self.next = position.next
        self.retrying = True
        self._retries = retries
        self._tried = dict(position.tried)
        self._again = deque(
            [*(Job(index, tries[0]) for index, tries in self._tried.items()), *map(Job, position.untried_indices())]
        )
        self._held: dict[int, Indices] = {}  # by worker, in order
        self._open = len(self._again)
        self._closed = False

    def is_done(self) -> bool:
        return not self._open and self.next >= self.end

    def has_handed_out_all(self) -> bool:
        return not self._again and self.next >= self.end

    def convict(self, index: int) -> bool:
        """A scenario that was to run again has failed after all. False if it has had its verdict."""
        jobs, self._again = self._again, deque(job for job in self._again if job.scenario != index)
        if is_waiting := len(jobs) > len(self._again):
            self._open -= 1
            self._tried.pop(index, None)
        return is_waiting

    def position(self) -> Position:
        waiting = np.sort(np.array([job.scenario for job in self._again], np.int64))
        return Position.of(self.next, [waiting, *self._held.values()], dict(self._tried))

    def close(self) -> None:
        """The time is up for a run with no set number of scenarios. Those that never started are not counted."""
        self._closed, self.end = True, self.next
        jobs, self._again = self._again, deque()
        self._open -= len(jobs)
        self._take_back(jobs)

    def take(self, worker: int, room: int, workers: int, before: float = math.inf) -> tuple[range, tuple[Job, ...]]:
        """No more than a fair share of what is left, so that the workers end together."""
        count = math.ceil(min(room, (len(self._again) + self.end - self.next) / workers))
        again = tuple(self._again.popleft() for _ in range(min(count, len(self._again))))
        fresh = range(self.next, int(max(self.next, min(self.next + count - len(again), self.end, before))))
        self.next, self._open = fresh.stop, self._open + len(fresh)
        if fresh or again:
            held = np.concatenate((self._held.get(worker, _NONE), np.arange(fresh.start, fresh.stop)))
            if again:
                held = np.sort(np.append(held, [job.scenario for job in again]), kind="stable")
            self._held[worker] = held
        return fresh, again

    def drop_before(self, index: int) -> list[Result]:
        """Arrivals that no worker took in time."""
        dropped = range(self.next, int(max(self.next, min(index, self.end))))
        self.next = dropped.stop
        return [Result(Job(index), "", Verdict.INCONCLUSIVE, cause=DROPPED) for index in dropped]

    def settle(self, worker: int, report: Report) -> tuple[list[Result], list[Result]]:
        """Those results that stand, and those whose scenarios are to run again."""
        ended = [result for result in report.results if result.verdict is not Verdict.PASSED and not result.interim]
        gone = [*report.passed, *(result.job.scenario for result in ended), *(job.scenario for job in report.returned)]
        self._release(worker, gone)
        self._open -= len(gone)
        retried = {result.job.scenario: result for result in ended if self._runs_again(result)}
        for index in (self._tried.keys() & gone) - retried.keys() - {job.scenario for job in report.returned}:
            del self._tried[index]
        self._take_back([*(Job(index, self._tried[index][0]) for index in retried), *report.returned])
        final = [result for result in report.results if retried.get(result.job.scenario) is not result]
        return final, list(retried.values())

    def abandoned_by(self, worker: int, cause: str) -> Report:
        """What a worker would have reported of the scenarios that it still holds."""
        jobs = (Job(index, self._tried.get(index, (0, 0))[0]) for index in self._held.get(worker, _NONE).tolist())
        return Report([Result(job, "", Verdict.INCONCLUSIVE, disrupted=True, cause=cause) for job in jobs])

    def _release(self, worker: int, indices: Sequence[int]) -> None:
        if indices and len(held := self._held.get(worker, _NONE)):
            gone, kept = np.sort(np.fromiter(indices, np.int64, len(indices))), np.ones(len(held), bool)
            places = held.searchsorted(gone)
            kept[places[held.take(places, mode="clip") == gone]] = False
            self._held[worker] = held[kept]

    def _runs_again(self, result: Result) -> bool:
        index, attempt = result.job
        doubts = self._tried.get(index, (0, 0))[1] + (not result.disrupted)
        allowed = doubts <= self._retries and attempt - doubts < _MOST_DISRUPTIONS
        if again := result.verdict is Verdict.INCONCLUSIVE and result.cause != DROPPED and allowed and self.retrying:
            self._tried[index] = attempt + 1, doubts
        return again

    def _take_back(self, jobs: Iterable[Job]) -> None:
        kept = [job for job in jobs if job.attempt or not self._closed]
        self._again.extend(kept)
        self._open += len(kept)
