"""Notices another run that uses the same identities on the same broker, and so takes this one's replies."""

import contextlib
import math
from dataclasses import dataclass

import orjson

RIVAL = "another run uses the same identities and topics on this broker; give each its own `[identity] name`"
_EVERY_S = 1.0


@dataclass(frozen=True, slots=True)
class Claim:
    run: str
    marks: frozenset[int]  # hashes, each of an identity and a topic of its outputs


class Rivals:
    """Whichever of a run's workers has not heard its claim for a while repeats it."""

    def __init__(self, claim: Claim) -> None:
        self._claim, self._due_s, self._seen_s = claim, -math.inf, -math.inf

    def due(self, now_s: float) -> bytes | None:
        if now_s < self._due_s:
            return None
        is_new, self._due_s = self._due_s == -math.inf, now_s + _EVERY_S
        return orjson.dumps([self._claim.run, is_new, *self._claim.marks])

    def hear(self, payload: bytes, at_s: float) -> None:
        """A rival that is new is answered at once."""
        with contextlib.suppress(ValueError, TypeError):  # anyone can publish there
            run, is_new, *marks = orjson.loads(payload)
            if run == self._claim.run:
                self._due_s = at_s + _EVERY_S
            elif not self._claim.marks.isdisjoint(marks):
                self._due_s, self._seen_s = at_s if is_new else self._due_s, at_s

    def seen_since(self, since_s: float) -> bool:
        return self._seen_s > since_s - 3 * _EVERY_S
