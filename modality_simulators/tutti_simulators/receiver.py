"""The errors of a satellite receiver."""

import cmath
import math
from dataclasses import dataclass, field
from functools import cache, lru_cache
from random import Random

_RADIUS_68 = 1.51  # in standard deviations of one axis: the circle that holds 68% of fixes
_SKY_CHANGES_S = 20.0  # on average, between a satellite's coming or going and the next
REFLECTION_S = 3.0
SPEED_ERROR = 0.025  # metres a second, for each metre of the error in position


@dataclass(frozen=True, slots=True, eq=False)
class Sky:
    error_m: float = field(metadata={"meaning": "Horizontal error without reflections, root mean square, m"})
    memory_s: float = field(metadata={"meaning": "Time in which the error's correlation falls to 1/e, s"})
    satellites: tuple[int, int] = field(metadata={"meaning": "Satellites in use"})
    geometry: float = field(metadata={"meaning": "HDOP times the root of the satellites in use"})
    first_fix_s: tuple[float, float] = field(default=(0, 0), metadata={"meaning": "Time to first fix, s"})
    loss_every_s: float = field(default=math.inf, metadata={"meaning": "Mean time between losses of the fix, s"})
    loss_s: float = field(default=0, metadata={"meaning": "Mean length of a loss, s"})
    reflection_every_s: float = field(default=math.inf, metadata={"meaning": "Mean time between multipath jumps, s"})
    reflection_m: float = field(default=0, metadata={"meaning": "Mean size of a jump, which lasts about 3 s, m"})


SKIES = {
    "ideal": Sky(0, 1, (12, 12), 2.8),
    "open_sky": Sky(2, 60, (9, 13), 3.1),
    "city": Sky(8, 30, (5, 9), 4.5, (2, 6), 240, 6, 120, 25),
    "indoors": Sky(25, 15, (4, 6), 8, (10, 30), 60, 20, 60, 50),
}


@lru_cache(maxsize=64)
def changes_in(sky: Sky, elapsed_s: float) -> tuple[float, ...]:
    """The share of the error that is kept, the size of what is new, and the chance of each thing that may happen."""
    kept = math.exp(-elapsed_s / sky.memory_s)
    return (
        kept,
        math.sqrt(1.0 - kept * kept),
        -math.expm1(-elapsed_s / _SKY_CHANGES_S),
        -math.expm1(-elapsed_s / sky.loss_every_s),
        -math.expm1(-elapsed_s / sky.reflection_every_s),
    )


@cache
def quality(sky: Sky, satellites: int) -> tuple[float, float, float]:
    """HDOP, the deviation of one axis in metres, and the accuracy that the receiver reports."""
    sigma_m = sky.error_m * math.sqrt(sum(sky.satellites) / 4 / satellites)
    return round(sky.geometry / math.sqrt(satellites), 1), sigma_m, max(round(sigma_m * _RADIUS_68, 1), 0.1)


class Receiver:
    """It does not know of a reflection, so its accuracy omits that."""

    def __init__(self, sky: Sky, noise: Random) -> None:
        self.sky = sky
        self._noise = noise
        self._see(noise.randint(*sky.satellites))
        self.blind_s = noise.uniform(*sky.first_fix_s)  # until it has a fix
        # In standard deviations. North and east are one number, and up and the error of speed are another.
        self._flat, self._other = self._normal_pair(1.0), self._normal_pair(1.0)
        self._reflection = 0j
        self._reflected_s = 0.0

    def advance(self, elapsed_s: float) -> None:
        sky, noise = self.sky, self._noise
        if not sky.error_m:
            return
        kept, fresh, change, loss, reflection = changes_in(sky, elapsed_s)
        self._flat = self._flat * kept + self._normal_pair(fresh)
        other = self._normal_pair(1.0)
        self._other = complex(self._other.real * kept + other.real * fresh, other.imag)
        if self.blind_s or self._reflected_s:
            self.blind_s, self._reflected_s = max(0, self.blind_s - elapsed_s), max(0, self._reflected_s - elapsed_s)
        if noise.random() < change:
            self._see(min(max(self.satellites + noise.choice((-1, 1)), sky.satellites[0]), sky.satellites[1]))
        if loss and not self.blind_s and noise.random() < loss:
            self.blind_s = noise.expovariate(1 / sky.loss_s)
        if reflection and noise.random() < reflection:
            self._reflection = cmath.rect(sky.reflection_m * noise.uniform(0.5, 1.5), noise.uniform(0, math.tau))
            self._reflected_s = noise.expovariate(1 / REFLECTION_S)

    def errors(self) -> tuple[complex, float, float]:
        """North and east as one number, and up, in metres; and that of speed."""
        flat_m, other_m = self._flat * self._sigma_m, self._other * self._sigma_m
        return flat_m + self._reflection if self._reflected_s else flat_m, 2 * other_m.real, SPEED_ERROR * other_m.imag

    def _see(self, satellites: int) -> None:
        self.satellites = satellites
        self.hdop, self._sigma_m, self.accuracy_m = quality(self.sky, satellites)

    def _normal_pair(self, deviation: float) -> complex:
        """Box and Muller's method, at half the cost of two calls of `gauss`."""
        noise = self._noise
        return cmath.rect(deviation * math.sqrt(-2.0 * math.log(1.0 - noise.random())), math.tau * noise.random())
