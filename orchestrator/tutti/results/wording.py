"""The sentences of a summary, for the terminal, JUnit and the HTML report alike."""

from collections.abc import Iterator

from tutti.language.source import printable
from tutti.results.plurals import plural
from tutti.results.summary import Absorbed, Error, Finding, Place, Recurrence, Shrunk, Stretch, Summary, TracedMessage
from tutti_agents.explorer import Move
from tutti_agents.program import Property, show
from tutti_simulators.faults import KINDS

ENDED = {"passed": "passed", "failed": "failed", "inconclusive": "was inconclusive", "errored": "met an error"}
_DATA_COLUMNS = 72
_INCIDENTS_SHOWN = 10
_MOVES_SHOWN = 30
_NEEDS = {"pauses": "its pauses", "noise": "the sensors' errors", "faults": "the injected faults"}
_NEEDS["others"] = "other sessions before it or beside it"
_OTHERS_SHOWN = 3


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def verdict(summary: Summary) -> str:
    return "No verdict" if summary.verdict == "inconclusive" else summary.verdict.capitalize()


def counts(summary: Summary) -> str:
    ended = ", ".join(f"{count:,} {name}" for name, count in summary.scenarios if name != "retried" and count)
    return (ended or "no scenario has ended") + f"; {plural(len(summary.findings), 'finding')}" * bool(summary.findings)


def flakiness(rate: Recurrence) -> str:
    because = "the application has been mended, or it needs other sessions or what came before it"
    if not rate.came_back:
        return f"Flaky: it came back in 0 of {rate.tries} replays, so it is rare, {because}."
    return f"Flaky: it came back in {rate.came_back} of {rate.tries} replays."


def simplest(shrunk: Shrunk) -> str:
    tasks = " >> ".join(shrunk.tasks[:40]) + " >> ..." * (len(shrunk.tasks) > 40) or "no task"
    faults = [f"`{kind}`" for kind in KINDS if shrunk.case.spared and kind not in shrunk.case.spared]
    words = _NEEDS | ({"faults": f"the sensor's {' and '.join(faults)}"} if faults else {})
    needs = f", with {' and '.join(words[each] for each in shrunk.needs)}" * bool(shrunk.needs)
    return f"{tasks} ({plural(shrunk.events, 'event')}{needs}{'; the time ran out' * (not shrunk.complete)})"


def real_window(shrunk: Shrunk) -> str:
    real_ms, modelled_ms = shrunk.measured_window_ms, shrunk.modelled_window_ms
    return f"The application's window is {real_ms:g} ms, and the model's is {modelled_ms:g} ms."


def shrunk_lines(shrunk: Shrunk) -> list[str]:
    lines = [f"{shrunk.property} of `{shrunk.task}` fails in {simplest(shrunk)}", f"  {shrunk.message}", ""]
    lines += [*map(message_line, shrunk.trace), *(["", real_window(shrunk)] if shrunk.measured_window_ms else [])]
    return list(map(printable, lines))


def coverage_lines(summary: Summary) -> Iterator[str]:
    coverage, reliability = summary.coverage, summary.reliability
    if explored := summary.exploration:
        found = f"{plural(len(explored.screens), 'screen')} and {plural(explored.moves, 'move')} between them"
        yield f"Found {found}, in {plural(explored.actions, 'action')}."
        if explored.refused:
            yield printable(
                f"Requests to {', '.join(list(explored.refused)[:10])} were refused; --allow lets them through."
            )
        return
    shares = [
        f"{each.covered:,}{f' of {each.total:,}' if each.total else ''} {kind}"
        for kind, each in coverage.kinds.items()
        if each.total or each.covered
    ]
    if shares:
        yield f"Covered {', '.join(shares)}."
    if constraints := sum(each.constraints for each in summary.conditions):
        met = constraints - sum(len(each.missing) for each in summary.conditions)
        yield f"Exercised {met:,} of {plural(constraints, 'BRO constraint')} on the model's conditions."
    if coverage.stopped:
        yield printable(f"Steering stopped, as {coverage.stopped}.")
    if coverage.steered and coverage.never:
        yield f"The task tree gives no way to {', '.join(f'`{name}`' for name in coverage.never[:10])}."
    if reliability is not None:
        span = f"{_percent(reliability.low)} to {_percent(reliability.high)}, with 95% confidence"
        yield f"Reliability under the model's probabilities is {_percent(reliability.estimate)} ({span})."


