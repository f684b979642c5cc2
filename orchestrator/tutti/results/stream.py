"""What a run tells its reporters."""

from tutti.results.batch import Batch
from tutti.results.summary import Setup, Summary
from tutti.results.tally import Tally


class Reporter:
    """`begin` is not called if the run ends before its first scenario; `end` always is."""

    def begin(self, setup: Setup) -> None:
        pass

    def record(self, batch: Batch, tally: Tally) -> None:
        """The tally already includes the batch."""

    def checkpoint(self, summary: Summary, tally: Tally) -> None:
        """Several times a second, and once more before `end`."""

    def note(self, text: str) -> None:
        """The scenarios have ended, and the run does something more."""

    def end(self, summary: Summary) -> None:
        pass
