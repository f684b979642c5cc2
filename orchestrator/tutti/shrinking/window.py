"""Measures the window that an application really has, by playing a failing trial with many gaps."""

import asyncio
import time

from tutti.shrinking.playback import Replay
from tutti.shrinking.player import CasePlayer, is_alike
from tutti_agents.choices import Case
from tutti_agents.judge import Result, Verdict
from tutti_agents.program import Shape

_FARTHEST = 4  # windows of the model's
_GAPS = 64  # in each round, if that many can be played at once; two rounds then narrow 2 s to under 1 ms
_CLOSE_ENOUGH_S = 0.001
_ROUNDS = 8
_MISFITS = 0.1  # the share of gaps that may lie on the wrong side, as an application that fuses by arrival has jitter

Seen = list[tuple[float, bool]]  # gaps as they were really sent, and whether the application fused the events


def edge(seen: Seen) -> tuple[float, float] | None:
    """The gaps on either side of where fusion stops. None if it does not depend on the gap."""
    seen = sorted(seen)
    misfits = [sum(fused != (place < cut) for place, (_, fused) in enumerate(seen)) for cut in range(len(seen) + 1)]
    cut = misfits.index(min(misfits))
    if cut in (0, len(seen)) or misfits[cut] == misfits[-1] or misfits[cut] > _MISFITS * len(seen):
        return None
    return seen[cut - 1][0], seen[cut][0]


async def measure(rehearsal: CasePlayer, case: Case, failure: Result, until_s: float) -> float | None:
    sketch = failure.violation.sketch if failure.violation else None
    if sketch is None or not (sketch.has_gap and sketch.window_s):
        return None
    seen, count, shape = Seen(), max(4, min(_GAPS, rehearsal.width)), sketch.shape

    async def play(gap_s: float) -> None:
        result = await rehearsal.play(cue := Replay(case, gap=(shape, gap_s)))
        failed = is_alike(result, failure)
        if cue.sent_gap_s is not None and (failed or result.verdict is Verdict.PASSED):
            seen.append((cue.sent_gap_s, failed == (shape is Shape.APART)))

    low_s, high_s = 0.0, _FARTHEST * (sketch.window_s[1] - sketch.window_s[0])
    for round_ in range(_ROUNDS):
        await asyncio.gather(*(play(low_s + (high_s - low_s) * (n + bool(round_) / 2) / count) for n in range(count)))
        if (found := edge(seen)) is None:
            return None
        low_s, high_s = found
        if high_s - low_s <= _CLOSE_ENOUGH_S or (round_ and time.monotonic() > until_s):
            break
    return (low_s + high_s) / 2 if high_s - low_s < 20 * _CLOSE_ENOUGH_S else None
