from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def import_(
    file: Annotated[Path, Argument(help="XML exported by CTTE or, with --procedural, a task-tree model.")],
    out: Annotated[Path | None, Option("-o", "--out", metavar="MODEL", help="By default, standard output.")] = None,
    procedural: Annotated[bool, Option("--procedural", help="Write the thesis's procedural style.")] = False,
) -> None:
    """Turn a task tree drawn in CTTE into a model."""
    from tutti.language.importing.conversion import convert

    convert(file, out, procedural=procedural)
