"""A worker's share of the pool of identities."""

from collections import deque
from collections.abc import Iterable, Sequence

from tutti_agents.wire import Identities, Identity


class IdentityPool:
    """With no pool, each scenario is someone new. A worker never runs more scenarios than it has identities."""

    def __init__(self, pool: Iterable[Identities], roles: int) -> None:
        self._free = deque(pool)
        self.pooled = bool(self._free)
        self._roles = roles
        self.prepared: dict[str, Identities] = {}  # by first name, those that have been set up and not torn down
        self.unreset: set[str] = set()  # first names
        self.calm_s: dict[str, float] = {}  # by first name, as in `Course`
        self.cut_off_s: dict[str, float] = {}  # by first name, until its next scenario

    def has_free(self) -> bool:
        return bool(self._free) or not self.pooled

    def take(self, session: str) -> Identities:
        if self.pooled:
            return self._free.popleft()
        return tuple(Identity(session if self._roles == 1 else f"{session}-r{role}") for role in range(self._roles))

    def add(self, more: Sequence[Identities], now_s: float) -> None:
        """They come from another worker, which may have been lost."""
        self._free.extend(more)
        self.note_used(more, now_s)

    def note_used(self, used: Sequence[Identities], now_s: float) -> None:
        """A scenario may have been cut off on any of them just now, with no rest and no `reset`."""
        self.cut_off_s.update((each[0].name, now_s) for each in used)
        self.unreset.update(each[0].name for each in used)

    def note_reset(self, identities: Identities, *, is_reset: bool | None) -> None:
        """None changes nothing."""
        if self.pooled and is_reset is not None:
            (self.unreset.discard if is_reset else self.unreset.add)(identities[0].name)

    def give_back(self, identities: Identities) -> None:
        """It goes to the back, so that it rests for as long as it can."""
        if self.pooled:
            self._free.append(identities)
        else:
            self.calm_s.pop(identities[0].name, None)
