"""Identities with a connection of their own, which lasts from one of their scenarios to the next."""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tutti_agents.program import State
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.link import Link
from tutti_agents.transport import Login, Rebuffed, Refused, TransportError
from tutti_agents.wire import Identities, Identity, Mapped, Message, Outgoing

_Deed = Callable[[], Awaitable[None] | None]


class Device:
    """What it is told to do, it does in order. While it has dropped, what it is to publish is lost."""

    def __init__(self, wires: Connections, dialect: Mapped, identity: Identity) -> None:
        self._wires, self._dialect, self.identity, self._present = wires, dialect, identity, dialect.present(identity)
        self.link: Link | None = None
        self.lost_s, self.loss = -math.inf, ""
        self.joined_s = -math.inf, 0.0  # when it last came back, and how long that took
        self._deeds: deque[_Deed] = deque()
        self._doing: asyncio.Task[None] | None = None
        self._is_back = False
        self._found: list[list[Message]] = []  # for each fetch under way

    def publish(self, message: Outgoing) -> None:
        self.in_turn(lambda: self.link.publish(*message) if self.link else None)

    def in_turn(self, deed: _Deed) -> None:
        if self._doing is not None:
            self._deeds.append(deed)
        elif (work := deed()) is not None:
            self._doing = asyncio.create_task(self._do(work))

    async def settled(self) -> None:
        while self._doing is not None:
            await asyncio.wait([self._doing])

    def join(self, *, is_back: bool = False) -> None:
        self._is_back = is_back
        self.in_turn(lambda: None if self.link else self._join(self._wires.scheduler.now()))

    def drop(self) -> None:
        self.in_turn(lambda: self._drop(self.link) if self.link else None)

    async def leave(self) -> None:
        await self.settled()
        self._say(self._present.leave(self._unix_s()))
        link, self.link = self.link, None
        self._dialect.presents.pop(self.identity.name, None)
        if link is not None:
            await self._wires.give_back(link)

    async def fetch(self) -> list[Message]:
        """Subscribing again makes the broker send what it retains, and changes nothing else."""
        await self.settled()
        self._found.append(found := list[Message]())
        try:
            if (link := self.link) is not None:
                await link.connection.subscribe(self._present.filters())
                await self._wires.fetcher.await_retained(link.connection)
            return found
        finally:
            self._found = [each for each in self._found if each is not found]

    async def _do(self, work: Awaitable[None] | None) -> None:
        try:
            while work is not None or self._deeds:
                try:
                    if work is not None:
                        await work
                except (TransportError, ValueError) as error:
                    self._fail(error)
                work = self._deeds.popleft()() if self._deeds else None
        finally:
            self._doing = None

    def _fail(self, error: Exception) -> None:
        self._lose(f"for `{self.identity.name}`, {error}")
        if isinstance(error, Refused | ValueError):
            self._wires.fatal = self._wires.fatal or self.loss
        elif self._dialect.formats.logs_in():  # no other connection would show that the broker is gone
            self._wires.lose(self.loss)

    def _lose(self, cause: str) -> None:
        self.lost_s, self.loss = self._wires.scheduler.now(), cause

    async def _join(self, since_s: float) -> None:
        (client_id, username), will = self._present.names(), self._present.will(self._unix_s())
        login = Login(username, self.identity.password, self.identity.certificate, will and will[:4])
        link = await self._connect(partial(self._wires.new_link, self._hear, self._lost, client_id, login))
        try:
            await link.connection.subscribe(self._present.filters())
        except TransportError as error:
            await self._wires.give_back(link)
            raise (error if link.lost_s > since_s else Refused(error)) from None
        self.link, now_s = link, self._wires.scheduler.now()
        self.joined_s = now_s, (now_s - since_s) * self._is_back
        self._say(self._present.arrive(self._unix_s()))

    async def _connect(self, connect: Callable[[], Awaitable[Link]]) -> Link:
        """A broker that turns this device away twice, and answers another in between, is not going down."""
        try:
            return await connect()
        except Rebuffed:
            if not await self._wires.is_answering():
                raise
        try:
            return await connect()
        except Rebuffed as error:
            raise Refused(error) from None

    async def _drop(self, link: Link) -> None:
        self.link = None
        try:
            await link.connection.ping()  # what it has published must not go down with it
        finally:
            await self._give_up(link)

    async def _give_up(self, link: Link) -> None:
        self.lost_s, self.loss = max((self.lost_s, self.loss), (link.lost_s, link.loss))
        link.give_up()
        await link.connection.abort()
        await self._wires.give_back(link)

    def _lost(self, cause: str) -> None:
        self._lose(cause)
        link, self.link = self.link, None
        if link is not None:
            self.in_turn(partial(self._give_up, link))

    def _hear(self, topic: str, payload: bytes, retained: bool, properties: dict[str, Any] | None = None) -> None:
        if retained:
            for found in self._found:
                found.append((topic, payload, properties))
        else:
            self._say(self._present.hear(topic, payload, self._unix_s()))
        if self._dialect.formats.logs_in() or self._wires.is_echo(topic):
            is_back = self._is_back and not self._found
            self._wires.receive(topic, payload, retained, properties, (self.identity.name, is_back))

    def _say(self, messages: Sequence[Outgoing]) -> None:
        for message in messages:
            if self.link is not None:
                self._wires.traffic.published(message.topic)
                self.link.publish(*message)

    def _unix_s(self) -> float:
        return self._wires.scheduler.now() + self._wires.unix_offset_s


