"""One run, from the broker's start to the summary."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from tutti.dispatch.deaths import Deaths, OutOfRestarts
from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import Executor, InProcess, on_ray
from tutti.dispatch.inquest import Inquest
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.plan import Plan
from tutti.dispatch.rehearsal import SAVED, SHRINKING, rehearse
from tutti.dispatch.shrinker import Shrinker
from tutti.dispatch.stage import Stage
from tutti.errors import ApplicationEnded, ApplicationFailed, BadInput, Interrupted, NoVerdict, unforeseen
from tutti.interruption import Interruption
from tutti.results.batch import Batch
from tutti.results.recorder import Recorder
from tutti.results.summary import Summary
from tutti.results.verdict import Ending
from tutti.shrinking.saved import play_saved
from tutti_agents.choices import Case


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
        self._inquest = Inquest(self._stage)
        self._deaths = Deaths(self._inquest, recorder, self._ledger)
        self._was_ready = False

    def perform(self) -> Summary:
        ending: Ending = None
        with self._interruption:
            try:
                with self._stage.opened():
                    try:
                        self._dispatch()
                    except OutOfRestarts as error:
                        ending = error
                    self._shrink()
            except (NoVerdict, Interrupted) as error:
                ending = Interrupted() if self._interruption.requested else error
            except BadInput:
                raise
            except Exception as error:  # the results so far are still written
                ending = unforeseen(error)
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
            self._give_up()
            self._recorder.begin()
            tally.app_memory = lambda: self._stage.usage.memory_bytes()
            tally.totals.sums.seen |= self._stage.seen
            self._play_saved({name: case for name, case in self._cases.items() if name not in tally.totals.cases})
            while not self._play(executor):
                pass

    def _play_saved(self, cases: Mapping[str, Case]) -> None:
        """If the application dies under them, each is played alone, to see which does it."""
        try:
            played = rehearse(self._stage, partial(play_saved, cases), SAVED) if cases else {}
        except ApplicationFailed as death:
            if not self._plan.applications:
                self._deaths.handle(death, ())
            self._inquest.is_dead, played = True, {}
            for name, case in cases.items():
                if not self._deaths.try_case(name, case):
                    played |= rehearse(self._stage, partial(play_saved, {name: case}), SHRINKING)
            if "failed" not in self._tally.totals.cases.values():
                self._deaths.handle(death, ())
        for name, (verdict, result) in played.items():
            self._tally.add_case(name, verdict, result)

    def _play(self, executor: Executor) -> bool:
        """False if the application has failed, and has been started again."""
        stage, totals = self._stage, self._tally.totals
        totals.legs = max(totals.legs, stage.plan.leg + 1)
        dispatcher = Dispatcher(stage.plan, self._ledger, self, totals.played_s)
        try:
            stage.run(dispatcher.run(executor))
            if not self._interruption.requested:
                stage.check()
        except ApplicationFailed as death:
            formats, stage.plan = self._plan.loaded.formats, replace(stage.plan, answered=totals.answered)
            self._was_ready |= dispatcher.has_heard or not formats or bool(formats.errands.ready.tasks)
            if not self._was_ready:
                raise ApplicationEnded(str(death)) from None
            if self._plan.exploring:  # it draws no tasks to play again, so the tally goes by the explorers' paths
                raise
            self._deaths.handle(death, dispatcher.suspects)
            return self._ledger.is_done()
        stage.plan = replace(stage.plan, answered=totals.answered)
        return True

    def _shrink(self) -> None:
        """The verdict stands, whatever becomes of this."""
        plan = self._plan
        is_wanted = plan.loaded.suite.run.shrink and not plan.options.no_shrink and not plan.exploring
        if is_wanted and (plan.applications or not self._inquest.is_dead):
            with suppress(NoVerdict, Interrupted):
                Shrinker(self._inquest, self._recorder).run()
