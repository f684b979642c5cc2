from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from tutti.cli import options


def run(
    context: Context,
    path: Annotated[Path, Argument(help="A suite, or a folder with tutti.toml.")],
    scenarios: options.Scenarios = None,
    duration: options.Duration = None,
    concurrency: options.Concurrency = None,
    rate: options.Rate = None,
    scenario_duration: options.ScenarioDuration = None,
    keep_going: options.KeepGoing = False,
    thresholds: options.Thresholds = None,
    until: options.Until = None,
    virtual: options.Virtual = False,
    no_shrink: options.NoShrink = False,
    workers: options.Workers = None,
    seed: options.Seed = None,
    max_steps: options.MaxSteps = None,
    brokers: options.Brokers = None,
    no_app: options.NoApp = False,
    ray: options.Ray = None,
    local: options.Local = False,
    out: options.Out = None,
    json: options.Json = False,
    junit: options.Junit = None,
    messages: options.Messages = None,
    metrics: options.Metrics = None,
    verbose: options.Verbose = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the messages that would be sent, and send none.")] = False,
) -> None:
    """Play a model's scenarios to an application, and judge its replies."""
    from tutti.cli.dry_run import print_messages
    from tutti.cli.running import run_and_report
    from tutti.suite.loading import load_suite

    if dry_run:
        print_messages(load_suite(path), scenarios or 1, seed, max_steps, json=json)
        return
    run_and_report(load_suite(path), context.params)
