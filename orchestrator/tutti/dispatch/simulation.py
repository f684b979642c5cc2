"""Spreads the devices of `tutti simulate` over Ray workers, and starts those of a lost worker again."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tutti.dispatch.actors import Actor, WorkerLost, answer
from tutti.dispatch.executors import OnRay
from tutti.errors import NoVerdict
from tutti_agents.runtime import Devices, Output, Sender
from tutti_agents.transport import Connector

_OPEN_S = 120.0
_CLOSE_S = 10.0


@dataclass(frozen=True, slots=True)
class Spread:
    ray: OnRay
    devices: Devices
    brokers: Sequence[Connector]
    fast: bool
    output: Output
    say: Callable[[str], None]

    async def send(self, workers: int) -> None:
        shares = [(range(each, self.devices.count, workers), each) for each in range(workers)]
        everyone = asyncio.Barrier(workers)
        try:
            async with asyncio.TaskGroup() as group:
                for numbers, worker in shares:
                    group.create_task(self._keep_sending(numbers, self.brokers[worker % len(self.brokers)], everyone))
        except* NoVerdict as errors:
            raise errors.exceptions[0] from None

    async def _keep_sending(self, numbers: range, connect: Connector, everyone: asyncio.Barrier) -> None:
        devices, now, sent, began_s = self.devices, asyncio.get_running_loop().time, 0, None
        while True:
            actor = await self._open(devices, numbers, connect)
            try:
                if began_s is None:
                    await everyone.wait()
                    began_s = now()
                done = False
                while not done:
                    output, done, problem = await answer(actor.call(Sender.report), self.ray.patience_s)
                    self.output.merge(output)
                    sent += output.samples
                    if problem is not None:
                        raise NoVerdict(problem)
                return
            except WorkerLost as error:
                if self.fast or began_s is None:
                    raise NoVerdict(f"a worker was lost: {error}") from None
                self.say(f"A worker was lost ({error}), so its {len(numbers):,} devices start again on another.")
            finally:
                with contextlib.suppress(WorkerLost):
                    await answer(actor.call(Sender.close), _CLOSE_S)
                actor.dismiss()
            devices = replace(
                devices,
                samples=self.devices.samples and max(0, self.devices.samples - sent // len(numbers)),
                duration_s=self.devices.duration_s and max(1e-9, self.devices.duration_s - (now() - began_s)),
            )

    async def _open(self, devices: Devices, numbers: range, connect: Connector) -> Actor:
        actor = Actor(Sender, in_cluster=self.ray.cluster is not None)
        try:
            node, problem = await answer(actor.arrive(), _OPEN_S)
            problem = problem or await answer(actor.call(Sender.open, devices, numbers, connect, self.fast), _OPEN_S)
        except WorkerLost as error:
            raise NoVerdict(f"a worker could not start, and each needs a free CPU: {error}") from None
        if problem is not None:
            raise NoVerdict(f"on node {node.address}, {problem}" if node and node.address not in problem else problem)
        return actor
