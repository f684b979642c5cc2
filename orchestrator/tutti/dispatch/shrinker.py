"""Shrinks a run's findings when its scenarios have ended, one for each cause that is known so far."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial

from tutti.dispatch.inquest import Inquest
from tutti.dispatch.rehearsal import SHRINKING, Rehearsal, rehearse
from tutti.errors import ApplicationFailed
from tutti.results.causes import leaders
from tutti.results.recorder import Recorder
from tutti.shrinking.playback import Replay
from tutti.shrinking.search import Search
from tutti_agents.choices import Case
from tutti_agents.judge import STALLED, Defect, Evidence

_MOST_SHRUNK = 10  # findings at once
_UNDERSTUDIES = 3
_BY_COUNTING = (Defect.UNANSWERED, Defect.UNWANTED)


class Shrinker:
    def __init__(self, inquest: Inquest, recorder: Recorder) -> None:
        self._inquest, self._recorder, self._totals = inquest, recorder, recorder.tally.totals
        self._plan, self._budget_s = inquest.stage.plan, inquest.stage.plan.loaded.suite.run.shrink_for
        self._cases: dict[str, Case | None] = {}  # of those that have been taken up

    def run(self) -> None:
        """A window that is measured explains many findings, so those that it might are left for a second round."""
        failures, keys = self._totals.failures, self._waiting()
        if not keys:
            return
        self._recorder.note(f"Shrinking for about {self._budget_s:g} s; --no-shrink skips this")
        gap = next((key for key in keys if failures[key].evidence == Evidence.GAP), None)
        self._shrink([key for key in keys if gap in (None, key) or failures[key].defect not in _BY_COUNTING])
        self._shrink([*self._waiting(), *self._understudies()])
        untrue = [
            key for key in leaders(self._totals) if self._cases.get(key) and failures[key].defect == Defect.UNTRUE
        ]
        if len(untrue) > 1:
            self._inquest.is_dead = bool(self._plan.applications)  # what other sessions have left in it must go
            self._inquest.revive()
            rehearse(self._inquest.stage, partial(self._play_each_alone, untrue), SHRINKING)

    def _waiting(self) -> list[str]:
        failures = self._totals.failures
        keys = (
            key for key in leaders(self._totals) if key not in self._cases and failures[key].first_index is not None
        )
        return sorted((key for key in keys if not failures[key].is_death()), key=lambda key: -failures[key].count)

    def _understudies(self) -> list[str]:
        """Where a finding did not come back, the commonest of the kinds that it absorbs may."""
        failures, found = self._totals.failures, []
        for key, absorbed in leaders(self._totals).items():
            if failures[key].flaky and not failures[key].shrunk:
                others = (each for each in absorbed if each not in self._cases and not each.startswith(STALLED))
                found += sorted(others, key=lambda each: -failures[each].count)[:_UNDERSTUDIES]
        return found

    def _shrink(self, keys: Sequence[str]) -> None:
        searches, until_s = {}, time.monotonic() + self._budget_s
        deadly = [task for cause in self._inquest.known for task in cause.culprit.case.tasks()[-1:]]
        for key in keys[:_MOST_SHRUNK]:
            self._cases[key] = case = self._case(key)
            if case is not None:
                outputs = clues.outputs[:1] if (clues := self._totals.clues.get(key)) else []
                searches[key] = Search(key.removeprefix(STALLED), case, self._plan.loaded.model, outputs, deadly)
        while searches and time.monotonic() < until_s:
            self._inquest.revive()
            try:
                rehearse(self._inquest.stage, partial(self._search, searches, until_s), SHRINKING)
            except ApplicationFailed:
                self._inquest.is_dead = True

    def _case(self, key: str) -> Case | None:
        """A finding of 0.1.0 has no clues."""
        finding, clues = self._totals.failures[key], self._totals.clues.get(key)
        any_like, listen_s = (clues.is_uniform, clues.listen_s) if clues else (False, None)
        found = self._recorder.store.failure(key.removeprefix(STALLED), finding.first_index, any_like=any_like)
        if found is None or (self._plan.setup.scenario_duration_s and not found[1]):
            return None
        plan = self._plan
        return Case(plan.setup.seed, *found, linger_s=plan.linger_for(listen_s), stays=plan.is_heartbeat(finding.task))

    async def _search(self, searches: dict[str, Search], until_s: float, rehearsal: Rehearsal) -> None:
        """Each is taken out when it has ended."""

        async def search(key: str, width: int) -> None:
            finding, is_stall = self._totals.failures[key], key.startswith(STALLED)
            if not is_stall or await self._fails(key, rehearsal):  # most stalls are no scenario's doing
                shrunk, recurrence = await searches[key].run(rehearsal, until_s - time.monotonic(), width)
                flaky = recurrence if recurrence.came_back < recurrence.tries else None
                finding.shrunk, finding.flaky = (None, None) if is_stall and flaky else (shrunk, flaky)
            del searches[key]

        await asyncio.gather(*(search(key, max(1, rehearsal.width // len(searches))) for key in list(searches)))

    async def _play_each_alone(self, keys: Sequence[str], rehearsal: Rehearsal) -> None:
        failures = self._totals.failures
        for key in sorted(keys, key=lambda key: len(self._simplest(key).steps)):
            if not await self._fails(key, rehearsal):
                self._totals.clues[key].needs_others = True
                if (shrunk := failures[key].shrunk) is not None:
                    shrunk.needs.append("others")

    def _simplest(self, key: str) -> Case:
        case = shrunk.case if (shrunk := self._totals.failures[key].shrunk) else self._cases[key]
        assert case is not None
        return case

    async def _fails(self, key: str, rehearsal: Rehearsal) -> bool:
        return (await rehearsal.play(Replay(self._simplest(key)))).kind() == key.removeprefix(STALLED)
