"""The results that a worker has yet to report, cut down to what the orchestrator will keep."""

from tutti_agents.judge import Result, Verdict
from tutti_agents.totals import Sums

_SENT_WHOLE = 25  # of each kind of result; and always that of its lowest scenario
_SUSPECT_MESSAGES = 10
_UNDECIDED = "the only check of its kind so far had a gap within the guard band of the window's edge"


class Outbox:
    def __init__(self, sums: Sums) -> None:
        self._sums = sums
        self.results: list[Result] = []
        self.passed: list[int] = []
        self._told: dict[str, tuple[int, int]] = {}  # by kind of result: how many, and the lowest scenario
        self._decided: set[str] = set()  # checks that have passed at least once

    def insist(self, passed: Result, *, may_retry: bool) -> None:
        """A run cannot pass with a check that was never decided, so the scenario has another try at it."""
        if undecided := set(passed.undecided) - self._decided - self._sums.passed_checks.keys():
            if may_retry:
                passed.verdict, passed.cause, passed.record = Verdict.INCONCLUSIVE, _UNDECIDED, None
            else:
                self._sums.undecided |= undecided

    def add(self, result: Result, *, detail: bool, after_death: bool) -> None:
        """With `detail`, a pass is reported by more than its index."""
        if result.verdict is not Verdict.INCONCLUSIVE and not result.interim and (result.truncated or result.excused):
            self._sums.counts.update(truncated=result.truncated, excused=result.excused)
        sent, lowest = self._told.get(key := result.key(), (0, result.job.scenario))
        self._told[key] = sent + 1, min(lowest, result.job.scenario)
        if result.disrupted and after_death:  # any of them may be to blame
            result.trace, result.record = result.trace[-_SUSPECT_MESSAGES:], None
        elif sent >= _SENT_WHOLE and result.job.scenario >= lowest:
            result.trace, result.steps, result.record = [], (), None
            result.path = result.path if result.disrupted else None
        if result.verdict is Verdict.PASSED:
            self.passed.append(result.job.scenario)
        if result.verdict is not Verdict.PASSED or detail or result.track:
            self.results.append(result)

    def take(self) -> tuple[list[Result], list[int]]:
        """Before the sums are drained."""
        self._decided.update(self._sums.passed_checks)
        taken, self.results, self.passed = (self.results, self.passed), [], []
        return taken
