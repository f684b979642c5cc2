"""Where workers live: in Ray actors, or in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from tutti.dispatch.actors import Actor
from tutti.dispatch.cluster import Cluster, allows_direct_connections, joined
from tutti.dispatch.private_ray import private_ray
from tutti.results.summary import Node
from tutti_agents.runtime import Brief, Orders, Report, Worker
from tutti_agents.totals import Sums

_NEARBY_PATIENCE_S = 90.0  # on this machine a death is seen at once, so silence means only a busy machine
_CLUSTER_PATIENCE_S = 10.0


class WorkerHandle(Protocol):
    """Any call may raise WorkerLost."""

    async def arrive(self) -> tuple[Node | None, str | None]:
        """Waits for a free CPU. Returns the node, if it is a cluster's, and why it cannot be used, if so."""

    async def open(self, brief: Brief) -> str | None: ...
    async def await_application(self) -> str | None: ...
    async def exchange(self, orders: Orders) -> Report: ...
    async def close(self) -> Sums: ...
    def dismiss(self) -> None: ...


class Executor(Protocol):
    patience_s: float  # for a report, after which the worker counts as lost

    def capacity(self) -> int: ...
    def hire(self) -> WorkerHandle: ...


class _LocalWorker(Worker):
    async def arrive(self) -> tuple[Node | None, str | None]:
        return None, None

    def dismiss(self) -> None:
        pass


class InProcess:
    patience_s = _NEARBY_PATIENCE_S

    def capacity(self) -> int:
        return 1

    def hire(self) -> WorkerHandle:
        return _LocalWorker()


class RayWorker(Actor):
    async def arrive(self) -> tuple[Node | None, str | None]:
        node, objection = await super().arrive()
        if objection is None and (node is None or allows_direct_connections()):
            await self.connect(Worker.exchange, node)
        return node, objection

    async def open(self, brief: Brief) -> str | None:
        return await self.call(Worker.open, brief)

    async def await_application(self) -> str | None:
        return await self.call(Worker.await_application)

    async def exchange(self, orders: Orders) -> Report:
        return await self.call(Worker.exchange, orders)

    async def close(self) -> Sums:
        return await self.call(Worker.close)


class OnRay:
    def __init__(self, cluster: Cluster | None) -> None:
        self.cluster = cluster
        self.patience_s = _NEARBY_PATIENCE_S if cluster is None else _CLUSTER_PATIENCE_S

    def capacity(self) -> int:
        return 1 if self.cluster is None else self.cluster.cpus()

    def hire(self) -> WorkerHandle:
        return RayWorker(Worker, in_cluster=self.cluster is not None)


@contextmanager
def on_ray(address: str | None, cpus: int, log: Path) -> Iterator[OnRay]:
    """The cluster at that address, or else a Ray of the run's own with that many CPUs."""
    with private_ray(cpus, log) if address is None else joined(address, log) as cluster:
        yield OnRay(cluster)
