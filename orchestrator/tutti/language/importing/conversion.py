"""Turns a file from CTTE, or a task-tree model, into a model of either style."""

import sys
from pathlib import Path

from tutti.errors import BadInput
from tutti.language.compiler import compile_file, compile_text
from tutti.language.importing.ctte import read_ctte
from tutti.language.importing.task_tree import TaskTreeWriter
from tutti.language.importing.thesis_rules import ProceduralWriter
from tutti.language.source import printable


def convert(file: Path, out: Path | None, *, procedural: bool) -> None:
    """With no `out`, to standard output."""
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
        print("\n".join(map(printable, text.expandtabs(4).split("\n"))) if sys.stdout.isatty() else text, end="")
        return
    try:
        with out.open("x", encoding="utf-8") as model:
            model.write(text)
    except FileExistsError:
        raise BadInput(f"{out} already exists, and may have been edited; delete it or choose another name") from None
    except OSError as error:
        raise BadInput(f"cannot write {out}: {error.strerror}") from None
