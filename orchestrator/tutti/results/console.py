"""A summary, for a person to read. The verdict comes last, where the eye is when a command ends."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tutti.language.source import printable
from tutti.results.progress import plural
from tutti.results.summary import Checks, Error, Finding, Place, Summary, TracedMessage
from tutti_agents.operations import show
from tutti_agents.program import Property

_FINDINGS_SHOWN = 10
_DATA_COLUMNS = 72
_STYLES = {"passed": "bold green", "failed": "bold red"}


def finding_title(finding: Finding) -> str:
    if finding.first_index is None:
        return f"the threshold `{finding.task}` failed"
    times = plural(finding.count, "time")
    return f"{finding.property} of `{finding.task}` failed {times}, first in scenario {finding.first_index}"


def finding_details(finding: Finding) -> list[str]:
    lines = [*_place(finding.place), f"  expected  {finding.expected}", f"  but       {finding.got}"]
    lines += [f"  nearby    {message}" for message in finding.nearby]
    return [printable(line) for line in (*lines, *([""] if finding.trace else []), *map(_message, finding.trace))]


def error_details(error: Error) -> list[str]:
    return [printable(line) for line in (*_place(error.place), *(f"  {line}" for line in error.message.splitlines()))]


def _place(place: Place | None) -> list[str]:
    return [] if place is None else [f"  {place.file}:{place.line}", f"      {place.text[:200]}"]


def _message(message: TracedMessage) -> str:
    what = f"-> {message.modality} {message.name}" if message.direction == "sent" else f"<- {message.name[:40]}"
    data = {key: value for key, value in message.data.items() if key != "output" or message.direction == "sent"}
    return f"  {message.at_ms:>9,.0f} ms  {what:<24} {show(data, _DATA_COLUMNS) if data else ''}".rstrip()


def _care_table(checks: list[Checks]) -> Table:
    used = [kind for kind in Property if any(each.property == kind for each in checks)]
    cells = {(each.task, each.property): each for each in checks}
    table = Table("task", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for kind in used:
        table.add_column(kind, justify="right")
    for task in dict.fromkeys(each.task for each in checks):
        row = [cells.get((task, kind)) for kind in used]
        table.add_row(
            Text(task), *(Text(f"{c.checked:,}/{c.failed:,}", "red" * bool(c.failed)) if c else "" for c in row)
        )
    return table


def _notes(summary: Summary) -> Iterator[str]:
    lateness = ", ".join(f"{name} {value:.1f}" for name, value in summary.lateness_ms.items())
    yield f"{plural(summary.events_sent, 'event')} sent, late by {lateness} ms."
    if summary.latency_ms:
        yield f"Replies took {', '.join(f'{name} {value:.1f}' for name, value in summary.latency_ms.items())} ms."
    yield f"At most {plural(summary.peak_concurrency, 'scenario')} ran at once."
    if summary.held_back_s:
        yield f"The workers or the broker lagged, so new scenarios were held back for {summary.held_back_s:g} s."
    if summary.truncated:
        yield f"{plural(summary.truncated, 'scenario')} ended at `max_steps`, which is {summary.setup.max_steps:,}."
    if summary.excused:
        yield f"{plural(summary.excused, 'scenario')} ended early, and blameless, after an injected error."
    if summary.excused_checks:
        yield f"{plural(summary.excused_checks, 'check')} excused after an injected error."
    if summary.injected:
        yield f"Injected: {', '.join(f'{kind} {count:,}' for kind, count in summary.injected.items())}."
    yield from _mishaps(summary)
    for node in summary.nodes:
        yield f"The clock of node {node.address} is off by {node.clock_offset_ms:+.1f} ± {node.within_ms:.1f} ms."
    for judged in summary.thresholds:
        yield f"Threshold `{judged.threshold}` {judged.verdict}: {judged.measured}."
    if summary.setup.duration_s and not summary.trends:
        yield "No trend was seen." if summary.trends == [] else "There was too little steady load to look for trends."
    yield f"Results are in {summary.folder}"


def _mishaps(summary: Summary) -> Iterator[str]:
    for incident in summary.incidents[-_FINDINGS_SHOWN:]:
        again = f"; {plural(incident.scenarios, 'scenario')} ran again" if incident.scenarios else ""
        yield printable(f"At {incident.at_s:,.0f} s, {incident.message}{again}.")
    if summary.scenarios.retried:
        yield f"{plural(summary.scenarios.retried, 'scenario')} ran again after an inconclusive attempt."
    for cause, count in summary.inconclusive_causes.items():
        if cause != summary.reason:
            yield f"{plural(count, 'attempt')} inconclusive: {cause}."
    for cause, count in summary.inconclusive_checks.items():
        yield f"{plural(count, 'check')} inconclusive: {cause}."
    if summary.unfinished and summary.verdict != "running":
        yield f"{plural(summary.unfinished, 'scenario')} did not end, and count as inconclusive until `tutti resume`."
    if summary.stray_outputs:
        yield f"{plural(summary.stray_outputs, 'output')} came for a session that had ended or never was."


def print_summary(console: Console, summary: Summary) -> None:
    def say(text: str = "", style: str = "") -> None:
        console.print(Text(text, style), soft_wrap=True)

    if summary.checks:
        say("\nChecks, as checked/failed", "bold")
        table = _care_table(summary.checks)
        table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
        console.print(table, crop=False, width=None)
    for finding in summary.findings[:_FINDINGS_SHOWN]:
        say(f"\n{finding_title(finding)}", "bold red")
        say("\n".join(finding_details(finding)))
    if more := len(summary.findings[_FINDINGS_SHOWN:]):
        say(f"\n{plural(more, 'more finding')} in summary.json.")
    for error in summary.errors[:_FINDINGS_SHOWN]:
        say(
            f"\nA run-time error ended {plural(error.count, 'scenario')}, first scenario {error.first_index}",
            "bold yellow",
        )
        say("\n".join(error_details(error)))
    for trend in summary.trends or ():
        say(f"\nTrend: {trend.message}.", "bold yellow")
    say("\n" + "\n".join(_notes(summary)))
    counts = ", ".join(f"{count:,} {name}" for name, count in summary.scenarios if name != "retried" and count)
    found = f"; {plural(len(summary.findings), 'finding')}" if summary.findings else ""
    verdict = "NO VERDICT" if summary.verdict == "inconclusive" else summary.verdict.upper()
    say(
        f"{verdict}: {counts or 'no scenario has ended'}{found} ({summary.wall_s:.1f} s, seed {summary.seed})",
        _STYLES.get(summary.verdict, "bold yellow"),
    )
