from typing import Annotated, Literal

from typer import Option

from tutti import limits
from tutti.cli import options


def explore(
    url: options.Url,
    steps: Annotated[int, Option(metavar="N", min=1, max=limits.ACTIONS, help="How many actions to take.")] = 300,
    seed: options.Seed = None,
    ranking: Annotated[Literal["learned", "heuristic", "random"], Option(help="What orders the actions.")] = "learned",
    weights: options.Weights = None,
    allow: options.Allow = None,
    storage: options.Storage = None,
    browser: options.Browser = None,
    no_shrink: options.NoShrink = False,
    out: options.Out = None,
    json: options.Json = False,
    junit: options.Junit = None,
) -> None:
    """Use a web page as a person would, with no model, and report its errors. It presses every button, Delete too."""
    from tutti.cli.exploring import explore_and_report
    from tutti.cli.running import Showing
    from tutti.exploring.target import web_target

    target, showing = web_target(url, allow, storage, browser), Showing(json, junit)
    explore_and_report(target, steps, seed, ranking, weights, out, showing, shrink=not no_shrink)
