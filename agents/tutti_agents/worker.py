"""Runs thousands of scenarios on one event loop. The same class is a Ray actor and an in-process worker."""

import asyncio
import traceback
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

from tutti_agents.admission import Admission
from tutti_agents.collector import Collector
from tutti_agents.histogram import Histogram
from tutti_agents.machine import Machine
from tutti_agents.messages import Brief, Job, Orders, Report, Result, Verdict
from tutti_agents.person import prepare_simulators
from tutti_agents.scenario import Scenario, session_name
from tutti_agents.scheduler import release
from tutti_agents.seats import Seats
from tutti_agents.session import Session
from tutti_agents.switchboard import Switchboard
from tutti_agents.transport.connection import TransportError
from tutti_agents.wire.rules import Errand, Errands, Seat

REPORT_EVERY_S = 0.1
_ERRAND_ATTEMPT = 1000
_ADMIT_EVERY_S = 0.02
_COLLECTOR_EVERY_S = 2.0
_SPARE_JOBS = 50  # asked for beyond the limit, so that a rising limit finds work at hand


class Worker:
    """Call `open`, then `exchange` again and again, then `close`."""

    async def open(self, brief: Brief) -> str | None:
        """Returns why the broker or a simulator cannot be used, if so."""
        self._brief = brief
        self._machine = Machine(brief.program)
        self._admission = Admission(brief.concurrency, brief.program.settings.margin_s)
        self._lateness = Histogram()
        self._queued: deque[Job] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._sessions: set[Session] = set()
        self._results: list[Result] = []
        self._abandoned: str | None = None
        self._peak = 0
        self._held_back_s = 0.0
        self._reporting: asyncio.Future[None] | None = None
        self._seats = Seats(brief.seats, max(1, len(brief.program.roles)))
        self._errands = brief.wiring.formats.errands if brief.wiring.formats else Errands()
        self._errands_run = count()
        self._collector = Collector()
        self._board = Switchboard(brief.group, brief.wiring)
        try:
            prepare_simulators(brief.program, brief.simulators)
            await self._board.open()
        except (TransportError, ValueError) as error:
            return str(error)
        self._admit(self._board.scheduler.now())
        self._tend_collector()
        return None

    async def exchange(self, orders: Orders) -> Report:
        """Take more jobs, and after a short while report what has happened."""
        board = self._board
        if orders.cpu_wait_s is not None:
            board.delays.note_cpu_wait(board.scheduler.now(), orders.cpu_wait_s)
        self._queued.extend(orders.jobs)
        if cause := orders.abandon or board.fatal:
            self._abandon(cause)
        self._start_queued()
        self._reporting = board.scheduler.alarm(board.scheduler.now() + REPORT_EVERY_S)
        await self._reporting
        return self._report()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if not self._board.fatal:
            await asyncio.gather(*map(self._tear_down, list(self._seats.prepared.values())), return_exceptions=True)
        await self._board.close()
        self._collector.close()

    async def await_application(self) -> str | None:
        """Returns why it is not ready, if so."""
        if self._board.dialect.handshakes:
            return None if await self._board.knock() else self._board.fatal or ""
        seat = self._seats.take(f"{self._brief.group}-ready")
        try:
            return await self._prepare(seat)
        finally:
            self._seats.give_back(seat)

    def _report(self) -> Report:
        results, self._results = self._results, []
        limit, active = self._admission.limit, len(self._tasks)
        wanted = min(limit + _SPARE_JOBS, self._brief.concurrency) + 2 * len(results)
        report = Report(
            results=results,
            room=max(0, wanted - active - len(self._queued)),
            active=active,
            peak=self._peak,
            limit=limit,
            held_back_s=self._held_back_s,
            strays=self._board.strays,
            lateness=self._lateness.drain(),
            fatal=self._board.fatal,
        )
        self._peak, self._held_back_s, self._board.strays = len(self._sessions), 0.0, 0
        return report

    def _abandon(self, cause: str) -> None:
        self._abandoned = cause
        self._queued.clear()
        for session in self._sessions:
            session.abandon(cause)

    def _admit(self, since_s: float) -> None:
        board, now_s = self._board, self._board.scheduler.now()
        delay_s = max(board.delays.recent_s(since_s, now_s), board.backlog_s() - board.delays.quickest_echo_s)
        self._admission.update(now_s - since_s, delay_s, len(self._tasks))
        self._start_queued()
        if self._queued and self._admission.lagging and len(self._tasks) < self._brief.concurrency:
            self._held_back_s += now_s - since_s
        board.scheduler.call_at(now_s + _ADMIT_EVERY_S, self._admit, now_s)

    def _tend_collector(self) -> None:
        self._collector.tend()
        self._board.scheduler.call_at(self._board.scheduler.now() + _COLLECTOR_EVERY_S, self._tend_collector)

    def _start_queued(self) -> None:
        while self._queued and len(self._tasks) < self._admission.limit:
            task = asyncio.create_task(self._run(self._queued.popleft()))
            self._tasks.add(task)
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            self._start_queued()
        if not self._tasks:
            release(self._reporting)

    async def _run(self, job: Job) -> None:
        try:
            result = await self._play(job)
        except TransportError as error:
            result = Result(job, session_name(self._brief.group, job), Verdict.INCONCLUSIVE, cause=str(error))
        except Exception:  # a defect of Tutti's must cost one scenario, not the results of all the others
            cause = f"Tutti itself failed; please report this:\n{traceback.format_exc()}"
            result = Result(job, session_name(self._brief.group, job), Verdict.ERRORED, cause=cause)
        self._results.append(result)

    async def _play(self, job: Job) -> Result:
        seat = self._seats.take(session_name(self._brief.group, job))
        try:
            needs_setup = self._errands.setup and seat[0].name not in self._seats.prepared
            if needs_setup and (problem := await self._prepare(seat)) is not None:
                raise TransportError(f"the application never became ready for an identity that was set up: {problem}")
            self._seats.prepared[seat[0].name] = seat
            async with self._scenario(job, seat) as scenario:
                self._peak = max(self._peak, len(self._sessions))
                result = await scenario.play()
                if self._errands.reset and not self._board.fatal:
                    await scenario.run_errand(self._errands.reset)
                shared = self._seats.pooled or not self._board.dialect.handshakes
                if shared and not self._abandoned:
                    await scenario.rest()
            if not self._seats.pooled:
                await self._tear_down(seat)
            return result
        finally:
            self._seats.give_back(seat)

    @asynccontextmanager
    async def _scenario(self, job: Job, seat: Seat) -> AsyncIterator[Scenario]:
        link = await self._board.borrow(job.scenario)
        scenario = Scenario(job, seat, self._brief, self._machine, self._board, link, self._lateness)
        self._sessions.add(scenario.session)
        if self._abandoned:
            scenario.session.abandon(self._abandoned)
        try:
            yield scenario
        finally:
            scenario.close()
            self._sessions.remove(scenario.session)
            await self._board.give_back(link)

    def _errand_job(self) -> Job:
        """Its attempt is one that no scenario has, so its session's name is new."""
        return Job(next(self._errands_run), _ERRAND_ATTEMPT)

    async def _prepare(self, seat: Seat) -> str | None:
        """Set the identities up and probe, again and again until the application answers. Returns why it never did."""
        errands, scheduler = self._errands, self._board.scheduler
        give_up_s = scheduler.now() + self._brief.wiring.ready_timeout_s
        self._seats.prepared[seat[0].name] = seat
        while True:
            next_s = scheduler.now() + errands.ready_every_s
            async with self._scenario(self._errand_job(), seat) as scenario:
                await scenario.run_errand(errands.setup)
                result = await scenario.run_errand(errands.ready)
                await scenario.run_errand(errands.reset if errands.ready else Errand())
                await scenario.rest()
            if result.verdict is Verdict.PASSED:
                return None
            if result.verdict is Verdict.ERRORED or self._board.fatal or self._abandoned or scheduler.now() > give_up_s:
                violation = result.violation
                problem = (
                    f"`{violation.task}` expected {violation.expected}, but {violation.got}"
                    if violation
                    else result.cause
                )
                return self._board.fatal or problem + "".join(f"; nearby was {each}" for each in result.nearby[:1])
            await scheduler.alarm(next_s)

    async def _tear_down(self, seat: Seat) -> None:
        self._seats.prepared.pop(seat[0].name, None)
        if self._errands.teardown:
            async with self._scenario(self._errand_job(), seat) as scenario:
                await scenario.run_errand(self._errands.teardown)
