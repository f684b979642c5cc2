"""Drives a scenario with the entries of its record, in place of a clock and a broker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import orjson

from tutti.dispatch.plan import terms_of
from tutti.results.store import Recorded
from tutti.results.summary import Setup
from tutti.shrinking.playback import load_draws
from tutti.suite.loading import Loaded
from tutti_agents.choices import Progress, Recording
from tutti_agents.judge import (
    GUARD_FLOOR_S,
    Began,
    Consult,
    Delay,
    Entry,
    Fetch,
    Measure,
    Mishap,
    Opinion,
    Received,
    Result,
    Sent,
    Steered,
    Stored,
    Verdict,
    Woke,
)
from tutti_agents.program import Runnable
from tutti_agents.scenario import Course, Scenario, Shared, Terms
from tutti_agents.user import Send
from tutti_agents.wire import to_json

C = TypeVar("C")


@dataclass(frozen=True, slots=True)
class Rejudged:
    result: Result | None  # None if the model would not have made this record
    deciding: Sequence[Entry]  # with no result, the entry at which the two part
    began_s: float


class _Unfit(Exception):
    """The entry answers nothing that the scenario has asked for."""


def shared_of(loaded: Loaded, setup: Setup) -> Shared:
    """What the run's workers gave their scenarios."""
    terms, errands = Terms(**terms_of(loaded, setup)), loaded.formats.errands if loaded.formats else None
    return Shared(terms, Runnable(terms.program), errands, consults=bool(loaded.suite.hooks.oracles))


def rejudge(shared: Shared, stored: Recorded) -> Rejudged:
    entries = [each for each in stored.entries if not isinstance(each, Steered)]
    drawn = next((each.draws for each in stored.entries if isinstance(each, Steered)), None)
    scenario = Scenario(shared, stored.job, stored.session, record=partial(_drawing, drawn) if drawn else None)
    course, began_s, asked = scenario.course, entries[0].at_s, list[Any]()
    try:
        fitting, halted_at = _feed_all(scenario, entries, asked)
        if course.result is None and course.judge.violation is not None:
            _confirm_failure(scenario, entries[halted_at:], asked)
    finally:
        scenario.cancel()
    result = course.result
    if result is None or (fitting < len(entries) and result.verdict not in (Verdict.FAILED, Verdict.ERRORED)):
        return Rejudged(None, entries[: fitting + 1][-1:], began_s)
    if result.verdict is Verdict.PASSED or halted_at is None:
        return Rejudged(result, list(filter(_is_telling, entries)), began_s)
    first, fed = _start_of_check(entries[: halted_at + 1], result), enumerate(entries[:fitting])
    deciding = [each for at, each in fed if at == halted_at or (at >= first and _is_telling(each))]
    return Rejudged(result, deciding, began_s)


def _feed_all(scenario: Scenario, entries: Sequence[Entry], asked: list[Any]) -> tuple[int, int | None]:
    """Returns how many of them fit, and the place of the latest that halted the scenario."""
    course, opinions, halted_at = scenario.course, [each for each in entries if isinstance(each, Opinion)], None
    for place, entry in enumerate(entries):
        was_halted = course.judge.halted()
        try:
            _feed(scenario, entry, asked, opinions)
        except (_Unfit, orjson.JSONDecodeError):
            return place, halted_at
        halted_at = place if course.judge.halted() and not was_halted else halted_at
        asked += scenario.commands
        scenario.commands.clear()
    return len(entries), halted_at


def _confirm_failure(scenario: Scenario, later: Sequence[Entry], asked: list[Any]) -> None:
    """An edited model can fail where the run did not, and then asks for echoes that the run never sent.

    A later echo proves as much, and the widest later guard band stands in. Nothing does for the excuse of a late reply.
    """
    delays = [each for each in later if isinstance(each, Delay)]
    if not delays or any(isinstance(each, Mishap) for each in later):
        return
    guard_s = max((guard_s for each in delays for guard_s in each.guards_s), default=GUARD_FLOOR_S)
    while measure := next((it for it in (*asked, *scenario.commands) if _wants_only_an_echo(it)), None):
        guards_s = (guard_s,) * len(measure.sent_s)
        scenario.measured(measure, Delay(delays[-1].at_s, measure.through_s, guards_s=guards_s))


