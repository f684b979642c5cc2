"""What a run came to. As JSON, this is `summary.json`."""

from typing import Any, Literal

from pydantic import BaseModel

from tutti.errors import Exit

FORMAT = 1


class Setup(BaseModel, frozen=True):
    run: str
    model: str
    seed: int
    scenarios: int
    concurrency: int
    max_steps: int
    retries: int
    workers: int
    executor: Literal["ray", "local"]
    broker: str
    broker_kind: str
    client: str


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


class Finding(BaseModel):
    """Equal failures, merged. All but `count` is that of the scenario `first_index`."""

    property: str
    task: str
    count: int
    first_index: int
    message: str
    expected: str
    got: str
    place: Place
    trace: list[TracedMessage]  # its end
    nearby: list[str] = []  # if an output was missing, the most similar messages that were nobody's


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


class Summary(BaseModel):
    format: int = FORMAT
    seed: int
    verdict: Literal["passed", "failed", "inconclusive", "interrupted"]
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
    lateness_ms: dict[str, float]
    findings: list[Finding]
    errors: list[Error]
    checks: list[Checks]
    inconclusive_causes: dict[str, int]  # of attempts, retried or not
    setup: Setup
    folder: str

    def exit(self) -> Exit:
        statuses = {"passed": Exit.PASSED, "failed": Exit.FAILED, "interrupted": Exit.INTERRUPTED}
        return statuses.get(self.verdict, Exit.NO_VERDICT)
