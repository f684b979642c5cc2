"""Every reason to call an attempt inconclusive, but for what the broker loses or refuses, and the end of the run."""

import math
from collections.abc import Callable
from dataclasses import dataclass

GUARD_FLOOR_S = 0.010
LONGEST_EXCUSE_S = 30.0
_STAMP_S = 0.001  # an application may round timestamps to this


@dataclass(slots=True)
class Facts:
    """What the record says of one check. A rule cannot apply to what keeps its default."""

    guard_s: float = GUARD_FLOOR_S  # by how much a gap may have changed on its way
    beyond_s: float = math.inf  # a gap as it was sent, less the window
    as_planned: bool = True  # whether that is on the side of the edge that was meant
    cut_in_s: float = -math.inf  # when an output came ahead of a part that was still to be sent, from the edge
    cpu_wait_s: float = 0.0  # the application's, as the gap's deciding event arrived
    clear_s: float = math.inf  # how long the window of the trial before had been closed when this one began
    held_up_s: float = 0.0  # the application's wait for a CPU, as that trial's last event arrived
    late_s: float = math.inf  # by how much a reply missed its deadline
    excuse_s: float = 0.0  # how much of its time may not be the application's doing
    excused_for_s: float = 0.0  # how long past its deadline a missing reply has been excused
    answer_over_s: float = 0.0  # by how much more than the margin a device's answer may have come late
    unsure: bool = False  # whether it failed with no check passed since an inconclusive one
    stamped: bool = False  # whether the application takes a gap from timestamps, which nothing on the way changes

    def band_s(self, cpu_wait_s: float = 0.0) -> float:
        return _STAMP_S if self.stamped else self.guard_s + cpu_wait_s


RULES: dict[str, Callable[[Facts], bool]] = {
    "an event was so late that the window closed without it": lambda it: it.cut_in_s > -it.guard_s,
    "an event was sent so late that its gap crossed the window's edge": lambda it: not it.as_planned,
    "a gap landed within the guard band of the window's edge": lambda it: abs(it.beyond_s) < it.band_s(),
    "the application waited for a CPU long enough to see a gap on the other side of its window": (
        lambda it: abs(it.beyond_s) < it.band_s(it.cpu_wait_s)
    ),
    "the application waited for a CPU long enough to see two interactions in one window": (
        lambda it: it.held_up_s > it.clear_s
    ),
    "a reply was late, but by less than the measured delays": lambda it: it.late_s < it.excuse_s,
    "the application, the broker or the worker was starved of CPU": lambda it: it.excused_for_s >= LONGEST_EXCUSE_S,
    "a device's answer may have come later than planned, by more than the margin": lambda it: it.answer_over_s > 0,
    "a check failed right after an inconclusive one, which may have put the model out of step": lambda it: it.unsure,
}


def cause_of_doubt(facts: Facts) -> str | None:
    for cause, applies in RULES.items():
        if applies(facts):
            return cause
    return None
