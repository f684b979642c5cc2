import shlex
import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutti import bundled
from tutti.errors import BadInput


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Made if it does not exist.")],
    example: Annotated[str, Option(metavar="NAME", help="Which example to start from.")] = "memo",
) -> None:
    """Write a working model and suite, to edit into your own."""
    files = sorted(file for file in bundled.example(example).iterdir() if file.is_file())
    try:
        if taken := [file.name for file in files if (folder / file.name).exists()]:
            raise BadInput(f"{folder} already has {', '.join(taken)}; nothing was written")
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise BadInput(f"cannot write to {folder}: {error.strerror}") from None
    print(f"Wrote {', '.join(file.name for file in files)}. Next: tutti run {shlex.quote(str(folder))}")
