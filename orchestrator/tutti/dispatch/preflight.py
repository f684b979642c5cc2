"""Before any worker starts: is the broker usable, and does the application answer?"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from tutti.dispatch.plan import Plan
from tutti.errors import NoVerdict
from tutti_agents.oracles import in_words
from tutti_agents.worker import Worker


async def preflight(plan: Plan, start_applications: Callable[[], None], check: Callable[[], None]) -> None:
    """The broker is tried first, so that its refusal is not reported as the crash of an application."""
    probing = asyncio.create_task(_probe(plan, start_applications))
    try:
        while not probing.done():
            await asyncio.wait([probing], timeout=0.05)
            check()
        probing.result()
    finally:
        probing.cancel()
        await asyncio.gather(probing, return_exceptions=True)


async def _probe(plan: Plan, start_applications: Callable[[], None]) -> None:
    brief, worker = plan.brief(0), Worker()
    wiring = replace(brief.wiring, connections=1, per_scenario=False)
    try:
        if problem := await worker.open(replace(brief, group=f"{plan.setup.run}p", wiring=wiring)):
            raise NoVerdict(problem)
        start_applications()
        if (problem := await worker.await_application()) is not None:
            raise NoVerdict(f"the application never became ready: {problem}" if problem else _silence(plan))
    finally:
        await worker.close()


def _silence(plan: Plan) -> str:
    waited = in_words(plan.ready_timeout_s())
    if plan.applications:
        return (
            f"the application never became ready: it did not answer `start` on {plan.endpoint.url} in {waited} "
            "(`[run] ready_timeout` allows more)"
        )
    fix = "start it" if not plan.private_broker else "name the application's broker with --broker"
    fix += ", or give the suite an [app.NAME] command"
    return f"no application answered `start` on {plan.endpoint.url} in {waited}: {fix}"
