"""Shows what has changed from one run to another, and writes to neither."""

from pathlib import Path

from rich.console import Console

from tutti.comparing import wording
from tutti.comparing.comparison import Compared, Comparison
from tutti.comparing.console import print_comparison
from tutti.comparing.coverage import compare_coverage
from tutti.comparing.findings import compare_findings
from tutti.comparing.latency import compare_latency
from tutti.comparing.markdown import as_markdown
from tutti.comparing.side import Side, read_sides
from tutti.comparing.warnings import warnings
from tutti.errors import BadInput, Exit
from tutti.files import write_whole
from tutti.language.source import json_for_terminal
from tutti.results.html import PAGES
from tutti.results.wording import sentence


def _compared(side: Side) -> Compared:
    it = side.summary
    return Compared(folder=it.folder, model=it.setup.model, seed=it.seed, verdict=it.verdict)


def compared(old: Side, new: Side, tolerance: float) -> Comparison:
    findings, latency = compare_findings(old, new), compare_latency(old, new, tolerance)
    is_worse = any(each.state == "new" for each in findings) or any(each.verdict == "slower" for each in latency)
    return Comparison(
        verdict="worse" if is_worse else "no worse",
        old=_compared(old),
        new=_compared(new),
        tolerance=tolerance,
        findings=findings,
        latency=latency,
        coverage=list(compare_coverage(old, new)),
        warnings=list(warnings(old, new)),
    )


def as_html(comparison: Comparison) -> str:
    return PAGES.get_template("comparison.html.j2").render(comparison=comparison, wording=wording, sentence=sentence)


def compare_runs(old: Path, new: Path, tolerance: float, html: Path | None, *, json: bool, markdown: bool) -> Exit:
    if json and markdown:
        raise BadInput("--json and --markdown both print on standard output; choose one")
    sides = read_sides(old, new)
    if html and (html.is_dir() or html.parent.resolve() in (old.resolve(), new.resolve())):
        raise BadInput(f"--html must name a file outside the runs' folders, which are left as they are; {html} is not")
    comparison = compared(sides[0], sides[1], tolerance)
    try:
        if html:
            write_whole(html, as_html(comparison))
    except OSError as error:
        raise BadInput(f"cannot write {html}: {error.strerror}") from None
    if json or markdown:
        print(as_markdown(comparison) if markdown else json_for_terminal(comparison.model_dump_json(indent=2)))
    else:
        print_comparison(Console(highlight=False), comparison)
    return comparison.exit()
