"""Drives a scenario with the entries of its record, in place of a clock and a broker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import orjson

from tutti.results.store import Recorded
from tutti.shrinking.playback import load_draws
from tutti_agents.choices import Progress, Recording
from tutti_agents.judge import (
    Began,
    Consult,
    Delay,
    Entry,
    Measure,
    Mishap,
    Opinion,
    Received,
    Result,
    Sent,
    Steered,
    Verdict,
    Woke,
)
from tutti_agents.scenario import Course, Scenario, Shared
from tutti_agents.user import Send
from tutti_agents.wire import to_json


@dataclass(frozen=True, slots=True)
class Rejudged:
    result: Result | None  # None if the model would not have made this record
    deciding: Sequence[Entry]
    began_s: float


def rejudge(shared: Shared, stored: Recorded) -> Rejudged:
    entries = [each for each in stored.entries if not isinstance(each, Steered)]
    drawn = next((each.draws for each in stored.entries if isinstance(each, Steered)), None)
    opinions = [each for each in entries if isinstance(each, Opinion)]
    scenario = Scenario(shared, stored.job, stored.session, record=partial(_drawing, drawn) if drawn else None)
    course, asked, halted_at = scenario.course, list[Any](), None
    try:
        for place, entry in enumerate(entries):
            was_halted = course.judge.halted()
            _feed(scenario, entry, asked, opinions)
            halted_at = place if course.judge.halted() and not was_halted else halted_at
            asked += scenario.commands
            scenario.commands.clear()
    except (StopIteration, orjson.JSONDecodeError):
        return Rejudged(None, [entry], entries[0].at_s)
    finally:
        scenario.cancel()
    result = course.result
    if result is None or result.verdict is Verdict.PASSED or halted_at is None:
        return Rejudged(result, list(filter(_is_telling, entries)), entries[0].at_s)
    first = _start_of_check(entries[: halted_at + 1], result)
    deciding = [each for at, each in enumerate(entries) if at == halted_at or (at >= first and _is_telling(each))]
    return Rejudged(result, deciding, entries[0].at_s)


def _drawing(drawn: dict[str, list[float]], progress: Progress) -> Recording:
    load_draws(progress, drawn)
    return Recording(progress)


def _feed(scenario: Scenario, entry: Entry, asked: list[Any], opinions: list[Opinion]) -> None:
    """Raises StopIteration if the entry answers nothing that the scenario has asked for."""
    if isinstance(entry, Began):
        scenario.begin(entry.at_s, Course.play)
    elif scenario.ended and not isinstance(entry, Opinion):
        raise StopIteration
    elif isinstance(entry, Woke):
        scenario.woke(entry.at_s)
    elif isinstance(entry, Mishap):
        scenario.mishap(*entry)
    elif isinstance(entry, Received):
        fields = ({"output": entry.name, "topic": entry.topic} if entry.topic else {}) | orjson.loads(entry.content)
        scenario.received(entry.role, entry.name, fields, entry.content, entry.at_s, entry.topic, entry.is_change)
    elif isinstance(entry, Sent):
        sends = sorted((each for each in asked if isinstance(each, Send)), key=lambda each: each.at_s)
        send = next(each for each in sends if scenario.wants(each) and _is_of(entry, each))
        if entry.content and entry.content != to_json(send.sample.data):  # a compass's readings depend on the year
            send.sample = replace(send.sample, data=orjson.loads(entry.content))
        asked.remove(send)
        scenario.sent(send, entry.at_s, entry.content)
    elif isinstance(entry, Delay):
        wanted = (entry.through_s, entry.since_s, len(entry.guards_s))
        measures = (each for each in asked if isinstance(each, Measure))
        asked.remove(measure := next(it for it in measures if (it.through_s, it.since_s, len(it.sent_s)) == wanted))
        scenario.measured(measure, entry)
    elif consult := next((each for each in asked if isinstance(each, Consult) and not each.answers), None):
        scenario.consulted(consult, opinions)


def _is_of(entry: Sent, send: Send) -> bool:
    return (send.modality, send.sample.name, send.planned_s) == (entry.modality, entry.name, entry.planned_s)


def _is_message(entry: Entry) -> bool:
    return isinstance(entry, Sent | Received) and entry.task is not None


def _is_telling(entry: Entry) -> bool:
    return _is_message(entry) or isinstance(entry, Delay | Mishap | Opinion)


def _start_of_check(entries: list[Any], result: Result) -> int:
    """The first message of the broken task's latest step, or of the trial that broke if that began sooner."""
    messages, violation = [(at, each) for at, each in enumerate(entries) if _is_message(each)], result.violation
    steps = [each.step for _, each in messages if violation and each.task == violation.task]
    step = max(steps or [each.step for _, each in messages], default=0)
    spans_s = (violation.sketch.window_s, *violation.sketch.wanted_s) if violation and violation.sketch else ()
    since_s = entries[0].at_s + min((span[0] for span in spans_s if span), default=float("inf")) - 1e-6
    return next((at for at, each in messages if each.step >= step or each.at_s >= since_s), len(entries) - 1)
