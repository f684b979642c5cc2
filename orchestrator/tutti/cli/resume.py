from typing import Any

from typer import Context, Exit

from tutti.cli import options


def resume(
    context: Context,
    folder: options.RunDir,
    concurrency: options.Concurrency = None,
    workers: options.Workers = None,
    brokers: options.Brokers = None,
    no_app: options.NoApp = False,
    ray: options.Ray = None,
    local: options.Local = False,
    json: options.Json = False,
    junit: options.Junit = None,
    metrics: options.Metrics = None,
    verbose: options.Verbose = False,
) -> None:
    """Finish a run that was killed, interrupted or stopped, with the options that it had unless you give others."""
    from tutti.cli.run_options import showing_in
    from tutti.dispatch.cluster import cluster_address
    from tutti.runs.resume import resume_run

    given: dict[str, Any] = {"concurrency": concurrency, "workers": workers, "no_app": no_app}
    given["brokers"] = tuple(brokers or ())
    changes = {name: value for name, value in given.items() if value}
    if (address := cluster_address(ray, local=local)) or local:
        changes |= {"ray": address, "local": local}
    raise Exit(resume_run(folder, changes, showing_in(context.params)))
