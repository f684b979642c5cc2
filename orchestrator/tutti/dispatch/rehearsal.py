"""A worker in this process, which plays single cases as they are asked for."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import count
from typing import TypeVar

from tutti.dispatch.stage import Stage
from tutti.errors import NoVerdict
from tutti.shrinking.playback import Replay
from tutti_agents.judge import Job, Result, Verdict
from tutti_agents.runtime import ERRAND_ATTEMPT, Orders, Worker

T = TypeVar("T")
SAVED, SHRINKING = "c", "k"
_WIDEST = 200
_APART_S = 0.003  # between starts, as a burst of them would make every gap doubtful


class Rehearsal:
    def __init__(self, worker: Worker, width: int) -> None:
        self.width = width  # how many cases can be played at once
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


def rehearse(stage: Stage, work: Callable[[Rehearsal], Awaitable[T]], name: str, *, lasting: bool = False) -> T:
    """`name` keeps its sessions apart from those of any other rehearsal on this stage."""
    return stage.run(_rehearse(stage, work, name, lasting))


async def _rehearse(stage: Stage, work: Callable[[Rehearsal], Awaitable[T]], name: str, lasting: bool) -> T:
    plan, worker, formats = stage.plan, Worker(), stage.plan.loaded.formats
    brief = plan.brief(0, 0, plan.identities, math.inf)
    lasting_s = brief.lasting_s if lasting else None
    brief = replace(brief, group=brief.group + name, ramps=(), lasting_s=lasting_s, keep_going=False)
    width = min(_WIDEST, plan.options.concurrency or plan.loaded.suite.run.concurrency, len(plan.identities) or _WIDEST)
    width = 1 if formats and formats.one_at_a_time() else width
    problem = await worker.open(brief)
    working = asyncio.ensure_future(work(Rehearsal(worker, width)))
    try:
        while problem is None and not working.done():
            report = await worker.exchange(Orders(cpu_wait_s=stage.usage.cpu_wait_s()))
            stage.check()
            problem = report.cut_off or report.fatal
        if problem is not None:
            raise NoVerdict(problem)
        return working.result()
    finally:
        working.cancel()
        await asyncio.gather(working, return_exceptions=True)
        await worker.close()
