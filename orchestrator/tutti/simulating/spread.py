"""Spreads the devices of `tutti simulate` over Ray workers, and starts those of a lost worker again."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tutti.dispatch.actors import Actor, WorkerLost, answer
from tutti.dispatch.executors import OnRay
from tutti.errors import NoVerdict
from tutti.simulating.readings import Devices, Output, Simulation
from tutti.simulating.reconnecting import Reconnecting
from tutti_agents.transport import Connector, TransportError

_OPEN_S = 120.0
_CLOSE_S = 10.0
_REPORT_EVERY_S = 0.5


class Sender:
    """A share of the devices, on a worker. Call `open`, then `report` until it is done, then `close`."""

    async def open(self, devices: Devices, numbers: range, connect: Connector, fast: bool) -> str | None:
        """Returns why the broker or the simulator cannot be used, if so."""
        self._fast = fast
        self._playing: asyncio.Task[None] | None = None
        try:
            self._simulation = Simulation(devices, numbers)
            self._connection = await Reconnecting.open(connect)
        except (TransportError, ValueError) as error:
            return str(error)
        return None

    async def report(self) -> tuple[Output, bool, str | None]:
        """What was sent since the last report, whether that was all, and why it stopped early, if so."""
        simulation = self._simulation
        if self._playing is None:
            self._playing = asyncio.create_task((simulation.pour if self._fast else simulation.play)(self._connection))
        await asyncio.wait([self._playing], timeout=_REPORT_EVERY_S)
        output, simulation.output, done = simulation.output, Output(), self._playing.done()
        return output, done, str(error) if done and (error := self._playing.exception()) else None

    async def close(self) -> None:
        if self._playing is not None:
            self._playing.cancel()
        await self._connection.close()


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
