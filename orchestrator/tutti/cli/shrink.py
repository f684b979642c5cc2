from typing import Annotated

from typer import Exit, Option

from tutti.cli import options


def shrink(
    folder: options.RunDir,
    index: options.Index,
    save: Annotated[
        bool,
        Option("--save", help="Keep the case beside the model, to run first; for a web page, as a Playwright test."),
    ] = False,
    budget: Annotated[str, Option(metavar="D", help="Give the simplest that was found in this time.")] = "2m",
    brokers: options.Brokers = None,
    no_app: options.NoApp = False,
    json: options.Json = False,
) -> None:
    """Find the simplest scenario with the same finding and, for a timing fault, the application's real window."""
    from tutti.cli import values
    from tutti.runs.shrink import shrink_scenario

    budget_s = values.duration_s("--budget", budget) or 0
    raise Exit(shrink_scenario(folder, index, brokers, budget_s, no_app=no_app, as_json=json, saving=save))
