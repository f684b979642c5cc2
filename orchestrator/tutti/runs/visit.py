"""Sets a finished run's application up again, to replay or shrink one of its scenarios."""

import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from tutti.dispatch.options import Start
from tutti.dispatch.plan import make_plan
from tutti.dispatch.rehearsal import SHRINKING, Rehearsal, rehearse
from tutti.dispatch.stage import Stage
from tutti.dispatch.web_target import Target
from tutti.errors import ApplicationEnded, BadInput, Failed
from tutti.interruption import Interruption
from tutti.results import wording
from tutti.results.folder import RunFolder
from tutti.results.store import amend, read_attempt, read_store
from tutti.results.summary import Finding
from tutti.shrinking.saved import read_saved
from tutti.suite.loading import load_suite
from tutti_agents.choices import Case
from tutti_agents.explorer import CRASH
from tutti_agents.judge import Verdict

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
        self.plan = replace(self.plan, endpoints=self.plan.endpoints[:1])
        self.kind: str | None = None  # of its failure
        self._crashed = CRASH in stored.totals.failures
        self.had_failed = stored.totals.cases.get(which) == Verdict.FAILED
        if case := read_saved(loaded.cases).get(which):
            self.case = case
            return
        if not which.isdecimal() or int(which) >= stored.totals.position.next:
            raise BadInput(f"`{which}` is not a saved case, or a scenario below {stored.totals.position.next:,}")
        attempt = read_attempt(folder, int(which))
        self.case = Case(start.setup.seed, int(which), attempt.steps if attempt else ())
        if start.setup.steered and not self.case.steps:
            raise BadInput(f"scenario {which} was steered, and only the choices of each finding's first few are kept")
        if attempt and attempt.kind in stored.totals.failures:
            self.kind, self.had_failed = attempt.kind, True
        if self.kind is None and attempt and attempt.verdict == Verdict.FAILED:
            self.had_failed = True

    def rehearse(self, work: Callable[[Rehearsal], Awaitable[T]], *, lasting: bool = False) -> T:
        logs = self.folder / "replay"
        try:
            logs.mkdir(exist_ok=True)
            with Interruption() as interruption, (stage := Stage(self.plan, logs, interruption.check)).opened():
                return rehearse(stage, work, SHRINKING, lasting=lasting)
        except OSError as error:
            raise BadInput(f"cannot write logs to {logs}: {error.strerror}") from None
        except ApplicationEnded as error:
            if self._crashed:
                raise Failed(f"{wording.sentence(str(error))} The finding came back") from None
            raise

    def amend(self, change: Callable[[Finding], None]) -> None:
        """Not while the run goes on, which would overwrite it."""
        with suppress(BadInput, OSError, sqlite3.Error):
            folder, stored = RunFolder(self.folder), read_store(self.folder)
            if summary := stored.summary:
                ours = stored.totals.failures[self.kind or ""]
                for finding in (*(each for each in summary.findings if each == ours), ours):
                    change(finding)
                amend(self.folder, stored.totals, summary)
                folder.end(summary)
