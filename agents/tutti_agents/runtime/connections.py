"""A worker's side of the broker: its connections, its one subscription, and the routing of what comes back."""

import asyncio
import contextlib
import math
import re
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import Any, Protocol

from tutti_agents.judge import in_words
from tutti_agents.runtime.delays import Delays
from tutti_agents.runtime.fetcher import Fetcher
from tutti_agents.runtime.link import DROPS, PATIENCE_S, Echoing, Link
from tutti_agents.runtime.rivals import RIVAL, Claim, Rivals
from tutti_agents.runtime.scheduler import Scheduler
from tutti_agents.runtime.subscriptions import Subscriptions
from tutti_agents.transport import Connection, Connector, Login, OnLost, OnMessage, Properties, TransportError, Vanisher
from tutti_agents.wire import (
    Dialect,
    Formats,
    Identities,
    Identity,
    Mapped,
    Outgoing,
    Template,
    Traffic,
    covering_filters,
    native,
)

_OVERHEAR_S = 30.0
_OVERHEAR_MESSAGES = 2000
_FIRST_ECHO_S = 8.0
_HEARTBEAT_S = 0.05
_KNOCK_EVERY_S = 0.25
_STRETCH_S = 5.0  # after the broker has dropped a message, it is taken to go on doing so
_PROBE_EVERY_S = 0.25
_BURSTS = range(6, 200)  # of echoes, to see whether the broker drops messages
_ECHO_SHARE = 0.25  # of what a connection may carry
_ALONE = (Identity(""),)
_ECHO = re.compile(rb"\[(\d{1,18}),(\d{1,18})\]")


@dataclass(frozen=True, slots=True)
class Wiring:
    connect: Connector
    connections: int = 1
    per_scenario: bool = False
    echo_topic: str | None = "tutti-echo"  # None for pings
    ready_timeout_s: float = 12.0
    hang_s: float = 12.0  # for which the application must ignore everything, to have hung
    claim: Claim | None = None  # if another run could use the same identities
    formats: Formats | None = None  # in place of the native protocol
    vanish: Vanisher | None = None
    epoch_s: float | None = None  # of a virtual clock, on which nothing can lag: the Unix time at which it reads 0
    echo_qos: int = 0  # the highest of any event: one with a lower QoS may overtake those that wait for their turn
    most_per_s: float | None = None  # messages that the broker takes on a connection, and gives
    is_direct: bool = False  # whether the client writes at QoS 0 with no task in between


class Lossy(Protocol):
    """When a message was last known to be lost on it, and how."""

    @property
    def lost_s(self) -> float: ...

    @property
    def loss(self) -> str: ...