@dataclass(slots=True)
class _Round:
    """Waits for several links. A closure that named itself would be a cycle, and keep its scenario."""

    left: int
    through_s: float
    then: Callable[[], None]

    def ask(self, link: Link | None) -> None:
        if link is not None and link.confirmed_s < self.through_s:
            link.when_confirmed(self.through_s, self.ask, None)
            return
        self.left -= 1
        if not self.left:
            self.then()


class Crew:
    """The devices of one scenario, one for each role. To its session they are what a `Link` is to another."""

    def __init__(self, devices: list[Device], listening: Link | None) -> None:
        """`listening` is the worker's own, if outputs come through that."""
        self.devices, self._listening = devices, listening
        self.confirmed_s = -math.inf  # each question goes round them all

    @property
    def lost_s(self) -> float:
        return self._latest_loss()[0]

    @property
    def loss(self) -> str:
        return self._latest_loss()[1]

    def cover(self, since_s: float) -> None:
        for device in self.devices:
            if device.link is not None:
                device.link.cover(since_s)

    def when_confirmed(self, through_s: float, call: Callable[..., None], *arguments: Any) -> None:
        ask = _Round(len(self.devices) + 1, through_s, partial(call, *arguments)).ask
        for device in self.devices:
            device.in_turn(partial(lambda it: ask(it.link), device))
        ask(self._listening)

    def joining_s(self, since_s: float) -> float:
        """How long it has taken them to come back since then, which is not the application's doing."""
        return sum(took_s for at_s, took_s in (each.joined_s for each in self.devices) if at_s >= since_s)

    def _latest_loss(self) -> tuple[float, str]:
        return max((each.lost_s, each.loss) for it in self.devices for each in (it, it.link) if each is not None)


class Devices:
    def __init__(self, wires: Connections, dialect: Mapped) -> None:
        self._wires, self._dialect = wires, dialect
        self._known: dict[str, Device] = {}
        self._leaving: set[asyncio.Task[None]] = set()

    def make_way(self, session: str, identities: Identities, state: State) -> None:
        """For a scenario that is about to ask for its crew."""
        if not all(each.name in self._known and self._known[each.name].link for each in identities):
            self._dialect.make_way(session, identities, state)

    async def crew(self, identities: Identities, listening: Link | None) -> Crew:
        """Connected. Raises TransportError."""
        for identity in (each for each in identities if each.name not in self._known):
            self._known[identity.name] = Device(self._wires, self._dialect, identity)
        devices = [self._known[each.name] for each in identities]
        for device in devices:
            device.join()
        for device in devices:
            await device.settled()
            if device.link is None:
                raise TransportError(device.loss)
        return Crew(devices, listening)

    def dismiss(self, identities: Identities) -> None:
        """They have played their last."""
        for device in filter(None, (self._known.pop(each.name, None) for each in identities)):
            self._leaving.add(task := asyncio.create_task(device.leave()))
            task.add_done_callback(self._leaving.discard)

    async def close(self) -> None:
        self.dismiss(tuple(each.identity for each in self._known.values()))
        await asyncio.gather(*self._leaving)
