from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutti.cli import options


def learn(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="From `tutti record`, or `mosquitto_sub -F %j`.")],
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="For the model and the suite.")],
    send: Annotated[
        list[str] | None, Option(metavar="FILTER", help="Topics that users' devices publish. By default, a guess.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="FILTER", help="Topics to leave out.")] = None,
    json: options.Json = False,
) -> None:
    """Write a model and a suite from recorded traffic."""
    from tutti.drafting.learner.learning import learn_suite

    learn_suite(files, out, send or [], ignore or [], as_json=json)
