"""Connects a run to the terminal and to its files."""

from pathlib import Path
from typing import NoReturn

import typer
from rich.console import Console
from rich.text import Text

from tutti.cli.models import show_warnings
from tutti.dispatch.plan import Options, make_plan
from tutti.dispatch.run import Run
from tutti.results.console import print_summary
from tutti.results.folder import LOG_FILE, STORE_FILE, RunFolder
from tutti.results.junit import Junit
from tutti.results.log import Log
from tutti.results.progress import Progress
from tutti.results.store import Store
from tutti.suite.loading import Loaded


def run_and_report(
    loaded: Loaded, options: Options, *, out: Path | None, json: bool, junit: Path | None, verbose: bool
) -> NoReturn:
    show_warnings(loaded.model)
    stderr = Console(stderr=True, highlight=False)

    def say(line: str) -> None:
        stderr.print(Text(line), soft_wrap=True)

    plan = make_plan(loaded, options)
    if plan.applications and loaded.formats and not loaded.formats.errands.ready:
        say("warning: with no `[wire] ready`, the first events may be sent before the application listens")
    for name, route in getattr(loaded.simulators.get("gps"), "routes", {}).items():
        if route.skipped:
            say(f"warning: {route.skipped:,} bad lines or points of the route `{name}` were skipped")
    extra = [] if junit is None else [Junit(junit)]
    folder = RunFolder(out, plan.setup, loaded)
    store = Store(folder.path / STORE_FILE, plan.setup)
    log = Log(folder.path / LOG_FILE, plan.setup, say, verbose=verbose)
    summary = Run(plan, folder, [store, folder, *extra, log, Progress(stderr)]).perform()
    if json:
        print(summary.model_dump_json(indent=2))
    elif summary.events_sent:
        print_summary(Console(highlight=False), summary)
    if summary.reason is not None:
        say(f"{summary.reason[0].upper()}{summary.reason[1:]}.")
    raise typer.Exit(summary.exit())
