"""Keeps Python's cycle collector from pausing a worker in the middle of a fusion window."""

import gc
import sys


class Collector:
    """Scenarios make no cycles, but libraries do, so it still collects whenever the heap has doubled."""

    def __init__(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()
        self._blocks = sys.getallocatedblocks()

    def tend(self) -> None:
        if sys.getallocatedblocks() > 2 * self._blocks:
            gc.collect()
            self._blocks = sys.getallocatedblocks()

    def close(self) -> None:
        if self._was_enabled:
            gc.enable()
