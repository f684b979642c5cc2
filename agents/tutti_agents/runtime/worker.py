"""Runs thousands of scenarios on one event loop. The same class is a Ray actor and an in-process worker."""

import asyncio
import math
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

from tutti_agents.choices.playback import Cue
from tutti_agents.program.runnable import Runnable
from tutti_agents.runtime.admission import Admission
from tutti_agents.runtime.arrivals import DROPPED
from tutti_agents.runtime.collector import Collector
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.identities import IdentityPool
from tutti_agents.runtime.jobs import JobQueue
from tutti_agents.runtime.messages import Brief, Job, Orders, Phase, Report, Result, Verdict
from tutti_agents.runtime.scheduler import release
from tutti_agents.scenario.machine import Scenario, Shared, session_name
from tutti_agents.totals.sums import Sums
from tutti_agents.transport.connection import TransportError
from tutti_agents.user.person import prepare_simulators
from tutti_agents.wire.rules import Errand, Errands, Identities

GRACE_S = 30.0  # for scenarios to end by themselves when the run's time is up
ERRAND_ATTEMPT = 1000
_ADMIT_EVERY_S = 0.02
_SPARE_JOBS = 50  # asked for beyond the limit, so that a rising limit finds work at hand
_TRACES_SENT = 25  # of each kind of result; and always that of its lowest scenario


