from pathlib import Path
from typing import Annotated

from typer import Option

from tutti.cli import options
from tutti.errors import BadInput


def report(
    folder: options.RunDir,
    html: Annotated[Path | None, Option(metavar="FILE", help="By default, report.html in the run's folder.")] = None,
    json: options.Json = False,
    junit: options.Junit = None,
) -> None:
    """Show a run's results and write them as one HTML file, also while it goes on."""
    from tutti.cli.running import Showing, say, show
    from tutti.files import write_whole
    from tutti.results.folder import REPORT_FILE, is_in_use
    from tutti.results.html import render
    from tutti.results.store import read_store

    if (summary := (stored := read_store(folder)).summary) is None:
        raise BadInput(f"the run in {folder} has no results yet")
    summary.locate(folder)
    if summary.verdict == "running" and not is_in_use(folder):
        summary.verdict, summary.reason = "interrupted", "the run was cut off"
        summary.reason += f"; `tutti resume {folder}` finishes it" * (summary.setup.executor != "browser")
        summary.scenarios.inconclusive += summary.unfinished
    for reporter in Showing(junit=junit).reporters():
        reporter.end(summary)
    show(summary, json=json)
    try:
        write_whole(path := html or folder / REPORT_FILE, render(summary, stored))
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}; choose another place with --html") from None
    say(f"The report is {path}")
