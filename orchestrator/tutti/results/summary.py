"""What a run came to. As JSON, this is `summary.json`."""

import shlex
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from tutti.errors import Exit
from tutti_agents.choices import Case
from tutti_agents.explorer import Move, Name, Pointer

FORMAT = 1


class Setup(BaseModel, frozen=True):
    run: str
    model: str
    seed: int
    scenarios: int | None  # None for as many as fit in the duration
    concurrency: int
    max_steps: int
    retries: int
    workers: int | None  # None for as many as the cluster has CPUs
    executor: Literal["ray", "local", "cluster", "virtual", "browser"]
    broker: str
    broker_kind: str
    client: str
    duration_s: float | None = None
    scenario_duration_s: float | None = None
    keep_going: bool = False
    peak_rate: float | None = None  # scenarios a second, of an open load
    thresholds: tuple[str, ...] = ()
    designed: bool = False
    steered: bool = False
    ranking: Name | None = None  # this and the pointer only if it explores
    pointer: Pointer | None = None


class Scenarios(BaseModel):
    """The first four add up to the scenarios asked for."""

    passed: int = 0
    failed: int = 0
    inconclusive: int = 0
    errored: int = 0
    retried: int = 0


class Place(BaseModel):
    file: str
    line: int
    text: str


class TracedMessage(BaseModel):
    at_ms: float
    direction: Literal["sent", "received"]
    modality: str
    name: str
    data: dict[str, Any]
    task: str
    late_ms: float | None


class Demand(BaseModel):
    """What the trial that failed asked for, in the times of the trace."""

    output: str | None
    window_ms: tuple[float, float] | None
    wanted_ms: list[tuple[float, float]]  # for each output, when it could have come


class Recurrence(BaseModel):
    came_back: int
    tries: int


class Shrunk(BaseModel):
    """The simplest scenario that was found to fail in the same way."""

    tasks: list[str]
    events: int  # without the handshake
    property: str
    measured_window_ms: float | None
    modelled_window_ms: float | None
    task: str
    modalities: list[str]
    needs: list[str]  # of `pauses`, `noise`, `faults` and `others` (sessions), those without which it does not fail
    message: str
    expected: str
    got: str
    trace: list[TracedMessage]
    demand: Demand | None
    recurrence: Recurrence
    candidates: int
    complete: bool  # false if the time ran out first
    case: Case


class Absorbed(BaseModel):
    """Failures that would be a finding of their own, but for having the same cause as another."""

    property: str
    task: str
    count: int
    first_index: int | None
    message: str
    because: str


class Stretch(BaseModel):
    start_s: float  # since the first scenario could start
    length_s: float
    scenarios: int  # that failed in it


class Finding(BaseModel):
    """Failures of one cause. Its words, its place and its trace are those of the scenario `first_index`."""

    property: str
    task: str
    count: int
    first_index: int | None  # this and the place are None if no one scenario is to blame
    message: str
    expected: str
    got: str
    place: Place | None
    trace: list[TracedMessage] = []  # its end
    nearby: list[str] = []  # if an output was missing, the most similar messages that were nobody's
    demand: Demand | None = None
    designed: list[str] = []  # the first 20 of the design's cases that have it
    case: str | None = None  # the saved case that failed, in place of a scenario
    path: list[Move] | None = None  # the explorer's moves that lead to it
    shrunk: Shrunk | None = None
    flaky: Recurrence | None = None  # if it did not always come back when it was played again
    replay: str | None = None  # the command
    defect: str = ""  # this and the evidence are empty in the findings of 0.1.0, and for a threshold
    evidence: str = ""
    absorbed: list[Absorbed] = []  # which `count` includes
    stalls: list[Stretch] = []  # the first 100
    output: list[str] = []  # the application's last lines, after a crash or a hang
    search: str | None = None  # why no one scenario is blamed for that

    def is_death(self) -> bool:
        return self.defect in ("crash", "hang")

    def breaks(self) -> set[tuple[str, str]]:
        """Each task and property."""
        return {(self.task, self.property), *((each.task, each.property) for each in self.absorbed)}


