"""Turns the recorded gaps, latencies and pauses into a model's settings."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tutti.drafting.learner.events import Event
from tutti.drafting.learner.evidence import FEW, Kind, Role, quantile, some
from tutti.drafting.learner.fusion import Fusion
from tutti.drafting.learner.steps import Interaction, Step, Trace
from tutti.drafting.spelling import duration

_LEAST_DEADLINE_S = 1.0
_LEAST_WINDOW_S = 0.04
_LONGEST_THINK_S = 10.0
_SAMPLE = 5000


@dataclass
class Timing:
    usual: dict[str, str]  # a model's settings
    own: dict[Interaction, dict[str, str]]  # where an interaction's differ
    windows_s: dict[Interaction, float]
    silent: set[Interaction]  # those after which the recording shows nothing for a whole deadline


def learn_timing(
    interactions: Sequence[Interaction], traces: Sequence[Trace], events: dict[Kind, Event], *, has_times: bool
) -> Timing:
    timing = Timing({}, {each: {} for each in interactions}, {}, set())
    deadlines_s = {each: _deadline_s(each) if has_times else 2.0 for each in interactions}
    usual_s = quantile([it for each, it in deadlines_s.items() if each.outputs], 0.5) or _LEAST_DEADLINE_S
    waits_s = _learn_windows(timing, [each for each in interactions if each.fusion], has_times)
    timing.usual["deadline"] = duration(usual_s)
    for each in interactions:
        timing.own[each] |= {"deadline": duration(deadlines_s[each])} if deadlines_s[each] > usual_s else {}
        is_quiet = has_times and quantile([step.silence_s() for step in each.steps], 0.2) >= usual_s
        if is_quiet and len(each.steps) >= FEW and not (each.outputs or each.optional):
            timing.silent.add(each)
            waits_s[each] = usual_s
        if probe := _probe(each) * has_times:
            timing.own[each]["probe"] = f"{probe:.2g}"
    pauses_s = defaultdict[Interaction, list[float]](list)
    for one, other in (pair for trace in some(traces, _SAMPLE) for pair in pairwise(trace[:_SAMPLE]) if has_times):
        if one.of and other.of and other.of in timing.own:
            acting_s = max(events[seen.kind].acting_s for seen in other.inputs)
            pauses_s[other.of].append(other.inputs[0].at_s - acting_s - _end_s(one, waits_s.get(one.of, 0.0)))
    low_s, high_s = _think_s([it for each in pauses_s.values() for it in each]) if pauses_s else (0.2, 0.6)
    timing.usual["think"] = _period(low_s, high_s)
    for each, (own_low_s, own_high_s) in ((each, _think_s(it)) for each, it in pauses_s.items() if len(it) >= FEW):
        if own_low_s > 2 * low_s + 0.25 or not high_s / 2 - 0.05 <= own_high_s <= 2 * high_s + 0.25:
            timing.own[each]["think"] = _period(own_low_s, own_high_s)
    return timing


def _deadline_s(interaction: Interaction) -> float:
    """Three times the slowest replies. What a device took, or a window that had to close, is not counted."""
    latencies_s, is_late = [], interaction.fusion and interaction.fusion.timing == "late"
    for step in some(interaction.steps, _SAMPLE):
        if replies := step.replies():
            answers = [each for seen in step.inputs for each in seen.replies if each.kind.role is Role.ANSWER]
            causes_s = [each.at_s for each in (*step.inputs, *answers) if each.at_s <= replies[-1].at_s]
            latencies_s.append(replies[-1].at_s - max(causes_s))
    window_s = interaction.fusion.longest_s if interaction.fusion and is_late else 0.0
    return max(_LEAST_DEADLINE_S, math.ceil(6 * (quantile(latencies_s, 0.99) - window_s)) / 2)


def _learn_windows(timing: Timing, fused: Sequence[Interaction], has_times: bool) -> dict[Interaction, float]:
    """Returns how long a user waits after each. One window serves all, if the recording allows."""
    fusions = {each: each.fusion for each in fused if each.fusion}
    if not has_times or not fusions:
        timing.usual |= {"window": "500ms", "margin": "400ms"} if fusions else {}
        return {}
    low_s = max(each.longest_s for each in fusions.values())
    high_s = min(each.shortest_s or each.longest_s for each in fusions.values())
    shared_s = _round_within(low_s, high_s) if low_s <= high_s else None
    settings = {}
    for each, fusion in fusions.items():
        ends_s = fusion.longest_s, fusion.shortest_s or fusion.longest_s
        # Far from the middle of a wide stretch, the margin would leave no room for any gap.
        is_near = shared_s and abs(shared_s - fusion.window_s()) <= max(0.03, (ends_s[1] - ends_s[0]) / 10)
        window_s = max(_LEAST_WINDOW_S, (is_near and shared_s) or _round_within(*ends_s))
        timing.windows_s[each], settings[each] = window_s, (window_s, _margin_s(fusion, window_s))
    usual = max(
        settings.values(),
        key=lambda it: sum(each[0] == it[0] and 0 <= it[1] - each[1] < 0.025 for each in settings.values()),
    )
    timing.usual |= {"window": duration(usual[0]), "margin": duration(usual[1])}
    for each, (window_s, margin_s) in settings.items():
        if window_s != usual[0] or not 0 <= usual[1] - margin_s < 0.025:
            timing.own[each] |= {"window": duration(window_s)} if window_s != usual[0] else {}
            timing.own[each]["margin"] = duration(margin_s)
    return {each: sum(pair) for each, pair in settings.items()}


def _margin_s(fusion: Fusion, window_s: float) -> float:
    return min(math.ceil(fusion.margin_s(window_s) * 100) / 100, window_s - 0.001)


def _round_within(low_s: float, high_s: float) -> float:
    """The roundest that is near the middle."""
    for step_s in (0.5, 0.1, 0.05, 0.01):
        if (
            abs((near_s := round((low_s + high_s) / 2 / step_s) * step_s) - (low_s + high_s) / 2)
            <= (high_s - low_s) / 4
        ):
            return round(near_s, 3)
    return math.ceil((low_s + high_s) * 500) / 1000


def _probe(interaction: Interaction) -> float:
    """Only what the recording has seen fail to fuse is tried."""
    if interaction.fusion and not (interaction.fusion.shortest_s and interaction.outputs):
        return 0.0
    if interaction.fusion and interaction.fusion.form == "redundant":
        return 0.2 * (interaction.fusion.surely_s < 2 * interaction.fusion.longest_s + 0.5)
    return min(0.5, max(0.1, interaction.probes / len(interaction.steps))) * bool(interaction.probes)


def _end_s(step: Step, wait_s: float) -> float:
    return max([step.inputs[-1].at_s + wait_s, *(each.at_s for each in step.replies())])


def _think_s(pauses_s: Sequence[float]) -> tuple[float, float]:
    low_s, high_s = (min(_LONGEST_THINK_S, max(0.0, quantile(pauses_s, share))) for share in (0.1, 0.9))
    return round(low_s, 2 if low_s < 1 else 1), round(high_s, 2 if high_s < 1 else 1)


def _period(low_s: float, high_s: float) -> str:
    return duration(low_s) if low_s >= high_s else f"{duration(low_s)}..{duration(high_s)}"
