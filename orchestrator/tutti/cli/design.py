from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tutti.cli import options


def design(
    file: Annotated[Path | None, Argument(help="A .tsl, .pict or .toml file.")] = None,
    method: Annotated[str | None, Option(metavar="M", help="Such as weak-robust, strong-normal or boundary.")] = None,
    strength: Annotated[int | None, Option(metavar="T", min=1, help="Cover every combination of T values.")] = None,
    form: Annotated[Literal["tsl", "pict", "toml"] | None, Option("--format", help="For another extension.")] = None,
    seed_rows: Annotated[Path | None, Option(metavar="FILE", help="Rows that a PICT model's cases begin with.")] = None,
    strict: Annotated[bool, Option("--strict", help="Refuse a PICT model that PICT itself refuses.")] = False,
    predicate: Annotated[str | None, Option(metavar="EXPR", help="Test this condition, in place of a file.")] = None,
    criterion: Annotated[
        Literal["bor", "bro", "bre"] | None, Option(case_sensitive=False, help="By default, bro.")
    ] = None,
    epsilon: Annotated[float | None, Option(metavar="E", help="How near to a relation's edge bre goes.")] = None,
    scripts: Annotated[bool, Option("--scripts", help="Group the cases by their environment.")] = False,
    environment: Annotated[list[str] | None, Option(metavar="NAME", help="A category of the environment.")] = None,
    count: Annotated[bool, Option("--count", help="Print only how many cases there are.")] = False,
    draw: Annotated[Literal["mermaid", "dot"] | None, Option(help="Print a cause-effect graph's drawing.")] = None,
    json: options.Json = False,
    csv: Annotated[bool, Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")] = False,
) -> None:
    """Design test cases from requirements."""
    from tutti.design.request import Request

    Request(**{name: value for name, value in locals().items() if name != "Request"}).answer()
