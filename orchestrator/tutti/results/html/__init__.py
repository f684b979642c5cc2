"""A run as one HTML file, with no script and nothing to fetch."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tutti.language.analysis.drawing import Drawing
from tutti.language.source import printable
from tutti.results import wording
from tutti.results.html import charts, screens, timelines
from tutti.results.plurals import plural
from tutti.results.progress import header, length
from tutti.results.store import Stored
from tutti.results.summary import Summary
from tutti_agents.program import Property, show

_MOST_FINDINGS = 50
_MOST_ROWS = 1000  # of the table of checks, and of the tree
_DEEPEST = 40


@dataclass(slots=True)
class Branch:
    label: str
    kind: str
    amount: str  # its probability or count
    count: int = 0  # of a leaf
    state: str = "none"  # whether `all`, `some` or `none` of its leaves were covered; `failed`; or `again`
    children: list["Branch"] = field(default_factory=list)


def _tree(drawing: Drawing, summary: Summary) -> Branch:
    counts, failed = summary.coverage.task_counts, {task for each in summary.findings for task, _ in each.breaks()}
    branches = [Branch(label, kind, "", counts.get(label, 0)) for label, kind in drawing.nodes[:_MOST_ROWS]]
    depths = [0] * len(branches)
    for parent, child, amount in drawing.edges:
        if child < len(branches) and depths[parent] < _DEEPEST:
            branches[parent].children.append(branches[child])
            branches[child].amount, depths[child] = amount, depths[parent] + 1
    for branch in reversed(branches):
        if states := {"all" if each.state == "failed" else each.state for each in branch.children} - {"again"}:
            branch.state = states.pop() if len(states) == 1 else "some"
        elif branch.kind in ("abstract", "operator") and not branch.count:
            branch.state = "again"
        else:
            branch.state = "failed" if branch.label in failed else "all" if branch.count else "none"
    return branches[0]


def _prose(text: str) -> Markup:
    """What is between backticks is set as code. All of it is escaped."""
    parts = re.split(r"`([^`]+)`", printable(text))
    return Markup("").join(Markup("<code>{}</code>").format(part) if n % 2 else part for n, part in enumerate(parts))


PAGES = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.filters |= {
    "prose": _prose,
    "plural": plural,
    "length_of_time": length,
    "number": "{:,}".format,
    "data": lambda data: show(data, 400),
}


def render(summary: Summary, stored: Stored) -> str:
    tasks = list(dict.fromkeys(each.task for each in summary.checks))[:_MOST_ROWS]
    atlas, intervals = (
        stored.totals.sums.atlas,
        [] if summary.setup.executor == "browser" else stored.timeline.intervals,
    )
    mishaps = [(each.start_s, each.length_s, "stall") for finding in summary.findings for each in finding.stalls]
    mishaps += [(each.at_s, 0.0, "restart") for each in summary.incidents if each.restart]
    return PAGES.get_template("report.html.j2").render(
        summary=summary,
        wording=wording,
        header=header(summary.setup).splitlines(),
        findings=summary.findings[:_MOST_FINDINGS],
        timeline=timelines.timeline,
        tasks=tasks,
        properties=[kind for kind in Property if any(each.property == kind for each in summary.checks)],
        checks={(each.task, each.property): each for each in summary.checks},
        tree=_tree(stored.tree, summary),
        graph=screens.graph(atlas),
        heats=list(screens.heats(atlas, Path(summary.folder))),
        charts=list(charts.over_time(intervals, {trend.metric for trend in summary.trends or ()}, mishaps)),
        ways=charts.ways(stored.tracks),
    )
