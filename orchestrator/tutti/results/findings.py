"""Merges equal failures, and describes each by its first scenario."""

from collections.abc import Iterator, Mapping
from typing import Any

from tutti.errors import ApplicationFailed
from tutti.language.compiler import Compiled
from tutti.language.source import Source, printable
from tutti.results.clues import Clues
from tutti.results.summary import Demand, Error, Finding, Judged, Place, TracedMessage
from tutti.results.totals import Totals
from tutti_agents.explorer import CRASH
from tutti_agents.judge import Defect, Evidence, Message, Result, Sketch, in_words
from tutti_agents.program import Interaction, Property, Timing
from tutti_agents.runtime import MALFORMED, STRANGERS
from tutti_agents.totals import Sums

_TRACE_SHOWN = 10
_DESIGNED_NAMED = 20
THRESHOLD = "threshold"
LONE_EVENTS_NEEDED = 20
EARLY_SHARE_NEEDED = 0.1


def traced(message: Message) -> TracedMessage:
    return TracedMessage(
        at_ms=round(message.at_s * 1000, 1),
        direction="sent" if message.sent else "received",
        modality=message.modality,
        name=message.name,
        data=message.fields(),
        task=message.task,
        late_ms=None if message.planned_s is None else round((message.at_s - message.planned_s) * 1000, 1),
    )


def _place(source: Source, line: int) -> Place:
    return Place(file=source.name, line=line, text=printable(source.line(line)).strip())


def _finding(kind: str, task: str, expected: str, got: str, **rest: Any) -> Finding:
    return Finding(
        property=kind, task=task, message=f"expected {expected}, but {got}", expected=expected, got=got, **rest
    )


def _demand(sketch: Sketch) -> Demand:
    def in_ms(span_s: tuple[float, float]) -> tuple[float, float]:
        return round(span_s[0] * 1000, 1), round(span_s[1] * 1000, 1)

    window_ms = sketch.window_s and in_ms(sketch.window_s)
    return Demand(output=sketch.output, window_ms=window_ms, wanted_ms=list(map(in_ms, sketch.wanted_s)))


def of_result(source: Source, result: Result, shown: int = _TRACE_SHOWN) -> Finding:
    violation = result.violation
    assert violation is not None
    return _finding(
        *(violation.property, violation.task, violation.expected, violation.got),
        count=1,
        first_index=result.job.scenario,
        place=_place(source, violation.line) if violation.line else None,
        trace=[traced(message) for message in result.trace[-shown:]],
        nearby=result.nearby,
        path=result.path,
        designed=[result.row.name] if result.row else [],
        demand=violation.sketch and _demand(violation.sketch),
        defect=violation.defect,
        evidence=violation.evidence(),
    )


def add_failure(source: Source, totals: Totals, result: Result) -> None:
    failures, clues = totals.failures, Clues.of(result)
    earlier = failures.get(key := result.key())
    is_shown = earlier is None or earlier.first_index is None or result.job.scenario < earlier.first_index
    is_shown &= earlier is None or not earlier.is_death()  # which has been searched and shrunk already
    if totals.clues.setdefault(key, clues) is not clues:
        totals.clues[key].add(clues, is_shown=is_shown)
    if earlier is not None and not is_shown:
        earlier.count += 1
        earlier.nearby = earlier.nearby or result.nearby
        earlier.designed = _merged(earlier.designed, [result.row.name] if result.row else [])
        return
    failures[key] = finding = of_result(source, result)
    if earlier is not None:
        finding.count, finding.nearby = earlier.count + 1, finding.nearby or earlier.nearby
        finding.designed = _merged(finding.designed, earlier.designed)


def _merged(names: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys([*names, *more]))[:_DESIGNED_NAMED]


def add_error(source: Source, errors: dict[int, Error], result: Result) -> None:
    place = _place(source, result.line) if result.line else None
    new = Error(count=0, first_index=result.job.scenario, message=result.cause, place=place)
    error = errors.setdefault(result.line, new)
    error.count += 1
    if new.first_index < error.first_index:
        error.first_index, error.message = new.first_index, new.message


def slowness(model: Compiled, lone_events: Mapping[str, tuple[int, int, int]]) -> Iterator[Finding]:
    """`early` is judged over the whole run."""
    for name, (first, sent, early) in lone_events.items():
        if sent >= LONE_EVENTS_NEEDED and early < EARLY_SHARE_NEEDED * sent:
            named = (each for each in (*model.program.tasks.values(), *model.program.checks) if each.name == name)
            task = next(each for each in named if isinstance(each, Interaction) and each.timing is Timing.EARLY)
            window = in_words(task.settings.window_s)
            expected = f"early fusion: `{task.output}` for a lone event before its window of {window} closes"
            got = f"only {early} of {sent} lone events were answered that soon"
            place = _place(model.source, task.line)
            yield _finding(Property.REDUNDANCY, name, expected, got, count=sent - early, first_index=first, place=place)


def crash(error: ApplicationFailed, suspects: list[Result]) -> Finding:
    """Of the scenarios that still waited for a screen, the one that had waited longest is shown."""
    first, *others = sorted(suspects, key=lambda each: -(each.unanswered_s or 0))
    nearby = [f"scenario {each.job.scenario} had no answer yet to {each.tasks[-1]}" for each in others[:5]]
    details = {"first_index": first.job.scenario, "place": None, "path": first.path, "nearby": nearby}
    return _finding(Property.INVARIANT, CRASH, f"no {error.how}", str(error), count=1, defect=error.how, **details)


def death(task: str, error: ApplicationFailed, likeliest: Result | None) -> Finding:
    """With no one scenario to blame."""
    trace = [traced(message) for message in likeliest.trace[-_TRACE_SHOWN:]] if likeliest else []
    details = {"first_index": None, "place": None, "trace": trace, "defect": error.how, "evidence": Evidence.SILENCE}
    return _finding(Property.RESPONSE, task, f"no {error.how}", str(error), count=1, output=error.output, **details)


def unowned(task: str, sums: Sums) -> Iterator[Finding]:
    """Outputs that are no scenario's."""
    for kind, defect, expected in (
        (STRANGERS, Defect.UNWANTED, "no output for a session that never existed"),
        (MALFORMED, Defect.MALFORMED, "no malformed output"),
    ):
        if count := sums.counts[kind]:
            details = {"first_index": None, "place": None, "defect": defect, "evidence": Evidence.CONTENT}
            yield _finding(Property.RESPONSE, task, expected, sums.examples[kind], count=count, **details)


def broken_threshold(judged: Judged) -> Finding:
    return _finding(
        THRESHOLD, judged.threshold, judged.threshold, judged.measured, count=1, first_index=None, place=None
    )
