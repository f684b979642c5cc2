from pathlib import Path
from typing import Annotated, Literal

import typer

from tutti.cli import options


def analyze(
    model: Annotated[Path, typer.Argument(help="A model, a suite, or a folder with tutti.toml.")],
    max_steps: options.MaxSteps = None,
    scenarios: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**7, help="How many to sample, if it must sample.")
    ] = None,
    seed: options.Seed = 0,
    draw: Annotated[Literal["tree", "machine"] | None, typer.Option(help="Print only a drawing of this.")] = None,
    form: Annotated[Literal["mermaid", "dot"] | None, typer.Option("--format", help="Of the drawing.")] = None,
    json: options.Json = False,
) -> None:
    """Show the model as a probabilistic state machine, and what a scenario is expected to do."""
    from tutti.previewing.odds import print_analysis

    raise typer.Exit(print_analysis(model, max_steps, scenarios, seed or 0, draw, form, json=json))
