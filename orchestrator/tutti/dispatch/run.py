"""One run, from the broker's start to the summary."""

import asyncio
import resource
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from tutti.dispatch.applications import start_application
from tutti.dispatch.broker import private_broker
from tutti.dispatch.dispatcher import Dispatcher
from tutti.dispatch.executors import Executor, InProcess, on_ray
from tutti.dispatch.interruption import Interruption
from tutti.dispatch.ledger import Ledger
from tutti.dispatch.plan import Plan
from tutti.dispatch.preflight import preflight
from tutti.dispatch.process import ManagedProcess
from tutti.dispatch.usage import Usage
from tutti.errors import Interrupted, NoVerdict
from tutti.results.folder import RunFolder
from tutti.results.store import Store
from tutti.results.stream import Batch, Reporter
from tutti.results.summary import Summary
from tutti.results.tally import Tally
from tutti.results.verdict import Ending

_CHECKPOINT_EVERY_S = 0.25
_CHECKPOINT_SHARE = 0.05  # of the orchestrator's time, at most


class Run:
    def __init__(
        self, plan: Plan, tally: Tally, folder: RunFolder, store: Store, others: Sequence[Reporter], *, verbose: bool
    ) -> None:
        self._plan = plan
        self._tally = tally
        self._folder = folder
        self._store = store
        self._reporters = [store, folder, *others]
        self._verbose = verbose
        self._ledger = Ledger(plan.setup.scenarios, plan.setup.retries, tally.totals.position)
        self._interruption = Interruption()
        self._stack = ExitStack()
        self._broker: list[ManagedProcess] = []
        self._applications: list[ManagedProcess] = []
        self._usage = Usage([])
        self._unwritable: NoVerdict | None = None
        self._checkpoint_s = 0.0

    def perform(self) -> Summary:
        ending: Ending = None
        with self._interruption:
            try:
                with self._stack:
                    self._dispatch()
            except (NoVerdict, Interrupted) as error:
                ending = Interrupted() if self._interruption.requested else error
            self._folder.free_reserve()
            summary = self._checkpoint(ending or self._unwritable, running=False)
            if self._unwritable and not ending:
                summary = self._tally.summary(self._unwritable)
            self._tell(lambda reporter: reporter.end(summary))
        return summary

    def check(self) -> None:
        self._interruption.check()
        if self._unwritable is not None:
            raise self._unwritable
        for process in (*self._broker, *self._applications):
            if ending := process.ending():
                raise NoVerdict(ending)

    def record(self, batch: Batch) -> None:
        self._tally.add(batch)
        self._tell(lambda reporter: reporter.record(batch, self._tally))
        if (began_s := time.monotonic()) >= self._checkpoint_s:
            self._checkpoint(None, running=True)
            self._checkpoint_s = began_s + max(_CHECKPOINT_EVERY_S, (time.monotonic() - began_s) / _CHECKPOINT_SHARE)

    def cpu_wait_s(self) -> float | None:
        return self._usage.cpu_wait_s()

    def wants_detail(self) -> bool:
        return self._verbose or self._store.has_room_for_passes()

    def _dispatch(self) -> None:
        plan, folder = self._plan, self._folder.path
        _allow_many_connections()
        if plan.private_broker:
            broker = private_broker(plan.mosquitto, plan.endpoints[0].port, folder / "broker.log", self.check)
            self._broker.append(self._stack.enter_context(broker))
        asyncio.run(preflight(plan, self._start_applications, self.check))
        executor: Executor = InProcess()
        if not plan.options.local:
            executor = self._stack.enter_context(on_ray(plan.options.ray, plan.setup.workers or 1, folder / "ray.log"))
        self._interruption.listen()  # Ray has put in a handler of its own
        self.check()
        self._tell(lambda reporter: reporter.begin(plan.setup))
        self._usage = Usage([application.pid for application in self._applications])
        self._tally.app_memory = self._usage.memory_bytes
        asyncio.run(Dispatcher(plan, self._ledger, self, self._tally.totals.played_s).run(executor))

    def _start_applications(self) -> None:
        plan = self._plan
        for number, endpoint in enumerate(plan.endpoints, 1):
            for name, application in plan.applications.items():
                title = f"{name}-{number}" if len(plan.endpoints) > 1 else name
                process = start_application(title, application, endpoint, plan.loaded.path.parent, self._folder.path)
                self._applications.append(self._stack.enter_context(process))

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


def _allow_many_connections() -> None:
    """The usual soft limit of 1,024 descriptors is too few for a connection per scenario. Children inherit this."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
