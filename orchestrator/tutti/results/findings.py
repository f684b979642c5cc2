"""Merges equal failures, and describes each by its first scenario."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

import orjson

from tutti.language.source import Source, printable
from tutti.results.summary import Error, Finding, Place, TracedMessage
from tutti_agents.messages import Message, Result
from tutti_agents.oracles import Violation, in_words
from tutti_agents.program import Interaction, Property

_TRACE_SHOWN = 10
_MOST_BRACKETS = 100  # JSON writers refuse deep nesting
LONE_EVENTS_NEEDED = 20
EARLY_SHARE_NEEDED = 0.1


@dataclass(slots=True)
class Group:
    count: int
    first: Result
    nearby: list[str] = field(default_factory=list)  # of the first scenario, or else of any

    def add(self, result: Result) -> None:
        if result.nearby and (not self.nearby or result.job.scenario < self.first.job.scenario):
            self.nearby = result.nearby
        self.count += 1
        if result.job.scenario < self.first.job.scenario:
            self.first = result


@dataclass(slots=True)
class LoneEvents:
    """Of one `early` task, over the whole run."""

    first_index: int
    sent: int = 0
    early: int = 0

    def too_slow(self) -> bool:
        return self.sent >= LONE_EVENTS_NEEDED and self.early < EARLY_SHARE_NEEDED * self.sent


def finding_key(violation: Violation) -> str:
    return f"{violation.property}/{violation.task}/{violation.line}/{violation.defect}"


def _fields(content: bytes) -> dict[str, Any]:
    if content.count(b"[") + content.count(b"{") <= _MOST_BRACKETS:
        with contextlib.suppress(orjson.JSONDecodeError):
            return dict(orjson.loads(content))
    return {"shortened": content.decode(errors="replace")}


def traced(message: Message) -> TracedMessage:
    return TracedMessage(
        at_ms=round(message.at_s * 1000, 1),
        direction="sent" if message.sent else "received",
        modality=message.modality,
        name=message.name,
        data=_fields(message.content),
        task=message.task,
        late_ms=None if message.planned_s is None else round((message.at_s - message.planned_s) * 1000, 1),
    )


def _place(source: Source, line: int) -> Place:
    return Place(file=source.name, line=line, text=printable(source.line(line)).strip())


def describe_failure(source: Source, group: Group) -> Finding:
    violation = group.first.violation
    assert violation is not None
    return Finding(
        property=violation.property,
        task=violation.task,
        count=group.count,
        first_index=group.first.job.scenario,
        message=f"expected {violation.expected}, but {violation.got}",
        expected=violation.expected,
        got=violation.got,
        place=_place(source, violation.line),
        trace=[traced(message) for message in group.first.trace[-_TRACE_SHOWN:]],
        nearby=group.nearby,
    )


def describe_slowness(source: Source, task: Interaction, lone: LoneEvents) -> Finding:
    expected = (
        f"early fusion: `{task.output}` for a lone event before its window of {in_words(task.settings.window_s)} closes"
    )
    got = f"only {lone.early} of {lone.sent} lone events were answered that soon"
    return Finding(
        property=Property.REDUNDANCY,
        task=task.name,
        count=lone.sent - lone.early,
        first_index=lone.first_index,
        message=f"expected {expected}, but {got}",
        expected=expected,
        got=got,
        place=_place(source, task.line),
        trace=[],
    )


def describe_error(source: Source, group: Group) -> Error:
    first = group.first
    place = _place(source, first.line) if first.line else None
    return Error(count=group.count, first_index=first.job.scenario, message=first.cause, place=place)
