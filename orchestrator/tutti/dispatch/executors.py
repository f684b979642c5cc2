"""Where workers live: in Ray actors, or in this process."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from tutti.dispatch.private_ray import private_ray
from tutti.errors import NoVerdict
from tutti_agents.messages import Brief, Orders, Report
from tutti_agents.worker import Worker

T = TypeVar("T")


class WorkerHandle(Protocol):
    async def open(self, brief: Brief) -> str | None: ...
    async def exchange(self, orders: Orders) -> Report: ...
    async def close(self) -> None: ...


class _Actor:
    def __init__(self) -> None:
        import ray

        self._failure = ray.exceptions.RayError
        actor: Any = ray.remote(Worker).options(num_cpus=1).remote()
        self._open: Callable[[Brief], Awaitable[str | None]] = actor.open.remote
        self._exchange: Callable[[Orders], Awaitable[Report]] = actor.exchange.remote
        self._actor = actor

    async def open(self, brief: Brief) -> str | None:
        return await self._result(self._open(brief))

    async def exchange(self, orders: Orders) -> Report:
        return await self._result(self._exchange(orders))

    async def close(self) -> None:
        await self._result(self._actor.close.remote())

    async def _result(self, call: Awaitable[T]) -> T:
        try:
            return await call
        except self._failure as error:
            cause = getattr(error, "cause", None) or error
            raise NoVerdict(f"a Ray worker was lost ({type(cause).__name__})") from error


@contextmanager
def start_workers(count: int, log: Path, *, local: bool) -> Iterator[Sequence[WorkerHandle]]:
    if local:
        yield [Worker() for _ in range(count)]
    else:
        with private_ray(count, log):
            yield [_Actor() for _ in range(count)]
