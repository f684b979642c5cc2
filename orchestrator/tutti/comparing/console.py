"""A comparison on one screen: the verdict, and then as much as fits of what matters most."""

from rich.cells import cell_len, set_cell_size
from rich.console import Console

from tutti.comparing import wording
from tutti.comparing.comparison import Comparison, FindingChange, LatencyChange
from tutti.language.source import printable
from tutti.results.console import Line, rows_of, say_lines

_ROWS, _COLUMNS = 23, 80  # which leaves a row for the prompt
_TASK_COLUMNS = 20
_RED, _GREEN, _YELLOW = "bold red", "green", "bold yellow"
_STYLES = {"new": _RED, "slower": _RED, "fixed": _GREEN, "faster": _GREEN, "unchecked": _YELLOW, "undecided": _YELLOW}
_BLANK = "", ""


def _cut(text: str, width: int) -> str:
    return text if cell_len(text := printable(text)) <= width else f"{set_cell_size(text, width - 3)}..."


def _finding(it: FindingChange, width: int, *, brief: bool) -> list[Line]:
    details = [_cut(f"  {each}", width) for each in (it.message * (it.state == "new" and not brief), it.note) if each]
    details += [printable(f"  {it.replay}")] if it.replay and it.state == "new" and not brief else []
    title = _cut(f"{wording.STATES[it.state]}: {wording.title(it)}", width)
    return [(title, _STYLES.get(it.state, "")), *((each, "") for each in details)]


def _latency(tasks: list[LatencyChange], *, brief: bool) -> list[Line]:
    """If it is `brief`, a task has only the percentile that decides."""
    table = [["task", "", "old ms", "new ms", "change", ""]]
    for it in tasks:
        shown = [each for each in it.percentiles if not brief or each.verdict == it.verdict][: 1 if brief else None]
        rows = [wording.cells(each, brief=True) for each in shown] or wording.rows(it)
        table += [[_cut(it.task or wording.ALL, _TASK_COLUMNS) * (not n), *row] for n, row in enumerate(rows)]
    widths, lines = [max(map(cell_len, column)) for column in zip(*table, strict=True)], []
    for row in table:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (gaps[n] + cell if n in (2, 3) else cell + gaps[n] for n, cell in enumerate(row))
        lines.append(("  ".join(cells).rstrip().removesuffix("same").rstrip(), _STYLES.get(row[-1], "")))
    return lines + [(wording.UNDECIDED, "")] * any(each.verdict == "undecided" for each in tasks)


def _coverage(comparison: Comparison, width: int) -> list[Line]:
    changed = wording.changed_coverage(comparison)
    lines = [f"Coverage: {', '.join(map(wording.covered, changed))}." if changed else "Coverage is the same."]
    named = {
        "lost": [it for each in changed for it in each.lost],
        "gained": [it for each in changed for it in each.gained],
    }
    lines += [f"  {how:<6}  {'; '.join(names)}" for how, names in named.items() if names]
    return [(_cut(line, width), "") for line in lines]


def _lines(comparison: Comparison, width: int, most: int | None, *, brief: bool) -> list[Line]:
    """With the first so many findings, tasks and warnings."""
    findings, tasks, warnings = comparison.findings[:most], comparison.latency[:most], comparison.warnings[:most]
    verdict = f"{comparison.verdict.upper()}: {wording.counts(comparison)}"
    parts = [
        [line for each in findings for line in _finding(each, width, brief=brief and most is not None and most < 3)],
        [(wording.latency_heading(comparison), "bold"), *_latency(tasks, brief=brief)] * bool(tasks),
        [*_coverage(comparison, width), *((f"Warning: {printable(each)}.", _YELLOW) for each in warnings)],
    ]
    lines = [(verdict, _RED if comparison.verdict == "worse" else "bold green")]
    lines += [line for part in parts if part for line in (_BLANK, *part)]
    return lines + [("There is more with --markdown or --html.", "")] * brief


def print_comparison(console: Console, comparison: Comparison) -> None:
    width = max(console.width, _COLUMNS)
    for most, brief in ((None, False), *((most, True) for most in range(_ROWS, 0, -1))):
        if rows_of(lines := _lines(comparison, width, most, brief=brief), width) <= _ROWS:
            break
    say_lines(console, lines)
