"""What scenarios are played against: the broker, the applications, the suite's hooks, and the clock."""

import asyncio
import random
from collections.abc import Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from traceback import format_exception
from typing import Any, TypeVar

from tutti.dispatch.applications import start_application
from tutti.dispatch.broker import private_broker
from tutti.dispatch.plan import Plan
from tutti.dispatch.preflight import preflight
from tutti.dispatch.process import ManagedProcess
from tutti.dispatch.usage import Usage
from tutti.errors import ApplicationEnded, ApplicationFailed, NoVerdict
from tutti.suite.schema import Application
from tutti.virtual.broker import Bus, Client
from tutti.virtual.clock import EPOCH_S, VirtualLoop
from tutti_agents.runtime import Function, is_unfinished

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
        self.seen: set[str] = set()  # by the probe that found the application ready
        self._logs = logs
        self._check = check
        self._stack = ExitStack()
        self._runner = asyncio.Runner(loop_factory=None if plan.bus is None else VirtualLoop)
        self._applications = ExitStack()
        self._processes: list[tuple[str, ManagedProcess]] = []
        self._broker: ManagedProcess | None = None
        self._served: dict[str, asyncio.Task[tuple[str, list[str]]]] = {}

    @contextmanager
    def opened(self) -> Iterator[None]:
        plan, hooks = self.plan, self.plan.loaded.suite.hooks
        with self._stack as stack:
            if plan.bus is not None or hooks.setup or hooks.teardown or hooks.oracles:
                log = stack.enter_context((self._logs / "python.log").open("a", encoding="utf-8"))
                stack.enter_context(redirect_stdout(log))
            stack.enter_context(self._runner)
            if plan.private_broker:
                broker = private_broker(plan.mosquitto, plan.endpoints[0].port, self._logs / "broker.log", self.check)
                self._broker = stack.enter_context(broker)
            self.seen = self.run(preflight(plan, self._start, self.check))
            yield

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self._runner.run(work)

    def check(self) -> None:
        self._check()
        if self._broker is not None and (ending := self._broker.ending()):
            raise NoVerdict(ending)
        for name, process in self._processes:
            if ending := process.ending():
                crash = ApplicationFailed(ending, "crash", name, process.last_lines())
                raise crash if process.crashed else ApplicationEnded(ending)
        for name, task in self._served.items():
            if task.done():
                ending, output = task.result()
                raise ApplicationFailed(f"the application `{name}` {ending}", "crash", name, output)

    def last_output(self) -> list[str]:
        return next((lines for _, process in self._processes if (lines := process.last_lines())), [])

    def next_leg(self) -> Plan:
        """With session names that no worker has used."""
        self.plan = replace(self.plan, leg=self.plan.leg + 1)
        return self.plan

    def restart(self) -> None:
        """End the applications, start them again, and wait until they are ready."""
        self._applications.close()
        self._processes, self._served = [], {}
        self.run(preflight(self.next_leg(), self._start_applications, self.check))

    def _start(self) -> None:
        """The broker is known to work."""
        hooks = self.plan.loaded.suite.hooks
        self._call(hooks.setup)
        self._stack.callback(self._call, hooks.teardown)
        self._stack.enter_context(self._applications)
        self._start_applications()

    def _start_applications(self) -> None:
        plan = self.plan
        for number, endpoint in enumerate(plan.endpoints, 1):
            for name, application in plan.applications.items():
                if plan.bus is not None:
                    random.seed(plan.setup.seed)
                    self._served[name] = task = asyncio.create_task(_serve(application, plan.bus))
                    self._applications.callback(task.cancel)
                    continue
                title = f"{name}-{number}" if len(plan.endpoints) > 1 else name
                process = start_application(
                    title, application, endpoint, plan.loaded.path.parent, self._logs, plan.secret()
                )
                self._processes.append((name, self._applications.enter_context(process)))
        self.usage = Usage([process.pid for _, process in self._processes])

    def _call(self, hook: Function | None) -> None:
        if hook is None:
            return
        try:
            function = hook.load()
        except ValueError as error:
            raise NoVerdict(str(error)) from None
        try:
            returned = function(HookContext(self.plan.setup.broker, self.plan.setup.seed, self._logs))
        except BaseException as error:  # `pytest.fail` and `sys.exit` raise no Exception
            raise NoVerdict(f"the hook `{hook}` raised {hook.describe(error)}") from None
        if is_unfinished(returned) and not isinstance(returned, asyncio.Future):
            getattr(returned, "close", bool)()
            raise NoVerdict(f"the hook `{hook}` must be a plain function, and not `async` or a generator")


async def _serve(application: Application, bus: Bus) -> tuple[str, list[str]]:
    """Returns how it ended, and the end of its traceback."""
    assert application.serve is not None
    loop, client = asyncio.get_running_loop(), Client(bus)
    try:
        await application.serve.load()(client, lambda: EPOCH_S + loop.time(), **application.arguments)
    except asyncio.CancelledError:
        raise
    except BaseException as error:
        while isinstance(error, BaseExceptionGroup):  # of its task group
            error = error.exceptions[0]
        return f"raised {application.serve.describe(error)}", "".join(format_exception(error)).splitlines()[-12:]
    finally:
        await client.disconnect()
    return "returned, and must serve for ever", []
