"""From a run's totals to its summary and its verdict."""

from collections import Counter
from pathlib import Path

from tutti.errors import Interrupted, NoVerdict
from tutti.language.compiler import Compiled
from tutti.results import causes, findings
from tutti.results.coverage import Goals, planned_checks, reliability
from tutti.results.summary import (
    Checks,
    Exercised,
    Exploration,
    Finding,
    Judged,
    Scenarios,
    Setup,
    Summary,
    TaskLatency,
    Trend,
)
from tutti.results.thresholds import judge
from tutti.results.totals import Totals
from tutti.results.trials import count_trials
from tutti.results.warnings import warnings
from tutti.suite.loading import Loaded
from tutti.suite.thresholds import FAILURE_RATE, read_threshold
from tutti_agents.judge import Verdict
from tutti_agents.program import Property
from tutti_agents.totals import check_key

MOST_INCONCLUSIVE = 0.01
_MOST_EXCUSED = 10  # for each interaction that passed
Ending = NoVerdict | Interrupted | None


def conclude(
    setup: Setup,
    loaded: Loaded,
    folder: Path,
    totals: Totals,
    trends: list[Trend] | None,
    goals: Goals,
    conditions: list[Exercised],
    ending: Ending,
    *,
    running: bool,
) -> Summary:
    model, counts, sums, atlas = loaded.model, totals.counts, totals.sums, totals.sums.atlas
    ended = sum(counts[verdict] for verdict in Verdict)
    unfinished = len(totals.position.tried) if setup.scenarios is None else setup.scenarios - ended
    scenarios = Scenarios(**{verdict.value: counts[verdict] for verdict in Verdict}, retried=counts["retried"])
    scenarios.inconclusive += unfinished * (not running)
    failures = sum(finding.count for finding in totals.failures.values())
    failed, passed = (
        (failures, count_trials(sums.passed_checks))
        if setup.scenario_duration_s
        else (scenarios.failed, scenarios.passed)
    )
    thresholds = list(map(read_threshold, setup.thresholds))
    judged = [judge(each, sums, failed, failed + passed, trends) for each in thresholds]
    whole_run = [
        *findings.slowness(model, sums.lone_events),
        *(findings.broken_threshold(each) for each in judged if each.verdict == "failed"),
    ]
    tolerated = any(each.metric == FAILURE_RATE for each in thresholds)
    interrupted = isinstance(ending, Interrupted)
    reason = "the run was interrupted" if interrupted else str(ending) if ending else None
    reason = reason or (None if running else _no_verdict(totals, scenarios, judged))
    unowned = list(findings.unowned(model.program.root, sums))
    found = [*causes.merged(totals, (each.model_copy() for each in unowned)), *whole_run]
    whole_run += unowned
    fails = any(each.is_death() for each in found) or bool(
        whole_run or (failures and not tolerated) or Verdict.FAILED in totals.cases.values()
    )
    if "every task" in loaded.suite.run.require and not (reason or running):
        reason = _unchecked(model, totals)
    limited = None if running or ending or not setup.steered else "the limit on scenarios or time came first"
    summary = Summary(
        seed=setup.seed,
        verdict="running"
        if running
        else "interrupted"
        if interrupted
        else "failed"
        if fails
        else "inconclusive"
        if reason
        else "passed",
        reason=reason,
        wall_s=totals.wall_s,
        scenarios=scenarios,
        unfinished=unfinished,
        truncated=sums.counts["truncated"],
        excused=sums.counts["excused"],
        peak_concurrency=totals.peak,
        held_back_s=round(max(totals.held_back_s.values(), default=0), 1),
        events_sent=sums.lateness.count() or atlas.actions,
        stray_outputs=sums.counts["strays"],
        unreadable_outputs=sums.counts["unreadable"],
        lateness_ms=sums.lateness.figures_ms(),
        findings=sorted(found, key=lambda each: (not each.is_death(), -each.count, each.first_index or 0)),
        warnings=[] if running else list(warnings(loaded, sums)),
        errors=[error for _, error in sorted(totals.errors.items())],
        checks=_checks(model, totals, whole_run),
        inconclusive_causes=dict(totals.causes.most_common()),
        inconclusive_checks=dict(sums.doubted_checks.most_common()),
        excused_checks=sums.counts["excused checks"],
        dropped_arrivals=counts["dropped"],
        injected=dict(sums.injected.most_common()),
        latency_ms=sums.latency.figures_ms() if sums.latency.count() else {},
        task_latency_ms={
            task: TaskLatency(replies=timed.latency.count(), **timed.latency.figures_ms())
            for task, timed in sums.task_latency.by_task().items()
        },
        thresholds=judged,
        trends=trends,
        coverage=goals.coverage(sums.covered, steered=setup.steered, stopped=totals.enough or limited),
        conditions=conditions,
        reliability=None
        if setup.steered or setup.designed or setup.scenario_duration_s or setup.ranking
        else reliability(scenarios.passed, scenarios.failed),
        exploration=setup.ranking
        and Exploration(
            actions=atlas.actions,
            screens=[site.title for site in atlas.sites.values()],
            moves=len(atlas.roads),
            refused=atlas.refused,
        ),
        cases=totals.cases,
        workers_lost=counts["workers lost"],
        incidents=totals.incidents,
        nodes=list(totals.nodes.values()),
        setup=setup,
        folder=str(folder),
    )
    summary.locate(folder)
    return summary


