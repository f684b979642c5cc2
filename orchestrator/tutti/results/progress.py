"""Shows a run as it goes: a live bar on a terminal, and a plain line now and then in a pipe."""

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tutti.results.stream import Batch, Reporter
from tutti.results.summary import Setup, Summary
from tutti.results.tally import Tally
from tutti_agents.messages import Verdict

_LIVE_EVERY_S = 0.25
_FIRST_LINES_EVERY_S = 5.0
_LINES_AT_MOST_EVERY_S = 60.0


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def header(setup: Setup) -> str:
    where = "in this process" if setup.executor == "local" else "on Ray"
    broker = setup.broker if setup.broker_kind == "given" else f"{setup.broker_kind} at {setup.broker}"
    return (
        f"{setup.model}: {plural(setup.scenarios, 'scenario')}, up to {setup.concurrency:,} at once, "
        f"seed {setup.seed}\n"
        f"{plural(setup.workers, 'worker')} {where}, client {setup.client}, broker {broker}"
    )


def status(tally: Tally) -> str:
    counts = ", ".join(f"{tally.verdicts[verdict]:,} {verdict}" for verdict in Verdict if tally.verdicts[verdict])
    reports = tally.latest.values()
    held_back = " (held back by lag)" if any(report.held_back_s for report in reports) else ""
    return (
        f"{tally.elapsed_s():4.0f} s  {tally.verdicts.total():,}/{tally.setup.scenarios:,} done"
        f"{f' ({counts})' if counts else ''}, "
        f"{sum(report.active for report in reports):,} running{held_back}, "
        f"lateness p99 {tally.lateness.percentile_ms(99):.1f} ms"
    )


class Progress(Reporter):
    def __init__(self, console: Console) -> None:
        self._console = console
        # Refreshed from the stream and not from a thread, which would take turns with a worker in this process.
        self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._next_s: float | None = None

    def begin(self, setup: Setup) -> None:
        self._console.print(Text(header(setup)), soft_wrap=True)
        if self._console.is_interactive:
            self._live.start()

    def record(self, batch: Batch, tally: Tally) -> None:
        now_s = tally.elapsed_s()
        if self._next_s is None:
            self._next_s = now_s if self._live.is_started else now_s + _FIRST_LINES_EVERY_S
        if now_s < self._next_s:
            return
        if self._live.is_started:
            style = "red" if tally.failures else "green"
            bar = ProgressBar(tally.setup.scenarios, tally.verdicts.total(), width=60, complete_style=style)
            self._live.update(Group(Text(status(tally)), bar), refresh=True)
            self._next_s = now_s + _LIVE_EVERY_S
        else:
            self._console.print(Text(status(tally)), soft_wrap=True)
            self._next_s = now_s + min(max(_FIRST_LINES_EVERY_S, now_s / 10), _LINES_AT_MOST_EVERY_S)

    def end(self, summary: Summary) -> None:
        self._live.stop()
