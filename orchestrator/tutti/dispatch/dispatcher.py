"""Hands scenarios to the workers as they have room, and passes on what they report."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from tutti.dispatch.cpu_wait import CpuWait
from tutti.dispatch.executors import WorkerHandle
from tutti.dispatch.plan import Plan
from tutti.errors import Interrupted, NoVerdict
from tutti.results.stream import Batch
from tutti_agents.messages import Job, Orders, Report, Verdict

T = TypeVar("T")
_ANSWER_S = 90.0  # for a worker to answer any call
_DRAIN_S = 5.0
_CLOSE_S = 30.0  # which includes tearing identities down


class Dispatcher:
    """`check` raises when the run must end early. Scenarios in progress then come back as inconclusive."""

    def __init__(
        self, plan: Plan, cpu_wait: CpuWait, check: Callable[[], None], record: Callable[[Batch], None]
    ) -> None:
        self._plan = plan
        self._setup = plan.setup
        self._cpu_wait = cpu_wait
        self._check = check
        self._record = record
        self._next = 0
        self._again: deque[Job] = deque()
        self._undecided = plan.setup.scenarios
        self._ending: NoVerdict | Interrupted | None = None

    async def run(self, workers: Sequence[WorkerHandle]) -> None:
        try:
            opening = [self._answer(worker.open(self._plan.brief(number))) for number, worker in enumerate(workers)]
            for problem in await asyncio.gather(*opening, return_exceptions=True):
                if problem is not None:
                    raise NoVerdict(problem) if isinstance(problem, str) else problem
            await asyncio.gather(*(self._serve(number, worker) for number, worker in enumerate(workers)))
        finally:
            closing = [asyncio.wait_for(worker.close(), _CLOSE_S) for worker in workers]
            await asyncio.gather(*closing, return_exceptions=True)
        if self._ending is not None:
            raise self._ending

    async def _serve(self, number: int, worker: WorkerHandle) -> None:
        room = 0
        try:
            while self._undecided and not self._must_end():
                orders = Orders(self._take(room), self._cpu_wait.total_s())
                room = self._absorb(number, await self._answer(worker.exchange(orders))).room
            give_up_s = asyncio.get_running_loop().time() + _DRAIN_S
            while self._ending is not None and asyncio.get_running_loop().time() < give_up_s:
                orders = Orders(abandon=str(self._ending) or "the run was interrupted")
                if not self._absorb(number, await self._answer(worker.exchange(orders), _DRAIN_S)).active:
                    break
        except NoVerdict as error:
            self._must_end()  # an interruption may be what took the worker away
            self._ending = self._ending or error

    async def _answer(self, call: Awaitable[T], within_s: float = _ANSWER_S) -> T:
        try:
            return await asyncio.wait_for(call, within_s)
        except TimeoutError:
            raise NoVerdict(f"a worker did not answer for {within_s:g} s") from None

    def _must_end(self) -> bool:
        try:
            self._check()
        except (NoVerdict, Interrupted) as error:
            self._ending = self._ending or error
        return self._ending is not None

    def _take(self, room: int) -> tuple[Job, ...]:
        """No more than a fair share of what is left, so that the workers end together."""
        left = len(self._again) + self._setup.scenarios - self._next
        count = min(room, math.ceil(left / self._setup.workers))
        again = [self._again.popleft() for _ in range(min(count, len(self._again)))]
        fresh = range(self._next, self._next + count - len(again))
        self._next = fresh.stop
        return (*again, *map(Job, fresh))

    def _absorb(self, number: int, report: Report) -> Report:
        if report.fatal and not self._must_end():
            self._ending = NoVerdict(report.fatal)
        final, retried = [], []
        for result in report.results:
            job = result.job
            if result.verdict is Verdict.INCONCLUSIVE and job.attempt < self._setup.retries and not self._ending:
                self._again.append(Job(job.scenario, job.attempt + 1))
                retried.append(result)
            else:
                final.append(result)
        self._undecided -= len(final)
        self._record(Batch(number, report, final, retried))
        return report
