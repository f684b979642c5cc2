"""Plays one scenario of a run again, and says whether its finding came back."""

import asyncio
import json
import sys
from dataclasses import replace
from pathlib import Path

from tutti.dispatch.rehearsal import Rehearsal
from tutti.errors import BadInput, Exit, needing
from tutti.language.source import json_for_terminal, printable
from tutti.results import findings, wording
from tutti.results.showing import say
from tutti.results.summary import Finding, Recurrence
from tutti.runs.visit import Visit, page_of
from tutti.shrinking.playback import Replay
from tutti_agents.judge import Message, Result, Verdict
from tutti_agents.runtime import Mask

_MORE_TRIES = 9
_STATUSES = {Verdict.PASSED: Exit.PASSED, Verdict.FAILED: Exit.FAILED}


def replay_scenario(
    folder: Path, which: str, brokers: list[str] | None, *, no_app: bool, as_json: bool, simplest: bool = False
) -> Exit:
    if page := page_of(folder, brokers, no_app=no_app):
        with needing("web", "a browser"):
            from tutti.exploring.web_visit import WebVisit

        return WebVisit(folder, which, page).replay(as_json=as_json)
    visit = Visit(folder, which, brokers, no_app=no_app)
    if simplest and not (visit.finding and visit.finding.shrunk):
        raise BadInput(f"scenario {which} has not been shrunk; `tutti shrink {folder} {which}` does that")
    if simplest and visit.finding and visit.finding.shrunk:
        visit.case = visit.finding.shrunk.case
    elif (
        visit.plan.setup.scenario_duration_s and which.isdecimal() and not (visit.finding and visit.finding.is_death())
    ):
        visit.case = replace(visit.case, steps=())  # only its last steps are kept, so the seed gives them all
    return _replay(visit, as_json=as_json)


def _replay(visit: Visit, *, as_json: bool) -> Exit:
    stdout, messages, mask = sys.stdout, [], Mask(visit.plan.secret())

    def show(message: Message) -> None:
        messages.append(traced := findings.traced(mask.message(message)))
        if not as_json:
            print(printable(wording.message_line(traced)), file=stdout, flush=True)

    async def play(rehearsal: Rehearsal) -> tuple[Replay, list[Result]]:
        results = [await rehearsal.play(cue := Replay(visit.case, on_message=show, path=visit.path), tries=3)]
        await rehearsal.see_if_alive()
        is_short = visit.case.steps or not visit.plan.setup.scenario_duration_s
        if visit.kind and results[0].kind() != visit.kind and is_short:
            say(f"It did not come back, so it is played {_MORE_TRIES} times more, side by side.")
            results += await asyncio.gather(
                *(rehearsal.play(Replay(visit.case, path=visit.path)) for _ in range(_MORE_TRIES))
            )
            await rehearsal.see_if_alive()
        return cue, results

    cue, results = visit.rehearse(play)
    result, decided = results[0], [each for each in results if each.verdict is not Verdict.INCONCLUSIVE]
    same = [each for each in results if (each.kind() == visit.kind if visit.kind else each.violation)]
    recurrence = Recurrence(came_back=len(same), tries=len(decided))
    flaky = recurrence if visit.kind and len(same) < len(decided) else None
    if flaky is not None:
        visit.amend(lambda finding: setattr(finding, "flaky", flaky))
    finding = findings.of_result(visit.loaded.model.source, result) if result.violation else None
    if as_json:
        document = {
            "index": visit.case.index,
            "verdict": result.verdict,
            "came_back": visit.had_failed and result in same,
            "flaky": flaky and flaky.model_dump(),
            "tasks": result.tasks,
            "finding": finding and finding.model_dump(include={"property", "task", "message", "place"}),
            "messages": [each.model_dump() for each in messages],
        }
        print(json_for_terminal(json.dumps(document, indent=2, ensure_ascii=False)))
    else:
        print(*_outcome(visit, result, finding, flaky, came_back=result in same, strayed=cue.strayed), sep="\n")
    return Exit.FAILED if same else _STATUSES.get(result.verdict, Exit.NO_VERDICT)


def _outcome(
    visit: Visit, result: Result, finding: Finding | None, flaky: Recurrence | None, *, came_back: bool, strayed: bool
) -> list[str]:
    lines = [""]
    if finding is not None:
        lines += [f"{finding.property} of `{finding.task}` failed", *wording.cause_lines(finding), ""]
    if strayed:
        lines.append("The replies led the model another way than was recorded, so the scenario ended early.")
    if visit.had_failed:
        lines.append("The finding came back." if came_back else "The finding did not come back.")
    if not came_back or not visit.had_failed:
        lines.append(
            printable(f"This time the scenario {wording.ENDED[result.verdict]}{result.cause and f': {result.cause}'}.")
        )
    return [*lines, *([wording.flakiness(flaky)] if flaky else [])]
