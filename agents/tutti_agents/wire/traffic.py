"""Messages that were nobody's. When a reply is missing, the cause is usually among them: a topic or a field."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

_KEPT = 300
_OWN_KEPT = 10_000
_SHOWN = 3
_SHOWN_BYTES = 160
_SEARCHED_BYTES = 2000
_LIKE = 0.35


@lru_cache(maxsize=2 * _KEPT)
def _likeness(topic: str, wanted: tuple[str, ...]) -> float:
    """The share of pairs of letters that it has in common with the nearest. Hundreds of scenarios may ask at once."""
    pairs, others = {*pairwise(topic)}, ({*pairwise(each)} for each in wanted)
    return max((2 * len(pairs & each) / (len(pairs) + len(each) or 1) for each in others), default=0)


class Traffic:
    def __init__(self) -> None:
        self._seen: deque[tuple[float, str, bytes]] = deque(maxlen=_KEPT)
        self._own: dict[str, None] = {}  # topics that this worker has published on

    def published(self, topic: str) -> None:
        self._own[topic] = None
        if len(self._own) > _OWN_KEPT:
            del self._own[next(iter(self._own))]

    def is_own(self, topic: str) -> bool:
        return topic in self._own

    def note(self, topic: str, payload: bytes, at_s: float) -> None:
        if topic not in self._own:
            self._seen.append((at_s, topic[:_SHOWN_BYTES], payload[:_SEARCHED_BYTES]))

    def nearest(self, since_s: float, topics: Sequence[str], names: Sequence[str]) -> list[str]:
        """Those whose topic is most like an expected one. One that mentions the scenario's names counts double."""
        best: dict[str, tuple[float, bytes]] = {}
        wanted = tuple(topics)
        for at_s, topic, payload in self._seen:
            if at_s >= since_s:
                score = _likeness(topic, wanted) + any(name in topic or name.encode() in payload for name in names)
                best[topic] = max(best.get(topic, (0.0, b"")), (score, payload))
        ranked = sorted(best.items(), key=lambda pair: -pair[1][0])[:_SHOWN]
        return [
            f"{topic} {payload[:_SHOWN_BYTES].decode(errors='replace')}{'…' * (len(payload) > _SHOWN_BYTES)}"
            for topic, (score, payload) in ranked
            if score >= _LIKE
        ]
