"""Finds the simplest scenario that has one finding of a run."""

from pathlib import Path

from tutti import bundled
from tutti.dispatch.inquest import Inquest
from tutti.errors import BadInput, Exit, NoVerdict, needing
from tutti.language.source import json_for_terminal
from tutti.results import wording
from tutti.results.showing import say
from tutti.results.summary import Recurrence, Shrunk
from tutti.runs.visit import Visit, page_of
from tutti.shrinking.saved import save
from tutti.shrinking.search import Search


def shrink_scenario(
    folder: Path, which: str, brokers: list[str] | None, budget_s: float, *, no_app: bool, as_json: bool, saving: bool
) -> Exit:
    if page := page_of(folder, brokers, no_app=no_app):
        with needing("web", "a browser"):
            from tutti.exploring.web_visit import WebVisit

        return WebVisit(folder, which, page).shrink(budget_s, as_json=as_json, saving=saving)
    return _shrink(Visit(folder, which, brokers, no_app=no_app), budget_s, as_json=as_json, saving=saving)


def _shrink(visit: Visit, budget_s: float, *, as_json: bool, saving: bool) -> Exit:
    if visit.plan.exploring:
        raise BadInput("a scenario that explores draws no tasks to shrink; its finding has the path that it took")
    if visit.kind is None:
        raise BadInput("only a scenario that failed can be shrunk; `tutti report` names the first of each finding")
    if saving and visit.loaded.path.parent in bundled.examples().values():
        raise BadInput("--save would write into Tutti's own example; `tutti init DIR` makes a copy of it")
    if visit.plan.setup.scenario_duration_s and not visit.case.steps:
        raise BadInput("that scenario's last choices were not kept; `tutti report` names the first of each finding")
    if visit.finding and visit.finding.is_death():
        shrunk, recurrence = _shrink_death(visit, visit.finding.defect, budget_s)
    else:
        search = Search(visit.kind, visit.case, visit.loaded.model, visit.outputs)
        shrunk, recurrence = visit.rehearse(lambda it: search.run(it, budget_s, it.width))
    flaky = recurrence if recurrence.came_back < recurrence.tries else None
    visit.amend(lambda finding: vars(finding).update(shrunk=shrunk or finding.shrunk, flaky=flaky))
    if shrunk is None:
        within = f"{recurrence.tries} tries" if flaky else "the time allowed"
        raise NoVerdict(f"the finding did not come back in {within}")
    if as_json:
        print(json_for_terminal(shrunk.model_dump_json(indent=2)))
    else:
        print(*wording.shrunk_lines(shrunk), *([wording.flakiness(flaky)] if flaky else []), sep="\n")
    if saving and visit.loaded.cases:
        say(f"Saved as {save(visit.loaded.cases, shrunk)}. Every run will play it first.")
    return Exit.FAILED


def _shrink_death(visit: Visit, how: str, budget_s: float) -> tuple[Shrunk | None, Recurrence]:
    if not visit.plan.applications:
        raise BadInput(f"to shrink a {how}, Tutti must start the application again and again, so leave out --no-app")
    with visit.opened() as stage:
        inquest = Inquest(stage)
        if (suspects := inquest.trial(how, [visit.case])) is None or inquest.death is None:
            return None, Recurrence(came_back=0, tries=1)
        shrunk = inquest.shrink(inquest.cause_of(inquest.death, suspects[0]), budget_s)
    return shrunk, shrunk.recurrence