class Error(BaseModel):
    """Run-time errors of the model on one line, merged."""

    count: int
    first_index: int
    message: str
    place: Place | None


class Checks(BaseModel):
    task: str
    property: str
    checked: int
    failed: int


class TaskLatency(BaseModel):
    replies: int
    p50: float
    p99: float
    max: float


class Judged(BaseModel):
    threshold: str
    measured: str
    verdict: Literal["passed", "failed", "inconclusive"]


class Trend(BaseModel):
    metric: str
    first: float
    last: float
    message: str


class Incident(BaseModel):
    at_s: float
    message: str
    scenarios: int = 0  # that ran again because of it
    restart: bool = False  # of the application


class Node(BaseModel):
    address: str
    clock_offset_ms: float  # ahead of the orchestrator
    within_ms: float


class Covered(BaseModel):
    covered: int
    total: int | None  # None if it is not known
    missing: list[str]  # the first 200


class Coverage(BaseModel):
    kinds: dict[str, Covered]
    task_counts: dict[str, int]
    never: list[str]  # tasks that the tree gives no way to
    steered: bool
    stopped: str | None  # why a steered run ended


class Exercised(BaseModel):
    """One of the model's conditions, and its BRO constraints."""

    line: int
    text: str
    constraints: int
    missing: list[str]


class Reliability(BaseModel):
    estimate: float
    low: float  # with 95% confidence
    high: float
    scenarios: int


class Exploration(BaseModel):
    actions: int
    screens: list[str]  # their titles
    moves: int  # the different ones, with where each began and ended
    refused: dict[str, int]  # requests to other origins, by host and port


class Summary(BaseModel):
    format: int = FORMAT
    seed: int
    verdict: Literal["passed", "failed", "inconclusive", "interrupted", "running"]
    reason: str | None  # why there is no verdict, or why the run ended early
    wall_s: float
    scenarios: Scenarios
    unfinished: int  # of the inconclusive, those that the run ended without
    truncated: int  # scenarios that `max_steps` ended
    excused: int  # of the passed, those that ended at a failure that an injected recognition error explains
    peak_concurrency: int
    held_back_s: float
    events_sent: int
    stray_outputs: int
    unreadable_outputs: int
    lateness_ms: dict[str, float]
    findings: list[Finding]
    warnings: list[str] = []  # of what may have let a defect pass
    errors: list[Error]
    checks: list[Checks]
    inconclusive_causes: dict[str, int]  # of attempts, retried or not
    inconclusive_checks: dict[str, int]  # of lasting scenarios, which went on
    excused_checks: int
    dropped_arrivals: int
    injected: dict[str, int]
    latency_ms: dict[str, float]
    task_latency_ms: dict[str, TaskLatency] = {}  # 0.1.0 kept none
    thresholds: list[Judged]
    trends: list[Trend] | None  # None if the run was too short to tell
    coverage: Coverage
    conditions: list[Exercised]
    reliability: Reliability | None  # None unless scenarios followed the model's own probabilities
    exploration: Exploration | None = None
    cases: dict[str, str]  # by saved case: its verdict, or `stale` if the model does not allow it
    workers_lost: int
    incidents: list[Incident]  # the latest
    nodes: list[Node]
    setup: Setup
    folder: str

    def locate(self, folder: Path) -> None:
        self.folder = str(folder)
        for finding in self.findings:
            if (which := finding.case or finding.first_index) is not None:
                finding.replay = shlex.join(["tutti", "replay", self.folder, str(which)])
                is_long = self.setup.scenario_duration_s and finding.shrunk
                finding.replay += " --simplest" * bool(is_long)

    def counted_findings(self) -> list[Finding]:
        """None count if a `failure_rate` has allowed them."""
        rates = [each.verdict for each in self.thresholds if each.threshold.strip().lower().startswith("failure")]
        return [] if rates and self.verdict != "failed" and "failed" not in rates else self.findings

    def exit(self) -> Exit:
        statuses = {"passed": Exit.PASSED, "failed": Exit.FAILED, "interrupted": Exit.INTERRUPTED}
        return statuses.get(self.verdict, Exit.NO_VERDICT)
