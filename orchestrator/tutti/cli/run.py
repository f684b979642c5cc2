from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from tutti.cli import options
from tutti.errors import BadInput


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
    resume: Annotated[bool, Option("--resume", help="If --out already holds a run, finish that one.")] = False,
    json: options.Json = False,
    junit: options.Junit = None,
    messages: options.Messages = None,
    metrics: options.Metrics = None,
    verbose: options.Verbose = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the messages that would be sent, and send none.")] = False,
) -> None:
    """Play a model's scenarios to an application, and judge its replies."""
    if dry_run:
        from tutti.previewing.messages import print_messages

        print_messages(path, scenarios or 1, seed, max_steps, json=json)
        return
    from tutti.cli.run_options import changes_in, options_in, showing_in
    from tutti.results.store import STORE_FILE
    from tutti.runs.resume import resume_run
    from tutti.runs.start import start_run

    if resume and out is None:
        raise BadInput("--resume needs --out, to know which run to finish")
    if resume and out and (out / STORE_FILE).exists():
        raise Exit(resume_run(out, changes_in(context.params), showing_in(context.params)))
    raise Exit(start_run(path, options_in(context.params), showing_in(context.params), out, messages, again=resume))
