"""Prints what the runs reached and found."""

from collections.abc import Sequence
from statistics import mean, median

from benchmarks.measuring import heading, row
from benchmarks.web.applications import Application
from benchmarks.web.runs import EVERY, Run

HALF, FULL = 150, 300  # actions
_BASELINE = "random"


def _reaches(runs: Sequence[Run], actions: int) -> list[int]:
    """None unless every run was meant to be that long."""
    return [run.reach_at(actions) for run in runs] if all(run.actions >= actions for run in runs) else []


def _spread(counts: Sequence[int]) -> str:
    return f"{median(counts):,g} ({min(counts):,} to {max(counts):,})" if counts else ""


def _against(runs: Sequence[Run], baseline: Sequence[int]) -> tuple[str, str]:
    if not baseline:
        return "", ""
    longest = min(run.actions for run in runs)
    enough = [n for n in range(0, longest + 1, EVERY) if median(_reaches(runs, n)) >= median(baseline)]
    if not enough:
        return "no" if longest >= HALF else "", f"over {longest}"
    return "yes" if enough[0] <= HALF else "no", str(enough[0])


def _print_reach(applications: Sequence[Application], arms: Sequence[str], runs: Sequence[Run]) -> None:
    goal = f"At {HALF}, has {_BASELINE}'s {FULL}", "Actions to match that"
    heading("Application", "On loading", "Arm", "Runs", f"At {HALF}", f"At {FULL}", *goal, "An action")
    for application in applications:
        own = [run for run in runs if run.application == application.name]
        baseline = _reaches([run for run in own if run.arm == _BASELINE], FULL)
        for arm in arms:
            if these := [run for run in own if run.arm == arm]:
                loading = f"{median(run.reach_at(0) for run in own):,g}"
                spreads = (_spread(_reaches(these, actions)) for actions in (HALF, FULL))
                action_s = sum(run.wall_s for run in these) / max(1, sum(len(run.moves) for run in these))
                against = _against(these, baseline)
                row(application.name, loading, arm, len(these), *spreads, *against, f"{action_s:.2f} s")


def _print_defects(applications: Sequence[Application], arms: Sequence[str], runs: Sequence[Run]) -> None:
    heading("Defect, and the runs that found it", *arms)
    found: dict[str, list[float]] = {arm: [] for arm in arms}  # for each defect, a share of the runs
    for application in applications:
        for defect in application.defects:
            cells = []
            for arm in arms:
                hits = [defect.marker in r.defects for r in runs if (r.application, r.arm) == (application.name, arm)]
                found[arm].append(mean(hits or [0]))
                cells.append(f"{sum(hits)} of {len(hits)}")
            row(f"{application.name}: {defect.where}", *cells)
    row("Found with any seed", *(f"{sum(map(bool, shares))} of {len(shares)}" for shares in found.values()))
    row("Found with one seed, on average", *(f"{sum(shares):.1f}" for shares in found.values()))


def print_tables(applications: Sequence[Application], runs: Sequence[Run]) -> None:
    runs = [run for run in runs if run.application in {each.name for each in applications}]
    arms = sorted({run.arm for run in runs})
    _print_reach(applications, arms, runs)
    _print_defects(applications, arms, runs)
    if failed := [run for run in runs if run.failure]:
        heading("Failed, and counted as far as it got", "Arm", "Seed", "After actions", "Why")
        for run in failed:
            row(*run.key(), len(run.moves), run.failure.strip().splitlines()[-1])
