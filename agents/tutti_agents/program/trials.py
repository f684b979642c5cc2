"""What a user means to send for one interaction, which is what the judge goes by."""

from dataclasses import dataclass
from enum import StrEnum

from tutti_agents.program.definitions import Event

EDGE_MARGINS = 4  # within this many margins, a gap is near the window's edge


class Shape(StrEnum):
    PROPER = "proper"  # what the interaction is meant to be
    APART = "apart"  # a probe: the events, with one gap longer than the window
    PARTIAL = "partial"  # a probe: not all the parts of a complementary interaction
    UNASSIGNED = "unassigned"  # a probe: an event that must not act


@dataclass(slots=True)  # a frozen one takes four times as long to make
class Trial:
    """Events that are sent, and judged, together."""

    shape: Shape
    events: tuple[Event, ...]
    offsets_s: tuple[float, ...] = (0.0,)  # from the first event
    gap: tuple[int, int] | None = None  # the two events whose distance decides whether they fuse
    measuring: bool = False  # its gap is on purpose wherever it is, and so never in doubt
