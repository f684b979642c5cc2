"""Tutti's search under a named ranking."""

from collections.abc import AsyncIterator
from random import Random
from typing import cast, get_args

from tutti.exploring.tab import Tab
from tutti_agents.explorer.rankings import ranking_named
from tutti_agents.explorer.screens import RESTART
from tutti_agents.explorer.search import Search
from tutti_agents.explorer.views import Name


async def search(tab: Tab, ranking: str, seed: int) -> AsyncIterator[str]:
    """Takes one action each time that it is asked, and says which."""
    if ranking not in get_args(Name):
        raise ValueError(f"there is no ranking {ranking}")
    random = Random(seed)
    explorer = Search(tab.screen, ranking_named(cast(Name, ranking), random), random, can_restart=True)
    while True:
        action = explorer.choose() or RESTART
        await tab.act(move := tab.move_for(action, random))
        explorer.observe(action, tab.screen)
        yield str(move)
