"""How a hand or a head moves."""

import math
from random import Random


def minimum_jerk(share: float) -> float:
    """How much of the way is behind, after that share of the time (Flash and Hogan's smoothest movement)."""
    share = min(max(share, 0), 1)
    return share**3 * (10 - 15 * share + 6 * share * share)


def sample_times(duration_s: float, hz: float) -> list[float]:
    """After the start and before the end."""
    return [count / hz for count in range(1, math.ceil(duration_s * hz - 1e-9))]


class Tremor:
    """A person's physiological tremor, of 8 to 12 Hz, as a displacement in the plane."""

    __slots__ = ("_phase", "_rate", "_size")

    def __init__(self, noise: Random, size: float) -> None:
        self._rate = math.tau * noise.uniform(8, 12)
        self._phase = noise.uniform(0, math.tau)
        self._size = size * noise.uniform(0.5, 1.5)

    def at(self, at_s: float) -> complex:
        return self._size * complex(math.sin(self._rate * at_s), math.sin(self._rate * at_s * 0.9 + self._phase))
