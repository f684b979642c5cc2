"""Sets a finished run's application up again, to replay or shrink one of its scenarios."""

import asyncio
import json
import sqlite3
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, TypeVar

import typer

from tutti import bundled
from tutti.cli.exploring import WebVisit
from tutti.cli.running import give_up, say
from tutti.dispatch.interruption import Interruption
from tutti.dispatch.options import Start
from tutti.dispatch.plan import make_plan
from tutti.dispatch.rehearsal import SHRINKING, Rehearsal, rehearse
from tutti.dispatch.stage import Stage
from tutti.errors import ApplicationEnded, BadInput, Exit, Interrupted, NoVerdict
from tutti.language.source import printable
from tutti.results import findings, wording
from tutti.results.folder import RunFolder
from tutti.results.store import amend, read_attempt, read_store
from tutti.results.summary import Finding, Recurrence
from tutti.shrinking.saved import read_saved, save
from tutti.shrinking.search import Search
from tutti.suite.loading import load_suite
from tutti_agents.choices import Case, Cue
from tutti_agents.explorer import CRASH
from tutti_agents.judge import Message
from tutti_agents.runtime import Result, Verdict

T = TypeVar("T")
_MORE_TRIES = 9
_STATUSES = {Verdict.PASSED: Exit.PASSED, Verdict.FAILED: Exit.FAILED}


def revisit(folder: Path, which: str, brokers: list[str] | None, *, no_app: bool) -> "Visit | WebVisit":
    if (target := Start.model_validate_json(read_store(folder).start).target) is None:
        return Visit(folder, which, brokers, no_app=no_app)
    if brokers or no_app:
        raise BadInput("this run explored a web page, so --broker and --no-app do nothing")
    return WebVisit(folder, which, target)


