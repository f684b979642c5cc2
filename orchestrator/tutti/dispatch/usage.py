"""The managed applications' memory, and how long they were ready to run but got no CPU, which Linux counts."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

_FRESH_S = 0.01
_FAMILY_EVERY_S = 1.0


@dataclass(slots=True)
class _Thread:
    ran_s: float
    counted_s: float


def lost_s(waits_s: Sequence[float], ran_s: float, elapsed_s: float, cores: int) -> float:
    """How much of that time others cost the application. Its threads' waits for each other are its own doing.

    With the machine to itself it would have run for at most as much longer as it waited, and as the cores had left.
    """
    denied_s = min(sum(waits_s), cores * elapsed_s - ran_s)
    if denied_s <= 0:
        return 0.0
    # The kernel adds a wait when it ends, so one can be longer than the time since the last reading.
    return min(sum(waits_s), max(elapsed_s, *waits_s) * denied_s / (ran_s + denied_s))


def _contents(path: str) -> bytes:
    """A `Path` interns its parts. Done this often, that makes Python enlarge its table of them by megabytes."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.read()


class Usage:
    def __init__(self, pids: Sequence[int]) -> None:
        self._roots = pids
        self._is_measured = bool(pids) and Path("/proc/self/schedstat").exists()
        self._family: list[int] = []
        self._family_s = self._read_s = 0.0
        self._threads: dict[str, _Thread] = {}
        self._total_s = 0.0
        self._cores: set[int] = set()  # that it may run on

    def cpu_wait_s(self) -> float | None:
        """None if there is nothing to measure, or no way to."""
        if not self._is_measured:
            return None
        now_s = time.monotonic()
        if now_s - self._read_s > _FRESH_S:
            elapsed_s, earlier = now_s - self._read_s, self._threads
            self._threads, self._read_s = dict(self._read(elapsed_s)), now_s
            spent = [(now, earlier[name]) for name, now in self._threads.items() if name in earlier]
            waits_s = [now.counted_s - then.counted_s for now, then in spent]
            ran_s = sum(now.ran_s - then.ran_s for now, then in spent)
            self._total_s += lost_s(waits_s, ran_s, elapsed_s, len(self._cores))
        return self._total_s

    def memory_bytes(self) -> int | None:
        """Of the same processes, resident."""
        total = 0
        for pid in self._members():
            with contextlib.suppress(psutil.Error):
                total += psutil.Process(pid).memory_info().rss
        return total or None

    def _members(self) -> list[int]:
        """Finding them takes a look at every process of the machine."""
        if (now_s := time.monotonic()) - self._family_s > _FAMILY_EVERY_S:
            self._family, self._family_s = list(self._descendants()), now_s
        return self._family

    def _descendants(self) -> Iterator[int]:
        for pid in self._roots:
            with contextlib.suppress(psutil.Error):
                yield from (child.pid for child in psutil.Process(pid).children(recursive=True))

    def _read(self, elapsed_s: float) -> Iterator[tuple[str, _Thread]]:
        self._cores = set()
        for pid in self._members():
            with contextlib.suppress(OSError):
                self._cores |= os.sched_getaffinity(pid)
                for entry in list(os.scandir(f"/proc/{pid}/task")):
                    with contextlib.suppress(OSError, ValueError):  # a thread may end while it is read
                        yield entry.path, self._update(entry.path, elapsed_s)

    def _update(self, folder: str, elapsed_s: float) -> _Thread:
        ran_s, waited_s, _ = (int(figure) / 1e9 for figure in _contents(f"{folder}/schedstat").split())
        thread = self._threads.get(folder) or _Thread(-1.0, waited_s)
        # The kernel adds a wait only when it ends, and a starved thread's may not have.
        if ran_s == thread.ran_s and _contents(f"{folder}/stat").rpartition(b")")[2].split()[0] == b"R":
            waited_s = thread.counted_s + elapsed_s
        return _Thread(ran_s, max(waited_s, thread.counted_s))
