"""What passes between the orchestrator and a worker."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import NamedTuple

from tutti_agents.choices.recording import Step
from tutti_agents.choices.rows import Row
from tutti_agents.explorer.acts import Exploring
from tutti_agents.explorer.atlas import Move
from tutti_agents.judge.oracles import Violation
from tutti_agents.judge.record import Message
from tutti_agents.program.definitions import Program
from tutti_agents.runtime.arrivals import Ramp
from tutti_agents.runtime.connections import Wiring
from tutti_agents.runtime.user_code import Function
from tutti_agents.totals.sums import Sums
from tutti_agents.user.injection import Faults
from tutti_agents.wire.rules import Identities
from tutti_simulators.body import Body
from tutti_simulators.simulator import Settings


@dataclass(frozen=True, slots=True)
class Brief:
    """All that a worker must know. It needs no file."""

    group: str
    program: Program
    wiring: Wiring
    body: Body
    seed: int
    max_steps: int
    identities: tuple[Identities, ...] = ()  # its share of the identities, if there is a pool
    simulators: dict[str, Settings] = field(default_factory=dict)
    faults: dict[str, Faults] = field(default_factory=dict)  # by modality
    ramps: tuple[Ramp, ...] = ()  # of an open load
    lasting_s: float | None = None  # how long each scenario is kept going
    keep_going: bool = False  # after a failure too
    rows: tuple[Row, ...] = ()  # of a design; scenarios take them in turn
    steered: bool = False
    exploring: Exploring | None = None  # after the model's tasks
    oracles: tuple[Function, ...] = ()
    lease_s: float = 60.0  # with no orders for this long, it takes itself to have been replaced


class Job(NamedTuple):
    scenario: int
    attempt: int = 0


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    ERRORED = "errored"


@dataclass(slots=True)
class Result:
    job: Job
    session: str
    verdict: Verdict
    tasks: list[str] = field(default_factory=list)
    truncated: bool = False
    duration_s: float = 0.0
    interim: bool = False  # a failure of a scenario that goes on
    disrupted: bool = False  # by the loss of a worker or a connection, or by the end of the run
    violation: Violation | None = None
    nearby: list[str] = field(default_factory=list)  # traffic that was nobody's, if an output was missing
    excused: bool = False  # it ended at a failure that an injected error explains
    cause: str = ""  # of an inconclusive or errored verdict
    line: int = 0  # of an error
    trace: list[Message] = field(default_factory=list)  # this and the steps only if it did not pass
    steps: tuple[Step, ...] = ()
    row: Row | None = None
    track: list[tuple[float, float]] = field(default_factory=list)  # of the first few scenarios
    path: list[Move] | None = None  # of one that explored, and did not pass
    unanswered_s: float | None = None  # for how long its last move had shown no screen

    def kind(self) -> str:
        """Equal for results that tell the same story."""
        if (violation := self.violation) is not None:
            parts = violation.property, violation.task, violation.line, violation.defect, violation.signature
            return "/".join(map(str, parts)).removesuffix("/")
        return f"{self.verdict}/{self.line or self.cause[:200]}"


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
