"""Finds the stretches in which the application was silent or slow for everyone."""

import math
from collections import deque
from dataclasses import dataclass

from tutti_agents.judge import Result, Stall

_SLOW = 0.25  # of the model's deadline
_APART_S = 0.02  # between the prompt replies that are remembered


@dataclass(slots=True)
class _Stretch:
    start_s: float
    end_s: float
    waits: int
    overdue: bool  # whether any of them outlasted its deadline


def _last_sent_s(result: Result) -> float:
    return result.began_s + next((each.at_s for each in reversed(result.trace) if each.sent), 0.0)


class Stalls:
    def __init__(self, deadline_s: float) -> None:
        self.slow_s, self._prompt_s = deadline_s * _SLOW, -math.inf
        self._prompt: deque[tuple[float, float]] = deque(maxlen=500)
        self._stretches: deque[_Stretch] = deque(maxlen=1000)
        self._silences: deque[tuple[float, float]] = deque(maxlen=100)  # that no reply's latency may show
        self._unanswered_s: deque[float] = deque(maxlen=1000)

    def note(self, since_s: float, until_s: float, net_s: float, overdue: bool) -> None:
        """Of one reply. `net_s` leaves out Tutti's own delays. One that a prompt reply overtook was slow by itself."""
        if net_s <= self.slow_s and not overdue:
            if until_s > self._prompt_s:
                self._prompt_s = until_s + _APART_S
                self._prompt.append((since_s, until_s))
            return
        overtaker = next((each for each in reversed(self._prompt) if each[1] < until_s - self.slow_s / 2), None)
        if overtaker is not None and overtaker[0] > since_s + _APART_S:
            return
        new, stretches = _Stretch(since_s, until_s, 1, overdue), self._stretches
        while stretches and stretches[-1].end_s > new.start_s + _APART_S:
            old = stretches.pop()
            new.start_s, new.end_s = min(new.start_s, old.start_s), max(new.end_s, old.end_s)
            new.waits, new.overdue = new.waits + old.waits, new.overdue or old.overdue
        stretches.append(new)

    def note_silence(self, since_s: float, until_s: float) -> None:
        """If no prompt reply has ended it, then perhaps one that a scenario had stopped waiting for."""
        if not self._prompt or self._prompt[-1][1] < until_s:
            self._silences.append((since_s, until_s))

    def note_unanswered(self, failure: Result) -> None:
        self._unanswered_s.append(_last_sent_s(failure))

    def around(self, failure: Result) -> Stall | None:
        """The one that was in progress between its last event and its verdict."""
        sent_s, ended_s = _last_sent_s(failure), failure.began_s + failure.duration_s
        for since_s, until_s in self._silences:
            if since_s - _APART_S <= sent_s <= ended_s < until_s:
                waiting_s = [at_s for at_s in self._unanswered_s if since_s - _APART_S <= at_s < until_s] or [sent_s]
                return Stall(min(waiting_s), until_s, len(waiting_s))
        for each in reversed(self._stretches):
            if each.end_s < sent_s:
                break
            if each.overdue and each.start_s < ended_s:
                return Stall(each.start_s, each.end_s, each.waits)
        return None
