"""What passes between the orchestrator and a worker."""

import math
from dataclasses import dataclass, field
from enum import Enum

from tutti_agents.judge import Job, Result
from tutti_agents.runtime.arrivals import Ramp
from tutti_agents.runtime.connections import Wiring
from tutti_agents.runtime.user_code import Function
from tutti_agents.scenario import Terms
from tutti_agents.totals import Sums
from tutti_agents.wire import Identities


@dataclass(frozen=True, slots=True, kw_only=True)
class Brief(Terms):
    """All that a worker must know. It needs no file."""

    group: str
    wiring: Wiring
    identities: tuple[Identities, ...] = ()  # its share of the identities, if there is a pool
    are_used: bool = False  # whether the run has played on them before
    ramps: tuple[Ramp, ...] = ()  # of an open load
    oracles: tuple[Function, ...] = ()
    retries: int = 0
    answered: tuple[int, int] | None = None  # as in a report
    secret: str | None = field(default=None, repr=False)  # a pattern, for what results must not show
    lease_s: float = 60.0  # with no orders for this long, it takes itself to have been replaced


class Phase(Enum):
    RUN = 0
    WIND_DOWN = 1  # the run's time is up: give back new jobs, and bring the scenarios to an end
    HOLD = 2  # give back every job, and let the scenarios go on


@dataclass(frozen=True, slots=True)
class Orders:
    fresh: range = range(0)
    again: tuple[Job, ...] = ()
    share: int = 0  # the most scenarios at once
    identities: tuple[Identities, ...] = ()  # more identities
    elapsed_s: float = 0.0  # of the run, as these left
    report_after_s: float = 0.1
    detail: bool = True  # whether to report a result for each scenario that passes
    phase: Phase = Phase.RUN
    cpu_wait_s: float | None = None  # how long a managed application has waited for a CPU, in all
    abandon: str | None = None  # give up every scenario, for this reason
    died: bool = False  # whether that reason is the application's end
    last: bool = False  # whether no job is left to hand out
    dropped_ago_s: float = math.inf  # since any worker saw the broker drop a message


@dataclass(frozen=True, slots=True)
class Report:
    """What has happened on a worker since its last report."""

    results: list[Result] = field(default_factory=list)
    passed: list[int] = field(default_factory=list)
    returned: list[Job] = field(default_factory=list)  # never started
    sums: Sums = field(default_factory=Sums)
    room: int = 0  # for more jobs
    active: int = 0
    peak: int = 0
    limit: int = 0  # on scenarios at once, as admission has it now
    held_back_s: float = 0.0  # time during which scenarios waited because the worker or the broker lagged
    cut_off: str | None = None  # why it must be closed and opened again
    fatal: str | None = None  # why the run cannot go on
    dead: str | None = None  # how the application has hung or ended
    pending: int = 0  # scenarios that have ended, and whose results are yet to come
    now_s: float = 0.0  # this and the next two on the worker's clock
    heard_s: float | None = None  # when the application last said anything
    dropped_s: float = -math.inf  # when the broker was last seen to drop a message
    answered: tuple[int, int] | None = None  # a scenario that the application answered, and within how many steps
