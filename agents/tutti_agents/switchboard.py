"""A worker's side of the broker: its connections, its one subscription, and the routing of what comes back."""

import asyncio
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from tutti_agents import protocol
from tutti_agents.delays import Delays
from tutti_agents.link import Link
from tutti_agents.oracles import in_words
from tutti_agents.scheduler import Scheduler
from tutti_agents.transport.connection import Connector, TransportError

PATIENCE_S = 15.0  # for the broker to return an echo
_FIRST_ECHO_S = 8.0
_HEARTBEAT_S = 0.05
_KNOCK_EVERY_S = 0.25
_ECHO = re.compile(rb"\[(\d{1,18}),(\d{1,18})\]")


@dataclass(frozen=True, slots=True)
class Wiring:
    connect: Connector
    connections: int = 1
    per_scenario: bool = False
    echo_topic: str = "tutti-echo"
    ready_timeout_s: float = 12.0


class Switchboard:
    """`fatal`, once set, says why no scenario can go on."""

    def __init__(self, group: str, wiring: Wiring) -> None:
        self.group = group
        self.wiring = wiring
        self.delays = Delays()
        self.scheduler = Scheduler(self.delays.loop)
        self.routes: dict[str, Callable[[bytes, float], None]] = {}  # by session
        self.heard_s = -math.inf  # when the application last said anything to this worker
        self.strays = 0
        self.fatal: str | None = None
        self._unix_offset_s = time.time() - self.scheduler.now()
        self._echo_topic = f"{wiring.echo_topic}/{group}"
        self._serials = count()
        self._links: dict[int, Link] = {}
        self._pool: list[Link] = []
        self._knocking: asyncio.Task[None] | None = None

    async def open(self) -> None:
        for _ in range(self.wiring.connections):
            self._pool.append(await self._new_link(pooled=True))
        await self._pool[0].connection.subscribe([protocol.output_filter(self.group), self._echo_topic])
        self._beat()
        give_up_s = self.scheduler.now() + _FIRST_ECHO_S
        while any(link.confirmed_s == -math.inf for link in self._pool):
            if self.fatal or self.scheduler.now() > give_up_s:
                raise TransportError(
                    self.fatal
                    or f"the broker does not return what Tutti publishes to `{self.wiring.echo_topic}/#`: "
                    "allow that topic, or name another in `[mqtt] echo_topic`"
                )
            await asyncio.sleep(0.01)

    async def close(self) -> None:
        self.scheduler.close()
        if self._knocking is not None:
            self._knocking.cancel()
        links, self._links = self._links, {}
        await asyncio.gather(*(link.close() for link in links.values()))

    async def borrow(self, index: int) -> Link:
        if self.wiring.per_scenario:
            return await self._new_link(pooled=False)
        return self._pool[index % len(self._pool)]

    async def give_back(self, link: Link) -> None:
        if self.wiring.per_scenario:
            self._links.pop(link.number, None)
            await link.close()

    def send(self, link: Link, session: str, seq: int, modality: str, name: str, data: dict[str, Any]) -> float:
        """Publish an event now, and return the time that it carries."""
        now_s = self.scheduler.now()
        payload = protocol.encode_event(session, seq, now_s + self._unix_offset_s, modality, name, data)
        link.publish(protocol.event_topic(self.group, session, modality), payload)
        return now_s

    def lost_since(self, link: Link, since_s: float) -> str | None:
        """What went missing on the way out or, through the subscribing link, on the way back."""
        return next((each.loss for each in (link, self._pool[0]) if each.lost_s >= since_s), None)

    def backlog_s(self) -> float:
        now_s = self.scheduler.now()
        return max(link.overdue_s(now_s) for link in self._pool)

    async def knock(self) -> bool:
        """Start throwaway sessions until the application says anything. False if it never does."""
        began_s, link = self.scheduler.now(), self._pool[0]
        sessions: list[str] = []
        next_s = began_s
        while self.heard_s < began_s and not self.fatal:
            now_s = self.scheduler.now()
            if now_s > began_s + self.wiring.ready_timeout_s:
                break
            if now_s >= next_s:
                sessions.append(f"{self.group}-knock{next(self._serials)}")
                self.routes[sessions[-1]] = _ignore
                self.send(link, sessions[-1], 0, protocol.CONTROL, protocol.START, {})
                next_s = now_s + _KNOCK_EVERY_S
            await asyncio.sleep(0.02)
        for session in sessions:
            self.send(link, session, 1, protocol.CONTROL, protocol.STOP, {})
            del self.routes[session]
        return self.heard_s >= began_s

    def suspect_application(self) -> None:
        """Find out whether it is still there. If it is not, nothing more can be judged."""
        if self._knocking is None or self._knocking.done():
            self._knocking = asyncio.create_task(self._require_answer())

    async def _require_answer(self) -> None:
        if not await self.knock():
            waited = in_words(self.wiring.ready_timeout_s)
            self._fail(f"the application stopped answering: for {waited} it ignored even a new session's `start`")

    async def _new_link(self, *, pooled: bool) -> Link:
        number = next(self._serials)
        connection = await self.wiring.connect(
            f"{self.group}-{number}", self._receive, partial(self._connection_lost, number, pooled)
        )
        self._links[number] = Link(number, connection, self._echo_topic, self.scheduler, self.delays)
        return self._links[number]

    def _connection_lost(self, number: int, pooled: bool, cause: str) -> None:
        if number in self._links:
            self._links[number].lose(cause)
            if pooled:
                self._fail(cause)

    def _fail(self, cause: str) -> None:
        self.fatal = self.fatal or cause

    def _beat(self) -> None:
        now_s = self.scheduler.now()
        for link in self._pool:
            link.cover(now_s)
        self.scheduler.call_at(now_s + _HEARTBEAT_S, self._beat)
        # An echo that a stall of this very process kept waiting is no sign of a dead broker.
        stalled_s = self.delays.loop.longest_s(now_s - PATIENCE_S, now_s) if self.backlog_s() > PATIENCE_S else 0
        if self.backlog_s() - stalled_s > PATIENCE_S:
            self._fail(f"the broker stopped answering: an echo was not back after {in_words(PATIENCE_S)}")

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        now_s = self.scheduler.now()
        if topic == self._echo_topic:
            if (echo := _ECHO.fullmatch(payload)) and (link := self._links.get(int(echo[1]))):
                link.echo_returned(int(echo[2]), now_s)
        elif not retained:
            self.heard_s = now_s
            if route := self.routes.get(protocol.session_of(topic)):
                route(payload, now_s)
            else:
                self.strays += 1


def _ignore(payload: bytes, at_s: float) -> None:
    pass
