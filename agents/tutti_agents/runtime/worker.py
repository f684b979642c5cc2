"""Takes jobs from the orchestrator, and reports on them. The same class is a Ray actor and an in-process worker."""

import asyncio
import math
import traceback
from collections.abc import Callable
from itertools import count
from typing import TypeVar

from tutti_agents.choices import Cue
from tutti_agents.judge import ABANDONED, HALTED, TIME_UP, Job, Result, Verdict, Waiting
from tutti_agents.program import Runnable
from tutti_agents.runtime.admission import Admission
from tutti_agents.runtime.arrivals import DROPPED
from tutti_agents.runtime.collector import Collector
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.driver import Driver, Session, Work
from tutti_agents.runtime.identities import IdentityPool
from tutti_agents.runtime.jobs import JobQueue
from tutti_agents.runtime.messages import Brief, Orders, Phase, Report
from tutti_agents.scenario import Course, Scenario, Shared
from tutti_agents.transport import TransportError
from tutti_agents.user import prepare_simulators
from tutti_agents.wire import Errands, Identities

T = TypeVar("T")
GRACE_S = 30.0  # for scenarios to end by themselves when the run's time is up
ERRAND_ATTEMPT = 1000  # which no scenario has, so that an errand's session has a new name
_ADMIT_EVERY_S = 0.02
_SPARE_JOBS = 50  # asked for beyond the limit, so that a rising limit finds work at hand
_SENT_WHOLE = 25  # of each kind of result; and always that of its lowest scenario
_TICKS_PER_MARGIN, _LONGEST_TICK_S = 5, 0.004


