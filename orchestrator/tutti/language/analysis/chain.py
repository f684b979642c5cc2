"""What both ways of analysing a model arrive at."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

START = 0
END = -1


class Transition(NamedTuple):
    source: int
    task: str  # empty for a silent step
    target: int


@dataclass(slots=True)
class Chain:
    probabilities: dict[Transition, float] = field(default_factory=dict)  # given the source
    expected: defaultdict[str, float] = field(
        default_factory=lambda: defaultdict(float)
    )  # times each task starts in a scenario
    steps: float = 0.0
    truncated: float = 0.0  # the share of scenarios that the limit on steps ends
    rarest: tuple[Transition, float] | None = None  # with the share of scenarios that take it
    rarest_is_bound: bool = False  # that share may be higher

    def states(self) -> list[int]:
        return sorted({START} | {state for each in self.probabilities for state in (each.source, each.target)})
