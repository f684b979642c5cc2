from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tutti.cli import options


def run(
    path: Annotated[Path, Argument(help="A suite, or a folder with tutti.toml.")],
    scenarios: options.Scenarios = None,
    concurrency: options.Concurrency = None,
    workers: options.Workers = None,
    seed: options.Seed = None,
    max_steps: options.MaxSteps = None,
    broker: options.Broker = None,
    no_app: options.NoApp = False,
    local: options.Local = False,
    out: options.Out = None,
    json: options.Json = False,
    junit: options.Junit = None,
    verbose: options.Verbose = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the messages that would be sent, and send none.")] = False,
) -> None:
    """Play a model's scenarios to an application, and judge its replies."""
    from tutti.cli.dry_run import print_messages
    from tutti.cli.running import run_and_report
    from tutti.dispatch.plan import Options
    from tutti.suite.loading import load_suite

    if dry_run:
        print_messages(load_suite(path), scenarios or 1, seed, max_steps, json=json)
        return
    chosen = Options(scenarios, concurrency, workers, seed, max_steps, broker, no_app, local)
    run_and_report(load_suite(path), chosen, out=out, json=json, junit=junit, verbose=verbose)
