"""The one account that an exploration's browsers keep. A scenario lasts from a browser's fresh start until its next."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tutti.exploring.bookmark import Bookmark, Outing
from tutti.results.batch import Batch
from tutti.results.recorder import Recorder
from tutti_agents.explorer import CRASH, RESTART, SERVER_ERROR, UNCAUGHT_ERROR, Atlas, Move, Ranking, Screen, Trouble
from tutti_agents.judge import Job, Result, Troubles, Verdict
from tutti_agents.program import Property
from tutti_agents.runtime import Report
from tutti_agents.totals import Sums, check_key

if TYPE_CHECKING:
    from tutti.exploring.tab import Tab

_MOST_TASKS = 10_000  # that a scenario keeps


@dataclass(slots=True)
class _Walk:
    index: int
    outing: Outing
    started_s: float = field(default_factory=time.monotonic)
    path: list[Move] = field(default_factory=list)
    screens: list[str] = field(default_factory=list)  # before each move of the path


class Logbook:
    """Each entry is made at once, so that every commit finds the totals and the bookmark at the same action."""

    def __init__(self, recorder: Recorder, bookmark: Bookmark) -> None:
        self.recorder, self._bookmark, self._totals = recorder, bookmark, recorder.tally.totals
        atlas = self._totals.sums.atlas
        self.actions = atlas.actions
        self._refused = Counter(atlas.refused)  # before it was resumed
        self._pictured = Atlas(sights=dict(atlas.sights))
        self._began_s = time.monotonic() - self._totals.played_s
        self._walks: dict[int, _Walk] = {}  # by browser
        self._sums, self._results = Sums(), list[Result]()
        self._troubles = Troubles()
        for finding in self._totals.failures.values():
            self._troubles.violation(Trouble(finding.task, finding.got))
        recorder.store.bookmark = bookmark.model_dump_json

    def resume(self) -> None:
        """Scenarios that were cut off end as they stood, as their browsers have gone."""
        for index in list(self._bookmark.outings):
            self._end_scenario(index)
        self._totals.legs += 1
        self.mention("the run was resumed")

    def mention(self, incident: str) -> None:
        self._record(None, incident)

    def arrive(self, browser: int, tab: "Tab") -> None:
        self._begin_scenario(browser)
        self._sums.atlas.arrive(tab.screen, starting=True)
        self._judge(browser, tab, tab.screen)

    def travel(self, browser: int, before: Screen, move: Move, tab: "Tab") -> bool:
        """Whether a new finding came that a fresh start would not bring again."""
        self.actions += 1
        self._sums.atlas.travel(before, move, tab.screen)
        walk = self._walks[browser]
        walk.outing.duration_s = time.monotonic() - walk.started_s
        if move.action is RESTART:
            self._end_scenario(walk.index)
            self._begin_scenario(browser)
            self._judge(browser, tab, tab.screen)
            return False
        walk.path.append(move)
        walk.screens.append(before.key)
        walk.outing.tasks += [str(move)] * (len(walk.path) <= _MOST_TASKS)
        return self._judge(browser, tab, before)

    def leave(self, browser: int) -> None:
        if walk := self._walks.pop(browser, None):
            self._end_scenario(walk.index)
            self._record(browser)

    def count_refused(self, refused: Counter[str]) -> None:
        """All since this leg began."""
        self._sums.atlas.refused = dict(self._refused + refused)

    async def take_picture(self, tab: "Tab", ranking: Ranking) -> None:
        screen, wants = tab.screen, self._pictured.wants_sight_of
        if wants(screen) and (picture := await tab.picture()) and wants(screen):  # another browser may have been first
            name = f"screen-{len(self._pictured.sights) + 1}.jpg"
            with suppress(OSError):  # the store, which is written next, reports a full disk
                (self.recorder.folder.path / name).write_bytes(picture)
            for atlas in (self._pictured, self._sums.atlas):
                atlas.see(screen, ranking(screen.view, ()).where, name)

    def _judge(self, browser: int, tab: "Tab", screen: Screen) -> bool:
        sums, walk, direct, is_new = self._sums, self._walks[browser], self._bookmark.direct, False
        for trouble in {each.signature(): each for each in tab.troubles}.values():
            if trouble.kind == UNCAUGHT_ERROR and tab.refused_now:
                cause = (
                    f"an uncaught error came with a refused request to {tab.refused_now[0]}, which --allow lets through"
                )
                sums.doubted_checks[cause] += 1
                continue
            result = Result(Job(walk.index), "", Verdict.FAILED, interim=True, path=list(walk.path))
            result.violation = self._troubles.violation(trouble)
            result.nearby = [trouble.detail] * bool(trouble.detail)
            if result.kind() not in direct:
                direct[result.kind()], is_new = _without_loops(walk.path, walk.screens), True
            self._results.append(result)
            walk.outing.has_failed = True
            sums.atlas.mark(screen)
        for kind in (UNCAUGHT_ERROR, SERVER_ERROR, CRASH) if walk.path else ():  # loading alone tests nothing
            if all(each.kind != kind for each in tab.troubles):
                sums.passed_checks[check_key(kind, Property.INVARIANT)] += 1
        self._record(browser)
        if is_new:
            self.recorder.commit()
        return is_new

    def _begin_scenario(self, browser: int) -> None:
        position = self._totals.position
        self._walks[browser] = _Walk(position.next, self._bookmark.outings.setdefault(position.next, Outing()))
        position.next += 1

    def _end_scenario(self, index: int) -> None:
        outing = self._bookmark.outings.pop(index)
        verdict = Verdict.FAILED if outing.has_failed else Verdict.PASSED
        self._results.append(Result(Job(index), "", verdict, outing.tasks, duration_s=outing.duration_s))

    def _record(self, browser: int | None, incident: str | None = None) -> None:
        results, self._results, active = self._results, [], int(browser in self._walks)
        passed = [each.job.scenario for each in results if each.verdict is Verdict.PASSED]
        report = Report(passed=passed, sums=self._sums.drain(), active=active, peak=active)
        self.recorder.record(Batch(time.monotonic() - self._began_s, browser, report, results, incident=incident))


def _without_loops(path: list[Move], screens: list[str]) -> list[Move]:
    last_visits, direct, at = {screen: number for number, screen in enumerate(screens)}, [], 0
    while at < len(path):
        direct.append(path[at := last_visits[screens[at]]])
        at += 1
    return direct