def _wants_only_an_echo(command: object) -> bool:
    return isinstance(command, Measure) and command.answer is None and command.since_s is None


def _question(asked: Measure) -> tuple[object, ...]:
    return asked.through_s, asked.since_s, len(asked.sent_s), asked.not_before_s


def _drawing(drawn: dict[str, list[float]], progress: Progress) -> Recording:
    load_draws(progress, drawn)
    return Recording(progress)


def _feed(scenario: Scenario, entry: Entry, asked: list[Any], opinions: list[Opinion]) -> None:
    if isinstance(entry, Began):
        scenario.course.calm_s = entry.calm_s
        scenario.begin(entry.at_s, Course.play, entry.lag_s)
    elif isinstance(entry, Opinion):
        if consult := next((each for each in asked if isinstance(each, Consult) and not each.answers), None):
            scenario.consulted(consult, opinions)
    elif scenario.ended:
        raise _Unfit
    elif isinstance(entry, Woke):
        scenario.woke(entry.at_s)
    elif isinstance(entry, Mishap):
        scenario.mishap(*entry)
    elif isinstance(entry, Received):
        fields = ({"output": entry.name, "topic": entry.topic} if entry.topic else {}) | orjson.loads(entry.content)
        scenario.received(entry.role, entry.name, fields, entry.content, entry.at_s, entry.topic, entry.is_change)
    elif isinstance(entry, Sent):
        sends = sorted((each for each in asked if isinstance(each, Send)), key=lambda each: each.at_s)
        asked.remove(send := _first(sends, lambda each: scenario.wants(each) and _is_of(entry, each)))
        if entry.content and entry.content != to_json(send.sample.data):  # a compass's readings depend on the year
            send.sample = replace(send.sample, data=orjson.loads(entry.content))
        scenario.sent(send, entry.at_s, entry.content)
    elif isinstance(entry, Stored):
        asked.remove(fetch := _first(asked, lambda each: isinstance(each, Fetch)))
        scenario.fetched(fetch, entry)
    elif isinstance(entry, Delay):
        wanted = (entry.through_s, entry.since_s, len(entry.guards_s), entry.not_before_s)
        measures = [each for each in asked if isinstance(each, Measure)]
        asked.remove(measure := _first(measures, lambda it: _question(it) == wanted))
        scenario.measured(measure, entry)


def _first(commands: list[C], fits: Callable[[C], bool]) -> C:
    if (command := next(filter(fits, commands), None)) is None:
        raise _Unfit
    return command


def _is_of(entry: Sent, send: Send) -> bool:
    return (send.modality, send.sample.name, send.planned_s) == (entry.modality, entry.name, entry.planned_s)


def _is_message(entry: Entry) -> bool:
    return isinstance(entry, Sent | Received) and entry.task is not None


def _is_telling(entry: Entry) -> bool:
    return _is_message(entry) or isinstance(entry, Delay | Mishap | Opinion | Stored)


def _start_of_check(entries: list[Any], result: Result) -> int:
    """The first message of the broken task's latest step, or of the trial that broke if that began sooner."""
    messages, violation = [(at, each) for at, each in enumerate(entries) if _is_message(each)], result.violation
    steps = [each.step for _, each in messages if violation and each.task == violation.task]
    step = max(steps or [each.step for _, each in messages], default=0)
    spans_s = (violation.sketch.window_s, *violation.sketch.wanted_s) if violation and violation.sketch else ()
    since_s = entries[0].at_s + min((span[0] for span in spans_s if span), default=float("inf")) - 1e-6
    return next((at for at, each in messages if each.step >= step or each.at_s >= since_s), len(entries) - 1)
