from typing import Annotated

from typer import Argument, Exit

from tutti import limits
from tutti.cli import options


def judge(
    folder: options.RunDir,
    index: Annotated[
        int | None,
        Argument(metavar="INDEX", min=0, max=limits.SCENARIOS, help="By default, every scenario."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Work verdicts out again from a run's records, with no broker or application, and show what decided each."""
    from tutti.runs.judge import judge_records

    raise Exit(judge_records(folder, index, as_json=json))
