"""Works a run's verdicts out again from its stored records, and shows the entries that decided each."""

import json
from collections import Counter
from pathlib import Path

from tutti.dispatch.options import Start
from tutti.dispatch.plan import terms_of
from tutti.errors import BadInput, Exit
from tutti.language.source import printable
from tutti.results import findings, wording
from tutti.results.progress import plural
from tutti.results.records import as_fields, entry_line
from tutti.results.store import TRACES_KEPT, Recorded, read_records, read_store
from tutti.runs.rejudging import Rejudged, rejudge
from tutti.suite.loading import Loaded, load_suite
from tutti_agents.judge import Verdict
from tutti_agents.program import Runnable
from tutti_agents.scenario import Shared, Terms

_MOST_ENTRIES = 40  # shown of one attempt, unless it is asked for by its index


def judge_records(folder: Path, index: int | None, *, as_json: bool) -> Exit:
    start, records = Start.model_validate_json(read_store(folder).start), read_records(folder)
    if not records:
        raise BadInput(
            f"{folder} has no records, so its verdicts cannot be worked out again. Tutti 0.1 kept none, nor does an "
            f"exploration of a web page or a very long scenario; `tutti report` shows what the run found"
        )
    if index is not None and not any(each.job.scenario == index for each in records):
        kept = ", ".join(map(str, sorted({each.job.scenario for each in records})[:30]))
        raise BadInput(
            f"scenario {index} has no record: a run keeps the first {TRACES_KEPT} of each verdict and finding, "
            f"here {kept}. `tutti replay` plays any scenario again"
        )
    loaded = load_suite(start.find_suite(folder), copies=folder)
    terms, errands = Terms(**terms_of(loaded, start.setup)), loaded.formats.errands if loaded.formats else None
    shared = Shared(terms, Runnable(terms.program), errands, consults=bool(loaded.suite.hooks.oracles))
    judged = [(each, rejudge(shared, each)) for each in records if index in (None, each.job.scenario)]
    if as_json:
        print(json.dumps([_document(*pair) for pair in judged], indent=2, ensure_ascii=False))
    else:
        for stored, again in judged:
            print(*map(printable, _lines(loaded, stored, again, whole=index is not None)), sep="\n")
        print(_conclusion(judged))
    verdicts = {again.result.verdict if again.result else None for _, again in judged}
    if Verdict.FAILED in verdicts:
        return Exit.FAILED
    return Exit.PASSED if Verdict.PASSED in verdicts and not verdicts & {None, Verdict.ERRORED} else Exit.NO_VERDICT


def _agrees(stored: Recorded, again: Rejudged) -> bool:
    return again.result is not None and (again.result.kind(), again.result.message()) == (stored.kind, stored.message)


def _document(stored: Recorded, again: Rejudged) -> dict[str, object]:
    result, violation = again.result, again.result and again.result.violation
    return {
        "index": stored.job.scenario,
        "attempt": stored.job.attempt,
        "verdict": result.verdict if result else None,
        "property": violation.property if violation else None,
        "task": violation.task if violation else None,
        "message": result.message() if result else None,
        "agrees": _agrees(stored, again),
        "entries": list(map(as_fields, again.deciding)),
    }


def _lines(loaded: Loaded, stored: Recorded, again: Rejudged, *, whole: bool) -> list[str]:
    result, (index, attempt) = again.result, stored.job
    title = f"Scenario {index}, attempt {attempt + 1}," if attempt else f"Scenario {index}"
    if result is None:
        lines = [f"{title} does not fit the model, which would not have led to this entry:"]
    elif result.violation is not None:
        finding = findings.of_result(loaded.model.source, result)
        lines = [f"{title} failed {finding.property} of `{finding.task}`", *wording.cause_lines(finding)]
    elif result.verdict is Verdict.PASSED and not whole and _agrees(stored, again):
        return [f"{title} passed, on all {len(again.deciding):,} of its messages and measurements"]
    else:
        lines = [f"{title} {wording.ENDED[result.verdict]}{result.cause and f': {result.cause}'}"]
    lines += [entry_line(each, again.began_s) for each in again.deciding[0 if whole else -_MOST_ENTRIES :]]
    if not _agrees(stored, again):
        why = f": {stored.message}" if stored.message else ""
        lines.append(f"  In the run it {wording.ENDED[stored.verdict]}{why}")
    return [*lines, ""]


def _conclusion(judged: list[tuple[Recorded, Rejudged]]) -> str:
    counts = Counter(again.result.verdict if again.result else "unfit" for _, again in judged)
    differing = sum(not _agrees(*pair) for pair in judged)
    told = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())
    outcome = f"Verdicts that differ from the run's: {differing:,}." if differing else "The run found the same."
    return f"Judged {plural(len(judged), 'record')} again: {told}. {outcome}"
