"""The explorer's group of commands."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option, Typer

from tutti.cli import options
from tutti.errors import needing

explorer = Typer(no_args_is_help=True, rich_markup_mode=None, help="Train, measure and serve the explorer's ranking.")
Traces = Annotated[list[Path], Argument(metavar="FILE...", help="Traces, as JSON lines; a .gz file is unpacked.")]


@explorer.command()
def train(
    files: Traces,
    out: Annotated[Path, Option(metavar="DIR", help="For the weights. A checkpoint there is resumed.")] = Path(
        "ranking"
    ),
    network: Annotated[Literal["elements", "compact", "published"], Option(help="Which to train.")] = "elements",
    epochs: Annotated[int | None, Option(metavar="N", min=1, help="Passes over the traces.")] = None,
    hold_out: Annotated[list[str] | None, Option(metavar="FAMILY", help="Measure on this, and learn the rest.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Train a network on people's traces."""
    with needing("train", "training"):
        from tutti.learning.session import train_network

    raise Exit(train_network(files, out, network, epochs, hold_out or [], seed or 0))


@explorer.command()
def evaluate(
    files: Traces,
    weights: Annotated[list[Path] | None, Option(metavar="FILE", help="Also measure a network you trained.")] = None,
    json: options.Json = False,
) -> None:
    """Measure how high the shipped network, others and the heuristics rank what people chose."""
    from tutti.learning.printing import print_comparison

    print_comparison(files, weights or [], as_json=json)


@explorer.command()
def rank(files: Traces, weights: options.Weights = None) -> None:
    """Print each step's elements, the likeliest first, as JSON lines."""
    from tutti.learning.printing import print_rankings

    print_rankings(files, weights)


@explorer.command()
def record(
    url: options.Url,
    out: Annotated[Path, Option(metavar="FILE", help="Steps are added to it.")] = Path("traces.jsonl"),
    allow: options.Allow = None,
    storage: options.Storage = None,
    browser: options.Browser = None,
) -> None:
    """Open a page for you to use, and record where you act. No text is kept."""
    from tutti.dispatch.web_target import web_target

    target = web_target(url, allow, storage, browser)
    with needing("web", "a browser"):
        from tutti.exploring.recording import record_traces

    record_traces(target, out)


@explorer.command()
def serve(
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free one.")] = 50405,
    host: Annotated[str, Option(metavar="ADDRESS", help="It has no password.")] = "127.0.0.1",
    weights: options.Weights = None,
) -> None:
    """Answer DroidBot's -humanoid option."""
    from tutti.exploring.droidbot import serve_droidbot

    serve_droidbot(host, port, weights)
