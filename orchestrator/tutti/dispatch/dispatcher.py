"""Hands scenarios to the workers as they have room, passes on what they report, and outlives their loss."""

import asyncio
import contextlib
import math
from dataclasses import replace
from itertools import count
from typing import Protocol

from tutti.dispatch.actors import WorkerLost, answer
from tutti.dispatch.executors import Executor, WorkerHandle
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.load import count_before
from tutti.dispatch.plan import Plan
from tutti.dispatch.shares import Shares
from tutti.errors import ApplicationEnded, ApplicationFailed, Interrupted, NoVerdict
from tutti.results.batch import Batch
from tutti.results.summary import Node
from tutti.shrinking.suspects import Suspect
from tutti_agents.runtime import LATEST_START_S, Orders, Phase, Report

_OPEN_S = 120.0  # which includes synthesising speech
_CLOSE_S = 30.0  # which includes tearing identities down
_GATHER_S = 30.0  # for all the workers to start, before the run begins without some
_PLACE_S = 90.0  # for any worker to start
_TRIES_TO_START = 3  # for each worker
_DRAIN_S = 5.0
_AGAIN_S = 0.5
_REPORTS_PER_S = 400  # from all the workers together
_UPSET_S = 30.0  # after the broker is lost, an application that ends or falls silent may be its victim
_LEAD_S = 0.4  # by which arrivals are handed out ahead of their time


class Overseer(Protocol):
    def check(self) -> None:
        """Raises when the run must end early."""

    def record(self, batch: Batch) -> None: ...
    def cpu_wait_s(self) -> float | None: ...
    def wants_detail(self) -> bool: ...
    def has_enough(self) -> bool: ...


