"""One run, from the broker's start to the summary."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import partial

from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import Executor, InProcess, on_ray
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.plan import Plan
from tutti.dispatch.rehearsal import SAVED, SHRINKING, rehearse
from tutti.dispatch.stage import Stage
from tutti.errors import Interrupted, NoVerdict
from tutti.interruption import Interruption
from tutti.results.batch import Batch
from tutti.results.recorder import Recorder
from tutti.results.summary import Summary
from tutti.results.verdict import Ending
from tutti.shrinking.saved import play_saved
from tutti.shrinking.search import shrink_all
from tutti_agents.choices import Case

_MOST_SHRUNK = 10  # findings


class Run:
    def __init__(self, plan: Plan, recorder: Recorder, cases: Mapping[str, Case], *, verbose: bool) -> None:
        self._plan = plan
        self._recorder = recorder
        self._tally = recorder.tally
        self._verbose = verbose
        self._ledger = Ledger(plan.most_scenarios, plan.setup.retries, recorder.tally.totals.position)
        recorder.position = self._ledger.position
        self._interruption = Interruption()
        self._stage = Stage(plan, recorder.folder.path, self._give_up)
        self._cases = cases

    def perform(self) -> Summary:
        ending: Ending = None
        with self._interruption:
            try:
                with self._stage.opened():
                    self._dispatch()
                    self._shrink()
            except (NoVerdict, Interrupted) as error:
                ending = Interrupted() if self._interruption.requested else error
            return self._recorder.end(ending)

    def check(self) -> None:
        self._stage.check()

    def record(self, batch: Batch) -> None:
        self._recorder.record(batch)

    def cpu_wait_s(self) -> float | None:
        return self._stage.usage.cpu_wait_s()

    def wants_detail(self) -> bool:
        return self._verbose or self._recorder.store.has_room_for_passes()

    def has_enough(self) -> bool:
        return self._tally.totals.enough is not None

    def _give_up(self) -> None:
        self._interruption.check()
        self._recorder.check()

    def _dispatch(self) -> None:
        plan, tally = self._plan, self._tally
        with ExitStack() as stack:
            executor: Executor = InProcess()
            if not plan.options.local:
                log = self._recorder.folder.path / "ray.log"
                executor = stack.enter_context(on_ray(plan.options.ray, plan.setup.workers or 1, log))
            self._interruption.listen()  # Ray has put in a handler of its own
            self.check()
            self._recorder.begin()
            if cases := {name: case for name, case in self._cases.items() if name not in tally.totals.cases}:
                for name, (verdict, result) in rehearse(self._stage, partial(play_saved, cases), SAVED).items():
                    tally.add_case(name, verdict, result)
            tally.app_memory = self._stage.usage.memory_bytes
            self._stage.run(Dispatcher(plan, self._ledger, self, tally.totals.played_s).run(executor))

    def _shrink(self) -> None:
        """The verdict stands, whatever becomes of this."""
        plan, run, jobs = self._plan, self._plan.loaded.suite.run, []
        if plan.options.no_shrink or not run.shrink or plan.setup.scenario_duration_s or plan.exploring:
            return
        for kind, finding in sorted(self._tally.totals.failures.items(), key=lambda each: -each[1].count):
            if finding.first_index is not None and (attempt := self._recorder.store.attempt(finding.first_index)):
                jobs.append((finding, kind, Case(plan.setup.seed, finding.first_index, attempt.steps)))
        if jobs:
            self._recorder.note(f"Shrinking for up to {run.shrink_for:g} s; --no-shrink skips this")
            with suppress(NoVerdict, Interrupted):
                rehearse(
                    self._stage, partial(shrink_all, jobs[:_MOST_SHRUNK], plan.loaded.model, run.shrink_for), SHRINKING
                )
