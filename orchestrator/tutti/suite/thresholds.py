"""Reads a threshold, such as `p99 < 200ms`, `p99(open) < 50ms` or `failure_rate < 1%`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tutti.errors import did_you_mean
from tutti.language.words import seconds
from tutti_agents.program import Program, fold

LATENCY, FAILURE_RATE, TRENDS = "latency", "failure_rate", "trends"
_FORM = re.compile(r"(p(?P<percent>\d{1,2}(\.\d+)?)|max|failure[ _]rate|trends) *(?P<sign><=?) *(?P<limit>.+)")
_TASK = re.compile(r"(?P<figure>[^(<]*)\( *(?P<task>[^()<]*[^()< ]) *\)(?P<rest> *<.*)")
_SHARE = re.compile(r"(\d*\.?\d+) ?(%?)")


@dataclass(frozen=True, slots=True)
class Threshold:
    text: str = field(compare=False)
    metric: str
    limit: float  # milliseconds, a share or a count
    inclusive: bool
    percent: float = 100
    task: str | None = None

    def allows(self, value: float) -> bool:
        return value <= self.limit if self.inclusive else value < self.limit


def read_threshold(text: str) -> Threshold:
    """Raises ValueError."""
    named = _TASK.fullmatch(plain := text.strip())
    plain, task = (named["figure"] + named["rest"], named["task"]) if named else (plain, None)
    if not (found := _FORM.fullmatch(plain.lower())):
        raise ValueError("a threshold looks like `p99 < 200ms`, `max(TASK) < 1s`, `failure_rate < 1%` or `trends < 1`")
    inclusive = found["sign"] == "<="
    if found["percent"] or found[1] == "max":
        return Threshold(text, LATENCY, seconds(found["limit"]) * 1000, inclusive, float(found["percent"] or 100), task)
    if task:
        raise ValueError(f"only a latency can be of one task, as in `p99({task}) < 50ms`")
    if not (share := _SHARE.fullmatch(found["limit"])):
        raise ValueError(f"`{found['limit']}` is not a number")
    limit = float(share[1]) / (100 if share[2] else 1)
    if found[1] == TRENDS:
        return Threshold(text, TRENDS, limit, inclusive)
    if limit >= 1:
        raise ValueError("a failure rate is under 1; for a percentage, write `%`")
    return Threshold(text, FAILURE_RATE, limit, inclusive)


def unknown_tasks(texts: Iterable[str], program: Program) -> Iterator[str]:
    """What is wrong with each threshold that names a task with no latency."""
    for threshold in map(read_threshold, texts):
        if (task := threshold.task) is None or fold(task) in map(fold, timed := program.timed_tasks()):
            continue
        if fold(task) in map(fold, program.answered_tasks()):
            why = f"only the model's first {len(timed)} interactions have a latency of their own; declare it earlier"
        elif fold(task) in map(fold, program.tasks):
            why = "it has no latency; name an interaction with `-> output`"
        else:
            some = ", ".join(f"`{each}`" for each in timed[:5]) + ", ..." * (len(timed) > 5)
            why = f"the model has no such task; {did_you_mean(task, timed) or f'it times {some}'}"
            why = why if timed else "the model has no such task, nor any with a reply"
        yield f"the threshold `{threshold.text}` names `{task}`, but {why}"
