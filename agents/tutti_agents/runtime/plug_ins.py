"""Adapts a simulator that overrides `play`. That may await anything, so it alone gets a task."""

import asyncio
from collections.abc import Callable
from types import SimpleNamespace

from tutti_agents.user import Play
from tutti_simulators.simulator import Block


async def run_play(play: Play, wake: Callable[[], None]) -> None:
    async def emit(block: Block, start_s: float) -> float:
        left: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        play.emit(block, start_s + block.duration_s).then = lambda at_s: None if left.done() else left.set_result(at_s)
        wake()
        return await left

    try:
        play.outcome = await play.simulator.play(play.block, SimpleNamespace(emit=emit), play.end_s)
    except Exception as error:
        play.outcome = error
    wake()
