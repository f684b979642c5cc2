from typing import Annotated, Literal

from typer import Exit, Option

from tutti import limits
from tutti.cli import options
from tutti.errors import needing


def explore(
    url: options.Url,
    steps: Annotated[int, Option(metavar="N", min=1, max=limits.ACTIONS, help="How many actions to take.")] = 300,
    seed: options.Seed = None,
    ranking: Annotated[Literal["learned", "heuristic", "random"], Option(help="What orders the actions.")] = "learned",
    weights: options.Weights = None,
    allow: options.Allow = None,
    storage: options.Storage = None,
    browser: options.Browser = None,
    browsers: options.Browsers = 1,
    no_shrink: options.NoShrink = False,
    save: Annotated[bool, Option("--save", help="Save each finding as a Playwright test.")] = False,
    out: options.Out = None,
    json: options.Json = False,
    junit: options.Junit = None,
) -> None:
    """Use a web page as a person would, with no model, and report its errors. It presses every button, Delete too."""
    from tutti.dispatch.web_target import web_target
    from tutti.results.showing import Showing

    target = web_target(url, allow, storage, browser)
    with needing("web", "a browser"):
        from tutti.exploring.bookmark import Wishes
        from tutti.exploring.run import explore_page

    wishes = Wishes(steps=steps, browsers=browsers or 1, weights=weights, shrink=not no_shrink, save=save)
    raise Exit(explore_page(target, wishes, seed, ranking, out, Showing(json, junit)))
