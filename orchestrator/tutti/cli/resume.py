from typing import Annotated

from typer import Context, Exit, Option

from tutti import limits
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
    steps: Annotated[
        int | None, Option(metavar="N", min=1, max=limits.ACTIONS, help="Explore until N actions are taken in all.")
    ] = None,
    browsers: options.Browsers = None,
    json: options.Json = False,
    junit: options.Junit = None,
    metrics: options.Metrics = None,
    verbose: options.Verbose = False,
) -> None:
    """Finish a run that was killed, interrupted or stopped, with the options that it had unless you give others."""
    from tutti.cli.run_options import changes_in, showing_in
    from tutti.runs.resume import resume_run

    raise Exit(resume_run(folder, changes_in(context.params), showing_in(context.params), steps, browsers))
