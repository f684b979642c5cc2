"""A worker's side of the broker: its connections, its one subscription, and the routing of what comes back."""

import asyncio
import contextlib
import math
import re
import time
from dataclasses import dataclass
from functools import partial
from itertools import count

from tutti_agents.judge import in_words
from tutti_agents.runtime.delays import Delays
from tutti_agents.runtime.link import PATIENCE_S, Link
from tutti_agents.runtime.scheduler import Scheduler
from tutti_agents.transport import Connection, Connector, TransportError, Vanisher
from tutti_agents.wire import Dialect, Formats, Mapped, Outgoing, Template, Traffic, covering_filters, native

_OVERHEAR_S = 30.0
_OVERHEAR_MESSAGES = 2000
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
    formats: Formats | None = None  # in place of the native protocol
    vanish: Vanisher | None = None
    epoch_s: float | None = None  # of a virtual clock, on which nothing can lag: the Unix time at which it reads 0
    echo_qos: int = 0  # the highest of any event: one with a lower QoS may overtake those that wait for their turn


class Connections:
    """No scenario can go on once `cut_off` says that the broker is lost, or `fatal` that the application is."""

    def __init__(self, group: str, wiring: Wiring, tick_s: float) -> None:
        self.group, self.wiring, self.delays, self.traffic = group, wiring, Delays(), Traffic()
        self.scheduler = Scheduler(self.delays.loop, tick_s)
        self.mapped = wiring.formats is not None
        self.dialect: Dialect = native.Native(group) if wiring.formats is None else Mapped(wiring.formats)
        self._overhearing: Connection | None = None
        self._closing: asyncio.Task[None] | None = None
        self._inbox: list[tuple[str, bytes, bool, float]] = []
        self.heard_s: float | None = None  # when the application last said anything to this worker
        self.strays = self._overheard = 0
        self.fatal: str | None = None
        self.cut_off: str | None = None
        self.unix_offset_s = wiring.epoch_s or time.time() - self.scheduler.now()
        self._echo_topic = f"{wiring.echo_topic}/{group}"
        self._serials = count()
        self._links: dict[int, Link] = {}
        self._pool: list[Link] = []
        self._knocking: asyncio.Task[None] | None = None

    async def open(self) -> None:
        for _ in range(self.wiring.connections):
            self._pool.append(await self.new_link(pooled=True))
        topics = map(Template, (*self.dialect.filters(), self._echo_topic))
        await self._pool[0].connection.subscribe(covering_filters(topics, False))
        if self.mapped:
            await self._overhear()
        self._beat()
        give_up_s = self.scheduler.now() + _FIRST_ECHO_S
        while any(link.confirmed_s == -math.inf for link in self._pool):
            if self.cut_off or self.scheduler.now() > give_up_s:
                raise TransportError(
                    self.cut_off
                    or f"the broker does not return what Tutti publishes to `{self.wiring.echo_topic}/#`: "
                    "allow that topic, or name another in `[mqtt] echo_topic`"
                )
            await asyncio.sleep(0.01)

    async def close(self) -> None:
        self.scheduler.close()
        if self._knocking is not None:
            self._knocking.cancel()
        self._stop_overhearing()
        if self._closing is not None:
            await self._closing
        links, self._links = self._links, {}
        await asyncio.gather(*(link.close() for link in links.values()))

    def halted(self) -> str | None:
        return self.cut_off or self.fatal

    def lose(self, cause: str) -> None:
        self.cut_off = self.cut_off or cause

    async def leave_will(self, will: Outgoing) -> None:
        """Connect with this last will and vanish, so that the broker publishes it."""
        assert self.wiring.vanish is not None
        with contextlib.suppress(TransportError):  # a lost broker shows on the other connections too
            await self.wiring.vanish(self._client_id(next(self._serials)), *will)

    def pooled_link(self, index: int) -> Link:
        return self._pool[index % len(self._pool)]

    async def give_back(self, link: Link) -> None:
        self._links.pop(link.number, None)
        await link.close()

    def lost_since(self, link: Link, since_s: float) -> str | None:
        """What went missing on the way out or, through the subscribing link, on the way back."""
        return link.loss if link.lost_s >= since_s else self._pool[0].loss if self._pool[0].lost_s >= since_s else None

    def backlog_s(self) -> float:
        now_s = self.scheduler.now()
        return max(link.overdue_s(now_s) for link in self._pool)

    async def knock(self) -> bool:
        """Start throwaway sessions until the application says anything. False if it never does."""
        began_s, link = self.scheduler.now(), self._pool[0]
        sessions, next_s, give_up_s = list[str](), began_s, began_s + self.wiring.ready_timeout_s
        while (self.heard_s or 0) <= began_s and not self.halted() and (now_s := self.scheduler.now()) <= give_up_s:
            if now_s >= next_s:
                sessions.append(f"{self.group}-knock{next(self._serials)}")
                self._knock_with(link, sessions[-1], 0, native.START)
                next_s = now_s + _KNOCK_EVERY_S
            await asyncio.sleep(0.02)
        for session in sessions:
            self._knock_with(link, session, 1, native.STOP)
        return (self.heard_s or 0) > began_s

    def _knock_with(self, link: Link, session: str, seq: int, name: str) -> None:
        unix_s = self.scheduler.now() + self.unix_offset_s
        link.publish(*native.encode_event(self.group, session, seq, unix_s, native.CONTROL, name, {}))

    def _client_id(self, number: int) -> str:
        """A broker need only accept letters and digits, and 23 of them."""
        return f"{self.group}n{number:x}"

    async def _overhear(self) -> None:
        """For a short while, listen to every topic: a reply on the wrong one is outside our subscriptions."""
        with contextlib.suppress(TransportError):  # the broker may well forbid it
            self._overhearing = await self.wiring.connect(
                self._client_id(next(self._serials)), self._overheard_one, lambda cause: None
            )
            await self._overhearing.subscribe(["#"])
        self.scheduler.call_at(self.scheduler.now() + _OVERHEAR_S, self._stop_overhearing)

    def _overheard_one(self, topic: str, payload: bytes, retained: bool) -> None:
        if not retained and not topic.startswith(f"{self.wiring.echo_topic}/"):
            self.traffic.note(topic, payload, self.scheduler.now())
            self._overheard += 1
            if self._overheard == _OVERHEAR_MESSAGES:
                self._stop_overhearing()

    def _stop_overhearing(self) -> None:
        if self._overhearing is not None:
            self._closing, self._overhearing = asyncio.create_task(self._overhearing.close()), None

    def suspect_application(self) -> None:
        """Find out whether it is still there. If it is not, nothing more can be judged."""
        if self._knocking is None or self._knocking.done():
            self._knocking = asyncio.create_task(self._require_answer())

    async def _require_answer(self) -> None:
        if not await self.knock() and not self.cut_off:
            waited = in_words(self.wiring.ready_timeout_s)
            self.fatal = f"the application stopped answering: for {waited} it ignored even a new session's `start`"

    async def new_link(self, *, pooled: bool) -> Link:
        number = next(self._serials)
        connection = await self.wiring.connect(
            self._client_id(number), self._receive, partial(self._connection_lost, number, pooled)
        )
        self._links[number] = Link(
            number, connection, self._echo_topic, self.wiring.echo_qos, self.scheduler, self.delays
        )
        return self._links[number]

    def _connection_lost(self, number: int, pooled: bool, cause: str) -> None:
        if number in self._links:
            self._links[number].lose(cause)
            if pooled:
                self.lose(cause)

    def _beat(self) -> None:
        now_s = self.scheduler.now()
        for link in self._pool:
            link.cover(now_s)
        if not self.wiring.epoch_s:
            self.scheduler.call_at(now_s + _HEARTBEAT_S, self._beat)
        # An echo that a stall of this very process kept waiting is no sign of a dead broker.
        stalled_s = self.delays.loop.longest_s(now_s - PATIENCE_S, now_s) if self.backlog_s() > PATIENCE_S else 0
        if self.backlog_s() - stalled_s > PATIENCE_S:
            self.lose(f"the broker stopped answering: an echo was not back after {in_words(PATIENCE_S)}")

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Only the time is taken now, so that no message waits for the judging of another."""
        if not self._inbox:
            self.scheduler.call_at(-math.inf, self._route)  # before anything else of the next tick
        self._inbox.append((topic, payload, retained, self.scheduler.now()))

    def _route(self) -> None:
        inbox, self._inbox = self._inbox, []
        for topic, payload, retained, at_s in inbox:
            if topic == self._echo_topic:
                if (echo := _ECHO.fullmatch(payload)) and (link := self._links.get(int(echo[1]))):
                    link.echo_returned(int(echo[2]), at_s)
                continue
            if not retained:
                self.heard_s = at_s
            if self.dialect.receive(topic, payload, retained, at_s):
                continue
            if self.mapped:
                self.traffic.note(topic, payload, at_s)
            elif "-knock" not in topic:
                self.strays += 1
