"""Takes jobs from the orchestrator, and reports on them. The same class is a Ray actor and an in-process worker."""

import asyncio
import math
from typing import TypeVar

from tutti_agents.choices import Cue
from tutti_agents.judge import ABANDONED, HALTED, TIME_UP, Job, Result, Verdict
from tutti_agents.program import Runnable
from tutti_agents.runtime.admission import Admission
from tutti_agents.runtime.arrivals import DROPPED
from tutti_agents.runtime.casting import Casting
from tutti_agents.runtime.collector import Collector
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.driver import Driver, Work
from tutti_agents.runtime.identities import IdentityPool
from tutti_agents.runtime.jobs import JobQueue
from tutti_agents.runtime.masking import Mask
from tutti_agents.runtime.messages import Brief, Orders, Phase, Report
from tutti_agents.runtime.outbox import Outbox
from tutti_agents.runtime.remarks import Remarks
from tutti_agents.runtime.user_code import OwnCodec
from tutti_agents.runtime.vigil import Vigil
from tutti_agents.scenario import Shared
from tutti_agents.totals import Sums
from tutti_agents.transport import TransportError
from tutti_agents.user import prepare_simulators

T = TypeVar("T")
GRACE_S = 30.0  # for scenarios to end by themselves when the run's time is up
_ADMIT_EVERY_S = 0.02
_SPARE_JOBS = 50  # asked for beyond the limit, so that a rising limit finds work at hand
_TICKS_PER_MARGIN, _LONGEST_TICK_S = 5, 0.004


