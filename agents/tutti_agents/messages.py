"""What passes between the orchestrator and a worker."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from tutti_agents.histogram import Histogram
from tutti_agents.oracles import Violation
from tutti_agents.program import Program, Property
from tutti_agents.switchboard import Wiring
from tutti_agents.wire.rules import Seat
from tutti_simulators.body import Body
from tutti_simulators.simulator import Settings


@dataclass(frozen=True, slots=True)
class Brief:
    """All that a worker must know for a whole run."""

    group: str
    program: Program
    wiring: Wiring
    body: Body
    seed: int
    max_steps: int
    concurrency: int  # this worker's share
    seats: tuple[Seat, ...] = ()  # its share of the identities, if there is a pool
    simulators: dict[str, Settings] = field(default_factory=dict)


class Job(NamedTuple):
    scenario: int
    attempt: int = 0


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    ERRORED = "errored"


class Message(NamedTuple):
    """One line of a scenario's trace."""

    at_s: float  # since the scenario began
    sent: bool
    modality: str  # empty for an output
    name: str
    content: bytes  # JSON, cut short if it is long
    task: str
    step: int
    planned_s: float | None = None


@dataclass(slots=True)
class Result:
    job: Job
    session: str
    verdict: Verdict
    tasks: list[str] = field(default_factory=list)
    truncated: bool = False
    duration_s: float = 0.0
    passed_checks: dict[tuple[str, Property], int] = field(default_factory=dict)
    # By `early` task: lone events sent, and how many of them were answered before their window closed.
    lone_events: dict[str, tuple[int, int]] = field(default_factory=dict)
    violation: Violation | None = None
    nearby: list[str] = field(default_factory=list)  # traffic that was nobody's, if an output was missing
    excused: bool = False  # it ended at a failure that an injected recognition error explains
    cause: str = ""  # of an inconclusive or errored verdict
    line: int = 0  # of an error
    trace: list[Message] = field(default_factory=list)  # this and the choices only if it did not pass
    choices: dict[str, list[float]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Orders:
    jobs: tuple[Job, ...] = ()
    cpu_wait_s: float | None = None  # how long a managed application has waited for a CPU, in all
    abandon: str | None = None  # give up every scenario, for this reason


@dataclass(frozen=True, slots=True)
class Report:
    """What has happened on a worker since its last report."""

    results: list[Result]
    room: int  # for more jobs
    active: int
    peak: int
    limit: int  # on scenarios at once, as admission has it now
    held_back_s: float  # time during which scenarios waited because the worker or the broker lagged
    strays: int
    lateness: Histogram  # of every event sent
    fatal: str | None
