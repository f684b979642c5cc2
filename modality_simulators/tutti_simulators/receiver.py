"""The errors of a satellite receiver."""

import cmath
import math
from dataclasses import dataclass, field
from random import Random

RADIUS_68 = 1.51  # in standard deviations of one axis: the circle that holds 68% of fixes
_SKY_CHANGES_S = 20.0  # on average, between a satellite's coming or going and the next
_REFLECTION_S = 3.0


@dataclass(frozen=True, slots=True)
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

    @property
    def total_error_m(self) -> float:
        """Root mean square, reflections included. Their size is uniform from half to one and a half times the usual."""
        share = _REFLECTION_S / (_REFLECTION_S + self.reflection_every_s)
        return math.sqrt(self.error_m**2 + share * self.reflection_m**2 * 13 / 12)


SKIES = {
    "ideal": Sky(0, 1, (12, 12), 2.8),
    "open_sky": Sky(2, 60, (9, 13), 3.1),
    "city": Sky(8, 30, (5, 9), 4.5, (2, 6), 240, 6, 120, 25),
    "indoors": Sky(25, 15, (4, 6), 8, (10, 30), 60, 20, 60, 50),
}


class Receiver:
    def __init__(self, sky: Sky, noise: Random) -> None:
        self.sky = sky
        self._noise = noise
        self.satellites = noise.randint(*sky.satellites)
        self.blind_s = noise.uniform(*sky.first_fix_s)  # until it has a fix
        self._drift = [noise.gauss(0, 1) for _ in range(3)]  # north, east and up, in standard deviations
        self._reflection = 0j
        self._reflected_s = 0.0

    @property
    def hdop(self) -> float:
        return self.sky.geometry / math.sqrt(self.satellites)

    @property
    def sigma_m(self) -> float:
        """Of one horizontal axis. It grows as satellites go, in step with HDOP."""
        return self.sky.error_m * math.sqrt(sum(self.sky.satellites) / 4 / self.satellites)

    def advance(self, elapsed_s: float) -> None:
        sky, noise = self.sky, self._noise
        if not sky.error_m:
            return
        kept = math.exp(-elapsed_s / sky.memory_s)
        fresh = math.sqrt(1 - kept * kept)
        self._drift = [drift * kept + noise.gauss(0, fresh) for drift in self._drift]
        self.blind_s, self._reflected_s = max(0, self.blind_s - elapsed_s), max(0, self._reflected_s - elapsed_s)
        if self._happens(elapsed_s, _SKY_CHANGES_S):
            self.satellites = min(max(self.satellites + noise.choice((-1, 1)), sky.satellites[0]), sky.satellites[1])
        if not self.blind_s and self._happens(elapsed_s, sky.loss_every_s):
            self.blind_s = noise.expovariate(1 / sky.loss_s)
        if self._happens(elapsed_s, sky.reflection_every_s):
            self._reflection = cmath.rect(sky.reflection_m * noise.uniform(0.5, 1.5), noise.uniform(0, math.tau))
            self._reflected_s = noise.expovariate(1 / _REFLECTION_S)

    def error_m(self) -> tuple[complex, float]:
        """North and east as one number, and up. A receiver does not know of a reflection, so its accuracy omits it."""
        north, east, up = (drift * self.sigma_m for drift in self._drift)
        return complex(north, east) + (self._reflection if self._reflected_s else 0), 2 * up

    def _happens(self, elapsed_s: float, every_s: float) -> bool:
        return every_s < math.inf and self._noise.random() < -math.expm1(-elapsed_s / every_s)
