from typing import Annotated

from typer import Exit, Option

from tutti.cli import options


def replay(
    folder: options.RunDir,
    index: options.Index,
    brokers: options.Brokers = None,
    no_app: options.NoApp = False,
    json: options.Json = False,
    simplest: Annotated[bool, Option("--simplest", help="Play what the scenario's finding was shrunk to.")] = False,
) -> None:
    """Play one scenario of a run again, show each message, and say whether its finding came back."""
    from tutti.runs.replay import replay_scenario

    raise Exit(replay_scenario(folder, index, brokers, no_app=no_app, as_json=json, simplest=simplest))
