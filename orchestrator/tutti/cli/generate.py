from pathlib import Path
from typing import Annotated

import typer

from tutti.cli import options


def generate(
    model: Annotated[Path, typer.Argument(help="A model, a suite, or a folder with tutti.toml.")],
    scenarios: options.Scenarios = 10,
    seed: options.Seed = None,
    max_steps: options.MaxSteps = None,
    json: options.Json = False,
) -> None:
    """Print the tasks of each scenario, with no application."""
    from tutti.previewing.tasks import print_tasks

    raise typer.Exit(print_tasks(model, scenarios or 0, seed, max_steps, json=json))
