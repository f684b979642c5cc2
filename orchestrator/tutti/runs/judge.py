"""Works a run's verdicts out again from its stored records, and shows the entries that decided each."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tutti.dispatch.options import Start
from tutti.errors import BadInput, Exit
from tutti.language.source import json_for_terminal, printable
from tutti.results import findings, wording
from tutti.results.plurals import plural
from tutti.results.records import as_fields, entry_line
from tutti.results.store import TRACES_KEPT, Recorded, read_records, read_store
from tutti.runs.rejudging import Rejudged, rejudge, shared_of
from tutti.suite.loading import Loaded, load_suite
from tutti_agents.judge import Verdict

_MOST_ENTRIES = 40  # shown of one attempt, unless it is asked for by its index
_MOST_INDICES = 30


class _Judged(NamedTuple):
    stored: Recorded
    again: Rejudged

    @property
    def verdict(self) -> Verdict | None:
        return self.again.result.verdict if self.again.result else None

    @property
    def agrees(self) -> bool:
        result = self.again.result
        return result is not None and (result.kind(), result.message()) == (self.stored.kind, self.stored.message)


def judge_records(folder: Path, index: int | None, *, as_json: bool) -> Exit:
    start, records = Start.model_validate_json(read_store(folder).start), _chosen(folder, index)
    loaded = load_suite(start.find_suite(folder), copies=folder, needs_code=False)
    shared = shared_of(loaded, start.setup)
    judged = [_Judged(each, rejudge(shared, each)) for each in records]
    if as_json:
        print(json_for_terminal(json.dumps(list(map(_document, judged)), indent=2, ensure_ascii=False)))
    else:
        print(*map(printable, _lines(folder, loaded, judged, whole=index is not None)), sep="\n")
    verdicts = {each.verdict for each in judged}
    if Verdict.FAILED in verdicts:
        return Exit.FAILED
    return Exit.PASSED if Verdict.PASSED in verdicts and not verdicts & {None, Verdict.ERRORED} else Exit.NO_VERDICT


def _chosen(folder: Path, index: int | None) -> list[Recorded]:
    if not (records := read_records(folder)):
        raise BadInput(
            f"{folder} has no records, so its verdicts cannot be worked out again. Tutti 0.1.0 kept none, and none is "
            "kept of a very long scenario, of a web page, or of a simulator with a `play` of its own. "
            "`tutti report` shows what the run found"
        )
    if not (chosen := [each for each in records if index in (None, each.job.scenario)]):
        raise BadInput(
            f"scenario {index} has no record. A run keeps the first {TRACES_KEPT} of each verdict and finding, unless "
            f"they are very long, and this one has {_indices(records)}. `tutti replay` plays a scenario again"
        )
    return chosen


def _indices(records: Iterable[Recorded]) -> str:
    indices = sorted({each.job.scenario for each in records})
    more = f" and {len(indices) - _MOST_INDICES:,} more" * (len(indices) > _MOST_INDICES)
    return ", ".join(map(str, indices[:_MOST_INDICES])) + more


def _document(judged: _Judged) -> dict[str, object]:
    (stored, again), result = judged, judged.again.result
    violation = result.violation if result else None
    return {
        "index": stored.job.scenario,
        "attempt": stored.job.attempt,
        "verdict": judged.verdict,
        "property": violation.property if violation else None,
        "task": violation.task if violation else None,
        "message": result.message() if result else None,
        "agrees": judged.agrees,
        "began_s": again.began_s,
        "entries": list(map(as_fields, again.deciding)),
    }


def _lines(folder: Path, loaded: Loaded, judged: list[_Judged], *, whole: bool) -> Iterator[str]:
    """It takes all of a record to decide a pass, so that is shown only if it is asked for."""
    passes = []
    for each in judged:
        if each.verdict is Verdict.PASSED and each.agrees and not whole:
            passes.append(each.stored)
        else:
            yield from (*_story(loaded, each, whole=whole), "")
    if passes:
        command = f"tutti judge {shlex.quote(str(folder))} {passes[0].job.scenario}"
        yield f"Passed, as no entry broke a check: {_indices(passes)}. `{command}` shows the entries of one."
    counts = Counter(each.verdict or "that the model does not fit" for each in judged)
    told = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())
    differing = sum(not each.agrees for each in judged)
    outcome = f"The run found otherwise for {differing:,}." if differing else "The run found the same."
    yield f"Judged {plural(len(judged), 'record')} again: {told}. {outcome}"


def _story(loaded: Loaded, judged: _Judged, *, whole: bool) -> Iterator[str]:
    (stored, again), result, (index, attempt) = judged, judged.again.result, judged.stored.job
    title = f"Scenario {index}, attempt {attempt + 1}," if attempt else f"Scenario {index}"
    if result is None:
        yield f"{title} has a record that the model does not fit, from this entry on"
    elif result.violation is not None:
        finding = findings.of_result(loaded.model.source, result)
        yield from (f"{title} failed {finding.property} of `{finding.task}`", *wording.cause_lines(finding))
    else:
        excused = ", as an injected error explains the check that broke" * result.excused
        yield f"{title} {wording.ENDED[result.verdict]}{result.cause and f': {result.cause}'}{excused}"
    if not judged.agrees:
        yield f"  In the run it {wording.ENDED[stored.verdict]}{f': {stored.message}' if stored.message else ''}"
    shown = again.deciding[0 if whole else -_MOST_ENTRIES :]
    yield ""
    if left_out := len(again.deciding) - len(shown):
        yield f"  Its index as an argument shows {left_out:,} more before these."
    yield from (entry_line(each, again.began_s) for each in shown)