class Connections:
    """No scenario can go on once `cut_off` says that the broker is lost, `dead` that the application is,
    or `fatal` that the run cannot work on this broker.
    """

    def __init__(self, group: str, wiring: Wiring, tick_s: float, *, is_pooled: bool) -> None:
        self.group, self.wiring, self.delays, self.traffic = group, wiring, Delays(), Traffic()
        self.scheduler = Scheduler(self.delays.loop, tick_s, is_direct=wiring.is_direct and not wiring.echo_qos)
        self.mapped = wiring.formats is not None
        self.dialect: Dialect = (
            Mapped(wiring.formats, self.traffic, is_pooled=is_pooled) if wiring.formats else native.Native(group)
        )
        self.on_stray: Callable[[str, bytes], None] = lambda topic, payload: None
        self.long_silence_s = math.inf  # of the application, after which the next is called with its start and end
        self.on_silence: Callable[[float, float], None] = lambda since_s, until_s: None
        self.rivals = None if wiring.claim is None else Rivals(wiring.claim)
        self._overhearing: Connection | None = None
        self._closing: asyncio.Task[None] | None = None
        self._inbox: list[tuple[str, bytes, bool, float, tuple[Any, ...]]] = []
        self.heard_s: float | None = None  # when the application last said anything to this worker
        self.published = self._overheard = 0
        self.refusals, self.refusal, self._refused_s = 0, "", -math.inf
        # When the broker was last seen to drop a message: by this worker, and by any as the orchestrator tells.
        self.dropped_s = self.dropped_anywhere_s = -math.inf
        self._burst, self._burst_s, self._probed_s = 0, 0.0, -math.inf  # the most published between two beats, of late
        self.fatal: str | None = None
        self.dead: str | None = None
        self.cut_off: str | None = None
        self.unix_offset_s = wiring.epoch_s or time.time() - self.scheduler.now()
        self._echo_topic = f"{wiring.echo_topic}/{group}"
        self._claims_topic = f"{wiring.echo_topic}/claims"
        self._serials = count()
        self._links: dict[int, Link] = {}
        self._pool: list[Link] = []  # empty if every device logs in as itself
        self._logs_in = bool(wiring.formats and wiring.formats.logs_in())
        self._is_sparing = self._logs_in or bool(wiring.most_per_s) or not wiring.echo_topic  # of the broker's rules
        self._watched: list[Link] = []  # of the latest heartbeat
        self._confirmed_s = -math.inf  # the latest of any of them
        self.fetcher = Fetcher(
            wiring.connect, lambda: self._client_id(next(self._serials)), keeps_order=not wiring.most_per_s
        )
        is_spread = wiring.most_per_s and not self._logs_in
        self.subscriptions = Subscriptions(self._pool, self.scheduler) if is_spread else None

    async def open(self) -> None:
        for _ in range(self.wiring.connections * (not self._logs_in)):
            self._pool.append(await self.new_link(on_lost=self.lose))
        if self._pool:
            ours = [self._echo_topic] * (not self._is_sparing) + [self._claims_topic] * bool(self.rivals)
            wanted = self.dialect.common_filters() if self.subscriptions else self.dialect.filters()
            if self.subscriptions and not self.mapped:
                wanted += self.dialect.own_filters(f"{self.group}-knock", _ALONE)
            await self._pool[0].connection.subscribe(covering_filters(map(Template, (*wanted, *ours)), False))
        if self.mapped and not self._is_sparing:
            await self._overhear()
        self._beat()
        await self.first_echo(self._pool)

    async def first_echo(self, links: list[Link]) -> None:
        give_up_s = self.scheduler.now() + _FIRST_ECHO_S
        for link in links:
            link.cover(self.scheduler.now())
        while any(link.confirmed_s == -math.inf for link in links):
            if (problem := links[0].unsupported or self.cut_off) or self.scheduler.now() > give_up_s:
                silence = (
                    f"the broker does not return what Tutti publishes to `{self.wiring.echo_topic}/#`: "
                    "allow that topic, name another in `[mqtt] echo_topic`, or set that to false"
                )
                raise TransportError(problem or (silence if self.wiring.echo_topic else "the broker answers no ping"))
            await asyncio.sleep(0.01)

    async def close(self) -> None:
        self.scheduler.close()
        self._stop_overhearing()
        if self.subscriptions:
            self.subscriptions.close()
        if self._closing is not None:
            await self._closing
        await self.fetcher.close()
        links, self._links = self._links, {}
        await asyncio.gather(*(link.close() for link in links.values()))

    def halted(self) -> str | None:
        return self.fatal or self.cut_off or self.dead

    def lose(self, cause: str) -> None:
        self.cut_off = self.cut_off or cause

    async def is_answering(self) -> bool:
        """Whether the broker answers on the connection that it was heard on last."""
        with contextlib.suppress(TransportError):
            if links := [link for link in self._links.values() if link.lost_s == -math.inf]:
                await max(links, key=lambda link: link.confirmed_s).connection.ping()
                return True
        return False

    async def listen(self, user: Hashable, session: str, identities: Identities, number: int) -> Link | None:
        """The link of the pool for this scenario. Where `subscriptions` are spread, it hears the scenario's outputs."""
        if self.subscriptions:
            return await self.subscriptions.take(user, self.dialect.own_filters(session, identities))
        return self.pooled_link(number) if self._pool else None

    async def leave_will(self, will: Outgoing) -> None:
        """Connect with this last will and vanish, so that the broker publishes it."""
        assert self.wiring.vanish is not None
        with contextlib.suppress(TransportError):  # a lost broker shows on the other connections too
            await self.wiring.vanish(self._client_id(next(self._serials)), *will[:4])

    def pooled_link(self, index: int) -> Link:
        return self._pool[index % len(self._pool)]

    async def give_back(self, link: Link) -> None:
        self._links.pop(link.number, None)
        self._heed(link)
        await link.close()

    def lost_since(self, link: Lossy, since_s: float) -> str | None:
        """What went missing on the way out or, through a subscribing link, on the way back."""
        if link.lost_s >= since_s:
            return link.loss
        for each in self._hearing():
            if each.lost_s >= since_s:
                return each.loss
        return None

    def _hearing(self) -> list[Link]:
        return self._pool if self.subscriptions else self._pool[:1]

    def dropping_since(self, since_s: float) -> str | None:
        """Why a failure of a scenario that began then proves nothing, though it has lost no echo itself."""
        if self.rivals and self.rivals.seen_since(since_s):
            return RIVAL
        dropped_s = max(self.dropped_s, self.dropped_anywhere_s, *(link.dropped_s for link in self._hearing()))
        return DROPS if dropped_s > since_s - _STRETCH_S else None

    def refusal_since(self, since_s: float) -> str | None:
        return self.refusal if self._refused_s >= since_s else None

    def after_probe(self, call: Callable[..., None], *arguments: Any) -> None:
        """What the broker drops on the way to the application leaves no trace. So give it as much to carry to us."""
        now_s, echoes = self.scheduler.now(), 2 * max(self._burst, self.published)
        if self.wiring.epoch_s or self._is_sparing or echoes < _BURSTS.start:
            call(*arguments)
            return
        link = self._pool[0]
        if now_s > self._probed_s + _PROBE_EVERY_S:
            link.burst(min(echoes, _BURSTS.stop))
            self._probed_s = self.scheduler.now()
        link.when_confirmed(self._probed_s + 0.001, call, *arguments)

    def backlog_s(self) -> float:
        now_s = self.scheduler.now()
        return max((link.overdue_s(now_s) for link in self._watched), default=0.0)

    async def knock(self, patience_s: float, rap: Callable[[], bool] | None = None) -> tuple[bool, int]:
        """Start throwaway sessions, or call `rap`, until the application says anything.

        Returns whether it did, and how often it was asked. Tutti's own delays, and the broker's, are added to the time.
        """
        began_s = self.scheduler.now()
        sessions, next_s, raps = list[str](), began_s, 0
        while (self.heard_s or 0) <= began_s and not self.halted():
            if (now_s := self.scheduler.now()) >= next_s:
                excuse_s = min(self.delays.measured_s(began_s, now_s), 2 * patience_s)
                if self._watch(now_s) > began_s + patience_s + excuse_s:
                    break
                if not self.mapped:
                    sessions.append(f"{self.group}-knock{next(self._serials)}")
                    with contextlib.suppress(TransportError):  # a lost connection is told by itself
                        await self.listen(sessions[-1], sessions[-1], _ALONE, 0)
                    self._knock_with(self._pool[0], sessions[-1], 0, native.START)
                raps, next_s = raps + (rap() if rap else bool(sessions)), now_s + _KNOCK_EVERY_S
            await asyncio.sleep(0.02)
        for session in sessions:
            self._knock_with(self._pool[0], session, 1, native.STOP)
            if self.subscriptions:
                self.subscriptions.leave(session)
        return (self.heard_s or 0) > began_s, raps

    def ask_for_farewells(self) -> None:
        """Once, ahead of the first scenario that will linger."""
        if isinstance(self.dialect, native.Native) and (session := f"{self.group}-knock") not in self.dialect.routes:
            self.dialect.routes[session] = self.dialect.farewells, 0
            for seq, name in enumerate((native.START, native.STOP)):
                self._knock_with(self._pool[0], session, seq, name)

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

    def _overheard_one(self, topic: str, payload: bytes, retained: bool, properties: Properties | None = None) -> None:
        if not retained and not topic.startswith(f"{self.wiring.echo_topic}/"):
            if not (isinstance(self.dialect, Mapped) and self.dialect.describes(topic)):  # that comes the usual way too
                self.traffic.note(topic, payload, self.scheduler.now())
            self._overheard += 1
            if self._overheard == _OVERHEAR_MESSAGES:
                self._stop_overhearing()

    def _stop_overhearing(self) -> None:
        if self._overhearing is not None:
            self._closing, self._overhearing = asyncio.create_task(self._overhearing.close()), None

    async def new_link(
        self,
        on_message: OnMessage | None = None,
        on_lost: OnLost | None = None,
        client_id: str | None = None,
        login: Login | None = None,
    ) -> Link:
        """Where the broker's rules are to be spared, each link hears its own echoes."""
        number, wiring = next(self._serials), self.wiring
        calling = client_id or self._client_id(number), on_message or self.receive, partial(self._lost, number, on_lost)
        connection = await (wiring.connect(*calling, login=login) if login else wiring.connect(*calling))
        connection.on_refused = self._refused
        topic = wiring.echo_topic and self._echo_topic + f"/{number}" * self._is_sparing
        echoing = Echoing(topic, wiring.echo_qos, 1 / (_ECHO_SHARE * (wiring.most_per_s or math.inf)))
        link = self._links[number] = Link(number, connection, echoing, self.scheduler, self.delays)
        if topic and self._is_sparing:
            await connection.subscribe([topic])
        return link

    def is_echo(self, topic: str) -> bool:
        return topic.startswith(f"{self._echo_topic}/")

    def _refused(self, cause: str) -> None:
        self.refusals, self.refusal, self._refused_s = self.refusals + 1, cause, self.scheduler.now()

    def _heed(self, link: Link) -> None:
        self.fatal, self.dropped_s = self.fatal or link.unsupported, max(self.dropped_s, link.dropped_s)

    def _lost(self, number: int, on_lost: OnLost | None, cause: str) -> None:
        if number in self._links:
            self._links[number].lose(cause)
            if on_lost is not None:
                on_lost(cause)

    def _watch(self, now_s: float) -> float:
        """Send echoes, so that the broker's delay is known at all times. Returns when the latest that is back was sent.

        Where its rules are to be spared, the links take turns.
        """
        for link in self._watched:
            self._heed(link)
            self._confirmed_s = max(self._confirmed_s, link.confirmed_s)
        if not self._is_sparing:
            self._watched = self._pool
        elif not self.backlog_s():
            self._watched = [self._links.pop(number) for number in list(islice(self._links, 1))]
            self._links |= {link.number: link for link in self._watched}  # at the end, to wait its turn
        for link in self._watched:
            link.cover(now_s)
        return self._confirmed_s

    def _beat(self) -> None:
        now_s = self.scheduler.now()
        self._watch(now_s)
        if self.published >= self._burst or now_s > self._burst_s + 2 * _STRETCH_S:
            self._burst, self._burst_s = self.published, now_s
        self.published = 0
        self._claim()
        if not self.wiring.epoch_s:
            self.scheduler.call_at(now_s + _HEARTBEAT_S, self._beat)
        # An echo that a stall of this very process kept waiting is no sign of a dead broker.
        stalled_s = self.delays.loop.longest_s(now_s - PATIENCE_S, now_s) if self.backlog_s() > PATIENCE_S else 0
        if self.backlog_s() - stalled_s > PATIENCE_S:
            self.lose(f"the broker stopped answering: an echo was not back after {in_words(PATIENCE_S)}")

    def _claim(self) -> None:
        if self.rivals and self._pool and (claim := self.rivals.due(self.scheduler.now())):
            self._pool[0].publish(self._claims_topic, claim)

    def receive(
        self,
        topic: str,
        payload: bytes,
        retained: bool,
        properties: Properties | None = None,
        hearer: tuple[str, bool] = ("", False),
    ) -> None:
        """Only the time is taken now, so that no message waits for the judging of another."""
        if not self._inbox:
            self.scheduler.call_at(-math.inf, self._route)  # before anything else of the next tick
        self._inbox.append(
            (topic, payload, retained, self.scheduler.now(), (properties, *hearer) if self.mapped else ())
        )

    def _route(self) -> None:
        inbox, self._inbox = self._inbox, []
        for topic, payload, retained, at_s, more in inbox:
            if topic == self._echo_topic or (self._is_sparing and self.is_echo(topic)):
                if (echo := _ECHO.fullmatch(payload)) and (link := self._links.get(int(echo[1]))):
                    link.echo_returned(int(echo[2]), at_s)
                continue
            if self.rivals and topic == self._claims_topic:
                self.rivals.hear(payload, at_s)
                self._claim()
                continue
            is_taken = self.dialect.receive(topic, payload, retained, at_s, *more)
            if not retained and (is_taken or not self.traffic.is_own(topic)):
                if self.heard_s is not None and at_s - self.heard_s > self.long_silence_s:
                    self.on_silence(self.heard_s, at_s)
                self.heard_s = at_s
            if is_taken:
                continue
            if self.mapped:
                self.traffic.note(topic, payload, at_s)
            elif "-knock" not in topic:
                self.on_stray(topic, payload)
