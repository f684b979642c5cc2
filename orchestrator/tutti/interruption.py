"""Turns Ctrl-C and SIGTERM into a flag, so that a run ends at a place of its own choosing."""

import signal
import threading
from typing import Self

from tutti.errors import Interrupted

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruption:
    def __init__(self) -> None:
        self.requested = False
        # Under `nohup`, a hang-up is to be ignored.
        numbers = [n for n in _SIGNALS if (n, signal.getsignal(n)) != (signal.SIGHUP, signal.SIG_IGN)]
        on_main_thread = threading.current_thread() is threading.main_thread()
        self._earlier = {number: signal.getsignal(number) for number in numbers if on_main_thread}

    def __enter__(self) -> Self:
        self.listen()
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._earlier.items():
            signal.signal(number, handler)

    def listen(self) -> None:
        for number in self._earlier:
            signal.signal(number, self._request)

    def check(self) -> None:
        if self.requested:
            raise Interrupted

    def _request(self, *_: object) -> None:
        self.requested = True
