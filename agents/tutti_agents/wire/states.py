"""The last value of each output that tells a state, so that a repeat of it is known for one."""

from collections.abc import Collection, Hashable, Sequence

from tutti_agents.wire.rules import Receive

_KEPT = 100_000
_SWEEP_EVERY_S = 120.0


class States:
    """It goes by the hash of a key, which an application can make as long as it likes.

    A state that names one session matters only until that has ended. It may be told before the session listens, so it
    is forgotten at the second sweep that finds nobody listening.
    """

    def __init__(self, rules: Sequence[Receive], listened_for: Collection[Hashable], *, is_pooled: bool) -> None:
        sessions = {"session"} if is_pooled else {"session", "id"}
        roots = ({each.root for each in rule.placeholders()} for rule in rules)
        self._is_passing = [bool(each & sessions) and "var" not in each for each in roots]
        self._listened_for, self._sweep_s = listened_for, 0.0
        self._lasting, self._recent, self._older = dict[int, object](), dict[int, object](), dict[int, object]()

    def changed(self, rule: int, key: Hashable, value: object, at_s: float) -> bool:
        if at_s > self._sweep_s:
            self._sweep(at_s)
        kept, slot = self._recent if self._is_passing[rule] else self._lasting, hash(key)
        earlier = kept.pop(slot, self._older.pop(slot, None))
        kept[slot] = value
        if len(kept) > _KEPT:
            del kept[next(iter(kept))]
        return earlier != value

    def _sweep(self, at_s: float) -> None:
        older, self._older, self._sweep_s = self._older, self._recent, at_s + _SWEEP_EVERY_S
        self._recent = {}
        for slot in map(hash, self._listened_for):
            for told in (older, self._older):
                if slot in told:
                    self._recent[slot] = told.pop(slot)
