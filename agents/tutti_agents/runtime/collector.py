"""Keeps Python's cycle collector from pausing a worker in the middle of a fusion window."""

import gc
from functools import cache

_SLACK = 10_000  # objects, or about 1 MB


@cache
def _freeze_libraries() -> None:
    """A collection then looks only at what the run has made, so it is brief enough to be frequent."""
    gc.freeze()


class Collector:
    """Scenarios make no cycles, but libraries do, so it still collects when objects have doubled at the same load."""

    def __init__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()
        _freeze_libraries()
        self._load = self._explained = 0

    def tend(self, load: int = 0) -> None:
        """`load` is how many scenarios are running. What a new height of it brings with it is not garbage."""
        made = gc.get_count()[0]  # and not freed, since the last collection
        if load > 1.1 * self._load:
            self._load, self._explained = load, max(made, self._explained)
        elif made > 3 * self._explained + _SLACK:
            gc.collect()

    def close(self) -> None:
        if self._was_enabled:
            gc.enable()
