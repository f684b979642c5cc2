from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutti.bundled import copy_example
from tutti.errors import BadInput


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="Made if it does not exist.")],
    example: Annotated[str, Option(metavar="NAME", help="Which example to start from.")] = "memo",
    asyncapi: Annotated[Path | None, Option(metavar="FILE", help="Start from an AsyncAPI document instead.")] = None,
) -> None:
    """Write a working model and suite, to edit into your own."""
    if asyncapi is None:
        copy_example(example, folder)
    elif example != "memo":
        raise BadInput("give `--example` or `--asyncapi`, and not both")
    else:
        from tutti.drafting.asyncapi import write_suite

        write_suite(asyncapi, folder)
