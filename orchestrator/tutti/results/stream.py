"""What a run tells its reporters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tutti.results.summary import Setup, Summary
from tutti_agents.messages import Report, Result

if TYPE_CHECKING:
    from tutti.results.tally import Tally


@dataclass(frozen=True, slots=True)
class Batch:
    worker: int
    report: Report
    final: list[Result]  # each scenario is in exactly one batch's `final`, unless the run ends early
    retried: list[Result]  # inconclusive attempts that will be run again


class Reporter:
    """`begin` is not called if the run ends before its first scenario; `end` always is."""

    def begin(self, setup: Setup) -> None:
        pass

    def record(self, batch: Batch, tally: "Tally") -> None:
        """The tally already includes the batch."""

    def end(self, summary: Summary) -> None:
        pass