class Visit:
    def __init__(self, folder: Path, which: str, brokers: list[str] | None, *, no_app: bool) -> None:
        self._folder, stored = folder, read_store(folder)
        start = Start.model_validate_json(stored.start)
        self._loaded = loaded = load_suite(start.find_suite(folder), copies=folder)
        options = replace(start.options, local=True, ray=None, workers=None, no_app=no_app or start.options.no_app)
        self._plan = make_plan(loaded, replace(options, brokers=tuple(brokers or options.brokers)))
        self._plan = replace(self._plan, endpoints=self._plan.endpoints[:1])
        self._kind: str | None = None  # of its failure
        self._crashed = CRASH in stored.totals.failures
        self._had_failed = stored.totals.cases.get(which) == Verdict.FAILED
        if case := read_saved(loaded.cases).get(which):
            self._case = case
            return
        if not which.isdecimal() or int(which) >= stored.totals.position.next:
            raise BadInput(f"`{which}` is not a saved case, or a scenario below {stored.totals.position.next:,}")
        attempt = read_attempt(folder, int(which))
        self._case = Case(start.setup.seed, int(which), attempt.steps if attempt else ())
        if start.setup.steered and not self._case.steps:
            raise BadInput(f"scenario {which} was steered, and only the choices of each finding's first few are kept")
        if attempt and attempt.kind in stored.totals.failures:
            self._kind, self._had_failed = attempt.kind, True
        if self._kind is None and attempt and attempt.verdict == Verdict.FAILED:
            self._had_failed = True

    def replay(self, *, as_json: bool) -> NoReturn:
        stdout, messages = sys.stdout, []

        def show(message: Message) -> None:
            messages.append(traced := findings.traced(message))
            if not as_json:
                print(printable(wording.message_line(traced)), file=stdout, flush=True)

        async def play(rehearsal: Rehearsal) -> tuple[Cue, list[Result]]:
            results = [await rehearsal.play(cue := Cue(self._case, on_message=show), tries=3)]
            if self._kind and results[0].kind() != self._kind and not self._plan.setup.scenario_duration_s:
                say(f"It did not come back, so it is played {_MORE_TRIES} times more, side by side.")
                results += await asyncio.gather(*(rehearsal.play(Cue(self._case)) for _ in range(_MORE_TRIES)))
            return cue, results

        cue, results = self._rehearse(play, lasting=True)
        result, decided = results[0], [each for each in results if each.verdict is not Verdict.INCONCLUSIVE]
        same = [each for each in results if (each.kind() == self._kind if self._kind else each.violation)]
        recurrence = Recurrence(came_back=len(same), tries=len(decided))
        flaky = recurrence if self._kind and len(same) < len(decided) else None
        if flaky is not None:
            self._amend(lambda finding: setattr(finding, "flaky", flaky))
        finding = findings.of_result(self._loaded.model.source, result) if result.violation else None
        if as_json:
            document = {
                "index": self._case.index,
                "verdict": result.verdict,
                "came_back": self._had_failed and result in same,
                "flaky": flaky and flaky.model_dump(),
                "tasks": result.tasks,
                "finding": finding and finding.model_dump(include={"property", "task", "message", "place"}),
                "messages": [each.model_dump() for each in messages],
            }
            print(json.dumps(document, indent=2, ensure_ascii=False))
        else:
            print(*self._outcome(result, finding, flaky, came_back=result in same, strayed=cue.strayed), sep="\n")
        raise typer.Exit(Exit.FAILED if same else _STATUSES.get(result.verdict, Exit.NO_VERDICT))

    def _outcome(
        self, result: Result, finding: Finding | None, flaky: Recurrence | None, *, came_back: bool, strayed: bool
    ) -> list[str]:
        lines = [""]
        if finding is not None:
            lines += [f"{finding.property} of `{finding.task}` failed", *wording.cause_lines(finding), ""]
        if strayed:
            lines.append("The replies led the model another way than was recorded, so the scenario ended early.")
        if self._had_failed:
            lines.append("The finding came back." if came_back else "The finding did not come back.")
        if not came_back or not self._had_failed:
            lines.append(
                printable(
                    f"This time the scenario {wording.ENDED[result.verdict]}{result.cause and f': {result.cause}'}."
                )
            )
        return [*lines, *([wording.flakiness(flaky)] if flaky else [])]

    def shrink(self, budget_s: float, *, as_json: bool, saving: bool) -> NoReturn:
        if self._plan.setup.scenario_duration_s:
            raise BadInput("a scenario that lasts keeps no choices to shrink; run without a scenario duration for that")
        if self._plan.exploring:
            raise BadInput("a scenario that explores draws no tasks to shrink; its finding has the path that it took")
        if self._kind is None:
            raise BadInput("only a scenario that failed can be shrunk; `tutti report` names the first of each finding")
        if saving and self._loaded.path.parent in bundled.examples().values():
            raise BadInput("--save would write into Tutti's own example; `tutti init DIR` makes a copy of it")
        kind, model = self._kind, self._loaded.model
        shrunk, recurrence = self._rehearse(lambda it: Search(it, kind, self._case, model).run(budget_s, it.width))
        flaky = recurrence if recurrence.came_back < recurrence.tries else None
        self._amend(lambda finding: vars(finding).update(shrunk=shrunk or finding.shrunk, flaky=flaky))
        if shrunk is None:
            give_up(f"the finding did not come back in {f'{recurrence.tries} tries' if flaky else 'the time allowed'}")
        if as_json:
            print(shrunk.model_dump_json(indent=2))
        else:
            print(*wording.shrunk_lines(shrunk), *([wording.flakiness(flaky)] if flaky else []), sep="\n")
        if saving and self._loaded.cases:
            say(f"Saved as {save(self._loaded.cases, shrunk)}. Every run will play it first.")
        raise typer.Exit(Exit.FAILED)

    def _rehearse(self, work: Callable[[Rehearsal], Awaitable[T]], *, lasting: bool = False) -> T:
        logs = self._folder / "replay"
        try:
            logs.mkdir(exist_ok=True)
            with Interruption() as interruption, (stage := Stage(self._plan, logs, interruption.check)).opened():
                return rehearse(stage, work, SHRINKING, lasting=lasting)
        except OSError as error:
            raise BadInput(f"cannot write logs to {logs}: {error.strerror}") from None
        except NoVerdict as error:
            if self._crashed and isinstance(error, ApplicationEnded):
                say(f"{wording.sentence(str(error))} The finding came back.")
                raise typer.Exit(Exit.FAILED) from None
            give_up(str(error))
        except Interrupted:
            raise typer.Exit(Exit.INTERRUPTED) from None

    def _amend(self, change: Callable[[Finding], None]) -> None:
        """Not while the run goes on, which would overwrite it."""
        with suppress(BadInput, OSError, sqlite3.Error):
            folder, stored = RunFolder(self._folder), read_store(self._folder)
            if summary := stored.summary:
                ours = stored.totals.failures[self._kind or ""]
                for finding in (*(each for each in summary.findings if each == ours), ours):
                    change(finding)
                amend(self._folder, stored.totals, summary)
                folder.end(summary)