def _checks(model: Compiled, totals: Totals, whole_run: list[Finding]) -> list[Checks]:
    failed = Counter(check_key(each.task, each.property) for each in whole_run if each.property != findings.THRESHOLD)
    for finding in totals.failures.values():
        failed[check_key(finding.task, finding.property)] += finding.count
    tasks, kinds = {name: position for position, name in enumerate(model.program.tasks)}, list(map(str, Property))
    checks = [
        Checks(task=key.partition(" ")[2], property=key.partition(" ")[0], checked=checked, failed=failed[key])
        for key, checked in (totals.sums.passed_checks + failed).items()
    ]
    return sorted(checks, key=lambda each: (tasks.get(each.task, -1), kinds.index(each.property)))


def _unchecked(model: Compiled, totals: Totals) -> str | None:
    checked = {key.partition(" ")[2] for key in +totals.sums.passed_checks}
    checked.update(each.task for each in totals.failures.values())
    never = list(dict.fromkeys(task for task, _ in planned_checks(model.program) if task and task not in checked))
    named = ", ".join(f"`{task}`" for task in never[:5]) + f" and {len(never) - 5:,} more" * (len(never) > 5)
    return f"the suite requires every task to be checked, and no scenario checked {named}" if never else None


def _no_verdict(totals: Totals, scenarios: Scenarios, judged: list[Judged]) -> str | None:
    sums, played = totals.sums, scenarios.passed + scenarios.failed + scenarios.inconclusive
    if undecided_cases := [
        name for name, verdict in totals.cases.items() if verdict in (Verdict.INCONCLUSIVE, Verdict.ERRORED)
    ]:
        return f"the saved case `{undecided_cases[0]}` was {totals.cases[undecided_cases[0]]}"
    if totals.errors:
        first = min(totals.errors.values(), key=lambda error: error.first_index)
        where = f"{first.place.file}:{first.place.line}: " if first.place else ""
        return f"{scenarios.errored:,} scenarios met a run-time error: {where}{first.message.splitlines()[0]}"
    doubted, trials = sums.doubted_checks.total(), count_trials(sums.passed_checks)
    for count, whole, what, doubts in (
        (scenarios.inconclusive, played, "scenarios", totals.causes),
        (doubted, doubted + trials, "checks", sums.doubted_checks),
    ):
        if count > MOST_INCONCLUSIVE * whole:
            because = "".join(f", most often because {cause}" for cause, _ in doubts.most_common(1))
            return f"{count:,} of {whole:,} {what} were inconclusive, which is over {MOST_INCONCLUSIVE:.0%}{because}"
    decided = {*sums.passed_checks, *(check_key(each.task, each.property) for each in totals.failures.values())}
    if never := sorted(sums.undecided - decided):
        kind, _, task = never[0].partition(" ")
        return f"{kind} of `{task}` was tried and never decided, as each attempt was in doubt"
    if not sums.passed_checks and not totals.failures and sums.atlas.sites:
        return "nothing was checked: the first screen offers nothing to do, or no action was answered"
    if not sums.passed_checks and not totals.failures:
        return "nothing was checked: no scenario reached an interaction with `-> output`, an `expect` or an `invar`"
    if sums.counts["excused"] + sums.counts["excused checks"] > _MOST_EXCUSED * trials:
        return "nearly every interaction ended in a failure that an injected error may explain, so inject fewer"
    undecided = (
        f"`{each.threshold}` is undecided: {each.measured}" for each in judged if each.verdict == "inconclusive"
    )
    return next((f"the threshold {text}" for text in undecided), None)
