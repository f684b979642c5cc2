from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutti.bundled import copy_example


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Made if it does not exist.")],
    example: Annotated[str, Option(metavar="NAME", help="Which example to start from.")] = "memo",
) -> None:
    """Write a working model and suite, to edit into your own."""
    copy_example(example, folder)
