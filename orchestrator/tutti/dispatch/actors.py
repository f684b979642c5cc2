"""A long-lived object on a CPU of a Ray node, and the checks that make it safe to put one there."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeVar

from tutti.dispatch import hotline
from tutti.dispatch.broker import LOOPBACK
from tutti.results.summary import Node

T = TypeVar("T")
_CLOCK_READINGS = 5


class WorkerLost(Exception):
    """It has died, or cannot be reached."""


async def answer(call: Awaitable[T], within_s: float) -> T:
    try:
        async with asyncio.timeout(within_s):
            return await call
    except TimeoutError:
        raise WorkerLost(f"it did not answer for {within_s:g} s") from None


@cache
def _host() -> Any:
    """Made in a function, the class is sent whole, so it also runs on a node that has another Tutti, or none."""

    class Worker:
        async def installation(self) -> str:
            import hashlib
            from importlib import metadata, util
            from pathlib import Path

            specs = [util.find_spec(package) for package in ("tutti", "tutti_agents", "tutti_simulators")]
            if not all(specs):
                return "no Tutti"
            files = [file for spec in specs if spec for file in sorted(Path(spec.origin or "").parent.rglob("*.py"))]
            code = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]
            added = (
                each.name
                for kind in ("simulators", "encodings")
                for each in metadata.entry_points(group=f"tutti.{kind}")
            )
            version = next((each.version for each in metadata.distributions(name="tutti-ttt")), "")
            return " with ".join([f"Tutti {version} (code {code})", *sorted(added)])

        async def clock(self) -> tuple[str, float]:
            import ray

            return ray.util.get_node_ip_address(), time.time()  # type: ignore[no-untyped-call]

        async def make(self, kind: Callable[[], object]) -> None:
            self.guest = kind()

        async def call(self, method: str, *arguments: Any) -> Any:
            return await getattr(self.guest, method)(*arguments)

        async def listen(self, host: str, method: str) -> hotline.Invitation | None:
            try:
                self.server, invitation = await hotline.listen(host, getattr(self.guest, method))
            except OSError:
                return None
            return invitation

        async def stop_listening(self) -> None:
            self.server.close()

    return Worker


@cache
def _remote_host() -> Any:
    import ray

    ray.cloudpickle.register_pickle_by_value(hotline)  # type: ignore[no-untyped-call]
    return ray.remote(_host())


class Actor:
    def __init__(self, kind: type, *, in_cluster: bool) -> None:
        self._kind = kind
        self._in_cluster = in_cluster
        self._actor = _remote_host().options(num_cpus=1, scheduling_strategy="SPREAD").remote()
        self._hotlines: dict[str, hotline.Hotline] = {}  # by method

    async def arrive(self) -> tuple[Node | None, str | None]:
        node = None
        if self._in_cluster:
            theirs, ours = await self._result(self._actor.installation.remote()), await _host()().installation()
            node = min([await self._read_clock() for _ in range(_CLOCK_READINGS)], key=lambda node: node.within_ms)
            if theirs != ours:
                return node, f"node {node.address} has {theirs}, and this machine has {ours}; install the same on both"
        await self._result(self._actor.make.remote(self._kind))
        return node, None

    async def connect(self, method: Callable[[Any, Any], Awaitable[object]], node: Node | None) -> None:
        """From now on, calls of that method bypass Ray, if they can."""
        host = LOOPBACK if node is None else node.address
        if (invitation := await self._result(self._actor.listen.remote(host, method.__name__))) is None:
            return
        if (line := await hotline.dial(invitation)) is None:
            await self._result(self._actor.stop_listening.remote())
        else:
            self._hotlines[method.__name__] = line

    async def call(self, method: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        line = self._hotlines.get(method.__name__)
        call = self._actor.call.remote(method.__name__, *arguments) if line is None else line.call(*arguments)
        result: T = await self._result(call)
        return result

    def dismiss(self) -> None:
        import ray

        for line in self._hotlines.values():
            line.close()
        ray.kill(self._actor)

    async def _read_clock(self) -> Node:
        """As NTP does: the node read its clock at some moment of the round trip."""
        asked_s = time.time()
        address, theirs_s = await self._result(self._actor.clock.remote())
        half_s = (time.time() - asked_s) / 2
        offset_s = theirs_s - asked_s - half_s
        return Node(address=address, clock_offset_ms=round(offset_s * 1000, 2), within_ms=round(half_s * 1000, 2))

    async def _result(self, call: Awaitable[Any]) -> Any:
        import ray

        try:
            return await call
        except hotline.Broken as error:
            raise WorkerLost(str(error)) from None
        except ray.exceptions.RayTaskError as error:
            raise WorkerLost(f"it raised {error.cause!r}") from error
        except ray.exceptions.RayError as error:
            raise WorkerLost(f"Ray reports {type(error).__name__}") from error
