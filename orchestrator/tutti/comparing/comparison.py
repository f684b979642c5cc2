"""What has changed from one run to another. As JSON, this is what `tutti compare --json` prints."""

from typing import Literal

from pydantic import BaseModel

from tutti.errors import Exit

State = Literal["new", "remaining", "unchecked", "fixed"]
Shift = Literal["slower", "undecided", "faster", "same", "too few"]  # what matters most comes first


class Compared(BaseModel):
    folder: str
    model: str
    seed: int
    verdict: str


class FindingChange(BaseModel):
    """In the words of the new run, if that has it."""

    state: State
    title: str
    task: str
    property: str
    message: str
    old_count: int
    new_count: int
    replay: str | None
    note: str | None = None


class Estimate(BaseModel):
    estimate: float
    low: float
    high: float


class PercentileChange(BaseModel):
    percent: int
    old_ms: Estimate
    new_ms: Estimate
    own_ms: tuple[float, float]  # the delays of Tutti, the broker and the machine, which those two leave out
    change: Estimate  # as a share of the old value
    verdict: Shift


class LatencyChange(BaseModel):
    task: str | None  # None for all tasks together
    old_replies: int
    new_replies: int
    percentiles: list[PercentileChange]  # those that both runs have enough replies for
    verdict: Shift


class CoverageChange(BaseModel):
    kind: str
    old: int
    new: int
    gained: list[str]  # these have the first 200 whose names are known
    lost: list[str]


class Comparison(BaseModel):
    format: int = 1
    verdict: Literal["worse", "no worse"]
    old: Compared
    new: Compared
    tolerance: float
    findings: list[FindingChange]
    latency: list[LatencyChange]
    coverage: list[CoverageChange]
    warnings: list[str]

    def exit(self) -> Exit:
        return Exit.FAILED if self.verdict == "worse" else Exit.PASSED
