import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutti.errors import BadInput


def import_(
    file: Annotated[Path, Argument(help="XML exported by CTTE or, with --procedural, a task-tree model.")],
    out: Annotated[Path | None, Option("-o", "--out", metavar="MODEL", help="By default, standard output.")] = None,
    procedural: Annotated[bool, Option("--procedural", help="Write the thesis's procedural style.")] = False,
) -> None:
    """Turn a task tree drawn in CTTE into a model."""
    from tutti.language.compiler import compile_file, compile_text
    from tutti.language.importing.ctte import read_ctte
    from tutti.language.importing.task_tree import TaskTreeWriter
    from tutti.language.importing.thesis_rules import ProceduralWriter

    if file.suffix.lower() == ".ttt":
        if not procedural:
            raise BadInput(f"{file} is already a model; --procedural rewrites it in the thesis's style")
        compiled = compile_file(file)
    else:
        writer = TaskTreeWriter(read_ctte(file))
        for warning in writer.warnings:
            print(f"{file}: warning: {warning}", file=sys.stderr)
        compiled = compile_text(writer.text(), f"{file} as a model")
    text = ProceduralWriter(compiled).text() if procedural else compiled.source.text
    if out is None:
        print(text, end="")
        return
    try:
        with out.open("x", encoding="utf-8") as model:
            model.write(text)
    except FileExistsError:
        raise BadInput(f"{out} already exists, and may have been edited; delete it or choose another name") from None
    except OSError as error:
        raise BadInput(f"cannot write {out}: {error.strerror}") from None
