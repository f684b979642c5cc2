"""Tutti's search under a named ranking."""

from collections.abc import AsyncIterator
from random import Random
from typing import cast, get_args

from tutti.exploring.tab import Tab
from tutti_agents.explorer.curiosity import Curiosity
from tutti_agents.explorer.memory import Control, Memory
from tutti_agents.explorer.rankings import ranking_named
from tutti_agents.explorer.screens import RESTART
from tutti_agents.explorer.search import Search
from tutti_agents.explorer.views import Name


class _Noting(Curiosity):
    def __init__(self, memory: Memory, lessons: list[list[float]]) -> None:
        super().__init__(memory)
        self._lessons = lessons

    def learn(self, control: Control, last: Control | None, gain: float) -> None:
        self._lessons.append([gain, *(round(float(each), 3) for each in self.describe(control, last))])
        super().learn(control, last, gain)


async def search(tab: Tab, ranking: str, seed: int, lessons: list[list[float]]) -> AsyncIterator[str]:
    """Takes one action each time that it is asked, and says which. A lesson is an action's gain, and its features."""
    if ranking not in get_args(Name):
        raise ValueError(f"there is no ranking {ranking}")
    random, memory = Random(seed), Memory()
    explorer = Search(tab.screen, ranking_named(cast(Name, ranking), random), random, can_restart=True, memory=memory)
    if isinstance(explorer.taste, Curiosity):
        explorer.taste = _Noting(memory, lessons)
    while True:
        action = explorer.choose() or RESTART
        await tab.act(move := tab.move_for(action, random))
        explorer.observe(action, tab.screen)
        yield str(move)
