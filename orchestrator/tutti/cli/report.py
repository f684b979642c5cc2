from tutti.cli import options
from tutti.errors import BadInput


def report(folder: options.RunDir, json: options.Json = False, junit: options.Junit = None) -> None:
    """Show a run's results, also while it goes on."""
    from tutti.cli.running import Showing, show
    from tutti.results.folder import is_in_use
    from tutti.results.store import read_store

    if (summary := read_store(folder).summary) is None:
        raise BadInput(f"the run in {folder} has no results yet")
    summary.folder = str(folder)
    if summary.verdict == "running" and not is_in_use(folder):
        summary.verdict, summary.reason = "interrupted", f"the run was cut off; `tutti resume {folder}` finishes it"
        summary.scenarios.inconclusive += summary.unfinished
    for reporter in Showing(junit=junit).reporters():
        reporter.end(summary)
    show(summary, json=json)
