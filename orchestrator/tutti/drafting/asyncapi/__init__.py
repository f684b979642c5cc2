"""Writes a first model and suite from an AsyncAPI document."""

import shlex
import sys
from pathlib import Path

from tutti.drafting.asyncapi.operations import read_api
from tutti.drafting.asyncapi.planning import plan
from tutti.drafting.asyncapi.writing import files_of
from tutti.drafting.spelling import comment
from tutti.errors import BadInput
from tutti.files import write_new

_NOTES_IN_AN_ERROR = 10


def write_suite(document: Path, folder: Path) -> None:
    try:
        draft = plan(api := read_api(document))
    except RecursionError:
        raise BadInput(f"{document}: error: its schemas lie too deep within each other") from None
    notes = [f"note: {comment(each)}" for each in api.notes]
    if not draft.inputs and not draft.outputs:
        problem = f"{document}: error: this document has no operation that Tutti can use"
        raise BadInput("\n".join([problem, *notes[:_NOTES_IN_AN_ERROR]]))
    write_new(folder, files := files_of(api, draft))
    for note in notes:
        print(note, file=sys.stderr)
    print(f"Wrote {', '.join(files)}. Next: tutti run {shlex.quote(str(folder))} --dry-run")
