"""Shows what a run's folder holds so far, and writes it as HTML."""

from pathlib import Path

from tutti.errors import BadInput
from tutti.files import write_whole
from tutti.results.folder import REPORT_FILE, is_in_use
from tutti.results.html import render
from tutti.results.showing import Showing, say, show
from tutti.results.store import read_bookmark, read_store


def report_run(folder: Path, html: Path | None, showing: Showing) -> None:
    if (summary := (stored := read_store(folder)).summary) is None:
        raise BadInput(f"the run in {folder} has no results yet")
    summary.locate(folder)
    if summary.verdict == "running" and not is_in_use(folder):
        can_go_on = summary.setup.executor != "browser" or read_bookmark(folder) is not None
        summary.verdict, summary.reason = "interrupted", "the run was cut off"
        summary.reason += f"; `tutti resume {folder}` finishes it" * can_go_on
        summary.scenarios.inconclusive += summary.unfinished
    for reporter in showing.reporters():
        reporter.end(summary)
    show(summary, json=showing.json, verbose=showing.verbose)
    try:
        write_whole(path := html or folder / REPORT_FILE, render(summary, stored))
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}; choose another place with --html") from None
    say(f"The report is {path}")
