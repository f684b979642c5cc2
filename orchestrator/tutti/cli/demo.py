from typing import Annotated

from typer import Context, Exit, Option

from tutti.cli import options


def demo(
    context: Context,
    fault: Annotated[str | None, Option(metavar="NAME", help="Give Memo a defect, such as double-fire.")] = None,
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
) -> None:
    """Test Memo, the example application, with nothing else installed."""
    from tutti.cli.run_options import options_in, showing_in
    from tutti.runs.demo import run_demo

    raise Exit(run_demo(fault, options_in(context.params), showing_in(context.params), out, messages))
