"""Prints the analysis of a model as a probabilistic state machine, or a drawing of it."""

import sys
from pathlib import Path
from typing import Literal

from tutti import limits
from tutti.errors import BadInput, Exit, NoVerdict
from tutti.language.analysis import drawing, report
from tutti.language.analysis.analyser import analyse
from tutti.suite.models import load_model
from tutti_agents.wire import Errands


def print_analysis(
    model: Path,
    max_steps: int | None,
    scenarios: int | None,
    seed: int,
    draw: Literal["tree", "machine"] | None,
    form: str | None,
    *,
    json: bool,
) -> Exit:
    if (form and not draw) or (draw and json):
        raise BadInput(
            "--format goes with --draw tree or --draw machine, and --json, which holds every drawing, with neither"
        )
    compiled, loaded = load_model(model)
    chosen = drawing.Format(form or "mermaid")
    if draw == "tree":
        print(drawing.draw_tree(compiled.program).render(chosen))
        return Exit.PASSED
    max_steps = max_steps or (loaded.suite.run.max_steps if loaded else limits.DEFAULT_STEPS)
    errands = loaded.formats.errands if loaded and loaded.formats else Errands()
    around = (*errands.setup.tasks, *errands.ready.tasks, *errands.reset.tasks, *errands.teardown.tasks)
    try:
        analysis = analyse(compiled.program, max_steps, seed, scenarios, around)
    except NoVerdict as error:
        print(f"{compiled.source.name}:{error}", file=sys.stderr)
        return Exit.NO_VERDICT
    if draw == "machine":
        print(drawing.draw_machine(analysis.chain).render(chosen))
    else:
        print((report.as_json if json else report.as_text)(compiled.program, analysis))
    return Exit.PASSED
