import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from tutti import limits
from tutti.cli import options
from tutti.errors import BadInput, Exit, NoVerdict


class Subject(StrEnum):
    TREE = "tree"
    MACHINE = "machine"


def analyze(
    model: Annotated[Path, typer.Argument(help="A model, a suite, or a folder with tutti.toml.")],
    max_steps: options.MaxSteps = None,
    scenarios: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**7, help="How many to sample, if it must sample.")
    ] = None,
    seed: options.Seed = 0,
    draw: Annotated[Subject | None, typer.Option(help="Print only a drawing of this.")] = None,
    form: Annotated[Literal["mermaid", "dot"] | None, typer.Option("--format", help="Of the drawing.")] = None,
    json: options.Json = False,
) -> None:
    """Show the model as a probabilistic state machine, and what a scenario is expected to do."""
    from tutti.cli.models import load_model
    from tutti.language.analysis import drawing, report
    from tutti.language.analysis.analyser import analyse

    if (form and not draw) or (draw and json):
        raise BadInput(
            "--format goes with --draw tree or --draw machine, and --json, which holds every drawing, with neither"
        )
    compiled, loaded = load_model(model)
    chosen = drawing.Format(form or "mermaid")
    if draw is Subject.TREE:
        print(drawing.draw_tree(compiled.program).render(chosen))
        return
    max_steps = max_steps or (loaded.suite.run.max_steps if loaded else limits.DEFAULT_STEPS)
    try:
        analysis = analyse(compiled.program, max_steps, seed or 0, scenarios)
    except NoVerdict as error:
        print(f"{compiled.source.name}:{error}", file=sys.stderr)
        raise typer.Exit(Exit.NO_VERDICT) from None
    if draw is Subject.MACHINE:
        print(drawing.draw_machine(analysis.chain).render(chosen))
    else:
        print((report.as_json if json else report.as_text)(compiled.program, analysis))
