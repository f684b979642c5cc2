"""The geometry of the charts over time, and of the map."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tutti.results.timeline import Interval
from tutti_simulators import geodesy

LEFT, RIGHT, TOP, BOTTOM = 48, 470, 10, 160
_MAP_SIZE, _MAP_EDGE = 420, 24
_TIME_UNITS = (("h", 3600), ("min", 60), ("s", 1))
Mishap = tuple[float, float, str]  # its start, its length and its name
Series = Mapping[str, list[tuple[float, float]]]


def round_step(span: float, most: int) -> float:
    """1, 2 or 5 times a power of ten, of which at most so many fill the span."""
    power = 10.0 ** math.floor(math.log10(max(span, 1e-6) / most))
    return next(power * factor for factor in (1, 2, 5, 10) if span <= most * power * factor * (1 + 1e-9))


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    unit: str
    is_trend: bool
    lines: dict[str, str]  # by name, the points
    highest: float
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]
    marks: list[
        tuple[float, float, str, str]
    ]  # of stalls and restarts: the left edge, the width, the name and the time


def _chart(title: str, unit: str, series: Series, end_s: float, trend: bool, mishaps: Sequence[Mishap]) -> Chart:
    highest = max(value for points in series.values() for _, value in points)
    step = round_step(highest or 1, 4)
    levels = max(1, math.ceil(highest / step))
    name, unit_s = next((name, size) for name, size in _TIME_UNITS if end_s >= 3 * size or size == 1)
    time_step = round_step(end_s / unit_s, 6)

    def x(at_s: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * at_s / end_s, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / (levels * step), 1)

    lines = {key: " ".join(f"{x(at_s)},{y(value)}" for at_s, value in points) for key, points in series.items()}
    times = [n * time_step for n in range(int(end_s / unit_s / time_step) + 1)]
    return Chart(
        *(title, unit, trend, lines, highest),
        levels=[(y(n * step), f"{n * step:,g}") for n in range(levels + 1)],
        times=[(x(at * unit_s), f"{at:g} {name}" if at else "0") for at in times],
        marks=[
            (x(at_s), max(2.0, round(x(min(at_s + length_s, end_s)) - x(at_s), 1)), what, f"at {at_s:,.1f} s")
            for at_s, length_s, what in mishaps
        ],
    )


def over_time(
    intervals: Sequence[Interval], trends: Collection[str], mishaps: Sequence[Mishap] = ()
) -> Iterator[Chart]:
    """Even the shortest run has a chart if it has mishaps to show."""
    end_s = max([0.1, *(each.start_s + each.length_s for each in intervals), *(each[0] for each in mishaps)])
    timed = [(each.start_s + each.length_s / 2, each) for each in intervals]
    replied = [(at_s, each) for at_s, each in timed if each.latency_p99_ms]
    latency = {"p99": [(at_s, each.latency_p99_ms) for at_s, each in replied]}
    latency["p50"] = [(at_s, each.latency_p50_ms) for at_s, each in replied]
    failing = [(at_s, 100 * each.failures / each.trials) for at_s, each in timed if each.trials]
    memory = [(at_s, each.app_memory_bytes / 1e6) for at_s, each in timed if each.app_memory_bytes]
    for metric, title, unit, series in (
        ("latency", "Latency of replies", "ms", latency),
        (
            "",
            "Tutti's own lateness",
            "ms",
            {"p99": [(at_s, each.lateness_p99_ms) for at_s, each in timed if each.events]},
        ),
        ("", "Scenarios at once", "", {"": [(at_s, float(each.most_active)) for at_s, each in timed]}),
        ("failure_rate", "Interactions that failed", "%", {"": failing * any(share for _, share in failing)}),
        ("app_memory", "The application's memory", "MB", {"": memory}),
    ):
        if all(len(points) > (0 if mishaps and not unit else 1) for points in series.values()):
            yield _chart(title, unit, series, end_s, metric in trends, mishaps)


@dataclass(frozen=True, slots=True)
class Ways:
    lines: dict[int, list[tuple[float, float]]]  # by scenario
    scale: tuple[float, str]  # the length of its bar, and what that is
    near: str


def ways(tracks: Mapping[int, Sequence[tuple[float, float]]]) -> Ways | None:
    """North is up."""
    if not (tracks := {scenario: points for scenario, points in tracks.items() if len(points) > 1}):
        return None
    lat, lon = next(iter(tracks.values()))[0]
    courses = {scenario: [geodesy.course(lat, lon, *point) for point in points] for scenario, points in tracks.items()}
    flat = {
        scenario: [(away * math.sin(math.radians(deg)), -away * math.cos(math.radians(deg))) for away, deg in each]
        for scenario, each in courses.items()
    }
    xs, ys = ([point[axis] for points in flat.values() for point in points] for axis in (0, 1))
    span_m = max(max(xs) - min(xs), max(ys) - min(ys), 1)
    zoom, middle = (_MAP_SIZE - 2 * _MAP_EDGE) / span_m, ((max(xs) + min(xs)) / 2, (max(ys) + min(ys)) / 2)
    lines = {
        scenario: [
            (round(_MAP_SIZE / 2 + (x - middle[0]) * zoom, 1), round(_MAP_SIZE / 2 + (y - middle[1]) * zoom, 1))
            for x, y in points
        ]
        for scenario, points in flat.items()
    }
    bar_m = round_step(span_m, 8)
    return Ways(lines, (round(bar_m * zoom, 1), f"{bar_m:,g} m"), f"{lat:.4f}, {lon:.4f}")
