"""One arm on one application with one seed, and the file that keeps such runs."""

import asyncio
import time
import traceback
from pathlib import Path

from pydantic import BaseModel

from benchmarks.web.applications import Application
from benchmarks.web.arms import search
from benchmarks.web.gremlins import GREMLINS, gremlins
from benchmarks.web.metering import opened

EVERY = 10  # actions between two counts
_PATIENCE_S = 120  # for one action


class Run(BaseModel):
    application: str
    arm: str
    seed: int
    actions: int  # that were asked for
    reach: list[int] = []  # on loading, and after every ten actions
    defects: dict[str, int] = {}  # the number of the action at which each first showed
    moves: list[str] = []
    wall_s: float = 0
    failure: str = ""

    def key(self) -> tuple[str, str, int]:
        return self.application, self.arm, self.seed

    def reach_at(self, actions: int) -> int:
        """A run that failed stays where it had got to."""
        return (self.reach[: actions // EVERY + 1] or [0])[-1]


async def _explore(application: Application, run: Run) -> None:
    async with opened(application) as tab:
        run.reach.append(await tab.reach())
        moves = gremlins(tab, run.seed) if run.arm == GREMLINS else search(tab, run.arm, run.seed)
        for number in range(1, run.actions + 1):
            async with asyncio.timeout(_PATIENCE_S):
                run.moves.append(await anext(moves))
            run.defects = dict.fromkeys(tab.markers, number) | run.defects
            if number % EVERY == 0:
                run.reach.append(await tab.reach())


def perform(application: Application, run: Run) -> Run:
    began_s = time.monotonic()
    try:
        asyncio.run(_explore(application, run))
    except Exception:
        run.failure = traceback.format_exc()
    run.wall_s = round(time.monotonic() - began_s, 1)
    return run


def read_runs(file: Path) -> dict[tuple[str, str, int], Run]:
    """A later line replaces an earlier one of the same run."""
    lines = file.read_bytes().splitlines() if file.exists() else []
    return {run.key(): run for run in map(Run.model_validate_json, lines)}