class Worker:
    """Call `open`, then `exchange` again and again, then `close`. After that it can be opened again."""

    async def open(self, brief: Brief) -> str | None:
        """Returns why the broker or a simulator cannot be used, if so."""
        margin_s, formats = brief.program.settings.margin_s, brief.wiring.formats
        self._brief = brief
        self._admission = Admission(margin_s, adapts=not brief.wiring.epoch_s)
        self._jobs = JobQueue(brief.ramps)
        self._orders = Orders()
        self._ordered_s = self._stop_s = math.inf
        self._results: list[Result] = []
        self._passed: list[int] = []
        self._told: dict[str, tuple[int, int]] = {}  # by kind of result: how many, and the lowest scenario
        self._abandoned: str | None = None
        self._active = self._peak = self._evaluations_told = 0
        self._held_back_s = 0.0
        self._idle = asyncio.Event()
        self._pool = IdentityPool(brief.identities, max(1, len(brief.program.roles)))
        self._errands, self._errands_run = formats.errands if formats else Errands(), count()
        self._collector = Collector()
        self._wires = Connections(brief.group, brief.wiring, min(margin_s / _TICKS_PER_MARGIN, _LONGEST_TICK_S))
        errands, rests = self._errands if formats else None, self._pool.pooled or formats is not None
        self._shared = Shared(brief, Runnable(brief.program), errands, bool(brief.oracles), rests)
        self._driver = Driver(self._wires, self._shared.sums, brief.oracles, self._tell)
        try:
            prepare_simulators(brief.program, brief.simulators)
            for oracle in brief.oracles:
                oracle.load()
            await self._wires.open()
        except (TransportError, ValueError) as error:
            return str(error)
        if not brief.wiring.epoch_s:
            self._admit(self._driver.now())
        return None

    async def exchange(self, orders: Orders) -> Report:
        """Take more jobs, and after a short while report what has happened."""
        self._orders, self._ordered_s, self._admission.most = orders, self._driver.now(), orders.share
        if orders.cpu_wait_s is not None:
            self._driver.note_cpu_wait(orders.cpu_wait_s)
        self._pool.add(orders.identities)
        for due_s in self._jobs.admit(orders, self._ordered_s):
            self._driver.call_at(due_s, self._start_due)
        if orders.phase is Phase.WIND_DOWN and self._stop_s == math.inf:
            self._stop_s = self._ordered_s + (0 if self._brief.lasting_s else GRACE_S)
        self._heed(self._ordered_s)
        self._idle.clear()
        self._start_due()
        timer = asyncio.get_running_loop().call_at(self._ordered_s + orders.report_after_s, self._idle.set)
        await self._idle.wait()
        timer.cancel()
        return self._report()

    async def close(self) -> None:
        self._abandoned, self._ordered_s, self._orders = "the worker was closed", math.inf, Orders()
        await self._driver.cancel()
        self._abandoned = None
        tearing = (self._await(self._tear_down(each)) for each in list(self._pool.prepared.values()))
        await asyncio.gather(*tearing, return_exceptions=True)
        await asyncio.gather(*self._driver.tasks, return_exceptions=True)
        await self._wires.close()
        self._collector.close()

    async def await_application(self) -> str | None:
        """Returns why it is not ready, if so."""
        if not self._wires.mapped:
            return None if await self._wires.knock() else self._wires.halted() or ""
        identities = self._pool.take(f"{self._brief.group}-ready")
        try:
            problem = await self._await(self._prepare(identities))
            return problem and str(problem)
        finally:
            self._pool.give_back(identities)
            self._shared.sums.drain()

    async def perform(self, job: Job, cue: Cue) -> Result:
        """A caller in the same process may do this beside `exchange`, and must keep to the worker's share."""
        return await self._await(self._play(job, 0.0, cue))

    def _await(self, work: Work[T]) -> asyncio.Future[T]:
        """Whoever waits must be cancelled before the worker is closed."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._driver.advance(work, lambda outcome: None if future.done() else future.set_result(outcome))
        return future

    def _report(self) -> Report:
        wires, sums, now_s = self._wires, self._shared.sums, self._driver.now()
        self._heed(now_s)
        self._collector.tend(len(self._driver.sessions))
        (results, self._results), (passed, self._passed) = (self._results, []), (self._passed, [])
        limit, stopped = self._admission.limit, bool(self._abandoned)
        wanted = min(limit + _SPARE_JOBS, self._admission.most) + 2 * max(len(results), len(passed))
        returned = []
        if stopped or self._orders.phase is not Phase.RUN or not self._admission.most:
            returned = self._jobs.give_up(all_of_them=stopped or self._orders.phase is not Phase.WIND_DOWN)
        if len(evaluations := self._shared.runnable.routines.evaluations) > self._evaluations_told:
            sums.evaluations, self._evaluations_told = set(evaluations), len(evaluations)
        sums.counts["strays"] += wires.strays
        sums.counts["unreadable"] += wires.dialect.unreadable
        wires.strays = wires.dialect.unreadable = 0
        room = 0 if stopped else max(0, wanted - self._active - self._jobs.waiting(now_s))
        report = Report(
            *(results, passed, returned, sums.drain(), room, self._active, self._peak, limit, self._held_back_s),
            *(wires.cut_off, wires.fatal),
        )
        self._peak, self._held_back_s = len(self._driver.sessions), 0.0
        return report

    def _heed(self, now_s: float) -> None:
        if now_s - self._ordered_s > self._brief.lease_s:
            self._wires.lose(f"a worker had no word from the orchestrator for {self._brief.lease_s:g} s")
        if cause := self._abandoned or self._orders.abandon or self._wires.halted():
            self._abandoned = cause
            self._driver.befall(HALTED if self._wires.halted() else ABANDONED, cause)
        if now_s >= self._stop_s:
            self._driver.befall(TIME_UP)

    def _admit(self, since_s: float) -> None:
        wires, now_s, admission = self._wires, self._driver.now(), self._admission
        delay_s = max(wires.delays.recent_s(since_s, now_s), wires.backlog_s() - wires.delays.quickest_echo_s)
        admission.update(now_s - since_s, delay_s - wires.scheduler.tick_s, self._active)
        self._heed(now_s)
        self._start_due()
        if admission.lagging and self._active < admission.most and self._jobs.waiting(now_s):
            self._held_back_s += now_s - since_s
        self._driver.call_at(now_s + _ADMIT_EVERY_S, self._admit, now_s)

    def _start_due(self) -> None:
        if self._abandoned or self._orders.phase is Phase.HOLD:
            return
        now_s = self._driver.now()
        self._results += [Result(job, "", Verdict.INCONCLUSIVE, cause=DROPPED) for job in self._jobs.expired(now_s)]
        while self._active < self._admission.limit and (due := self._jobs.next_due(now_s)):
            self._active += 1
            self._driver.advance(self._play(*due, None), self._ended)

    def _ended(self, result: Result) -> None:
        self._tell(result)
        self._admission.note_attempt(doubted=result.verdict is Verdict.INCONCLUSIVE)
        self._active -= 1
        self._start_due()
        if not self._active and not self._brief.ramps:
            self._idle.set()

    def _tell(self, result: Result) -> None:
        if result.verdict is not Verdict.INCONCLUSIVE and not result.interim and (result.truncated or result.excused):
            self._shared.sums.counts.update(truncated=result.truncated, excused=result.excused)
        sent, lowest = self._told.get(kind := result.kind(), (0, result.job.scenario))
        self._told[kind] = sent + 1, min(lowest, result.job.scenario)
        if sent >= _SENT_WHOLE and result.job.scenario >= lowest:
            result.trace, result.steps, result.record = [], (), None
            result.path = result.path if result.disrupted else None
        if result.verdict is Verdict.PASSED:
            self._passed.append(result.job.scenario)
        if result.verdict is not Verdict.PASSED or self._orders.detail or result.track:
            self._results.append(result)

    def _name(self, job: Job) -> str:
        return f"{self._brief.group}-s{job.scenario}-a{job.attempt}"

    def _play(self, job: Job, behind_s: float, cue: Cue | None) -> Work[Result]:
        identities = self._pool.take(name := self._name(job))
        try:
            needs_setup = self._errands.setup and identities[0].name not in self._pool.prepared
            if needs_setup and (problem := (yield from self._prepare(identities))) is not None:
                raise TransportError(f"the application never became ready for an identity that was set up: {problem}")
            self._pool.prepared[identities[0].name] = identities
            self._peak = max(self._peak, len(self._driver.sessions) + 1)
            scenario = Scenario(self._shared, job, name, cue)
            result = yield Session(self._driver, scenario, identities, Course.play, behind_s)
            if not self._pool.pooled:
                yield from self._tear_down(identities)
            return result
        except TransportError as error:
            return Result(job, name, Verdict.INCONCLUSIVE, cause=str(error), disrupted=bool(self._wires.halted()))
        except Exception:
            cause = f"Tutti itself failed; please report this:\n{traceback.format_exc()}"
            return Result(job, name, Verdict.ERRORED, cause=cause)
        finally:
            self._pool.give_back(identities)

    def _errand(self, identities: Identities, what: Callable[[Course], Waiting[Result]]) -> Session:
        job = Job(next(self._errands_run), ERRAND_ATTEMPT)
        return Session(self._driver, Scenario(self._shared, job, self._name(job)), identities, what)

    def _prepare(self, identities: Identities) -> Work[str | None]:
        """Again and again, until the application answers. Returns why it never did."""
        give_up_s = self._driver.now() + self._brief.wiring.ready_timeout_s
        self._pool.prepared[identities[0].name] = identities
        while (result := (yield self._errand(identities, Course.prepare))).verdict is not Verdict.PASSED:
            halted, broken = self._wires.halted(), result.violation
            if result.verdict is Verdict.ERRORED or halted or self._abandoned or self._driver.now() > give_up_s:
                problem = f"`{broken.task}` expected {broken.expected}, but {broken.got}" if broken else result.cause
                return halted or problem + "".join(f"; nearby was {each}" for each in result.nearby[:1])
        return None

    def _tear_down(self, identities: Identities) -> Work[None]:
        self._pool.prepared.pop(identities[0].name, None)
        if self._errands.teardown and not self._wires.halted():
            yield self._errand(identities, Course.tear_down)
