from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from tutti.cli import options


def compare(
    old: Annotated[Path, Argument(metavar="OLD_RUN", help="The folder of the run to compare with.")],
    new: Annotated[Path, Argument(metavar="NEW_RUN", help="The folder of the later run.")],
    tolerance: Annotated[str, Option(metavar="SHARE", help="How much slower a task may become.")] = "20%",
    json: options.Json = False,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown, as for a pull request.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the comparison as HTML.")] = None,
) -> None:
    """Show what has changed between two runs. Exits with 1 for a new finding or a slower task."""
    from tutti.cli import values
    from tutti.runs.compare import compare_runs

    raise Exit(compare_runs(old, new, values.share("--tolerance", tolerance), html, json=json, markdown=markdown))