def _percent(share: float) -> str:
    """With enough digits not to round up to 100%."""
    digits = next((digits for digits in range(1, 8) if round(share * 100, digits) < 100), 0)
    return f"{share:.{digits}%}"


def finding_title(finding: Finding) -> str:
    if finding.case is not None:
        return f"{finding.property} of `{finding.task}` failed in the saved case {finding.case}"
    if finding.property == "threshold":
        return f"the threshold `{finding.task}` failed"
    times, first = plural(finding.count, "time"), f", first in scenario {finding.first_index}"
    if finding.stalls:
        stalled = f"the application stalled {plural(len(finding.stalls), 'time')}"
        return (
            f"{stalled}, which broke {plural(finding.count, 'check')}, such as {finding.property} of `{finding.task}`"
        )
    if finding.first_index is None:
        return f"{finding.defect}{' output' * (not finding.is_death())}, {times}, with no one scenario to blame"
    if finding.is_death() and finding.path is None:
        return f"{finding.defect} at `{finding.task}`, {times}{first}"
    if finding.path is not None and finding.place is None and finding.property == Property.INVARIANT:
        return f"{finding.task}, {times}{first}"
    return f"{finding.property} of `{finding.task}` failed {times}{first}"


def stretch(stall: Stretch) -> str:
    return f"at {stall.start_s:,.1f} s, for {stall.length_s:,.1f} s: {plural(stall.scenarios, 'scenario')}"


def absorbed(other: Absorbed) -> str:
    return f"{other.property} of `{other.task}` ({other.count:,})"


def _some(items: list[str], separator: str) -> str:
    more = len(items) - _OTHERS_SHOWN
    return separator.join(items[:_OTHERS_SHOWN]) + f"{separator}and {more:,} more" * (more > 0)


def cause_lines(finding: Finding) -> list[str]:
    lines = [*_place(finding.place), f"  expected  {finding.expected}", f"  but       {finding.got}"]
    lines += [f"  case      {name}" for name in finding.designed]
    lines += [f"  stalled   {_some(list(map(stretch, finding.stalls)), '; ')}"] * bool(finding.stalls)
    lines += [f"  also      {_some(list(map(absorbed, finding.absorbed)), ', ')}"] * bool(finding.absorbed)
    lines += [f"  {finding.search}"] * bool(finding.search)
    return [printable(line) for line in (*lines, *(f"  nearby    {message}" for message in finding.nearby))]


def path_lines(path: list[Move]) -> list[str]:
    """Its end, if it is long."""
    lines = [f"  {number:>4}. {move}" for number, move in enumerate(path, 1)][-_MOVES_SHOWN:]
    return list(map(printable, lines)) or ["  It comes before any action."]


def finding_details(finding: Finding, told: int | None = None) -> list[str]:
    """With `told`, it has only that many of the last lines of its messages, and of the application's output."""
    story = list(map(message_line, finding.trace)) if finding.path is None else path_lines(finding.path)
    lines = cause_lines(finding)
    for part in (story, [f"  | {line}" for line in finding.output]):
        lines += ["", *part[-(told or len(part)) :]] if part and told != 0 else []
    lines += [""] * bool(finding.replay and told != 0)
    if shrunk := finding.shrunk:
        lines += [
            f"  simplest  {simplest(shrunk)}",
            *([f"  {real_window(shrunk)}"] if shrunk.measured_window_ms else []),
        ]
    lines += [f"  {flakiness(finding.flaky)}"] if finding.flaky else []
    return [printable(line) for line in (*lines, *([f"  {finding.replay}"] if finding.replay else []))]


