"""What the judge keeps of all that goes on beside the tasks: a device's answers, heartbeats and retained state."""

import math
from dataclasses import dataclass, field
from typing import Any

from tutti_agents.program import Rule

Place = tuple[int, str, str]  # of a retained value: a role, an output and a topic
_ANSWERS_KEPT = 100
_PLACES_KEPT = 1000


@dataclass(slots=True)
class Beside:
    beats: tuple[Rule, ...] = ()
    early: frozenset[str] = frozenset()  # outputs that need no event of the scenario's to have gone before them
    retained: frozenset[str] = frozenset()
    busy_s: list[list[float]] = field(default_factory=list)  # of each answer, from its cause until it leaves
    late_s: float = 0.0  # the most by which an answer has left late
    latest: dict[Place, dict[str, Any]] = field(default_factory=dict)
    fell_s: dict[Rule, list[float]] = field(default_factory=dict)  # when the condition of a timed rule turned false
    unheard: frozenset[str] = frozenset()  # heartbeats that the scenario is not to end without
    stays: bool = False  # whether it only waits for those, and ignores all else
    deaf_until_s: float = -math.inf  # a device that has dropped its own subscription hears nothing

    def is_deaf(self) -> bool:
        return self.deaf_until_s == math.inf

    def note_answer(self, now_s: float, due_s: float) -> list[float]:
        del self.busy_s[:-_ANSWERS_KEPT]
        self.busy_s.append(stretch_s := [now_s, due_s])
        return stretch_s

    def note_left(self, stretch_s: list[float], left_s: float) -> None:
        self.late_s, stretch_s[1] = max(self.late_s, left_s - stretch_s[1]), left_s

    def note_value(self, place: Place, fields: dict[str, Any]) -> None:
        if place[1] in self.retained and (len(self.latest) < _PLACES_KEPT or place in self.latest):
            self.latest[place] = fields

    def forget(self, topic: str) -> None:
        """The application has cleared it."""
        self.latest = {place: fields for place, fields in self.latest.items() if place[2] != topic}
