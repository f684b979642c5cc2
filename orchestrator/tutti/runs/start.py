"""Starts a run in a new folder."""

from pathlib import Path

from tutti.dispatch.options import Options
from tutti.dispatch.plan import make_plan
from tutti.errors import BadInput, Exit
from tutti.language.analysis.drawing import draw_tree
from tutti.results.folder import RunFolder, new_folder
from tutti.results.showing import Showing, say
from tutti.results.store import Store
from tutti.results.tally import Tally
from tutti.results.wiretap import Wiretap
from tutti.results.writing import writing
from tutti.runs.leg import play_leg
from tutti.shrinking.saved import read_saved
from tutti.suite.loading import load_suite
from tutti.suite.models import show_warnings


def start_run(
    suite: Path, options: Options, showing: Showing, out: Path | None, messages: Path | None, *, again: bool = False
) -> Exit:
    loaded = load_suite(suite)
    show_warnings(loaded.model, loaded.notes)
    if loaded.model.program.stands_in:
        raise BadInput(
            f"{loaded.model.source.name} has no task to run; `tutti simulate {suite}` stands in for its devices"
        )
    plan = make_plan(loaded, options)
    if plan.applications and loaded.formats and not loaded.formats.errands.ready:
        say("warning: with no `[wire] ready`, the first events may be sent before the application listens")
    for name, route in getattr(loaded.simulators.get("gps"), "routes", {}).items():
        if route.skipped:
            say(f"warning: {route.skipped:,} bad lines or points of the route `{name}` were skipped")
    cases, reporters = read_saved(loaded.cases), showing.reporters()
    if messages:
        reporters.append(Wiretap(messages, plan.bus))
    with writing(out or "of the run"):
        folder = RunFolder(new_folder(out, plan.setup, loaded, again=again))
        store = Store(folder.path, (plan.start(folder.path).model_dump_json(), draw_tree(loaded.model.program)))
    return play_leg(plan, Tally(plan.setup, loaded, folder.path), folder, store, reporters, showing, cases)
