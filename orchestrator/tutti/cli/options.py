"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tutti import limits

Scenarios = Annotated[int | None, Option(metavar="N", min=1, max=limits.SCENARIOS, help="How many simulated users.")]
Concurrency = Annotated[int | None, Option(metavar="C", min=1, max=limits.CONCURRENCY, help="The most at once.")]
Workers = Annotated[int | None, Option(metavar="W", min=1, max=limits.WORKERS, help="By default, one a core.")]
Seed = Annotated[int | None, Option(metavar="S", min=0, max=limits.SEED, help="Gives the same scenarios again.")]
MaxSteps = Annotated[int | None, Option(metavar="K", min=1, max=limits.STEPS, help="Ends a scenario after K steps.")]
Brokers = Annotated[
    list[str] | None,
    Option(
        "--broker",
        metavar="URL",
        help="mqtt://, mqtts://, ws:// or wss://, or `embedded`. Several share the load. By default, a private one.",
    ),
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Join this Ray cluster: HOST:PORT, or `auto`.")]
Duration = Annotated[str | None, Option(metavar="D", help="Go on for this long, such as 90s or 72h.")]
Rate = Annotated[float | None, Option(metavar="R", min=1e-6, max=limits.RATE, help="Start R scenarios a second.")]
ScenarioDuration = Annotated[str | None, Option(metavar="D", help="Keep each scenario's session going for this long.")]
KeepGoing = Annotated[bool, Option("--keep-going", help="A scenario that lasts goes on after a failure.")]
Thresholds = Annotated[
    list[str] | None, Option("--threshold", metavar="TEXT", help="Such as 'p99(open) < 50ms' or 'failure_rate < 1%'.")
]
Metrics = Annotated[str | None, Option(metavar="[HOST:]PORT", help="Serve Prometheus, on loopback by default.")]
RunDir = Annotated[Path, Argument(metavar="RUN_DIR", help="A run's folder.")]
Index = Annotated[str, Argument(metavar="INDEX", help="A scenario's number, as a finding gives it.")]
Until = Annotated[Literal["coverage"] | None, Option(help="Steer to what is not yet covered, and stop when all is.")]
Virtual = Annotated[bool, Option("--virtual", help="Run the suite's `serve` function on a clock that skips idle time.")]
Messages = Annotated[Path | None, Option(metavar="FILE", help="Under virtual time, write every message here.")]
NoShrink = Annotated[bool, Option("--no-shrink", help="Do not look for the simplest scenario of each finding.")]
NoApp = Annotated[bool, Option("--no-app", help="Do not start the suite's application: it is already running.")]
Local = Annotated[bool, Option("--local", help="Run in this process, without Ray.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The run's folder. By default, a new one in tutti-runs/.")]
Json = Annotated[bool, Option("--json", help="Print only JSON on standard output.")]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show every log event on standard error.")]
Url = Annotated[str, Argument(metavar="URL", help="http://, https:// or file://. Only its origin is contacted.")]
Allow = Annotated[list[str] | None, Option(metavar="ORIGIN", help="Let the page also fetch from here.")]
Storage = Annotated[Path | None, Option(metavar="FILE", help="Cookies and storage to start with, as Playwright saves.")]
Browser = Annotated[Path | None, Option(metavar="PROGRAM", help="Chromium or Chrome. By default, the one on PATH.")]
Browsers = Annotated[
    int | None, Option(metavar="N", min=1, max=limits.BROWSERS, help="How many browsers explore at once.")
]
Weights = Annotated[Path | None, Option(metavar="FILE", help="A network you trained, in place of the shipped one.")]
