"""What a person sees and does, as geometry alone. Rankings know nothing else."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

Box = tuple[float, float, float, float]  # left, top, right, bottom
Name = Literal["learned", "people", "heuristic", "random"]  # of a ranking
MOST_SCREENS = 1000  # that a graph keeps
MOST_ELEMENTS = 2000
HISTORY = 20  # deeds that a ranking is given


class Kind(StrEnum):
    TOUCH = "touch"
    LONG_TOUCH = "long_touch"
    SCROLL_UP = "scroll_up"
    SCROLL_DOWN = "scroll_down"
    SCROLL_LEFT = "scroll_left"
    SCROLL_RIGHT = "scroll_right"
    INPUT_TEXT = "input_text"
    DOUBLE_TOUCH = "double_touch"
    BACK = "back"
    RESTART = "restart"
    HOVER = "hover"
    DRAG = "drag"
    KEY = "key"
    UPLOAD = "upload"


PREDICTED = tuple(Kind)[:7]
SCROLLS = PREDICTED[2:6]


class Element(NamedTuple):
    """A visible leaf."""

    x0: float
    y0: float
    x1: float
    y1: float
    is_text: bool
    tag: str
    interactive: bool
    editable: bool


@dataclass(frozen=True, slots=True)
class View:
    size: tuple[float, float]
    elements: tuple[Element, ...]


@dataclass(frozen=True, slots=True)
class Deed:
    view: View
    kind: Kind
    point: tuple[float, float] | None
    target: int  # among the view's elements, or -1


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
