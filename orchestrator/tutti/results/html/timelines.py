"""The geometry of a finding's timeline: a lane for each modality, then the outputs that were expected and seen."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tutti.results.html.charts import round_step
from tutti.results.summary import Demand, TracedMessage

LEFT, RIGHT, TOP, LANE = 110, 900, 22, 40
EXPECTED, SEEN = "expected", "outputs"
_LEAD_MS = 1200  # shown before the trial that failed
_CHARACTER = 7  # wide
_LABEL = 18  # characters


@dataclass(frozen=True, slots=True)
class Mark:
    x: float
    y: float
    label: str  # empty if there is no room for it
    below: bool
    message: TracedMessage
    is_wrong: bool


@dataclass(frozen=True, slots=True)
class Timeline:
    lanes: dict[str, float]
    marks: list[Mark]
    window: tuple[float, float, str] | None
    wanted: list[tuple[float, float, str, bool]]  # and whether it came in time
    none_wanted: str
    ticks: list[tuple[float, str]]
    bottom: float


def _wanted(trace: Sequence[TracedMessage], demand: Demand) -> Iterator[tuple[float, float, bool]]:
    name = (demand.output or "").rpartition(".")[2]  # without its role
    came_ms = [each.at_ms for each in trace if each.direction == "received" and each.name in (name, demand.output)]
    for start, end in demand.wanted_ms:
        if (answer_ms := next((at_ms for at_ms in came_ms if start <= at_ms <= end), None)) is not None:
            came_ms.remove(answer_ms)
        yield start, end, answer_ms is not None


def timeline(trace: Sequence[TracedMessage], demand: Demand | None) -> Timeline | None:
    spans = [*demand.wanted_ms, *([demand.window_ms] if demand.window_ms else [])] if demand else []
    trial_ms = min((span[0] for span in spans), default=-math.inf)
    shown = [each for each in trace if each.at_ms >= trial_ms - _LEAD_MS]
    shown = [each for each in shown if each.modality != "control" and each.name != "ready"] or shown
    if not shown:
        return None
    times = [*(each.at_ms for each in shown), *(end for span in spans for end in span)]
    span_ms = max(max(times) - min(times), 10)
    first_ms, span_ms = min(times) - 0.05 * span_ms, 1.1 * span_ms

    def x(at_ms: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (at_ms - first_ms) / span_ms, 1)

    names = [
        *dict.fromkeys(each.modality for each in shown if each.direction == "sent"),
        *[EXPECTED] * bool(demand),
        SEEN,
    ]
    lanes = {name: TOP + LANE * (number + 0.55) for number, name in enumerate(names)}
    marks, taken = [], dict[tuple[str, bool], float]()
    for each in shown:
        lane, label = each.modality if each.direction == "sent" else SEEN, each.name[:_LABEL]
        reach = len(label) * _CHARACTER / 2 + 3
        below = next((side for side in (False, True) if taken.get((lane, side), 0) < x(each.at_ms) - reach), None)
        if below is not None:
            taken[lane, below] = x(each.at_ms) + reach
        is_wrong = each is trace[-1] and lane == SEEN  # a trace ends with what broke
        marks.append(Mark(x(each.at_ms), lanes[lane], label * (below is not None), bool(below), each, is_wrong))
    step_ms, output = round_step(span_ms, 9), ((demand and demand.output) or "output")[:_LABEL]
    ticks = range(max(0, math.ceil(first_ms / step_ms)), math.floor((first_ms + span_ms) / step_ms) + 1)
    window = demand.window_ms if demand else None
    return Timeline(
        lanes,
        marks,
        window and (x(window[0]), x(window[1]), f"window, {window[1] - window[0]:,.0f} ms"),
        [(x(start), x(end), output, came) for start, end, came in (_wanted(trace, demand) if demand else ())],
        f"no {output}" if demand and not demand.wanted_ms else "",
        [(x(n * step_ms), f"{n * step_ms:,.10g} ms") for n in ticks],
        TOP + LANE * len(lanes) + 6,
    )
