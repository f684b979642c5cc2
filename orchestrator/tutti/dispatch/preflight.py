"""Before any worker starts: is the broker usable, and does the application answer?"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from tutti.dispatch.plan import Plan
from tutti.errors import NoVerdict
from tutti_agents.oracles import in_words
from tutti_agents.switchboard import Switchboard
from tutti_agents.transport.connection import TransportError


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
    board = Switchboard(f"{plan.setup.run}p", replace(plan.wiring(), connections=1))
    try:
        await board.open()
        start_applications()
        if not await board.knock():
            raise NoVerdict(board.fatal or _silence(plan))
    except TransportError as error:
        raise NoVerdict(str(error)) from None
    finally:
        await board.close()


def _silence(plan: Plan) -> str:
    waited = in_words(plan.loaded.suite.run.ready_timeout)
    if plan.applications:
        return (
            f"the application never became ready: it did not answer `start` on {plan.endpoint.url} in {waited} "
            "(`[run] ready_timeout` allows more)"
        )
    fix = "start it" if not plan.private_broker else "name the application's broker with --broker"
    fix += ", or give the suite an [app.NAME] command"
    return f"no application answered `start` on {plan.endpoint.url} in {waited}: {fix}"
