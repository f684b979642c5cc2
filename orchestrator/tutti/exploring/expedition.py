"""Sends browsers through a web page. They share what the search has learned, the steps and the findings."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

from tutti.errors import Interrupted, NoVerdict
from tutti.exploring.bookmark import Bookmark
from tutti.exploring.logbook import Logbook
from tutti.exploring.seat import Seat
from tutti.exploring.tab import PATIENCE_S
from tutti_agents.explorer import CRASH, RESTART, Move, Ranking, Search

_MOST_REPLACED = 3  # of each browser
_STEP_S = 3 * PATIENCE_S  # a fresh start may take two of those, and still be the page's fault


class Expedition:
    def __init__(
        self,
        seats: Sequence[Seat],
        logbook: Logbook,
        bookmark: Bookmark,
        ranking_for: Callable[[Random], Ranking],
        check: Callable[[], None],
    ) -> None:
        self._seats = seats
        self._logbook = logbook
        self._bookmark = bookmark
        self._ranking_for = ranking_for
        self._check = check
        self._acting: set[int] = set()  # browsers, each of which holds one of the steps

    async def explore(self, seed: int, leg: int) -> None:
        """Raises NoVerdict only if no browser could go on."""
        seeds = [seed if (leg, n) == (1, 0) else f"{seed} {leg} {n}" for n in range(len(self._seats))]
        tasks = [asyncio.create_task(self._keep_going(*each)) for each in enumerate(seeds)]
        try:
            endings = await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        if all(endings) and endings[0]:
            raise endings[0]

    async def _keep_going(self, browser: int, seed: int | str) -> NoVerdict | None:
        seat, random, ranking = self._seats[browser], Random(seed), self._ranking_for(Random(f"ranking {seed}"))
        name = f"browser {browser + 1}" if len(self._seats) > 1 else "Chromium"
        ending = NoVerdict(f"Chromium has ended or stopped answering, {_MOST_REPLACED + 1} times")
        for life in range(_MOST_REPLACED + 1):
            try:
                if life:
                    await seat.open()
                    self._logbook.mention(f"{name} ended or stopped answering, and was replaced")
                await self._walk(browser, random, ranking)
                return None
            except Interrupted:
                raise
            except Exception as error:
                self._check()
                if not isinstance(error, TimeoutError) and await seat.answers():
                    if not isinstance(error, NoVerdict):
                        raise
                    ending = error
                    break
                seat.kill()
                if not life:  # another may try what it was after, unless that is what keeps killing it
                    self._bookmark.memory.claimed.clear()
        if len(self._seats) > 1:
            self._logbook.mention(f"{name} gave up: {ending}")
        return ending

    async def _walk(self, browser: int, random: Random, ranking: Ranking) -> None:
        logbook, tab, is_new = self._logbook, self._seats[browser].tab, False
        if self._is_spent():
            return
        await self._make(browser, Move(RESTART))
        search = Search(tab.screen, ranking, random, can_restart=True, memory=self._bookmark.memory)
        try:
            logbook.arrive(browser, tab)
            while True:
                await asyncio.wait_for(logbook.take_picture(tab, ranking), _STEP_S)
                self._check()
                if self._is_spent() or (action := RESTART if is_new else search.choose()) is None:
                    return
                before, move = tab.screen, tab.move_for(action, random)
                self._acting.add(browser)
                await self._make(browser, move)
                self._acting.remove(browser)
                search.observe(action, tab.screen)
                is_new = logbook.travel(browser, before, move, tab)
        finally:
            self._acting.discard(browser)
            logbook.leave(browser)

    def _is_spent(self) -> bool:
        return self._logbook.actions + len(self._acting) >= self._bookmark.wishes.steps

    async def _make(self, browser: int, move: Move) -> None:
        seat = self._seats[browser]
        await asyncio.wait_for(seat.tab.act(move), _STEP_S)
        if any(each.kind == CRASH for each in seat.tab.troubles) and not await seat.answers():
            raise TimeoutError  # for which the page is not to blame
        self._logbook.count_refused(sum((each.refused() for each in self._seats), Counter()))
