"""A worker in this process, which plays single cases as they are asked for."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count
from typing import TypeVar

from tutti.dispatch.plan import Plan
from tutti.dispatch.stage import Stage
from tutti.errors import ApplicationFailed, NoVerdict
from tutti.shrinking.playback import Replay
from tutti_agents.judge import Job, Result, Verdict
from tutti_agents.runtime import ERRAND_ATTEMPT, Orders, Worker

T = TypeVar("T")
SAVED, SHRINKING = "c", "k"
_WIDEST = 200
_PACE_S = 0.05
_DYING_S = 0.3  # for the end of a process to be seen
_APART_S = 0.003  # between starts, as a burst of them would make every gap doubtful


class Rehearsal:
    def __init__(self, worker: Worker, width: int) -> None:
        self.width = width  # how many cases can be played at once
        self.death: ApplicationFailed | None = None
        self.heard_s: float | None = None  # when the application last said anything
        self._worker = worker
        self._places = asyncio.Semaphore(width)
        self._attempts = count(ERRAND_ATTEMPT + 1)
        self._free_s = 0.0

    async def play(self, cue: Replay, tries: int = 2) -> Result:
        """Again, if it is inconclusive."""
        async with self._places:
            while True:
                now_s = asyncio.get_running_loop().time()
                self._free_s = max(self._free_s + _APART_S, now_s)
                await asyncio.sleep(self._free_s - now_s)
                result = await self._worker.perform(Job(cue.case.index, next(self._attempts)), cue=cue)
                if result.verdict is not Verdict.INCONCLUSIVE or not (tries := tries - 1):
                    return result

    async def see_if_alive(self) -> None:
        """When all cases have ended. If it is not, that is handled as at any other time."""
        if self.death is None and not await self._worker.outlived():
            await asyncio.sleep(_DYING_S)


def rehearse(stage: Stage, work: Callable[[Rehearsal], Awaitable[T]], name: str, *, outlive: bool = False) -> T:
    """`name` keeps its sessions apart from those of any other rehearsal on this stage.

    If the application fails, that is raised. With `outlive` it ends each case instead, and is the rehearsal's `death`.
    """
    return stage.run(_rehearse(stage, work, name, outlive))


async def _rehearse(stage: Stage, work: Callable[[Rehearsal], Awaitable[T]], name: str, outlive: bool) -> T:
    plan, worker = stage.next_leg() if name == SHRINKING else stage.plan, Worker()
    brief = replace(plan, has_hung=plan.has_hung or outlive).brief(0, 0, plan.identities, math.inf)
    problem = await worker.open(replace(brief, group=brief.group + name, ramps=(), keep_going=False))
    working = asyncio.ensure_future(work(rehearsal := Rehearsal(worker, width_of(plan))))
    try:
        while problem is None and not working.done():
            death = None if rehearsal.death is None else str(rehearsal.death)
            orders = Orders(
                report_after_s=_PACE_S, cpu_wait_s=stage.usage.cpu_wait_s(), abandon=death, died=bool(death)
            )
            report = await worker.exchange(orders)
            problem, rehearsal.heard_s = report.cut_off or report.fatal, report.heard_s
            try:
                stage.check()
                if report.dead:
                    raise ApplicationFailed(report.dead, "hang", output=stage.last_output())
            except ApplicationFailed as error:
                if not outlive:
                    raise
                rehearsal.death = rehearsal.death or error
        if problem is not None:
            raise NoVerdict(problem)
        return working.result()
    finally:
        working.cancel()
        await asyncio.gather(working, return_exceptions=True)
        await worker.close()


def width_of(plan: Plan) -> int:
    """How many cases can be played at once."""
    if plan.loaded.formats and plan.loaded.formats.one_at_a_time():
        return 1
    return min(_WIDEST, plan.options.concurrency or plan.loaded.suite.run.concurrency, len(plan.identities) or _WIDEST)
