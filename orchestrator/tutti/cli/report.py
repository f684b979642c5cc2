from pathlib import Path
from typing import Annotated

from typer import Option

from tutti.cli import options


def report(
    folder: options.RunDir,
    html: Annotated[Path | None, Option(metavar="FILE", help="By default, report.html in the run's folder.")] = None,
    json: options.Json = False,
    junit: options.Junit = None,
    verbose: Annotated[bool, Option("--verbose", help="Show all findings in full, and the table of checks.")] = False,
) -> None:
    """Show a run's results and write them as one HTML file, also while it goes on."""
    from tutti.results.showing import Showing
    from tutti.runs.report import report_run

    report_run(folder, html, Showing(json, junit, verbose=verbose))
