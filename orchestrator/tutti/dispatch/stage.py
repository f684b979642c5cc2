"""What scenarios are played against: the broker, the applications, the suite's hooks, and the clock."""

import asyncio
import inspect
import random
import resource
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tutti.dispatch.applications import start_application
from tutti.dispatch.broker import private_broker
from tutti.dispatch.plan import Plan
from tutti.dispatch.preflight import preflight
from tutti.dispatch.process import ManagedProcess
from tutti.dispatch.usage import Usage
from tutti.errors import ApplicationEnded, NoVerdict
from tutti.suite.schema import Application
from tutti.virtual.broker import Bus, Client
from tutti.virtual.clock import EPOCH_S, VirtualLoop
from tutti_agents.runtime import Function

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class HookContext:
    """What `setup` and `teardown` are given."""

    broker: str  # its URL, without credentials
    seed: int
    folder: Path  # for the hook's own files


class Stage:
    def __init__(self, plan: Plan, logs: Path, check: Callable[[], None]) -> None:
        """`check` raises when the caller wants to give up."""
        self.plan = plan
        self.usage = Usage([])
        self._logs = logs
        self._check = check
        self._stack = ExitStack()
        self._runner = asyncio.Runner(loop_factory=None if plan.bus is None else VirtualLoop)
        self._processes: list[ManagedProcess] = []
        self._broker: ManagedProcess | None = None
        self._served: dict[str, asyncio.Task[None]] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        plan, hooks = self.plan, self.plan.loaded.suite.hooks
        _allow_many_connections()
        with self._stack as stack:
            if plan.bus is not None or hooks.setup or hooks.teardown or hooks.oracles:
                log = stack.enter_context((self._logs / "python.log").open("a", encoding="utf-8"))
                stack.enter_context(redirect_stdout(log))
            stack.enter_context(self._runner)
            if plan.private_broker:
                broker = private_broker(plan.mosquitto, plan.endpoints[0].port, self._logs / "broker.log", self.check)
                self._broker = stack.enter_context(broker)
                self._processes.append(self._broker)
            self.run(preflight(plan, self._start, self.check))
            yield

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._runner.run(work)

    def check(self) -> None:
        self._check()
        for process in self._processes:
            if ending := process.ending():
                raise (NoVerdict if process is self._broker else ApplicationEnded)(ending)
        for name, task in self._served.items():
            if task.done():
                raise ApplicationEnded(
                    f"the application `{name}` {task.exception() or 'returned, and must serve for ever'}"
                )

    def _start(self) -> None:
        """The broker is known to work."""
        plan, hooks, pids = self.plan, self.plan.loaded.suite.hooks, []
        self._call(hooks.setup)
        self._stack.callback(self._call, hooks.teardown)
        for number, endpoint in enumerate(plan.endpoints, 1):
            for name, application in plan.applications.items():
                if plan.bus is not None:
                    random.seed(plan.setup.seed)
                    self._served[name] = asyncio.create_task(_serve(application, plan.bus))
                    continue
                title = f"{name}-{number}" if len(plan.endpoints) > 1 else name
                process = start_application(title, application, endpoint, plan.loaded.path.parent, self._logs)
                self._processes.append(self._stack.enter_context(process))
                pids.append(process.pid)
        self.usage = Usage(pids)

    def _call(self, hook: Function | None) -> None:
        if hook is None:
            return
        try:
            function = hook.load()
        except ValueError as error:
            raise NoVerdict(str(error)) from None
        if inspect.iscoroutinefunction(function):
            raise NoVerdict(f"the hook `{hook}` must be a plain function, and not `async`")
        try:
            function(HookContext(self.plan.setup.broker, self.plan.setup.seed, self._logs))
        except Exception as error:
            raise NoVerdict(f"the hook `{hook}` raised {hook.describe(error)}") from None


async def _serve(application: Application, bus: Bus) -> None:
    assert application.serve is not None
    loop = asyncio.get_running_loop()
    try:
        await application.serve.load()(Client(bus), lambda: EPOCH_S + loop.time(), **application.arguments)
    except (Exception, SystemExit) as error:
        raise NoVerdict(f"raised {application.serve.describe(error)}") from None


def _allow_many_connections() -> None:
    """The usual soft limit of 1,024 descriptors is too few for a connection per scenario. Children inherit this."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))
