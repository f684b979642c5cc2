"""A summary, for a person to read: the verdict, the findings, and then all else, by how much it matters."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tutti.language.source import printable
from tutti.results import wording
from tutti.results.plurals import plural
from tutti.results.summary import Checks, Summary, TaskLatency
from tutti_agents.program import Property

_FINDINGS_SHOWN = 10
_STYLES = {"passed": "bold green", "failed": "bold red"}
_WARNING = "bold yellow"
_ROWS, _COLUMNS = 24, 80
_ALERT_ROWS = 4
Line = tuple[str, str]  # its text and its style
_BLANK = "", ""


def _table(columns: Iterable[str]) -> Table:
    table = Table("task", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, justify="right")
    return table


def _care_table(checks: list[Checks]) -> Table:
    used = [kind for kind in Property if any(each.property == kind for each in checks)]
    cells = {(each.task, each.property): each for each in checks}
    table = _table(used)
    for task in dict.fromkeys(each.task for each in checks):
        row = [cells.get((task, kind)) for kind in used]
        table.add_row(
            Text(task), *(Text(f"{c.checked:,}/{c.failed:,}", "red" * bool(c.failed)) if c else "" for c in row)
        )
    return table


def print_summary(console: Console, summary: Summary, *, verbose: bool = False) -> None:
    """Unless it is `verbose`, it says as much as fits one screen."""
    took = f"({summary.wall_s:.1f} s, seed {summary.seed})"
    verdict = f"{wording.verdict(summary).upper()}: {wording.counts(summary)} {took}"
    head = [(verdict, _STYLES.get(summary.verdict, _WARNING))]
    foot = [(f"Results are in {summary.folder}, with report.html to look at", "")]
    notes = [(line, "") for line in (*wording.notes(summary), *wording.coverage_lines(summary))]
    alerts = [(f"Trend: {each.message}.", _WARNING) for each in summary.trends or ()]
    alerts += [(printable(f"Warning: {each}."), _WARNING) for each in summary.warnings]
    if verbose:
        say_lines(console, [*head, *_troubles(summary, None, None)])
        _print_checks(console, summary.checks)
        _print_latency(console, summary)
        say_lines(console, [_BLANK, *alerts, *notes, *foot])
        return
    width = max(console.width, _COLUMNS)
    room = _ROWS - rows_of([*head, _BLANK, *foot], width) - bool(summary.reason) * 2
    kept = _fitting(alerts, _ALERT_ROWS if summary.findings else room // 2, width)
    choices = [(told, _FINDINGS_SHOWN) for told in (None, 6, 3, 0)] + [(-1, n) for n in range(_FINDINGS_SHOWN, 0, -1)]
    for told, most in choices:
        if rows_of(troubles := _troubles(summary, told, most), width) + rows_of(kept, width) < room:
            break
    rest = [*alerts, *notes]
    if (left := room - rows_of(troubles, width)) < rows_of(rest, width):
        rest = [*_fitting(rest, left - 1, width), ("There is more in `tutti report --verbose`.", "")]
    say_lines(console, [*head, *troubles, _BLANK, *rest, *foot])


def _troubles(summary: Summary, told: int | None, most: int | None) -> list[Line]:
    """The first so many. `told` is as for `finding_details`; below 0, each has three short lines."""
    lines: list[Line] = []
    for finding in summary.findings[:most]:
        brief = [printable(f"  but       {finding.got}")[:_COLUMNS]]
        brief += [f"  stalled   {wording.stretch(each)}" for each in finding.stalls[:1]]
        brief += [printable(f"  simplest  {wording.simplest(finding.shrunk)}")[:_COLUMNS]] if finding.shrunk else []
        brief += [f"  {finding.replay}"] if finding.replay else []
        details = brief if (told or 0) < 0 else wording.finding_details(finding, told)
        lines += [_BLANK, (printable(wording.finding_title(finding)), "bold red"), *((each, "") for each in details)]
    for error in summary.errors[: most and max(1, most - len(summary.findings))]:
        title = f"A run-time error ended {plural(error.count, 'scenario')}, first scenario {error.first_index}"
        details = wording.error_details(error)
        lines += [_BLANK, (title, _WARNING), *((each, "") for each in (details if told is None else details[:3]))]
    if more := len(summary.findings[most:]) if most else 0:
        lines.append((f"{plural(more, 'more finding')} in report.html.", "bold red"))
    return lines


def rows_of(lines: Sequence[Line], width: int) -> int:
    return sum(-(-cell_len(text) // width) or 1 for text, _ in lines)


def _fitting(lines: Sequence[Line], rows: int, width: int) -> list[Line]:
    return [line for count, line in enumerate(lines, 1) if rows_of(lines[:count], width) <= rows]


def say_lines(console: Console, lines: Sequence[Line]) -> None:
    for text, style in lines:
        console.print(Text(text, style), soft_wrap=True)


def _print_checks(console: Console, checks: list[Checks]) -> None:
    if checks:
        _print_table(console, "Checks, as checked/failed", _care_table(checks))


def _print_latency(console: Console, summary: Summary) -> None:
    if summary.task_latency_ms:
        table = _table(TaskLatency.model_fields)
        for task, it in summary.task_latency_ms.items():
            table.add_row(Text(printable(task)), f"{it.replies:,}", *(f"{ms:,.1f}" for ms in (it.p50, it.p99, it.max)))
        _print_table(console, "Latency, in ms", table)


def _print_table(console: Console, title: str, table: Table) -> None:
    say_lines(console, [_BLANK, (title, "bold")])
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False, width=None)
