"""Adds up the stream of results, in memory that does not grow with the run, and comes to the verdict."""

import time
from collections import Counter
from pathlib import Path

from tutti.errors import Interrupted, NoVerdict
from tutti.language.compiler import Compiled
from tutti.results import findings
from tutti.results.findings import Group, LoneEvents
from tutti.results.stream import Batch
from tutti.results.summary import Checks, Finding, Scenarios, Setup, Summary
from tutti_agents.histogram import Histogram
from tutti_agents.messages import Report, Result, Verdict
from tutti_agents.program import Interaction, Property, Timing

MOST_INCONCLUSIVE = 0.01


class Tally:
    def __init__(self, setup: Setup, model: Compiled, folder: Path) -> None:
        self.setup = setup
        self._model = model
        self._folder = folder
        self._began_s = time.monotonic()
        self.verdicts: Counter[Verdict] = Counter()
        self.retried = 0
        self.failures: dict[str, Group] = {}
        self.errors: dict[int, Group] = {}
        self.latest: dict[int, Report] = {}  # by worker
        self.lateness = Histogram()
        self._checked: Counter[tuple[str, Property]] = Counter()
        self._failed: Counter[tuple[str, Property]] = Counter()
        self._causes: Counter[str] = Counter()
        self._held_back_s: dict[int, float] = {}
        self._lone: dict[str, LoneEvents] = {}
        self._truncated = self._excused = self._peak = self._strays = 0

    def elapsed_s(self) -> float:
        return time.monotonic() - self._began_s

    def add(self, batch: Batch) -> None:
        report = self.latest[batch.worker] = batch.report
        self._peak = max(self._peak, sum(each.peak for each in self.latest.values()))
        self._held_back_s[batch.worker] = self._held_back_s.get(batch.worker, 0) + report.held_back_s
        self._strays += report.strays
        self.lateness.merge(report.lateness)
        self.retried += sum(result.job.attempt == 0 for result in batch.retried)
        self._causes.update(r.cause for r in report.results if r.verdict is Verdict.INCONCLUSIVE)
        for result in batch.final:
            self._add_result(result)

    def _add_result(self, result: Result) -> None:
        self.verdicts[result.verdict] += 1
        self._truncated += result.truncated
        self._excused += result.excused
        self._checked.update(result.passed_checks)
        for task, (sent, early) in result.lone_events.items():
            lone = self._lone.setdefault(task, LoneEvents(result.job.scenario))
            lone.first_index = min(lone.first_index, result.job.scenario)
            lone.sent += sent
            lone.early += early
        if (violation := result.violation) is not None:
            self._checked[violation.task, violation.property] += 1
            self._failed[violation.task, violation.property] += 1
            self.failures.setdefault(findings.finding_key(violation), Group(0, result)).add(result)
        elif result.verdict is Verdict.ERRORED:
            self.errors.setdefault(result.line, Group(0, result)).add(result)

    def summary(self, ending: NoVerdict | Interrupted | None) -> Summary:
        unfinished = self.setup.scenarios - self.verdicts.total()
        scenarios = Scenarios(
            passed=self.verdicts[Verdict.PASSED],
            failed=self.verdicts[Verdict.FAILED],
            inconclusive=self.verdicts[Verdict.INCONCLUSIVE] + unfinished,
            errored=self.verdicts[Verdict.ERRORED],
            retried=self.retried,
        )
        found = self._findings()
        interrupted = isinstance(ending, Interrupted)
        reason = "the run was interrupted" if interrupted else str(ending) if ending else self._no_verdict(scenarios)
        return Summary(
            seed=self.setup.seed,
            verdict="interrupted" if interrupted else "failed" if found else "inconclusive" if reason else "passed",
            reason=reason,
            wall_s=round(self.elapsed_s(), 2),
            scenarios=scenarios,
            unfinished=unfinished,
            truncated=self._truncated,
            excused=self._excused,
            peak_concurrency=self._peak,
            held_back_s=round(max(self._held_back_s.values(), default=0), 1),
            events_sent=self.lateness.count(),
            stray_outputs=self._strays,
            lateness_ms={n: self.lateness.percentile_ms(p) for n, p in (("p50", 50), ("p99", 99), ("max", 100))},
            findings=found,
            errors=[findings.describe_error(self._model.source, group) for _, group in sorted(self.errors.items())],
            checks=self._checks(),
            inconclusive_causes=dict(self._causes.most_common()),
            setup=self.setup,
            folder=str(self._folder),
        )

    def _too_slow(self) -> dict[str, LoneEvents]:
        return {task: lone for task, lone in self._lone.items() if lone.too_slow()}

    def _findings(self) -> list[Finding]:
        source = self._model.source
        found = [findings.describe_failure(source, group) for group in self.failures.values()]
        for name, lone in self._too_slow().items():
            program = self._model.program
            named = (each for each in (*program.tasks.values(), *program.checks) if each.name == name)
            task = next(each for each in named if isinstance(each, Interaction) and each.timing is Timing.EARLY)
            found.append(findings.describe_slowness(source, task, lone))
        return sorted(found, key=lambda finding: (-finding.count, finding.first_index))

    def _checks(self) -> list[Checks]:
        slow = Counter({(task, Property.REDUNDANCY): 1 for task in self._too_slow()})
        checked, failed = self._checked + slow, self._failed + slow
        tasks = {name: position for position, name in enumerate(self._model.program.tasks)}
        order = sorted(checked, key=lambda key: (tasks.get(key[0], -1), list(Property).index(key[1])))
        return [Checks(task=t, property=p, checked=checked[t, p], failed=failed[t, p]) for t, p in order]

    def _no_verdict(self, scenarios: Scenarios) -> str | None:
        if self.errors:
            first = min(self.errors.values(), key=lambda group: group.first.job.scenario).first
            where = f"{self._model.source.name}:{first.line}: " if first.line else ""
            return f"{scenarios.errored:,} scenarios met a run-time error: {where}{first.cause.splitlines()[0]}"
        if scenarios.inconclusive > MOST_INCONCLUSIVE * self.setup.scenarios:
            return (
                f"{scenarios.inconclusive:,} of {self.setup.scenarios:,} scenarios were inconclusive, which is over "
                f"{MOST_INCONCLUSIVE:.0%}, most often because {self._causes.most_common(1)[0][0]}"
            )
        if not self._checked:
            return "nothing was checked: no scenario reached an interaction with `-> output`, an `expect` or an `invar`"
        return None
