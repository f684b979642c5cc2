"""Before any worker starts: is the broker usable, and does the application answer?"""

import asyncio
import math
from collections.abc import Callable
from dataclasses import replace

from tutti.dispatch.plan import Plan
from tutti.errors import NoVerdict
from tutti_agents.judge import in_words
from tutti_agents.runtime import Worker


async def preflight(plan: Plan, start_applications: Callable[[], None], check: Callable[[], None]) -> set[str]:
    """The broker is tried first, so that its refusal is not reported as the crash of an application.

    Returns what the probes have seen, as in `Sums.seen`.
    """
    probing = asyncio.create_task(_probe(plan, start_applications))
    try:
        while not probing.done():
            await asyncio.wait([probing], timeout=0.05)
            check()
        return probing.result()
    finally:
        probing.cancel()
        await asyncio.gather(probing, return_exceptions=True)


async def _probe(plan: Plan, start_applications: Callable[[], None]) -> set[str]:
    workers: list[Worker] = []
    seen: set[str] = set()
    try:
        for number in range(len(plan.endpoints)):
            brief = plan.brief(number, number, plan.identities, math.inf)
            wiring = replace(brief.wiring, connections=1, per_scenario=False)
            workers.append(Worker())
            if problem := await workers[-1].open(replace(brief, group=f"{brief.group}p", wiring=wiring)):
                raise NoVerdict(problem)
        start_applications()
        for worker, endpoint in zip(workers, plan.endpoints, strict=True):
            if (problem := await worker.await_application()) is not None:
                raise NoVerdict(
                    f"the application never became ready: {problem}" if problem else _silence(plan, endpoint.url)
                )
    finally:
        for worker in reversed(workers):
            seen |= (await worker.close()).seen
    return seen


def _silence(plan: Plan, url: str) -> str:
    waited = in_words(plan.ready_timeout_s())
    if plan.applications:
        return (
            f"the application never became ready: it did not answer `start` on {url} in {waited} "
            "(`[run] ready_timeout` allows more)"
        )
    fix = "start it" if not plan.private_broker else "name the application's broker with --broker"
    fix += ", or give the suite an [app.NAME] command"
    return f"no application answered `start` on {url} in {waited}: {fix}"
