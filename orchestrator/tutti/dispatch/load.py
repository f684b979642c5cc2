"""How many scenarios a run has, and when they start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tutti.dispatch.options import Options
from tutti.errors import BadInput
from tutti.suite.schema import Run
from tutti_agents.runtime import Ramp


@dataclass(frozen=True, slots=True)
class Load:
    scenarios: int | None
    duration_s: float | None
    ramps: tuple[Ramp, ...]  # empty for a fixed concurrency
    most: int | None = None  # scenarios, of a run that may end sooner


def shape_load(run: Run, options: Options, rows: int) -> Load:
    """Unless a number is given, each of a design's rows gets as many scenarios as any other."""
    if options.scenarios and options.duration_s:
        raise BadInput("give --scenarios or --duration, not both")
    if options.until or run.until:
        if options.rate or options.scenario_duration_s:
            raise BadInput("`until coverage` steers short scenarios, so it takes no --rate or --scenario-duration")
        return Load(None, options.duration_s, (), options.scenarios)
    stages, rate = ([], options.rate) if options.rate else (run.stages, run.rate or 0)
    ramps = []
    for stage in stages:
        ramps.append(Ramp(stage.duration, rate, stage.rate))
        rate = stage.rate
    ramps += [Ramp(math.inf, rate, rate)] * bool(rate)
    staged_s = sum(stage.duration for stage in run.stages)
    duration_s = None if options.scenarios else options.duration_s or run.duration or staged_s or None
    if duration_s is not None:
        return Load(count_before(ramps, duration_s) if ramps else None, duration_s, tuple(ramps))
    whole_rounds = rows and "scenarios" not in run.model_fields_set and math.ceil(run.scenarios / rows) * rows
    scenarios = options.scenarios or whole_rounds or run.scenarios
    if stages and not rate and scenarios > count_before(ramps, staged_s):
        raise BadInput(f"--scenarios: the suite's stages have only {count_before(ramps, staged_s):,} arrivals")
    return Load(scenarios, None, tuple(ramps))


def count_before(ramps: Sequence[Ramp], at_s: float) -> int:
    """How many arrive before that time."""
    count = 0.0
    for ramp in ramps:
        count += ramp.count_by(max(at_s, 0))
        at_s -= ramp.duration_s
    return math.ceil(count - 1e-6)