class Worker:
    """Call `open`, then `exchange` again and again, then `close`. After that it can be opened again."""

    async def open(self, brief: Brief) -> str | None:
        """Returns why the broker or a simulator cannot be used, if so."""
        self._brief = brief
        self._admission = Admission(brief.program.settings.margin_s, adapts=not brief.wiring.virtual)
        self._sums = Sums()
        self._jobs = JobQueue(brief.ramps)
        self._orders = Orders()
        self._ordered_s = self._stop_s = math.inf
        # These two are kept in order, so that a virtual run repeats exactly.
        self._tasks: dict[asyncio.Task[None], None] = {}
        self._scenarios: dict[Scenario, None] = {}
        self._results: list[Result] = []
        self._passed: list[int] = []
        self._traced: dict[str, tuple[int, int]] = {}  # by kind of result: how many, and the lowest scenario
        self._abandoned: str | None = None
        self._peak = self._evaluations_told = 0
        self._held_back_s = 0.0
        self._reporting: asyncio.Future[None] | None = None
        self._pool = IdentityPool(brief.identities, max(1, len(brief.program.roles)))
        self._errands = brief.wiring.formats.errands if brief.wiring.formats else Errands()
        self._errands_run = count()
        self._collector = Collector()
        self._board = Connections(brief.group, brief.wiring)
        self._shared = Shared(brief, Runnable(brief.program), self._board, self._sums, {} if brief.steered else None)
        try:
            prepare_simulators(brief.program, brief.simulators)
            for oracle in brief.oracles:
                oracle.load()
            await self._board.open()
        except (TransportError, ValueError) as error:
            return str(error)
        if not brief.wiring.virtual:
            self._admit(self._board.scheduler.now())
        return None

    async def exchange(self, orders: Orders) -> Report:
        """Take more jobs, and after a short while report what has happened."""
        scheduler = self._board.scheduler
        self._orders, self._ordered_s, self._admission.most = orders, scheduler.now(), orders.share
        if orders.cpu_wait_s is not None:
            self._board.delays.note_cpu_wait(self._ordered_s, orders.cpu_wait_s)
        self._pool.add(orders.identities)
        for due_s in self._jobs.admit(orders, self._ordered_s):
            scheduler.call_at(due_s, self._start_due)
        if orders.phase is Phase.WIND_DOWN and self._stop_s == math.inf:
            self._stop_s = self._ordered_s + (0 if self._brief.lasting_s else GRACE_S)
        self._heed(self._ordered_s)
        self._start_due()
        self._reporting = scheduler.alarm(self._ordered_s + orders.report_after_s)
        await self._reporting
        return self._report()

    async def close(self) -> None:
        self._abandoned = self._abandoned or "the worker was closed"
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._abandoned, self._ordered_s, self._orders = None, math.inf, Orders()
        if not self._board.halted():
            await asyncio.gather(*map(self._tear_down, list(self._pool.prepared.values())), return_exceptions=True)
        await self._board.close()
        self._collector.close()

    async def await_application(self) -> str | None:
        """Returns why it is not ready, if so."""
        if self._board.dialect.handshakes:
            return None if await self._board.knock() else self._board.halted() or ""
        seat = self._pool.take(f"{self._brief.group}-ready")
        try:
            return await self._prepare(seat)
        finally:
            self._pool.give_back(seat)
            self._sums.drain()

    def _report(self) -> Report:
        board, now_s = self._board, self._board.scheduler.now()
        self._heed(now_s)
        self._collector.tend(len(self._scenarios))
        (results, self._results), (passed, self._passed) = (self._results, []), (self._passed, [])
        limit, active, stopped = self._admission.limit, len(self._tasks), bool(self._abandoned)
        wanted = min(limit + _SPARE_JOBS, self._admission.most) + 2 * max(len(results), len(passed))
        returned = []
        if stopped or self._orders.phase is not Phase.RUN or not self._admission.most:
            returned = self._jobs.give_up(all_of_them=stopped or self._orders.phase is not Phase.WIND_DOWN)
        if len(evaluations := self._shared.machine.routines.evaluations) > self._evaluations_told:
            self._sums.evaluations, self._evaluations_told = set(evaluations), len(evaluations)
        self._sums.counts["strays"] += board.strays
        self._sums.counts["unreadable"] += board.dialect.unreadable
        board.strays = board.dialect.unreadable = 0
        report = Report(
            results=results,
            passed=passed,
            returned=returned,
            sums=self._sums.drain(),
            room=0 if stopped else max(0, wanted - active - self._jobs.waiting(now_s)),
            active=active,
            peak=self._peak,
            limit=limit,
            held_back_s=self._held_back_s,
            cut_off=board.cut_off,
            fatal=board.fatal,
        )
        self._peak, self._held_back_s = len(self._scenarios), 0.0
        return report

    def _heed(self, now_s: float) -> None:
        if now_s - self._ordered_s > self._brief.lease_s:
            self._board.lose(f"a worker had no word from the orchestrator for {self._brief.lease_s:g} s")
        if not self._abandoned and (cause := self._orders.abandon or self._board.halted()):
            self._abandoned = cause
            for scenario in self._scenarios:
                scenario.session.disrupt(cause)
        for scenario in self._scenarios if now_s >= self._stop_s else ():
            scenario.stop()

    def _admit(self, since_s: float) -> None:
        board, now_s, admission = self._board, self._board.scheduler.now(), self._admission
        delay_s = max(board.delays.recent_s(since_s, now_s), board.backlog_s() - board.delays.quickest_echo_s)
        admission.update(now_s - since_s, delay_s, len(self._tasks))
        self._heed(now_s)
        self._start_due()
        if admission.lagging and len(self._tasks) < admission.most and self._jobs.waiting(now_s):
            self._held_back_s += now_s - since_s
        board.scheduler.call_at(now_s + _ADMIT_EVERY_S, self._admit, now_s)

    def _start_due(self) -> None:
        if self._abandoned or self._orders.phase is Phase.HOLD:
            return
        now_s = self._board.scheduler.now()
        for job in self._jobs.expired(now_s):
            self._results.append(Result(job, "", Verdict.INCONCLUSIVE, cause=DROPPED))
        while len(self._tasks) < self._admission.limit and (due := self._jobs.next_due(now_s)):
            task = asyncio.create_task(self._run(*due))
            self._tasks[task] = None
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        if not task.cancelled():
            self._start_due()
        if not self._tasks and not self._brief.ramps:
            release(self._reporting)

    async def _run(self, job: Job, behind_s: float) -> None:
        self._tell(result := await self.perform(job, behind_s))
        self._admission.note_attempt(doubted=result.verdict is Verdict.INCONCLUSIVE)

    async def perform(self, job: Job, behind_s: float = 0.0, cue: Cue | None = None) -> Result:
        """A caller in the same process may do this beside `exchange`, and must keep to the worker's share."""
        try:
            result = await self._play(job, behind_s, cue)
        except TransportError as error:
            result = Result(job, session_name(self._brief.group, job), Verdict.INCONCLUSIVE, cause=str(error))
            result.disrupted = bool(self._board.halted())
        except Exception:  # a defect of Tutti's must cost one scenario, not the results of all the others
            cause = f"Tutti itself failed; please report this:\n{traceback.format_exc()}"
            result = Result(job, session_name(self._brief.group, job), Verdict.ERRORED, cause=cause)
        return result

    def _tell(self, result: Result) -> None:
        if result.verdict is not Verdict.INCONCLUSIVE and not result.interim:
            self._sums.counts["truncated"] += result.truncated
            self._sums.counts["excused"] += result.excused
        if result.verdict is Verdict.PASSED:
            self._passed.append(result.job.scenario)
            self._results += [result] * (self._orders.detail or bool(result.track))
            return
        sent, lowest = self._traced.get(kind := result.kind(), (0, result.job.scenario))
        self._traced[kind] = sent + 1, min(lowest, result.job.scenario)
        if sent >= _TRACES_SENT and result.job.scenario >= lowest:
            result.trace, result.steps, result.path = [], (), result.path if result.disrupted else None
        self._results.append(result)

    async def _play(self, job: Job, behind_s: float, cue: Cue | None) -> Result:
        seat = self._pool.take(session_name(self._brief.group, job))
        try:
            needs_setup = self._errands.setup and seat[0].name not in self._pool.prepared
            if needs_setup and (problem := await self._prepare(seat)) is not None:
                raise TransportError(f"the application never became ready for an identity that was set up: {problem}")
            self._pool.prepared[seat[0].name] = seat
            async with self._scenario(job, seat, cue) as scenario:
                self._peak, scenario.session.behind_s = max(self._peak, len(self._scenarios)), behind_s
                result = await scenario.play(self._tell)
                if self._errands.reset and not self._board.halted():
                    await scenario.run_errand(self._errands.reset)
                shared = self._pool.pooled or not self._board.dialect.handshakes
                if shared and not self._abandoned:
                    await scenario.rest()
            if not self._pool.pooled:
                await self._tear_down(seat)
            return result
        finally:
            self._pool.give_back(seat)

    @asynccontextmanager
    async def _scenario(self, job: Job, seat: Identities, cue: Cue | None = None) -> AsyncIterator[Scenario]:
        link = await self._board.borrow(job.scenario)
        scenario = Scenario(job, seat, link, self._shared, cue)
        self._scenarios[scenario] = None
        if self._abandoned:
            scenario.session.disrupt(self._abandoned)
        try:
            yield scenario
        finally:
            scenario.close()
            del self._scenarios[scenario]
            await self._board.give_back(link)

    def _errand_job(self) -> Job:
        """Its attempt is one that no scenario has, so its session's name is new."""
        return Job(next(self._errands_run), ERRAND_ATTEMPT)

    async def _prepare(self, seat: Identities) -> str | None:
        """Set the identities up and probe, again and again until the application answers. Returns why it never did."""
        errands, scheduler = self._errands, self._board.scheduler
        give_up_s = scheduler.now() + self._brief.wiring.ready_timeout_s
        self._pool.prepared[seat[0].name] = seat
        while True:
            next_s = scheduler.now() + errands.ready_every_s
            async with self._scenario(self._errand_job(), seat) as scenario:
                await scenario.run_errand(errands.setup)
                result = await scenario.run_errand(errands.ready)
                await scenario.run_errand(errands.reset if errands.ready else Errand())
                await scenario.rest()
            if result.verdict is Verdict.PASSED:
                return None
            if (
                result.verdict is Verdict.ERRORED
                or self._board.halted()
                or self._abandoned
                or scheduler.now() > give_up_s
            ):
                violation = result.violation
                problem = (
                    f"`{violation.task}` expected {violation.expected}, but {violation.got}"
                    if violation
                    else result.cause
                )
                return self._board.halted() or problem + "".join(f"; nearby was {each}" for each in result.nearby[:1])
            await scheduler.alarm(next_s)

    async def _tear_down(self, seat: Identities) -> None:
        self._pool.prepared.pop(seat[0].name, None)
        if self._errands.teardown and not self._board.halted():
            async with self._scenario(self._errand_job(), seat) as scenario:
                await scenario.run_errand(self._errands.teardown)
