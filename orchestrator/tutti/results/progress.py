"""Shows a run as it goes: a live bar on a terminal, and a plain line now and then in a pipe."""

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from tutti.results.plurals import plural
from tutti.results.stream import Reporter
from tutti.results.summary import Setup, Summary
from tutti.results.tally import Tally
from tutti_agents.judge import Verdict

_LIVE_EVERY_S = 0.2
_FIRST_LINES_EVERY_S = 5.0
_LINES_AT_MOST_EVERY_S = 60.0


def length(seconds: float) -> str:
    return next(
        f"{seconds / size:.3g} {unit}"
        for unit, size in (("h", 3600), ("min", 60), ("s", 1))
        if seconds >= 2 * size or size == 1
    )


def header(setup: Setup) -> str:
    if setup.executor == "browser":
        actions = plural(setup.max_steps, "action")
        browsers = "Chromium" if setup.concurrency == 1 else f"{setup.concurrency} browsers"
        return f"{setup.model}: {actions} in {browsers}, {setup.ranking} ranking, seed {setup.seed}"
    where = {"local": "in this process", "ray": "on Ray", "cluster": "on a Ray cluster"}.get(setup.executor)
    broker = setup.broker if setup.broker_kind == "given" else f"{setup.broker_kind} at {setup.broker}"
    load = [
        plural(setup.scenarios, "scenario") if setup.scenarios else "scenarios",
        f" of {length(setup.scenario_duration_s)} each" if setup.scenario_duration_s else "",
        f" for {length(setup.duration_s)}" if setup.duration_s else "",
        " steered to what is not yet covered" if setup.steered else "",
        f" that explore with the {setup.ranking} ranking" if setup.ranking else "",
        f", arriving at up to {setup.peak_rate:g} a second" if setup.peak_rate else "",
    ]
    workers = plural(setup.workers, "worker") if setup.workers else "A worker for each CPU"
    return f"{setup.model}: {''.join(load)}, up to {setup.concurrency:,} at once, seed {setup.seed}\n" + (
        f"{workers} {where}, client {setup.client}, broker {broker}" if where else "Under virtual time"
    )


def status(tally: Tally) -> str:
    totals, setup = tally.totals, tally.setup
    if setup.executor == "browser":
        found = f"{plural(len(totals.sums.atlas.sites), 'screen')}, {plural(len(totals.failures), 'finding')}"
        return f"{tally.elapsed_s():4.0f} s  {_done(tally):,}/{setup.max_steps:,} actions, {found}"
    counts = ", ".join(f"{totals.counts[verdict]:,} {verdict}" for verdict in Verdict if totals.counts[verdict])
    held_back = " (held back by lag)" if totals.played_s - tally.held_back_at_s < 1 else ""
    checks = f"{plural(totals.sums.passed_checks.total(), 'check')} passed, " if setup.scenario_duration_s else ""
    return (
        f"{tally.elapsed_s():4.0f} s  {_done(tally):,}{f'/{setup.scenarios:,}' if setup.scenarios else ''} done"
        f"{f' ({counts})' if counts else ''}, {tally.active:,} running{held_back}, {checks}"
        f"lateness p99 {totals.sums.lateness.percentile_ms(99):.1f} ms"
    )


def _done(tally: Tally) -> int:
    if tally.setup.executor == "browser":
        return tally.totals.sums.atlas.actions
    return sum(tally.totals.counts[verdict] for verdict in Verdict)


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

    def checkpoint(self, summary: Summary, tally: Tally) -> None:
        now_s = tally.elapsed_s()
        if self._next_s is None:
            self._next_s = now_s if self._live.is_started else now_s + _FIRST_LINES_EVERY_S
        if now_s < self._next_s or summary.verdict != "running":
            return
        if self._live.is_started:
            setup = tally.setup
            whole, done = (
                (setup.duration_s, tally.totals.played_s)
                if setup.duration_s
                else (setup.scenarios or setup.max_steps, _done(tally))
            )
            bar = ProgressBar(whole, done, width=60, complete_style="red" if summary.findings else "green")
            self._live.update(Group(Text(status(tally)), bar), refresh=True)
            self._next_s = now_s + _LIVE_EVERY_S
        else:
            self._console.print(Text(status(tally)), soft_wrap=True)
            self._next_s = now_s + min(max(_FIRST_LINES_EVERY_S, now_s / 10), _LINES_AT_MOST_EVERY_S)

    def note(self, text: str) -> None:
        self._live.stop()
        self._console.print(Text(text), soft_wrap=True)

    def end(self, summary: Summary) -> None:
        self._live.stop()
