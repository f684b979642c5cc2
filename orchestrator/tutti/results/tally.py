"""Adds up the stream of results, in memory that does not grow with the run."""

import time
from collections import Counter, deque
from collections.abc import Callable
from pathlib import Path

from tutti.errors import ApplicationFailed
from tutti.results import findings
from tutti.results.batch import Batch
from tutti.results.conditions import exercised
from tutti.results.coverage import Goals, Item
from tutti.results.summary import Exercised, Incident, Setup, Stretch, Summary
from tutti.results.timeline import Timeline
from tutti.results.totals import Totals
from tutti.results.trends import find_trends
from tutti.results.verdict import Ending, conclude
from tutti.suite.loading import Loaded
from tutti_agents.explorer import CRASH
from tutti_agents.judge import Result, Stall, Verdict
from tutti_agents.runtime import DROPPED
from tutti_agents.totals import Sums

_INCIDENTS_KEPT = 100
_CAUSES_KEPT = 100
_STALLS_KEPT = 100
_SUSPECTS_KEPT = 1000


class Tally:
    def __init__(
        self,
        setup: Setup,
        loaded: Loaded,
        folder: Path,
        totals: Totals | None = None,
        timeline: Timeline | None = None,
    ) -> None:
        self.setup = setup
        self.totals = totals or Totals()
        self.timeline = timeline or Timeline()
        self.app_memory: Callable[[], int | None] = lambda: None
        self.active = 0
        self.held_back_at_s = -1e9
        self._loaded, self._model = loaded, loaded.model
        fused_away = [modality for modality, each in loaded.simulators.items() if each.level == "task"]
        self._goals, self._met = Goals(loaded.model.program, fused_away, loaded.rows), Counter[Item]()
        self._keys_met = 0
        self._conditions: tuple[int, list[Exercised]] = -1, []  # by how many evaluations
        self._folder = folder
        self._began_s = time.monotonic() - self.totals.wall_s
        self._fresh = Sums()  # not yet in the totals or the timeline
        self._latest: dict[int, tuple[int, int]] = {}  # by worker: scenarios now, and the most since it last reported
        self._peaks, self._has_begun = 0, False
        self._suspects: deque[Result] = deque(maxlen=_SUSPECTS_KEPT)  # of having ended the application
        self._trends = find_trends(self.timeline.intervals)

    def elapsed_s(self) -> float:
        return time.monotonic() - self._began_s

    def add(self, batch: Batch) -> None:
        totals, report = self.totals, batch.report
        totals.played_s, self._has_begun = batch.at_s, True
        self._fresh.merge(report.sums)
        totals.answered = totals.answered or report.answered
        for counts in (totals.counts, self.timeline.counts):
            counts[Verdict.PASSED] += len(report.passed)
        for result in batch.retried:
            totals.counts["retried"] += result.job.attempt == 0
            self._add_cause(result)
        for result in batch.final:
            if result.verdict is not Verdict.PASSED:
                self._add_result(result)
            if result.stall is not None and result.stall.waits > 1:
                self._add_stall(result.stall, batch.at_s - report.now_s)
        if batch.worker is not None:
            self._add_worker(batch.worker, batch)
        if batch.incident is not None:
            incident = Incident(at_s=round(batch.at_s, 1), message=batch.incident, scenarios=batch.affected)
            incident.restart = batch.restart
            totals.incidents = [*totals.incidents, incident][-_INCIDENTS_KEPT:]
        if self.timeline.is_due(batch.at_s):
            self._close_interval()
        if self.setup.steered and not totals.enough:
            self._see_if_enough()

    def add_case(self, name: str, verdict: str, result: Result) -> None:
        self.totals.cases[name] = verdict
        if verdict == Verdict.FAILED:
            finding = findings.of_result(self._model.source, result)
            self.totals.failures[f"case {name}"] = finding.model_copy(update={"first_index": None, "case": name})

    def summary(self, ending: Ending = None, *, running: bool = False) -> Summary:
        self._fold()
        if not running and self.totals.played_s > self.timeline.start_s():
            self._close_interval()
        if isinstance(ending, ApplicationFailed) and self._has_begun:
            suspects = [each for each in self._suspects if each.cause == str(ending)]
            unsolved = findings.death(self._model.program.root, ending, None)
            self.totals.failures[CRASH] = findings.crash(ending, suspects) if suspects else unsolved
        self.totals.wall_s = round(self.elapsed_s(), 2)
        return conclude(
            self.setup,
            self._loaded,
            self._folder,
            self.totals,
            self._trends,
            self._goals,
            self._exercised(),
            ending,
            running=running,
        )

    def _add_worker(self, worker: int, batch: Batch) -> None:
        totals, report = self.totals, batch.report
        active, peak = self._latest.pop(worker, (0, 0))
        if report.peak or report.active:
            self._latest[worker] = report.active, report.peak
        self.active, self._peaks = self.active + report.active - active, self._peaks + report.peak - peak
        totals.peak = max(totals.peak, min(self._peaks, self.setup.concurrency))
        self.timeline.note_active(self.active)
        totals.counts["workers lost"] += batch.worker_lost
        if report.held_back_s:
            totals.held_back_s[worker] = totals.held_back_s.get(worker, 0) + report.held_back_s
            self.held_back_at_s = batch.at_s
        if batch.node is not None:
            totals.nodes[batch.node.address] = batch.node

    def _add_result(self, result: Result) -> None:
        totals = self.totals
        for counts in () if result.interim else (totals.counts, self.timeline.counts):
            counts[result.verdict] += 1
        if result.violation is not None:
            self.timeline.counts["failures"] += 1
            findings.add_failure(self._model.source, totals, result)
        elif result.verdict is Verdict.ERRORED:
            findings.add_error(self._model.source, totals.errors, result)
        elif result.verdict is Verdict.INCONCLUSIVE:
            totals.counts["dropped"] += result.cause == DROPPED
            self._fresh.undecided.update(result.undecided)
            self._add_cause(result)

    def _add_stall(self, stall: Stall, offset_s: float) -> None:
        """Each worker sees it a little differently."""
        start_s, end_s, stalls = max(0.0, stall.start_s + offset_s), stall.end_s + offset_s, self.totals.stalls
        known = next((each for each in stalls if each.start_s < end_s and start_s < each.start_s + each.length_s), None)
        if known is None:
            stalls += [known := Stretch(start_s=start_s, length_s=0, scenarios=0)] * (len(stalls) < _STALLS_KEPT)
        start_s, end_s = min(start_s, known.start_s), max(end_s, known.start_s + known.length_s)
        known.start_s, known.length_s, known.scenarios = (
            round(start_s, 2),
            round(end_s - start_s, 2),
            known.scenarios + 1,
        )

    def _add_cause(self, result: Result) -> None:
        if result.disrupted and result.path and result.unanswered_s is not None:
            self._suspects.append(result)
        causes = self.totals.causes
        causes[result.cause if result.cause in causes or len(causes) < _CAUSES_KEPT else "of other causes"] += 1

    def _see_if_enough(self) -> None:
        self._fold()
        totals, covered = self.totals, self.totals.sums.covered
        ended = sum(totals.counts[verdict] for verdict in Verdict)
        if len(covered) > self._keys_met:
            met, self._keys_met = self._goals.met(covered), len(covered)
            totals.last_gain, self._met = ended if len(met) > len(self._met) else totals.last_gain, met
        totals.enough = self._goals.why_stop(self._met, ended, totals.last_gain)

    def _exercised(self) -> list[Exercised]:
        if len(evaluations := self.totals.sums.evaluations) > self._conditions[0]:
            self._conditions = len(evaluations), exercised(self._model.program.decisions, evaluations)
        return self._conditions[1]

    def _fold(self) -> None:
        fresh = self._fresh.drain()
        self.totals.sums.merge(fresh)
        self.timeline.sums.merge(fresh)

    def _close_interval(self) -> None:
        self._fold()
        self.timeline.close(self.totals.played_s, self.app_memory())
        self._trends = find_trends(self.timeline.intervals)
