"""A move as the events of a mouse or a finger, and of a voice for text."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from tutti_agents.explorer.atlas import Move
from tutti_agents.explorer.views import Kind, Name, centre

Pointer = Literal["mouse", "gesture"]
SCREEN, ERROR = "screen", "error"  # the outputs
# A finger moves against the way that the view goes.
_GESTURES = {
    Kind.LONG_TOUCH: "long_press",
    Kind.SCROLL_UP: "swipe_down",
    Kind.SCROLL_DOWN: "swipe_up",
    Kind.SCROLL_LEFT: "swipe_right",
    Kind.SCROLL_RIGHT: "swipe_left",
}
_CLICKS: dict[Kind, tuple[str, dict[str, Any]]] = {
    Kind.LONG_TOUCH: ("click", {"button": 2}),
    Kind.DOUBLE_TOUCH: ("double_click", {}),
    Kind.BACK: ("click", {"button": 3}),
    Kind.SCROLL_UP: ("scroll", {"notches": -3}),
    Kind.SCROLL_DOWN: ("scroll", {"notches": 3}),
}


@dataclass(frozen=True, slots=True)
class Exploring:
    ranking: Name
    pointer: Pointer
    weights: bytes | None = None
    search: Literal[1, 2] = 1


class Act(NamedTuple):
    modality: str
    name: str
    arguments: dict[str, Any]


def acts_of(move: Move, size: tuple[float, float], pointer: Pointer) -> list[Act]:
    kind, box = move.action.kind, move.action.box
    (x, y), width = centre(box), min(max(1, min(box[2] - box[0], box[3] - box[1])), 10_000)
    if pointer == "gesture" or kind in (Kind.SCROLL_LEFT, Kind.SCROLL_RIGHT):  # the wheel turns one way only
        pointing = Act("gesture", _GESTURES.get(kind, "tap"), {"x": round(x / size[0], 3), "y": round(y / size[1], 3)})
    else:
        name, more = _CLICKS.get(kind, ("click", {}))
        pointing = Act("mouse", name, {"x": round(x), "y": round(y), "width": round(width), **more})
    return [pointing, *([Act("speech", "dictate", {"text": move.text})] if move.text else [])]
