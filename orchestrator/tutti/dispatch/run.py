"""One run, from the broker's start to the summary."""

import asyncio
import resource
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from tutti.dispatch.applications import start_application
from tutti.dispatch.broker import private_broker
from tutti.dispatch.cpu_wait import CpuWait
from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import start_workers
from tutti.dispatch.interruption import Interruption
from tutti.dispatch.plan import Plan
from tutti.dispatch.preflight import preflight
from tutti.dispatch.process import ManagedProcess
from tutti.errors import Interrupted, NoVerdict
from tutti.results.folder import RunFolder
from tutti.results.stream import Batch, Reporter
from tutti.results.summary import Summary
from tutti.results.tally import Tally


class Run:
    def __init__(self, plan: Plan, folder: RunFolder, reporters: Sequence[Reporter]) -> None:
        self._plan = plan
        self._folder = folder
        self._reporters = reporters
        self._tally = Tally(plan.setup, plan.loaded.model, folder.path)
        self._interruption = Interruption()
        self._stack = ExitStack()
        self._broker: list[ManagedProcess] = []
        self._applications: list[ManagedProcess] = []

    def perform(self) -> Summary:
        ending: NoVerdict | Interrupted | None = None
        with self._interruption:
            try:
                with self._stack:
                    self._dispatch()
            except (NoVerdict, Interrupted) as error:
                ending = Interrupted() if self._interruption.requested else error
            summary = self._tally.summary(ending)
            for reporter in self._reporters:
                reporter.end(summary)
        return summary

    def _dispatch(self) -> None:
        plan = self._plan
        _allow_many_connections()
        if plan.private_broker:
            log = self._folder.path / "broker.log"
            broker = private_broker(plan.mosquitto, plan.endpoint.port, log, self._check)
            self._broker.append(self._stack.enter_context(broker))
        asyncio.run(preflight(plan, self._start_applications, self._check))
        local = plan.setup.executor == "local"
        workers = self._stack.enter_context(
            start_workers(plan.setup.workers, self._folder.path / "ray.log", local=local)
        )
        self._interruption.listen()  # Ray has put in a handler of its own
        self._check()
        for reporter in self._reporters:
            reporter.begin(plan.setup)
        cpu_wait = CpuWait([application.pid for application in self._applications])
        asyncio.run(Dispatcher(plan, cpu_wait, self._check, self._record).run(workers))

    def _start_applications(self) -> None:
        plan = self._plan
        for name, application in plan.applications.items():
            process = start_application(name, application, plan.endpoint, plan.loaded.path.parent, self._folder.path)
            self._applications.append(self._stack.enter_context(process))

    def _check(self) -> None:
        self._interruption.check()
        for process in (*self._broker, *self._applications):
            if ending := process.ending():
                raise NoVerdict(ending)

    def _record(self, batch: Batch) -> None:
        self._tally.add(batch)
        for reporter in self._reporters:
            reporter.record(batch, self._tally)


def _allow_many_connections() -> None:
    """The usual soft limit of 1,024 descriptors is too few for a connection per scenario. Children inherit this."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
