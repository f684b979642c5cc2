"""Where a receiver on a journey stood still for longest, which is where its error shows."""

from dataclasses import fields, replace

import numpy as np

from tutti.fitting.logs import Fixes

_WITHIN_M = 40
_SHORTEST_S = 600
_SETTLING_S = 60  # left out at each end, as it arrives and leaves; no gap may be longer either


def longest_stand(fixes: Fixes) -> Fixes | None:
    times_s, first, total, longest = fixes.at_s.tolist(), 0, 0j, (0.0, 0.0)
    for last, place in enumerate(fixes.places_m().tolist()):
        if last and (
            abs(place - total / (last - first)) > _WITHIN_M or times_s[last] - times_s[last - 1] > _SETTLING_S
        ):
            first, total = last, 0j
        total += place
        if times_s[last] - times_s[first] > longest[1] - longest[0]:
            longest = times_s[first], times_s[last]
    within = (fixes.at_s > longest[0] + _SETTLING_S) & (fixes.at_s < longest[1] - _SETTLING_S)
    if longest[1] - longest[0] < _SHORTEST_S or np.count_nonzero(within) < 8:
        return None
    parts = {each.name: getattr(fixes, each.name)[within] for each in fields(fixes) if each.name != "notes"}
    return replace(fixes, **parts | {"at_s": parts["at_s"] - parts["at_s"][0]})
