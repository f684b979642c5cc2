"""Explores a web page as a run. A scenario lasts from a fresh start until the next, which each new finding brings."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from random import Random

from tutti.dispatch.web_target import PASSWORD, USERNAME
from tutti.exploring import paths
from tutti.exploring.tab import Tab
from tutti.results.batch import Batch
from tutti.results.recorder import Recorder
from tutti.results.summary import Finding, Recurrence
from tutti_agents.explorer import (
    CRASH,
    RESTART,
    SERVER_ERROR,
    UNCAUGHT_ERROR,
    Atlas,
    Move,
    Ranking,
    Screen,
    Search,
    Trouble,
)
from tutti_agents.judge import Job, Result, Troubles, Verdict
from tutti_agents.program import Property
from tutti_agents.runtime import Mask, Report, secret_pattern
from tutti_agents.totals import Sums, check_key

_MOST_SHORTENED = 10
_TRIES = 3


class Expedition:
    def __init__(self, tab: Tab, ranking: Ranking, seed: int, recorder: Recorder, check: Callable[[], None]) -> None:
        self._tab = tab
        self._ranking = ranking
        self._random = Random(seed)
        self._recorder = recorder
        password = os.environ.get(PASSWORD)
        self._mask = Mask(password and secret_pattern(password, os.environ.get(USERNAME)))
        self._check = check
        self._troubles = Troubles()
        self._sums = Sums()
        self._results: list[Result] = []
        self._pictured = Atlas()
        self._began_s = self._started_s = time.monotonic()
        self._index, self._has_failed = 0, False
        self._path: list[Move] = []
        self._screens: list[str] = []  # before each move of the path
        self._direct: dict[str, list[Move]] = {}  # by kind of finding, its path without the loops

    async def explore(self, steps: int) -> None:
        tab = self._tab
        await tab.start()
        search = Search(tab.screen, self._ranking, self._random, can_restart=True)
        self._sums.atlas.arrive(tab.screen, starting=True)
        try:
            is_new = self._judge(tab.screen)
            for _ in range(steps):
                await self._take_picture()
                self._record()
                self._check()
                if (action := RESTART if is_new else search.choose()) is None:
                    break
                before, move = tab.screen, tab.move_for(action, self._random)
                if action is not RESTART:
                    self._path.append(move)
                    self._screens.append(before.key)
                await tab.act(move)
                if action is RESTART:
                    self._end_scenario()
                search.observe(action, tab.screen)
                self._sums.atlas.travel(before, move, tab.screen)
                is_new = self._judge(before if self._path else tab.screen)
        finally:
            self._end_scenario()
            self._sums.atlas.refused = dict(tab.refused)
            self._record()

    async def shorten_paths(self, budget_s: float) -> None:
        findings = list(self._recorder.tally.totals.failures.items())[:_MOST_SHORTENED]
        for kind, finding in findings:
            await shorten_path(self._tab, finding, budget_s / len(findings), self._check, self._direct.get(kind))

    def _judge(self, screen: Screen) -> bool:
        """Whether a new finding came that a fresh start would not bring again."""
        tab, sums, is_new = self._tab, self._sums, False
        for trouble in {each.signature(): each for each in tab.troubles}.values():
            if trouble.kind == UNCAUGHT_ERROR and tab.refused_now:
                cause = (
                    f"an uncaught error came with a refused request to {tab.refused_now[0]}, which --allow lets through"
                )
                sums.doubted_checks[cause] += 1
                continue
            result = Result(Job(self._index), "", Verdict.FAILED, interim=True, path=list(self._path))
            result.violation = self._troubles.violation(trouble)
            result.nearby = [trouble.detail] * bool(trouble.detail)
            if result.kind() not in self._direct:
                self._direct[result.kind()], is_new = _without_loops(self._path, self._screens), True
            self._results.append(result)
            self._has_failed = True
            sums.atlas.mark(screen)
        for kind in (UNCAUGHT_ERROR, SERVER_ERROR, CRASH) if self._path else ():  # loading alone tests nothing
            if all(each.kind != kind for each in tab.troubles):
                sums.passed_checks[check_key(kind, Property.INVARIANT)] += 1
        return is_new and bool(self._path)

    def _end_scenario(self) -> None:
        verdict, now_s = Verdict.FAILED if self._has_failed else Verdict.PASSED, time.monotonic()
        tasks = list(map(str, self._path))
        self._results.append(Result(Job(self._index), "", verdict, tasks, duration_s=now_s - self._started_s))
        self._index, self._has_failed, self._path, self._screens, self._started_s = (
            self._index + 1,
            False,
            [],
            [],
            now_s,
        )

    def _record(self) -> None:
        results, self._results = list(map(self._mask.result, self._results)), []
        passed = [each.job.scenario for each in results if each.verdict is Verdict.PASSED]
        report = Report(passed=passed, sums=self._mask.sums(self._sums.drain()), active=1, peak=1)
        self._recorder.tally.totals.position.next = self._index
        self._recorder.record(Batch(time.monotonic() - self._began_s, 0, report, results))

    async def _take_picture(self) -> None:
        screen = self._tab.screen
        if self._pictured.wants_sight_of(screen) and (picture := await self._tab.picture()):
            name = f"screen-{len(self._pictured.sights) + 1}.jpg"
            with suppress(OSError):  # the store, which is written next, reports a full disk
                (self._recorder.folder.path / name).write_bytes(picture)
            for atlas in (self._pictured, self._sums.atlas):
                atlas.see(screen, self._ranking(screen.view, ()).where, name)


def _without_loops(path: list[Move], screens: list[str]) -> list[Move]:
    last_visits, direct, at = {screen: number for number, screen in enumerate(screens)}, [], 0
    while at < len(path):
        direct.append(path[at := last_visits[screens[at]]])
        at += 1
    return direct


async def shorten_path(
    tab: Tab, finding: Finding, budget_s: float, check: Callable[[], None], hint: list[Move] | None = None
) -> None:
    """The finding keeps the shortest path that was seen to bring it on, or is marked flaky."""
    trouble = Trouble(finding.task, finding.got)

    async def attempt(path: list[Move]) -> list[Move] | None:
        check()
        return await paths.follow(tab, path, trouble)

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
                await paths.shorten(path, attempt, lambda shorter: setattr(finding, "path", shorter))
