from random import Random

import pytest

from tutti_simulators.body import Body
from tutti_simulators.gps import Gps, GpsSettings
from tutti_simulators.gps_crowd import GpsCrowd
from tutti_simulators.receiver import SKIES

DEVICES, PERIODS = 8, 150
JOURNEYS = {
    "a walk": ((45.1934, 5.768), {"hz": 10}),
    "steps too long for flat ground": ((-33.5, -70.6, 200.0, 512.5), {"hz": 0.1, "mode": "drive"}),
    "round zero": ((-1e-6, 0), {"hz": 1, "level": "device"}),
    "across the date line": ((10, 179.995, 90.0), {"hz": 1, "mode": "cycle"}),
    "into the polar cap": ((79.99, 20), {"hz": 1, "mode": "drive"}),
    "over the pole": ((89.999, -180), {"hz": 1}),
}


def alone(start, number, settings):
    gps, period, fixes = Gps(Body(*start), Random(number), settings), 0, []
    while True:
        (sample,) = gps.improvise().samples
        if (period := period + round(sample.offset_s * settings.hz)) > PERIODS:
            return fixes
        fixes.append((period, sample.name, sample.data))


@pytest.mark.parametrize("profile", SKIES)
@pytest.mark.parametrize("journey", JOURNEYS)
def test_each_of_a_crowd_gives_the_fixes_that_it_gives_alone(journey, profile):
    start, chosen = JOURNEYS[journey]
    settings, together = GpsSettings(profile=profile, **chosen), [[] for _ in range(DEVICES)]
    crowd = GpsCrowd(Body(*start), [Random(number) for number in range(DEVICES)], settings)
    for period in range(1, PERIODS + 1):
        has_fix, fields = crowd.step()
        for number in has_fix.nonzero()[0]:
            together[number].append((period, crowd.name, {key: each.item(number) for key, each in fields.items()}))
    assert any(together)
    for number, fixes in enumerate(together):  # as text, which tells 1 from 1.0, and 0.0 from -0.0
        assert list(map(repr, fixes)) == list(map(repr, alone(start, number, settings)))
