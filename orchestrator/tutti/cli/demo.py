import tomllib
from typing import Annotated

from typer import Context, Option

from tutti import bundled
from tutti.cli import options
from tutti.errors import BadInput, did_you_mean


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
    from tutti.cli.running import run_and_report
    from tutti.suite.loading import load_suite

    folder = bundled.example("memo")
    loaded = load_suite(folder)
    if fault is not None:
        faults = tomllib.loads((folder / "faults.toml").read_text(encoding="utf-8"))
        if fault not in faults:
            listed = "".join(f"\n  {name:<14} {each['defect']}" for name, each in faults.items())
            raise BadInput(f"unknown fault `{fault}`; {did_you_mean(fault, faults) or 'choose one of these'}{listed}")
        if no_app:
            raise BadInput("--fault starts Memo with a defect, so it does nothing with --no-app; leave one out")
    run_and_report(loaded, context.params, (("fault", fault),) if fault else ())
