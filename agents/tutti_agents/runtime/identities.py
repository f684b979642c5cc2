"""A worker's share of the pool of identities."""

from collections import deque
from collections.abc import Iterable

from tutti_agents.wire import Identities, Identity


class IdentityPool:
    """With no pool, each scenario is someone new. A worker never runs more scenarios than it has identities."""

    def __init__(self, pool: Iterable[Identities], roles: int) -> None:
        self._free = deque(pool)
        self.pooled = bool(self._free)
        self._roles = roles
        self.prepared: dict[str, Identities] = {}  # by first name, those that have been set up and not torn down

    def has_free(self) -> bool:
        return bool(self._free) or not self.pooled

    def take(self, session: str) -> Identities:
        if self.pooled:
            return self._free.popleft()
        return tuple(Identity(session if self._roles == 1 else f"{session}-r{role}") for role in range(self._roles))

    def add(self, more: Iterable[Identities]) -> None:
        self._free.extend(more)

    def give_back(self, identities: Identities) -> None:
        """It goes to the back, so that it rests for as long as it can."""
        if self.pooled:
            self._free.append(identities)
