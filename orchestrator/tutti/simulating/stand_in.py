"""Runs a model that has no task as a stand-in for hardware: its handlers answer, and its streams send."""

import asyncio
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import Executor, InProcess, on_ray
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.options import Options
from tutti.dispatch.plan import make_plan
from tutti.errors import ApplicationEnded, BadInput, Exit, Interrupted, NoVerdict
from tutti.interruption import Interruption
from tutti.language.source import printable
from tutti.results.batch import Batch
from tutti.suite.loading import load_suite
from tutti.suite.models import show_warnings
from tutti_agents.judge import Verdict

_FOR_EVER_S = 1e9
_MOST_WARNINGS = 20


class _Onlooker:
    """Of the dispatcher. It keeps nothing, and tells of each kind of trouble once."""

    def __init__(self, model: str) -> None:
        self.interruption, self.events, self.peak = Interruption(), 0, dict[int | None, int]()
        self._model, self._told, self._error = model, set[str](), ""

    def check(self) -> None:
        self.interruption.check()
        if self._error:
            raise NoVerdict(self._error)

    def record(self, batch: Batch) -> None:
        self.events += batch.report.sums.lateness.count()
        self.peak[batch.worker] = max(self.peak.get(batch.worker, 0), batch.report.peak)
        self._warn(batch.incident, batch.incident)
        for result in batch.final:
            if result.verdict is Verdict.ERRORED:
                self._error = self._error or f"{self._model}:{result.line}: error: {result.cause}"
            elif result.violation is not None:
                self._warn(result.kind(), result.message())

    def cpu_wait_s(self) -> None:
        return None

    def wants_detail(self) -> bool:
        return False

    def has_enough(self) -> bool:
        return False

    def _warn(self, kind: str | None, text: str | None) -> None:
        if kind and kind not in self._told and len(self._told) < _MOST_WARNINGS:
            self._told.add(kind)
            print(printable(f"warning: {text}"), file=sys.stderr)


def stand_in(
    path: Path,
    devices: int,
    duration_s: float | None,
    seed: int | None,
    brokers: list[str],
    workers: int | None,
    ray: str | None,
) -> Exit:
    loaded, duration_s = load_suite(path), duration_s or _FOR_EVER_S
    show_warnings(loaded.model, loaded.notes)
    if not loaded.model.program.stands_in:
        raise BadInput(f"{loaded.model.source.name} has tasks, so it is for `tutti run`; a stand-in has none")
    if not brokers and not loaded.suite.mqtt.broker:
        raise BadInput("name the application's broker with --broker")
    options = Options(
        concurrency=devices,
        workers=workers,
        seed=seed,
        brokers=tuple(brokers),
        no_app=True,
        local=not (workers or ray),
        ray=ray,
        duration_s=duration_s,
        scenario_duration_s=duration_s,
        keep_going=True,
    )
    plan, onlooker, status = make_plan(loaded, options), _Onlooker(loaded.model.source.name), Exit.PASSED
    with onlooker.interruption, ExitStack() as stack:
        executor: Executor = InProcess()
        if not options.local:
            executor = stack.enter_context(on_ray(ray, plan.setup.workers or 1, Path(os.devnull)))
            onlooker.interruption.listen()  # Ray has put in a handler of its own
        try:
            with suppress(ApplicationEnded):  # that is no business of a device's
                asyncio.run(Dispatcher(plan, Ledger(None, plan.setup.retries), onlooker).run(executor))
        except Interrupted:
            status = Exit.INTERRUPTED
    print(
        f"{sum(onlooker.peak.values()):,} devices sent {onlooker.events:,} events, seed {plan.setup.seed}",
        file=sys.stderr,
    )
    return status