def error_details(error: Error) -> list[str]:
    return [printable(line) for line in (*_place(error.place), *(f"  {line}" for line in error.message.splitlines()))]


def _place(place: Place | None) -> list[str]:
    return [] if place is None else [f"  {place.file}:{place.line}", f"      {place.text[:200]}"]


def message_line(message: TracedMessage) -> str:
    what = f"-> {message.modality} {message.name}" if message.direction == "sent" else f"<- {message.name[:40]}"
    data = {key: value for key, value in message.data.items() if key != "output" or message.direction == "sent"}
    return f"  {message.at_ms:>9,.0f} ms  {what:<24} {show(data, _DATA_COLUMNS) if data else ''}".rstrip()


def notes(summary: Summary) -> Iterator[str]:
    if summary.setup.executor == "browser":
        yield from _mishaps(summary)
        return
    lateness = ", ".join(f"{name} {value:.1f}" for name, value in summary.lateness_ms.items())
    yield f"{plural(summary.events_sent, 'event')} sent, late by {lateness} ms."
    if summary.latency_ms:
        yield f"Replies took {', '.join(f'{name} {value:.1f}' for name, value in summary.latency_ms.items())} ms."
    yield f"At most {plural(summary.peak_concurrency, 'scenario')} ran at once."
    if summary.held_back_s:
        yield f"A machine or the broker lagged, so new scenarios were held back for {summary.held_back_s:g} s."
    if summary.truncated:
        yield f"{plural(summary.truncated, 'scenario')} ended at `max_steps`, which is {summary.setup.max_steps:,}."
    if summary.excused:
        yield f"{plural(summary.excused, 'scenario')} ended early, and blameless, after an injected error."
    if summary.excused_checks:
        yield f"{plural(summary.excused_checks, 'check')} excused after an injected error."
    if summary.injected:
        yield f"Injected: {', '.join(f'{kind} {count:,}' for kind, count in summary.injected.items())}."
    yield from _mishaps(summary)
    for node in summary.nodes:
        yield f"The clock of node {node.address} is off by {node.clock_offset_ms:+.1f} ± {node.within_ms:.1f} ms."
    for judged in summary.thresholds:
        yield f"Threshold `{judged.threshold}` {judged.verdict}: {judged.measured}."
    if summary.setup.duration_s and not summary.trends:
        yield "No trend was seen." if summary.trends == [] else "There was too little steady load to look for trends."
    if summary.cases:
        passed = list(summary.cases.values()).count("passed")
        yield f"{passed:,} of {plural(len(summary.cases), 'saved case')} passed."
    for name in (name for name, verdict in summary.cases.items() if verdict == "stale"):
        yield printable(f"The saved case {name} checked nothing, as the model does not allow its tasks; save it anew.")


def _mishaps(summary: Summary) -> Iterator[str]:
    for incident in summary.incidents[-_INCIDENTS_SHOWN:]:
        again = f"; {plural(incident.scenarios, 'scenario')} ran again" if incident.scenarios else ""
        yield printable(f"At {incident.at_s:,.0f} s, {incident.message}{again}.")
    if summary.scenarios.retried:
        yield f"{plural(summary.scenarios.retried, 'scenario')} ran again after an inconclusive attempt."
    for cause, count in summary.inconclusive_causes.items():
        if cause != summary.reason:
            yield f"{plural(count, 'attempt')} inconclusive: {cause}."
    for cause, count in summary.inconclusive_checks.items():
        yield f"{plural(count, 'check')} inconclusive: {cause}."
    if summary.unfinished and summary.verdict != "running":
        yield f"{plural(summary.unfinished, 'scenario')} did not end: inconclusive, until `tutti resume`."
    if summary.stray_outputs:
        yield f"{plural(summary.stray_outputs, 'output')} came for a session that had ended or never was."
    if summary.unreadable_outputs:
        yield f"{plural(summary.unreadable_outputs, 'message')} on an output's topic had another format, or over 1 MiB."
