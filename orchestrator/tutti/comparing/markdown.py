"""A comparison as Markdown, for a pull request. All that a user wrote is set as code, where nothing has a meaning."""

import re
from collections.abc import Iterable, Iterator

from tutti.comparing import wording
from tutti.comparing.comparison import Comparison
from tutti.language.source import printable
from tutti.results.wording import sentence

_MOST_FINDINGS, _MOST_NAMES, _LONGEST = 50, 20, 400


def _code(text: str) -> str:
    text = " ".join(printable(text).split())
    text = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _lines(comparison: Comparison) -> Iterator[str]:
    yield from (f"## {comparison.verdict.capitalize()}: {wording.counts(comparison)}", "")
    yield f"From {_code(comparison.old.folder)} to {_code(comparison.new.folder)}."
    for warning in comparison.warnings:
        yield from ("", f"> **Warning.** {sentence(warning)}")
    yield from ("", "### Findings", "") * bool(comparison.findings)
    for it in comparison.findings[:_MOST_FINDINGS]:
        yield f"- **{wording.STATES[it.state]}:** {_code(wording.title(it))}"
        yield from (f"  - {_code(each)}" for each in (it.message, it.note, it.replay if it.new_count else None) if each)
    yield from ["- The rest are in `--json`."] * (len(comparison.findings) > _MOST_FINDINGS)
    if comparison.latency:
        yield from ("", f"### {wording.latency_heading(comparison)}", "", _row(wording.COLUMNS), "|---" * 6 + "|")
    for task in comparison.latency:
        name = _code(task.task) if task.task else wording.ALL
        for *cells, verdict in wording.rows(task):
            yield _row([name, *cells, "**slower**" if verdict == "slower" else verdict])
    yield from ("", wording.UNDECIDED) * any(each.verdict == "undecided" for each in comparison.latency)
    yield from ("", "### Coverage", "")
    for each in (changed := wording.changed_coverage(comparison)):
        yield f"- {wording.covered(each).capitalize()}"
        for how, names in (("Lost", each.lost), ("Gained", each.gained)):
            more = ", ..." * (len(names) > _MOST_NAMES)
            yield from [f"  - {how} {', '.join(map(_code, names[:_MOST_NAMES]))}{more}"] * bool(names)
    yield from ["It is the same."] * (not changed)


def as_markdown(comparison: Comparison) -> str:
    return "\n".join(_lines(comparison))
