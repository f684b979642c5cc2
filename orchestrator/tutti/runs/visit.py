"""Sets a finished run's application up again, to replay or shrink one of its scenarios."""

import sqlite3
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tutti.dispatch.options import Start
from tutti.dispatch.plan import make_plan
from tutti.dispatch.rehearsal import SHRINKING, Rehearsal, rehearse
from tutti.dispatch.stage import Stage
from tutti.dispatch.web_target import Target
from tutti.errors import ApplicationFailed, BadInput, Failed
from tutti.interruption import Interruption
from tutti.results import wording
from tutti.results.folder import RunFolder
from tutti.results.store import amend, read_attempt, read_store
from tutti.results.summary import Finding
from tutti.shrinking.saved import read_saved
from tutti.suite.loading import load_suite
from tutti_agents.choices import Case
from tutti_agents.explorer import CRASH
from tutti_agents.judge import STALLED, Verdict

T = TypeVar("T")


def page_of(folder: Path, brokers: list[str] | None, *, no_app: bool) -> Target | None:
    """The web page that the run explored, if it did."""
    target = Start.model_validate_json(read_store(folder).start).target
    if target and (brokers or no_app):
        raise BadInput("this run explored a web page, so --broker and --no-app do nothing")
    return target


class Visit:
    def __init__(self, folder: Path, which: str, brokers: list[str] | None, *, no_app: bool) -> None:
        self.folder, stored = folder, read_store(folder)
        start = Start.model_validate_json(stored.start)
        self.loaded = loaded = load_suite(start.find_suite(folder), copies=folder)
        options = replace(start.options, local=True, ray=None, workers=None, no_app=no_app or start.options.no_app)
        self.plan = make_plan(loaded, replace(options, brokers=tuple(brokers or options.brokers)))
        self.plan = replace(self.plan, endpoints=self.plan.endpoints[:1], answered=stored.totals.answered)
        self.kind: str | None = None  # of its failure
        self.finding: Finding | None = None
        self.key, self.outputs = "", list[str]()
        self.had_failed = stored.totals.cases.get(which) == Verdict.FAILED
        failures, run = stored.totals.failures, loaded.suite.run
        self._was_fatal = CRASH in failures
        self.path = next((it.path for it in failures.values() if it.path and str(it.first_index) == which), ())
        if case := read_saved(loaded.cases).get(which):
            self.case, self._was_fatal = case, f"case {which}" in failures and failures[f"case {which}"].is_death()
            return
        if not which.isdecimal() or int(which) >= stored.totals.position.next:
            raise BadInput(f"`{which}` is not a saved case, or a scenario below {stored.totals.position.next:,}")
        shown = [key for key, each in failures.items() if each.first_index == int(which)]
        shown = [key for key in shown if failures[key].shrunk] or shown
        attempt = read_attempt(folder, int(which), [key.removeprefix(STALLED) for key in shown])
        linger_s = min(run.linger, loaded.model.program.settings.deadline_s)
        self.had_failed |= attempt is not None and attempt.verdict == Verdict.FAILED
        keys = [key for key in (attempt.kind, STALLED + attempt.kind) if key in failures] if attempt else []
        if attempt and keys:
            self.kind, self.key = attempt.kind, min(keys, key=lambda key: key not in shown)
            self.finding, clues = failures[self.key], stored.totals.clues.get(self.key)
            self._was_fatal |= self.finding.is_death()
            self.outputs = clues.outputs[: 1 if self.key in shown else None] if clues else []
            linger_s = self.plan.linger_for(clues.listen_s if clues else None)
        stays = self.finding is not None and self.plan.is_heartbeat(self.finding.task)
        self.case = Case(start.setup.seed, int(which), attempt.steps if attempt else (), linger_s=linger_s, stays=stays)
        if start.setup.steered and not self.case.steps:
            raise BadInput(f"scenario {which} was steered, and only the choices of each finding's first few are kept")

    @contextmanager
    def opened(self) -> Iterator[Stage]:
        logs = self.folder / "replay"
        try:
            logs.mkdir(exist_ok=True)
            with Interruption() as interruption, (stage := Stage(self.plan, logs, interruption.check)).opened():
                stage.plan = replace(stage.plan, has_hung=self._was_fatal)
                try:
                    yield stage
                except ApplicationFailed as error:
                    again = "The finding came back" if self._was_fatal else f"That is a {error.how}"
                    raise Failed(f"{wording.sentence(str(error))} {again}") from None
        except OSError as error:
            raise BadInput(f"cannot write logs to {logs}: {error.strerror}") from None

    def rehearse(self, work: Callable[[Rehearsal], Awaitable[T]]) -> T:
        with self.opened() as stage:
            return rehearse(stage, work, SHRINKING)

    def amend(self, change: Callable[[Finding], None]) -> None:
        """Not while the run goes on, which would overwrite it."""
        with suppress(BadInput, OSError, sqlite3.Error):
            folder, stored = RunFolder(self.folder), read_store(self.folder)
            if summary := stored.summary:
                ours = stored.totals.failures[self.key]
                twins = (
                    it for it in summary.findings if (it.first_index, it.message) == (ours.first_index, ours.message)
                )
                for finding in (*twins, ours):
                    change(finding)
                summary.locate(self.folder)
                amend(self.folder, stored.totals, summary)
                folder.end(summary)