class Dispatcher:
    def __init__(self, plan: Plan, ledger: Ledger, overseer: Overseer, played_s: float = 0.0) -> None:
        self._plan = plan
        self._setup = plan.setup
        self._ledger = ledger
        self._overseer = overseer
        self._shares = Shares(plan.setup.concurrency, plan.identities)
        self._played_s = played_s  # before a `resume`
        self._started = asyncio.Event()
        self._started_s = self._served_s = self._ended_s = math.inf
        self._ending: NoVerdict | Interrupted | None = None
        self._trouble = "no worker could start: the Ray cluster has no free CPU"
        self._posts: dict[asyncio.Task[None], int] = {}
        self._vacated: list[asyncio.Task[None]] = []  # posts whose workers are gone
        self._deserted = asyncio.Event()  # all of them are
        self._numbers = count()
        self._placed: set[int] = set()
        self._unpooled: set[int] = set()
        self._openings = count()
        self._false_starts = 0  # workers lost before the start
        self._false_start_s = -math.inf
        self._troubles_told: set[str] = set()
        self._cut_off_s = self._dropped_s = -math.inf
        self.suspects: list[Suspect] = []  # that were in flight when the application failed
        self.has_heard = False  # whether the application has said anything

    async def run(self, executor: Executor) -> None:
        self._now = asyncio.get_running_loop().time
        self._patience_s, self._began_s = executor.patience_s, self._now()
        try:
            self._hire(executor)
            while not self._is_over():
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._plan.pace_s(self._elapsed_s())):
                        await self._deserted.wait()
                self._deserted.clear()
                while self._vacated:
                    del self._posts[post := self._vacated.pop()]
                    post.result()
                self._hire(executor)
                self._supervise()
        finally:
            self._ended_s = min(self._ended_s, self._now())
            self._started.set()
            for post, number in self._posts.items():
                if number not in self._placed:
                    post.cancel()
            await asyncio.gather(*self._posts, return_exceptions=True)
        if isinstance(self._ending, ApplicationFailed) and self._cut_off_s > self._ended_s - _UPSET_S:
            raise ApplicationEnded(f"{self._ending}, when {self._trouble}")
        if self._ending is not None:
            raise self._ending

    def _hire(self, executor: Executor) -> None:
        wanted = min(self._setup.workers or executor.capacity(), self._setup.concurrency)
        is_hopeless = not self._started.is_set() and self._false_starts >= _TRIES_TO_START * wanted
        for _ in range(0 if is_hopeless or self._is_over() else wanted - len(self._posts)):
            number = next(self._numbers)
            self._posts[post := asyncio.create_task(self._employ(number, executor.hire()))] = number
            post.add_done_callback(self._vacate)

    def _vacate(self, post: asyncio.Task[None]) -> None:
        self._vacated.append(post)
        if len(self._vacated) == len(self._posts):
            self._deserted.set()

    def _elapsed_s(self) -> float:
        return self._played_s + max(0.0, self._now() - self._started_s)

    def _is_over(self) -> bool:
        return self._ended_s < math.inf or self._ledger.is_done()

    def _end(self, ending: NoVerdict | Interrupted) -> None:
        self._ending, self._ended_s = self._ending or ending, min(self._ended_s, self._now())

    def _check(self) -> None:
        try:
            self._overseer.check()
        except (NoVerdict, Interrupted) as error:
            self._end(error)

    def _supervise(self) -> None:
        self._check()
        serving, now_s = self._shares.serving(), self._now()
        if not self._started.is_set():
            self._start_if_ready()
            return
        self._served_s = now_s if serving else self._served_s
        if now_s - self._served_s > self._plan.loaded.suite.run.reconnect_timeout:
            self._end(NoVerdict(f"{self._trouble}, and no worker was back after {now_s - self._served_s:.0f} s"))
        self._enter_phase()
        overdue = count_before(self._plan.ramps, self._elapsed_s() - LATEST_START_S)
        if (dropped := self._ledger.drop_before(overdue)) or not (serving or self._is_over()):
            self._overseer.record(Batch(self._elapsed_s(), None, final=dropped))

    def _start_if_ready(self) -> None:
        serving, now_s, hired_s = self._shares.serving(), self._now(), max(self._began_s, self._false_start_s)
        if serving and (serving + len(self._unpooled) >= len(self._posts) or now_s - self._began_s > _GATHER_S):
            self._started_s = self._served_s = now_s
            self._started.set()
        elif not self._posts or now_s - hired_s > _PLACE_S + _OPEN_S * bool(self._placed):
            self._end(NoVerdict(self._trouble))

    def _enter_phase(self) -> Phase:
        if self._ended_s < math.inf:
            return Phase.HOLD
        is_up = self._elapsed_s() >= (self._setup.duration_s or math.inf) or self._overseer.has_enough()
        if is_up:
            self._ledger.retrying = not self._setup.scenario_duration_s
            if self._setup.scenarios is None:
                self._ledger.close()
        return Phase.WIND_DOWN if is_up else Phase.RUN

    async def _employ(self, number: int, worker: WorkerHandle) -> None:
        node = None
        try:
            node, objection = await worker.arrive()
            if objection is not None:  # it keeps its CPU, or another would be started in its place
                self._note_trouble(number, objection)
                await asyncio.Event().wait()
            self._placed.add(number)
            while not self._is_over():
                await self._take_shift(number, worker, node)
                await asyncio.sleep(_AGAIN_S * (not self._is_over()))
        except WorkerLost as error:
            self._check()  # an interruption may be what took it away
            cause = f"{_named(node)} was lost: {error}"
            if not self._started.is_set():
                self._trouble, self._false_starts, self._false_start_s = cause, self._false_starts + 1, self._now()
            # One that never arrived may have been sent to a node that Ray did not yet know was gone.
            if number in self._placed:
                self._let_go(number, cause, worker_lost=True)
            await asyncio.sleep(_AGAIN_S * (not self._is_over()))
        finally:
            self._placed.discard(number)
            self._unpooled.discard(number)
            worker.dismiss()

    async def _take_shift(self, number: int, worker: WorkerHandle, node: Node | None) -> None:
        """From connecting to the broker until the run is over or the connection is lost."""
        if (identities := self._shares.join(number, len(self._posts))) is None:
            self._unpooled.add(number)
            return
        self._unpooled.discard(number)
        brief = self._plan.brief(number, next(self._openings), identities, 0.8 * self._patience_s)
        brief = replace(brief, are_used=True) if self._started.is_set() else brief
        problem = await answer(worker.open(brief), _OPEN_S)
        # The orchestrator has asked the application already, but from its own machine, and before any restart.
        if problem is None and (node is not None or self._started.is_set()) and not self._is_over():
            problem = await answer(worker.await_application(), _OPEN_S + self._plan.ready_timeout_s())
            problem = problem if problem is None else f"the application did not answer{problem and f': {problem}'}"
        if problem is None:
            self._shares.serve(number)
            await self._started.wait()
            self._overseer.record(Batch(self._elapsed_s(), number, node=node))
            await self._serve(number, worker)
        else:
            self._note_trouble(number, self._plan.explain(problem, node))
        self._shares.leave(number, self._now())
        with contextlib.suppress(WorkerLost):
            sums = await answer(worker.close(), _CLOSE_S)
            if problem is None and sums.examples:  # of its teardowns
                self._overseer.record(Batch(self._elapsed_s(), None, Report(sums=sums)))

    async def _serve(self, number: int, worker: WorkerHandle) -> None:
        room, active, give_up_s, retried = 1, 0, math.inf, 0
        while True:
            report = await answer(worker.exchange(self._orders(number, room, active)), self._patience_s)
            self._heed(report)
            retried = len(self._absorb(number, report).retried) + retried * (give_up_s < math.inf)
            if report.cut_off or self._is_over():
                give_up_s = min(give_up_s, self._now() + 2 * _DRAIN_S)
                if not (report.active or report.pending) or self._now() > give_up_s:
                    break
            room, active = report.room, report.active
            del report  # kept for each of a thousand workers, they would crowd everything out of the CPU's cache
        self._let_go(number, report.cut_off, retried)

    def _heed(self, report: Report) -> None:
        self._dropped_s = max(self._dropped_s, self._now() - (report.now_s - report.dropped_s))
        self.has_heard |= report.heard_s is not None
        if report.cut_off:
            self._cut_off_s = self._now()
        if report.fatal or report.dead:
            self._check()
            self._end(NoVerdict(report.fatal) if report.fatal else ApplicationFailed(report.dead or "", "hang"))
        for result in report.results if report.dead else ():
            if result.disrupted and result.session:
                self.suspects.append(Suspect.of(result, self._setup.seed, report.heard_s))

    def _orders(self, number: int, room: int, active: int) -> Orders:
        setup, elapsed_s, phase, serving = self._setup, self._elapsed_s(), self._enter_phase(), self._shares.serving()
        share, identities = self._shares.renew(number, active, self._now())
        every_s = max(self._plan.pace_s(elapsed_s), min(serving / _REPORTS_PER_S, 1.0))
        room, before = room * (phase is not Phase.HOLD and share > 0), math.inf
        room = min(room, max(0, share - active)) if setup.steered else room  # any of them may be the last
        if ramps := self._plan.ramps:
            before = count_before(ramps, elapsed_s + every_s + _LEAD_S)
            coming = count_before(ramps, elapsed_s + 3 * every_s + _LEAD_S) - before
            room = min(room + coming * bool(room), math.ceil(max(coming, before - self._ledger.next) / serving) + 1)
        fresh, again = self._ledger.take(number, room, serving, before)
        drain_s = _DRAIN_S if isinstance(self._ending, Interrupted) and not setup.scenario_duration_s else 0
        abandon = self._now() >= self._ended_s + drain_s
        return Orders(
            *(fresh, again, share, identities, elapsed_s, every_s, self._overseer.wants_detail(), phase),
            cpu_wait_s=self._overseer.cpu_wait_s(),
            abandon=(str(self._ending or "") or "the run was interrupted") if abandon else None,
            died=isinstance(self._ending, ApplicationEnded),
            last=self._ledger.has_handed_out_all(),
            dropped_ago_s=self._now() - self._dropped_s,
        )

    def _absorb(
        self, number: int, report: Report, incident: str | None = None, *, worker_lost: bool = False, earlier: int = 0
    ) -> Batch:
        final, retried = self._ledger.settle(number, report)
        batch = Batch(self._elapsed_s(), number, report, final, retried, incident, earlier + len(retried), worker_lost)
        self._overseer.record(batch)
        return batch

    def _let_go(self, number: int, cause: str | None, retried: int = 0, *, worker_lost: bool = False) -> None:
        self._shares.leave(number, self._now())
        self._trouble = cause or self._trouble
        report = self._ledger.abandoned_by(number, cause or str(self._ending or "") or "the run was interrupted")
        self._absorb(number, report, cause, worker_lost=worker_lost, earlier=retried)

    def _note_trouble(self, number: int, problem: str) -> None:
        if not self._started.is_set():
            self._end(NoVerdict(problem))
        elif problem not in self._troubles_told:
            self._troubles_told.add(problem)
            self._overseer.record(Batch(self._elapsed_s(), number, incident=problem))


def _named(node: Node | None) -> str:
    return "a worker" if node is None else f"a worker on node {node.address}"
