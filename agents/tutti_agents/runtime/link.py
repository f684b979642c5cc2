"""A connection to the broker, and the echoes that prove what it carried and how fast.

An echo is a message to the worker itself. It has the highest QoS in use and so keeps its place in the queue. When it is
back, the broker has handled everything that was published before it. Where a broker allows no topic for that, a ping
takes its place, which shows the connection's delay but not what the broker drops.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from tutti_agents.runtime.delays import Delays
from tutti_agents.runtime.scheduler import Scheduler
from tutti_agents.transport import BrokerConnection, Properties, TransportError, Unsupported

_ECHO_AFTER_S = 0.004  # events that leave within this share one echo
_ECHO_AGAIN_S = 0.5
PATIENCE_S = 15.0  # for the broker to return an echo
DROPS = "the broker dropped messages, among them Tutti's own echoes; allow it a longer queue"


class Echoing(NamedTuple):
    topic: str | None  # None for pings
    qos: int = 0
    apart_s: float = 0.0  # for a broker that limits a connection's messages


class Link:
    def __init__(
        self, number: int, connection: BrokerConnection, echoing: Echoing, scheduler: Scheduler, delays: Delays
    ) -> None:
        self.number, self.connection, self._scheduler, self._delays = number, connection, scheduler, delays
        self.confirmed_s = -math.inf  # all that was published before this has been through the broker
        self.lost_s = -math.inf  # when a message was last known to be lost
        self.loss = ""
        self.dropped_s = -math.inf  # the same, by a broker that was connected
        self.unsupported: str | None = None  # why the broker takes no message of some kind
        self._echoing, self._echoes_sent, self._free_s = echoing, 0, -math.inf
        self._pings: set[asyncio.Task[None]] = set()
        self._is_closed = False
        self._away: deque[tuple[int, float, float]] = deque(maxlen=10_000)  # (serial, covers from, sent at)
        self._waiting: deque[tuple[float, Callable[..., None], tuple[Any, ...]]] = deque()
        self._echo_planned = self._tending = False

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        try:
            self.connection.publish(topic, payload, qos, retain, properties)
        except TransportError as error:
            self.lose(str(error))
            self.unsupported = str(error) if isinstance(error, Unsupported) else self.unsupported

    def lose(self, cause: str) -> None:
        self.lost_s, self.loss = self._scheduler.now(), cause

    def cover(self, since_s: float) -> None:
        """Have an echo follow what has been published since then."""
        if not self._echo_planned:
            self._echo_planned = True
            self._scheduler.call_at(max(since_s + _ECHO_AFTER_S, self._free_s), self._send_echo, since_s)

    def burst(self, echoes: int) -> None:
        for _ in range(echoes):
            self._publish_echo(self._scheduler.now())

    def when_confirmed(self, through_s: float, call: Callable[..., None], *arguments: Any) -> None:
        """Make the call once `confirmed_s` has reached that time, or the echo for it is taken to be lost."""
        self._waiting.append((through_s, call, arguments))
        self.cover(self._scheduler.now())
        if not self._tending:
            self._tend()

    def overdue_s(self, now_s: float) -> float:
        """How long the oldest echo has been away."""
        return now_s - self._away[0][1] if self._away else 0.0

    def echo_returned(self, serial: int, now_s: float) -> None:
        while self._away and self._away[0][0] <= serial:
            away, covers_s, sent_s = self._away.popleft()
            if away < serial:
                self.dropped_s = now_s
                self.lose(DROPS)
            else:
                self._delays.note_echo(covers_s, sent_s, now_s)
                self.confirmed_s = sent_s
        self._release(self.confirmed_s)

    def give_up(self) -> None:
        """No echo will return, so nobody is to wait for one."""
        self._is_closed = True
        self._away.clear()
        self._release(math.inf)
        for ping in self._pings:
            ping.cancel()

    async def close(self) -> None:
        self._waiting.clear()
        self.give_up()
        await self.connection.close()

    def _release(self, through_s: float) -> None:
        while self._waiting and self._waiting[0][0] <= through_s:
            _, call, arguments = self._waiting.popleft()
            self._scheduler.call_at(self._scheduler.now(), call, *arguments)

    def _tend(self) -> None:
        now_s, self._tending = self._scheduler.now(), bool(self._waiting)
        if self._waiting:
            if self.overdue_s(now_s) > 2 * PATIENCE_S and self._waiting[0][0] < now_s - 2 * PATIENCE_S:
                self.lose("the broker did not return the worker's echo")
                self._release(now_s)
            self.cover(now_s)
            self._scheduler.call_at(now_s + _ECHO_AGAIN_S, self._tend)

    def _send_echo(self, covers_s: float) -> None:
        self._echo_planned, self._free_s = False, self._scheduler.now() + self._echoing.apart_s
        if not self._is_closed:
            self._publish_echo(covers_s)

    def _publish_echo(self, covers_s: float) -> None:
        self._echoes_sent += 1
        self._away.append((self._echoes_sent, covers_s, self._scheduler.now()))
        if (topic := self._echoing.topic) is not None:
            self.publish(topic, b"[%d,%d]" % (self.number, self._echoes_sent), self._echoing.qos)
        else:
            self._pings.add(ping := asyncio.create_task(self._ping(self._echoes_sent)))
            ping.add_done_callback(self._pings.discard)

    async def _ping(self, serial: int) -> None:
        """Its answer vouches for those before it too. What came ahead of it is routed first."""
        try:
            await self.connection.ping()
        except TransportError as error:
            self.lose(str(error))
        else:
            self._scheduler.call_at(now_s := self._scheduler.now(), self._pong, serial, now_s)

    def _pong(self, serial: int, now_s: float) -> None:
        while self._away and self._away[0][0] <= serial:
            self.echo_returned(self._away[0][0], now_s)
