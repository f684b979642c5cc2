"""Spreads what a worker hears over its connections, for a broker that gives each only so many messages a second."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from tutti_agents.runtime.link import Link
from tutti_agents.runtime.scheduler import Scheduler
from tutti_agents.transport import TransportError

_KEPT_S = 1.0  # after a filter's last use, for the errand or the scenario that follows with the same identity


@dataclass(slots=True)
class _Held:
    link: Link
    granted: asyncio.Task[None]
    users: int = 0


class Subscriptions:
    """A filter is on one link at a time, so that no message comes twice."""

    def __init__(self, pool: Sequence[Link], scheduler: Scheduler) -> None:
        self._pool, self._scheduler = pool, scheduler
        self._held: dict[str, _Held] = {}
        self._users: dict[Hashable, tuple[Link, Sequence[str]]] = {}
        self._load = Counter[Link]()
        self._leaving: set[asyncio.Task[None]] = set()

    async def take(self, user: Hashable, filters: Sequence[str]) -> Link:
        """The link that hears them, once it does. Raises TransportError, and is to be followed by `leave` even so."""
        known = (self._held[each].link for each in filters if each in self._held)
        link = next(known, None) or min(self._pool, key=self._load.__getitem__)
        if new := [each for each in filters if each not in self._held]:
            granted = asyncio.create_task(link.connection.subscribe(new))
            self._held |= {each: _Held(link, granted) for each in new}
        self._users[user] = link, filters
        self._load[link] += 1
        for each in filters:
            self._held[each].users += 1
        for granted in {self._held[each].granted for each in filters}:
            await asyncio.shield(granted)
        return link

    def link_of(self, user: Hashable) -> Link:
        return self._users[user][0]

    def leave(self, user: Hashable) -> None:
        if user in self._users:
            link, filters = self._users.pop(user)
            self._load[link] -= 1
            self._scheduler.call_at(self._scheduler.now() + _KEPT_S, self._let_go, filters)

    def close(self) -> None:
        for task in (*self._leaving, *(each.granted for each in self._held.values())):
            task.cancel()

    def _let_go(self, filters: Sequence[str]) -> None:
        unused: dict[Link, list[str]] = {}
        for each in filters:
            self._held[each].users -= 1
            if not self._held[each].users:
                unused.setdefault(self._held.pop(each).link, []).append(each)
        for link, its_own in unused.items():
            self._leaving.add(task := asyncio.create_task(_unsubscribe(link, its_own)))
            task.add_done_callback(self._leaving.discard)


async def _unsubscribe(link: Link, filters: Sequence[str]) -> None:
    with contextlib.suppress(TransportError):  # a lost connection is told by itself
        await link.connection.unsubscribe(filters)
