"""The shapes of gestures: where each finger is, after a share of the way, for a gesture of size 1 around 0."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Shape:
    duration_s: float
    fingers: Callable[[float], tuple[complex, ...]]  # the imaginary part goes downwards
    angle_deg: float = 0.0  # clockwise
    scale: float = 1.0


def _swipe(direction: complex) -> Shape:
    return Shape(0.2, lambda share: (direction * (share - 0.5),))


def _opposed(place: complex) -> tuple[complex, complex]:
    return place, -place


def _rotate(angle_deg: float) -> Shape:
    return Shape(0.5, lambda share: _opposed(cmath.rect(0.5, math.radians(angle_deg) * share)), angle_deg)


SHAPES = {
    "tap": Shape(0.09, lambda share: (0j,)),
    "long_press": Shape(0.7, lambda share: (0j,)),
    "swipe_left": _swipe(-1),
    "swipe_right": _swipe(1),
    "swipe_up": _swipe(-1j),
    "swipe_down": _swipe(1j),
    "pinch": Shape(0.4, lambda share: _opposed((0.4 - 0.4j) * (1 - 0.6 * share)), scale=0.4),
    "rotate": _rotate(90),
    "rotate_right": _rotate(90),
    "rotate_left": _rotate(-90),
    "circle": Shape(0.7, lambda share: (cmath.rect(0.5, math.tau * (share - 0.25)),)),
    "point": Shape(0.3, lambda share: ((0.5 + 1j) * (1 - share),)),  # the arm comes up from the side, and stays
}
