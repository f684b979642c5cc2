"""Connects a run to the terminal and to its files."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import typer
from rich.console import Console
from rich.text import Text

from tutti.cli import values
from tutti.cli.models import show_warnings
from tutti.dispatch.cluster import cluster_address
from tutti.dispatch.options import Options, Start
from tutti.dispatch.plan import Plan, make_plan
from tutti.dispatch.run import Run
from tutti.errors import BadInput, Exit
from tutti.language.analysis.drawing import draw_tree
from tutti.results.console import print_summary
from tutti.results.folder import LOG_FILE, RunFolder, new_folder
from tutti.results.junit import Junit
from tutti.results.log import Log
from tutti.results.progress import Progress
from tutti.results.recorder import Recorder
from tutti.results.store import Store, read_store
from tutti.results.stream import Reporter
from tutti.results.summary import Incident, Summary
from tutti.results.tally import Tally
from tutti.results.wiretap import Wiretap
from tutti.results.wording import sentence
from tutti.shrinking.saved import read_saved
from tutti.suite.loading import Loaded, load_suite
from tutti_agents.choices import Case

STDERR = Console(stderr=True, highlight=False)


@dataclass(frozen=True, slots=True)
class Showing:
    json: bool = False
    junit: Path | None = None
    metrics: str | None = None
    verbose: bool = False

    def reporters(self) -> list[Reporter]:
        reporters: list[Reporter] = [] if self.junit is None else [Junit(self.junit)]
        if self.metrics is not None:
            from tutti.results.metrics import Metrics

            reporters.append(Metrics(*values.listening_address("--metrics", self.metrics)))
        return reporters


def say(line: str) -> None:
    STDERR.print(Text(line), soft_wrap=True)


def give_up(reason: str) -> NoReturn:
    say(sentence(reason))
    raise typer.Exit(Exit.NO_VERDICT)


def show(summary: Summary, *, json: bool) -> None:
    if json:
        print(summary.model_dump_json(indent=2))
    elif summary.events_sent or summary.findings or summary.verdict == "running":
        print_summary(Console(highlight=False), summary)
    if summary.reason is not None:
        say(sentence(summary.reason))


def run_and_report(loaded: Loaded, given: dict[str, Any], app_arguments: tuple[tuple[str, str], ...] = ()) -> NoReturn:
    """`given` has the options that `run` and `demo` share, by their names."""
    show_warnings(loaded.model, loaded.notes)
    plain = ("scenarios", "concurrency", "workers", "seed", "max_steps", "no_app", "local", "rate", "keep_going")
    options = Options(
        **{name: given[name] for name in (*plain, "until", "virtual", "no_shrink")},
        brokers=tuple(given["brokers"] or ()),
        ray=cluster_address(given["ray"], local=given["local"]),
        duration_s=values.duration_s("--duration", given["duration"]),
        scenario_duration_s=values.duration_s("--scenario-duration", given["scenario_duration"]),
        thresholds=values.thresholds(given["thresholds"]),
        app_arguments=app_arguments,
    )
    out, junit = (given[name] and Path(given[name]) for name in ("out", "junit"))
    plan, showing = make_plan(loaded, options), Showing(given["json"], junit, given["metrics"], given["verbose"])
    if plan.applications and loaded.formats and not loaded.formats.errands.ready:
        say("warning: with no `[wire] ready`, the first events may be sent before the application listens")
    for name, route in getattr(loaded.simulators.get("gps"), "routes", {}).items():
        if route.skipped:
            say(f"warning: {route.skipped:,} bad lines or points of the route `{name}` were skipped")
    cases, reporters = read_saved(loaded.cases), showing.reporters()
    if given["messages"]:
        reporters.append(Wiretap(Path(given["messages"]), plan.bus))
    with writing(out or "of the run"):
        folder = RunFolder(new_folder(out, plan.setup, loaded))
        store = Store(folder.path, (plan.start(folder.path).model_dump_json(), draw_tree(loaded.model.program)))
    _perform(plan, Tally(plan.setup, loaded, folder.path), folder, store, reporters, showing, cases)


def resume_and_report(path: Path, changes: dict[str, Any], showing: Showing) -> NoReturn:
    """`changes` are to the options that the run was started with."""
    if Start.model_validate_json(read_store(path).start).target:  # before anything is written there
        raise BadInput(
            "a browser's state is not kept, so its run cannot be resumed; `tutti report` shows what it found"
        )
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
        and not position.untried
        and not position.tried
        and stored.summary
        and stored.summary.verdict != "running"
    ):
        say("Nothing is left to run.")
        for reporter in (folder, *reporters):
            reporter.end(stored.summary)
        show(stored.summary, json=showing.json)
        raise typer.Exit(stored.summary.exit())
    try:
        loaded = load_suite(start.find_suite(path), copies=path)
        plan, cases = make_plan(loaded, replace(start.options, **changes)), read_saved(loaded.cases)
    except BadInput:
        folder.free_reserve()
        raise
    plan = replace(plan, setup=plan.setup.model_copy(update={"run": setup.run}), leg=totals.legs)
    again = len(position.untried) + len(position.tried)
    totals.legs += 1
    totals.incidents.append(Incident(at_s=round(totals.played_s, 1), message="the run was resumed", scenarios=again))
    tally = Tally(plan.setup, loaded, path, totals, stored.timeline)
    _perform(plan, tally, folder, Store(path, None), reporters, showing, cases)


@contextmanager
def writing(folder: object) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise BadInput(f"cannot write the folder {folder}: {getattr(error, 'strerror', None) or error}") from None


def _perform(
    plan: Plan,
    tally: Tally,
    folder: RunFolder,
    store: Store,
    reporters: list[Reporter],
    showing: Showing,
    cases: dict[str, Case],
) -> NoReturn:
    log = Log(folder.path / LOG_FILE, plan.setup, say, verbose=showing.verbose)
    recorder = Recorder(tally, folder, store, [*reporters, log, Progress(STDERR)])
    summary = Run(plan, recorder, cases, verbose=showing.verbose).perform()
    show(summary, json=showing.json)
    raise typer.Exit(summary.exit())
