"""What a run tells its reporters."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tutti.results.summary import Node, Setup, Summary
from tutti_agents.runtime import Report, Result

if TYPE_CHECKING:
    from tutti.results.tally import Tally


@dataclass(frozen=True, slots=True)
class Batch:
    """Each scenario ends once: in `report.passed`, or else in `final`. Those that passed may be in both."""

    at_s: float  # since the first scenario could start
    worker: int | None
    report: Report = field(default_factory=Report)
    final: list[Result] = field(default_factory=list)  # with the failures of scenarios that go on
    retried: list[Result] = field(default_factory=list)  # inconclusive attempts that will be run again
    incident: str | None = None
    affected: int = 0  # scenarios that run again because of it
    worker_lost: bool = False
    node: Node | None = None  # on which the worker has just started


class Reporter:
    """`begin` is not called if the run ends before its first scenario; `end` always is."""

    def begin(self, setup: Setup) -> None:
        pass

    def record(self, batch: Batch, tally: "Tally") -> None:
        """The tally already includes the batch."""

    def checkpoint(self, summary: Summary, tally: "Tally") -> None:
        """Several times a second, and once more before `end`."""

    def note(self, text: str) -> None:
        """The scenarios have ended, and the run does something more."""

    def end(self, summary: Summary) -> None:
        pass
