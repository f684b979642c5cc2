"""A summary, for a person to read. The verdict comes last, where the eye is when a command ends."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tutti.results import wording
from tutti.results.progress import plural
from tutti.results.summary import Checks, Summary
from tutti_agents.program import Property

_FINDINGS_SHOWN = 10
_STYLES = {"passed": "bold green", "failed": "bold red"}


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


def print_summary(console: Console, summary: Summary) -> None:
    def say(text: str = "", style: str = "") -> None:
        console.print(Text(text, style), soft_wrap=True)

    if summary.checks:
        say("\nChecks, as checked/failed", "bold")
        table = _care_table(summary.checks)
        table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
        console.print(table, crop=False, width=None)
    for finding in summary.findings[:_FINDINGS_SHOWN]:
        say(f"\n{wording.finding_title(finding)}", "bold red")
        say("\n".join(wording.finding_details(finding)))
    if more := len(summary.findings[_FINDINGS_SHOWN:]):
        say(f"\n{plural(more, 'more finding')} in summary.json.")
    for error in summary.errors[:_FINDINGS_SHOWN]:
        say(
            f"\nA run-time error ended {plural(error.count, 'scenario')}, first scenario {error.first_index}",
            "bold yellow",
        )
        say("\n".join(wording.error_details(error)))
    for trend in summary.trends or ():
        say(f"\nTrend: {trend.message}.", "bold yellow")
    say("\n" + "\n".join([*wording.coverage_lines(summary), *wording.notes(summary)]))
    say(f"Results are in {summary.folder}, with report.html to look at")
    took = f"({summary.wall_s:.1f} s, seed {summary.seed})"
    say(
        f"{wording.verdict(summary).upper()}: {wording.counts(summary)} {took}",
        _STYLES.get(summary.verdict, "bold yellow"),
    )
