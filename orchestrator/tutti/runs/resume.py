"""Finishes a run from what its folder holds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tutti.dispatch.options import Start
from tutti.dispatch.plan import make_plan
from tutti.errors import BadInput, Exit, needing
from tutti.results.folder import RunFolder
from tutti.results.showing import Showing, show_again
from tutti.results.store import Store, read_store
from tutti.results.summary import Incident
from tutti.results.tally import Tally
from tutti.results.writing import writing
from tutti.runs.leg import play_leg
from tutti.shrinking.saved import read_saved
from tutti.suite.loading import load_suite


def resume_run(
    path: Path, changes: dict[str, Any], showing: Showing, steps: int | None = None, browsers: int | None = None
) -> Exit:
    """`changes` are to the options that the run was started with."""
    if Start.model_validate_json(read_store(path).start).target:
        if changes:
            raise BadInput("this run explored a web page, so only its --steps and --browsers can be changed")
        with needing("web", "a browser"):
            from tutti.exploring.run import resume_page

        return resume_page(path, steps, browsers, showing)
    if steps or browsers:
        raise BadInput("--steps and --browsers are for a run of `tutti explore`, and this is a suite's")
    with writing(path):
        folder = RunFolder(path)
    stored = read_store(path)
    start, totals = Start.model_validate_json(stored.start), stored.totals
    position, setup, reporters = totals.position, start.setup, showing.reporters()
    is_whole = position.next >= setup.scenarios if setup.scenarios else totals.played_s >= (setup.duration_s or 0)
    if setup.steered:
        is_whole = bool(stored.summary and stored.summary.coverage.stopped)
    if (
        is_whole
        and not position.untried_indices()
        and not position.tried
        and stored.summary
        and stored.summary.verdict != "running"
    ):
        return show_again(stored.summary, [folder, *reporters], showing)
    try:
        loaded = load_suite(start.find_suite(path), copies=path)
        plan, cases = make_plan(loaded, replace(start.options, **changes)), read_saved(loaded.cases)
    except BadInput:
        folder.free_reserve()
        raise
    plan = replace(plan, setup=plan.setup.model_copy(update={"run": setup.run}), leg=totals.legs)
    again = len(position.untried_indices()) + len(position.tried)
    totals.legs += 1
    totals.incidents.append(Incident(at_s=round(totals.played_s, 1), message="the run was resumed", scenarios=again))
    tally = Tally(plan.setup, loaded, path, totals, stored.timeline)
    return play_leg(plan, tally, folder, Store(path, None), reporters, showing, cases)
