"""Passes a run's batches to its tally and its reporters, and has them commit several times a second."""

import sqlite3
import time
from collections.abc import Callable, Sequence

from tutti.errors import NoVerdict
from tutti.results.batch import Batch
from tutti.results.folder import RunFolder
from tutti.results.position import Position
from tutti.results.store import Store
from tutti.results.stream import Reporter
from tutti.results.summary import Summary
from tutti.results.tally import Tally
from tutti.results.verdict import Ending

_CHECKPOINT_EVERY_S = 0.25
_CHECKPOINT_SHARE = 0.05  # of the orchestrator's time, at most


class Recorder:
    def __init__(self, tally: Tally, folder: RunFolder, store: Store, others: Sequence[Reporter]) -> None:
        self.tally = tally
        self.folder = folder
        self.store = store
        self.position: Callable[[], Position] = lambda: tally.totals.position
        self._reporters = [store, folder, *others]
        self._unwritable: NoVerdict | None = None
        self._checkpoint_s = 0.0

    def check(self) -> None:
        if self._unwritable is not None:
            raise self._unwritable

    def begin(self) -> None:
        self._tell(lambda reporter: reporter.begin(self.tally.setup))

    def record(self, batch: Batch) -> None:
        self.tally.add(batch)
        self._tell(lambda reporter: reporter.record(batch, self.tally))
        if (began_s := time.monotonic()) >= self._checkpoint_s:
            self._checkpoint(None, running=True)
            self._checkpoint_s = began_s + max(_CHECKPOINT_EVERY_S, (time.monotonic() - began_s) / _CHECKPOINT_SHARE)

    def commit(self) -> None:
        """For what must not wait for the next checkpoint."""
        self._checkpoint(None, running=True)

    def note(self, text: str) -> None:
        self.commit()
        self._tell(lambda reporter: reporter.note(text))

    def end(self, ending: Ending) -> Summary:
        self.folder.free_reserve()
        summary = self._checkpoint(ending or self._unwritable, running=False)
        if self._unwritable and not ending:
            summary = self.tally.summary(self._unwritable)
        self._tell(lambda reporter: reporter.end(summary))
        return summary

    def _checkpoint(self, ending: Ending, *, running: bool) -> Summary:
        self.tally.totals.position = self.position()
        summary = self.tally.summary(ending, running=running)
        self._tell(lambda reporter: reporter.checkpoint(summary, self.tally))
        return summary

    def _tell(self, message: Callable[[Reporter], None]) -> None:
        """A reporter that cannot write is told no more. The store then stays at its last checkpoint."""
        for reporter in list(self._reporters):
            try:
                message(reporter)
            except (OSError, sqlite3.Error) as error:
                self._reporters.remove(reporter)
                self.folder.free_reserve()
                cause = getattr(error, "strerror", None) or error
                fix = f"when that is mended, `tutti resume {self.folder.path}` goes on"
                self._unwritable = self._unwritable or NoVerdict(f"cannot write the results ({cause}); {fix}")