class Worker:
    """Call `open`, then `exchange` again and again, then `close`. After that it can be opened again."""

    async def open(self, brief: Brief) -> str | None:
        """Returns why the broker or a simulator cannot be used, if so."""
        margin_s, formats = brief.program.settings.margin_s, brief.wiring.formats
        self._brief, self._mask = brief, Mask(brief.secret)
        self._admission = Admission(margin_s, adapts=not brief.wiring.epoch_s)
        self._jobs = JobQueue(brief.ramps)
        self._orders = Orders()
        self._ordered_s = self._stop_s = math.inf
        self._abandoned: str | None = None
        self._is_probing = False
        self._active = self._unreported = self._evaluations_told = 0
        self._held_back_s = 0.0
        self._idle = asyncio.Event()
        self._pool = IdentityPool(brief.identities, max(1, len(brief.program.roles)))
        self._collector = Collector()
        tick_s = min(margin_s / _TICKS_PER_MARGIN, _LONGEST_TICK_S)
        self._wires = Connections(brief.group, brief.wiring, tick_s, is_pooled=self._pool.pooled)
        errands = formats.errands if formats else None
        tears_down = bool(errands and errands.teardown) and not self._pool.pooled
        self._shared = Shared(brief, Runnable(brief.program), errands, bool(brief.oracles), tears_down, True)
        self._remarks = Remarks(self._wires, self._shared)
        self._vigil = Vigil(self._wires, brief.program.settings.deadline_s, self._knock_ended)
        self._driver = Driver(self._wires, self._vigil, self._shared.sums, brief.oracles, self._ended)
        self._driver.answered, self._driver.notes_answers = brief.answered, not brief.steered
        self._casting = Casting(self._driver, self._shared, self._pool, self._remarks)
        self._outbox = Outbox(self._shared.sums)
        self._pool.note_used(brief.identities if brief.are_used else (), self._driver.now())
        try:
            prepare_simulators(brief.program, brief.simulators)
            for oracle in brief.oracles:
                oracle.load()
            for codec in (rule.codec for rule in formats.rules()) if formats else ():
                if isinstance(codec, OwnCodec):
                    codec.function.load()
            await self._wires.open()
            await self._casting.try_logging_in(f"{brief.group}-first")
        except (TransportError, ValueError) as error:
            return self._mask.text(str(error))
        if not brief.wiring.epoch_s:
            self._admit(self._driver.now())
        return None

    async def exchange(self, orders: Orders) -> Report:
        """Take more jobs, and after a short while report what has happened."""
        self._orders, self._ordered_s, self._admission.most = orders, self._driver.now(), orders.share
        if orders.cpu_wait_s is not None:
            self._driver.note_cpu_wait(orders.cpu_wait_s)
        self._pool.add(orders.identities, self._ordered_s)
        self._wires.dropped_anywhere_s = self._ordered_s - orders.dropped_ago_s
        for due_s in self._jobs.admit(orders, self._ordered_s):
            self._driver.call_at(due_s, self._start_due)
        if orders.phase is Phase.WIND_DOWN and self._stop_s == math.inf:
            self._stop_s = self._ordered_s + (0 if self._brief.lasting_s else GRACE_S)
        self._heed(self._ordered_s)
        self._idle.clear()
        self._start_due()
        self._release()
        timer = asyncio.get_running_loop().call_at(self._ordered_s + orders.report_after_s, self._idle.set)
        await self._idle.wait()
        timer.cancel()
        return self._report()

    async def close(self) -> Sums:
        """Returns what has been counted since the last report."""
        self._vigil.close()
        self._admission.most = 0
        self._abandoned, self._ordered_s, self._orders = "the worker was closed", math.inf, Orders()
        await self._driver.cancel()
        self._abandoned = None
        tearing = (self._await(self._casting.tear_down(each)) for each in list(self._pool.prepared.values()))
        await asyncio.gather(*tearing, return_exceptions=True)
        await asyncio.gather(*self._driver.tasks, return_exceptions=True)
        if self._driver.devices:
            await self._driver.devices.close()
        await self._wires.close()
        self._collector.close()
        self._remarks.add_up()
        return self._mask.sums(self._shared.sums.drain())

    async def await_application(self) -> str | None:
        """Returns why it is not ready, if so."""
        wires = self._wires
        try:
            if wires.mapped:
                problem = await self._await(self._casting.await_ready(f"{self._brief.group}-ready"))
                if problem or self._casting.errands.ready.tasks or not self._casting.can_probe():
                    return problem and self._mask.text(problem)
            is_ready, _ = await wires.knock(wires.wiring.ready_timeout_s, self._probe if wires.mapped else None)
            while self._is_probing and not wires.halted():  # noqa: ASYNC110
                await asyncio.sleep(_ADMIT_EVERY_S)
            return None if is_ready else wires.halted() or wires.refusal
        finally:
            self._shared.sums.drain()

    async def outlived(self) -> bool:
        """Whether the application is known to answer still. Ask when no case is being performed."""
        if self._wires.mapped and not self._casting.can_probe():
            return False
        self._release()
        self._vigil.suspect()
        if self._vigil.knocking is not None:
            await asyncio.wait([self._vigil.knocking])
        return not self._wires.halted()

    async def perform(self, job: Job, cue: Cue) -> Result:
        """A caller in the same process may do this beside `exchange`, and must keep to the worker's share."""
        return self._mask.result(self._vigil.placed(await self._await(self._casting.play(job, 0.0, cue))))

    def _await(self, work: Work[T]) -> asyncio.Future[T]:
        """Whoever waits must be cancelled before the worker is closed."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._driver.advance(work, lambda outcome: None if future.done() else future.set_result(outcome))
        return future

    def _report(self) -> Report:
        wires, sums, now_s = self._wires, self._shared.sums, self._driver.now()
        self._heed(now_s)
        self._release()
        self._remarks.add_up()
        self._collector.tend(len(self._driver.sessions))
        (results, passed), peak = self._outbox.take(), self._casting.peak
        limit, stopped = self._admission.limit, bool(self._abandoned)
        wanted = min(limit + _SPARE_JOBS, self._admission.most) + 2 * max(len(results), len(passed))
        returned = []
        if stopped or self._orders.phase is not Phase.RUN or not self._admission.most:
            returned = self._jobs.give_up(all_of_them=stopped or self._orders.phase is not Phase.WIND_DOWN)
        if len(evaluations := self._shared.runnable.routines.evaluations) > self._evaluations_told:
            sums.evaluations, self._evaluations_told = set(evaluations), len(evaluations)
        room = 0 if stopped else max(0, wanted - self._active - self._jobs.waiting(now_s))
        results, added = list(map(self._mask.result, results)), self._mask.sums(sums.drain())
        report = Report(
            *(results, passed, returned, added, room, self._active, peak, limit, self._held_back_s),
            *(wires.cut_off, wires.fatal, wires.dead, self._unreported + len(self._vigil.held) - self._active),
            *(now_s, wires.heard_s, wires.dropped_s, self._driver.answered),
        )
        self._casting.peak, self._held_back_s = self._driver.playing(), 0.0
        return report

    def _release(self) -> None:
        """The results that have been held long enough. When the run's end waits for them, they are hurried."""
        orders, vigil = self._orders, self._vigil
        vigil.rap = self._probe if self._wires.mapped and self._casting.can_probe() else None
        is_idle = not self._active and not self._jobs.waiting(math.inf)
        if orders.phase is Phase.HOLD or (is_idle and orders.last):
            for session in list(self._driver.lingering):
                session.mishap(TIME_UP, "")
        if self._abandoned:
            told = vigil.give_up(self._wires.dead)
        else:
            told = vigil.release(ending=is_idle and orders.last and not self._driver.lingering)
        for result in told:
            self._tell(result)

    def _heed(self, now_s: float) -> None:
        if now_s - self._ordered_s > self._brief.lease_s:
            self._wires.lose(f"a worker had no word from the orchestrator for {self._brief.lease_s:g} s")
        if self._orders.died:
            self._wires.dead = self._wires.dead or self._orders.abandon
        if cause := self._abandoned or self._orders.abandon or self._wires.halted():
            self._abandoned = cause
            self._driver.befall(HALTED if self._wires.halted() else ABANDONED, cause)
        if now_s >= self._stop_s:
            self._driver.befall(TIME_UP)

    def _admit(self, since_s: float) -> None:
        wires, now_s, admission = self._wires, self._driver.now(), self._admission
        delay_s = max(wires.delays.recent_s(since_s, now_s), wires.backlog_s() - wires.delays.quickest_echo_s)
        admission.note_drop(max(wires.dropped_s, wires.dropped_anywhere_s), self._active)
        admission.update(
            now_s - since_s, delay_s - wires.scheduler.tick_s, self._active, wires.delays.cpu_wait_s(since_s)
        )
        self._heed(now_s)
        self._start_due()
        if admission.holds_back and self._active < admission.most and self._jobs.waiting(now_s):
            self._held_back_s += now_s - since_s
        self._driver.call_at(now_s + _ADMIT_EVERY_S, self._admit, now_s)

    def _start_due(self) -> None:
        if self._abandoned or self._orders.phase is Phase.HOLD or (self._wires.mapped and self._vigil.knocking):
            return
        now_s = self._driver.now()
        for job in self._jobs.expired(now_s):
            self._outbox.results.append(Result(job, "", Verdict.INCONCLUSIVE, cause=DROPPED))
        while self._active < self._admission.limit and (due := self._jobs.next_due(now_s)):
            self._active, self._unreported = self._active + 1, self._unreported + 1
            self._driver.advance(self._casting.play(*due, None, self._make_room), self._ended)

    def _make_room(self) -> None:
        self._active -= 1
        self._start_due()
        if not self._active and not self._brief.ramps:
            self._idle.set()

    def _ended(self, result: Result) -> None:
        if not result.interim:
            self._unreported -= 1
            may_cut = not self._brief.ramps and not result.disrupted  # an arrival that is held back is lost
            self._admission.note_attempt(doubted=result.verdict is Verdict.INCONCLUSIVE, may_cut=may_cut)
        if result.undecided and result.verdict is Verdict.PASSED:
            self._outbox.insist(
                result, may_retry=result.job.attempt < self._brief.retries and not self._brief.lasting_s
            )
        if not self._vigil.hold(result):
            self._tell(result)
        if not self._unreported and not self._brief.ramps:
            self._idle.set()

    def _knock_ended(self) -> None:
        self._start_due()
        self._idle.set()

    def _probe(self) -> bool:
        """False if there is no room for one just now."""
        formats = self._brief.wiring.formats
        if self._is_probing or not self._pool.has_free() or (self._active and formats and formats.one_at_a_time()):
            return False
        self._is_probing, self._active, self._unreported = True, self._active + 1, self._unreported + 1
        self._driver.advance(self._casting.probe(), self._probed)
        return True

    def _probed(self, outcome: object) -> None:
        self._is_probing, self._unreported = False, self._unreported - 1
        self._make_room()

    def _tell(self, result: Result) -> None:
        self._outbox.add(result, detail=self._orders.detail, after_death=self._wires.dead is not None)
