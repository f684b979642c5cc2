"""Divides the concurrency, and the pool of identities, among whichever workers there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from tutti_agents.wire import Identities

_RESERVED_S = 10.0  # for the worker that has left to come back, and for late replies to its scenarios


@dataclass(slots=True)
class _Share:
    identities: list[Identities] = field(default_factory=list)
    claimed: int = 0


class Shares:
    def __init__(self, concurrency: int, identities: Sequence[Identities]) -> None:
        self._concurrency = concurrency
        self._pool = len(identities)
        self._free = list(identities)
        self._freed_s = 0.0
        self._shares: dict[int, _Share] = {}
        self._claimed = 0
        self._serving: set[int] = set()

    def serving(self) -> int:
        return len(self._serving)

    def join(self, worker: int, expected: int) -> tuple[Identities, ...] | None:
        """Its identities; None if there is a pool and all of it is held. `expected` workers are to share it."""
        if self._pool and not self._free:
            return None
        self._shares[worker] = _Share()
        return self._hand_out(worker, math.ceil(len(self._free) / max(1, expected - len(self._shares) + 1)))

    def serve(self, worker: int) -> None:
        self._serving.add(worker)

    def leave(self, worker: int, now_s: float) -> None:
        self._serving.discard(worker)
        if (share := self._shares.pop(worker, None)) is not None:
            self._free += share.identities
            self._claimed, self._freed_s = self._claimed - share.claimed, now_s

    def renew(self, worker: int, active: int, now_s: float) -> tuple[int, tuple[Identities, ...]]:
        """How many scenarios it may run now, and any more identities. It gets only what the others have let go of."""
        share, serving = self._shares[worker], len(self._serving)
        more = math.ceil(self._pool / serving) - len(share.identities) if now_s > self._freed_s + _RESERVED_S else 0
        identities = self._hand_out(worker, more)
        held = self._pool - len(self._free)
        fair = (
            min(len(share.identities), math.ceil(self._concurrency * len(share.identities) / held))
            if held
            else math.ceil(self._concurrency / serving)
        )
        others = self._claimed - share.claimed
        allowed = max(0, min(fair, self._concurrency - others))
        share.claimed = max(allowed, active)
        self._claimed = others + share.claimed
        return allowed, identities

    def _hand_out(self, worker: int, count: int) -> tuple[Identities, ...]:
        identities = tuple(self._free[: max(0, count)])
        del self._free[: len(identities)]
        self._shares[worker].identities += identities
        return identities
