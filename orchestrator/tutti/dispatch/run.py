"""One run, from the broker's start to the summary."""

import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import Executor, InProcess, on_ray
from tutti.dispatch.interruption import Interruption
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.plan import Plan
from tutti.dispatch.rehearsal import SAVED, SHRINKING, rehearse
from tutti.dispatch.stage import Stage
from tutti.errors import Interrupted, NoVerdict
from tutti.results.folder import RunFolder
from tutti.results.store import Store
from tutti.results.stream import Batch, Reporter
from tutti.results.summary import Summary
from tutti.results.tally import Tally
from tutti.results.verdict import Ending
from tutti.shrinking.saved import play_saved
from tutti.shrinking.search import shrink_all
from tutti_agents.tape import Case

_MOST_SHRUNK = 10  # findings
_CHECKPOINT_EVERY_S = 0.25
_CHECKPOINT_SHARE = 0.05  # of the orchestrator's time, at most


class Run:
    def __init__(
        self,
        plan: Plan,
        tally: Tally,
        folder: RunFolder,
        store: Store,
        others: Sequence[Reporter],
        cases: Mapping[str, Case],
        *,
        verbose: bool,
    ) -> None:
        self._plan = plan
        self._tally = tally
        self._folder = folder
        self._store = store
        self._reporters = [store, folder, *others]
        self._verbose = verbose
        self._ledger = Ledger(plan.most_scenarios, plan.setup.retries, tally.totals.position)
        self._interruption = Interruption()
        self._stage = Stage(plan, folder.path, self._give_up)
        self._cases = cases
        self._unwritable: NoVerdict | None = None
        self._checkpoint_s = 0.0

    def perform(self) -> Summary:
        ending: Ending = None
        with self._interruption:
            try:
                with self._stage.opened():
                    self._dispatch()
                    self._shrink()
            except (NoVerdict, Interrupted) as error:
                ending = Interrupted() if self._interruption.requested else error
            self._folder.free_reserve()
            summary = self._checkpoint(ending or self._unwritable, running=False)
            if self._unwritable and not ending:
                summary = self._tally.summary(self._unwritable)
            self._tell(lambda reporter: reporter.end(summary))
        return summary

    def check(self) -> None:
        self._stage.check()

    def record(self, batch: Batch) -> None:
        self._tally.add(batch)
        self._tell(lambda reporter: reporter.record(batch, self._tally))
        if (began_s := time.monotonic()) >= self._checkpoint_s:
            self._checkpoint(None, running=True)
            self._checkpoint_s = began_s + max(_CHECKPOINT_EVERY_S, (time.monotonic() - began_s) / _CHECKPOINT_SHARE)

    def cpu_wait_s(self) -> float | None:
        return self._stage.usage.cpu_wait_s()

    def wants_detail(self) -> bool:
        return self._verbose or self._store.has_room_for_passes()

    def has_enough(self) -> bool:
        return self._tally.totals.enough is not None

    def _give_up(self) -> None:
        self._interruption.check()
        if self._unwritable is not None:
            raise self._unwritable

    def _dispatch(self) -> None:
        plan, tally = self._plan, self._tally
        with ExitStack() as stack:
            executor: Executor = InProcess()
            if not plan.options.local:
                log = self._folder.path / "ray.log"
                executor = stack.enter_context(on_ray(plan.options.ray, plan.setup.workers or 1, log))
            self._interruption.listen()  # Ray has put in a handler of its own
            self.check()
            self._tell(lambda reporter: reporter.begin(plan.setup))
            if cases := {name: case for name, case in self._cases.items() if name not in tally.totals.cases}:
                for name, (verdict, result) in rehearse(self._stage, partial(play_saved, cases), SAVED).items():
                    tally.add_case(name, verdict, result)
            tally.app_memory = self._stage.usage.memory_bytes
            self._stage.run(Dispatcher(plan, self._ledger, self, tally.totals.played_s).run(executor))

    def _shrink(self) -> None:
        """The verdict stands, whatever becomes of this."""
        plan, run, jobs = self._plan, self._plan.loaded.suite.run, []
        if plan.options.no_shrink or not run.shrink or plan.setup.scenario_duration_s:
            return
        for kind, finding in sorted(self._tally.totals.failures.items(), key=lambda each: -each[1].count):
            if finding.first_index is not None and (attempt := self._store.attempt(finding.first_index)):
                jobs.append((finding, kind, Case(plan.setup.seed, finding.first_index, attempt.steps)))
        if jobs:
            self._checkpoint(None, running=True)
            self._tell(
                lambda reporter: reporter.note(f"Shrinking for up to {run.shrink_for:g} s; --no-shrink skips this")
            )
            with suppress(NoVerdict, Interrupted):
                rehearse(
                    self._stage, partial(shrink_all, jobs[:_MOST_SHRUNK], plan.loaded.model, run.shrink_for), SHRINKING
                )

    def _checkpoint(self, ending: Ending, *, running: bool) -> Summary:
        self._tally.totals.position = self._ledger.position()
        summary = self._tally.summary(ending, running=running)
        self._tell(lambda reporter: reporter.checkpoint(summary, self._tally))
        return summary

    def _tell(self, message: Callable[[Reporter], None]) -> None:
        """A reporter that cannot write is told no more. The store then stays at its last checkpoint."""
        for reporter in list(self._reporters):
            try:
                message(reporter)
            except (OSError, sqlite3.Error) as error:
                self._reporters.remove(reporter)
                self._folder.free_reserve()
                cause = getattr(error, "strerror", None) or error
                fix = f"when that is mended, `tutti resume {self._folder.path}` goes on"
                self._unwritable = self._unwritable or NoVerdict(f"cannot write the results ({cause}); {fix}")
