"""Follows a finding's path again, and makes it shorter."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tutti.results.summary import Finding, Recurrence
from tutti_agents.explorer import Move, Trouble

if TYPE_CHECKING:
    from tutti.exploring.tab import Tab

_TRIES = 3
Path = list[Move]
Attempt = Callable[[Path], Awaitable[Path | None]]


async def follow(
    tab: "Tab", path: Sequence[Move], wanted: Trouble, make: Callable[[Move], Awaitable[None]] | None = None
) -> Path | None:
    """From a fresh start. Returns the moves that were made until the trouble came, or None if it did not.

    A move that the screen does not offer is left out.
    """
    await tab.start()
    made, left = Path(), iter(path)
    while wanted.signature() not in (each.signature() for each in tab.troubles):
        if (move := next((each for each in left if tab.screen.find(each.action.key())), None)) is None:
            return None
        await (make or tab.act)(move)
        made.append(move)
    return made


async def shorten(path: Path, attempt: Attempt, keep: Callable[[Path], None]) -> None:
    """Leaves out ever smaller stretches, until no single move can go. `keep` gets each shorter path."""
    size = max(1, len(path) // 2)
    while path:
        length, end = len(path), len(path) - 1  # the last move is the one that brings it on
        while end > 0:
            start = max(0, end - size)
            if (shorter := await attempt([*path[:start], *path[end:]])) is not None:
                keep(path := shorter)
            end = min(start, len(path) - 1)
        if size == 1 and len(path) == length:
            return
        size = max(1, size // 2)


async def shorten_path(
    tab: "Tab", finding: Finding, budget_s: float, check: Callable[[], None], hint: Path | None = None
) -> None:
    """The finding keeps the shortest path that was seen to bring it on, or is marked flaky."""
    trouble = Trouble(finding.task, finding.got)

    async def attempt(path: Path) -> Path | None:
        check()
        return await follow(tab, path, trouble)

    with suppress(TimeoutError):
        async with asyncio.timeout(budget_s):
            path, misses = None if hint is None else await attempt(hint), 0
            while path is None and misses < _TRIES:
                path = await attempt(finding.path or [])
                misses += path is None
            if misses:
                finding.flaky = Recurrence(came_back=path is not None, tries=misses + (path is not None))
            if path is not None:
                finding.path = path
                await shorten(path, attempt, lambda shorter: setattr(finding, "path", shorter))
