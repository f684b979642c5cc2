import tomllib
from dataclasses import replace
from typing import Annotated

from typer import Option

from tutti import bundled
from tutti.cli import options
from tutti.errors import BadInput, did_you_mean


def demo(
    fault: Annotated[str | None, Option(metavar="NAME", help="Give Memo a defect, such as double-fire.")] = None,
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
) -> None:
    """Test Memo, the example application, with nothing else installed."""
    from tutti.cli.running import run_and_report
    from tutti.dispatch.plan import Options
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
        apps = {
            n: a.model_copy(update={"command": [*a.command, "--fault", fault]}) for n, a in loaded.suite.app.items()
        }
        loaded = replace(loaded, suite=loaded.suite.model_copy(update={"app": apps}))
    chosen = Options(scenarios, concurrency, workers, seed, max_steps, broker, no_app, local)
    run_and_report(loaded, chosen, out=out, json=json, junit=junit, verbose=verbose)
