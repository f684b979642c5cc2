"""A broker or an application that the run starts, watches and stops."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from tutti.dispatch import keeper
from tutti.language.source import printable

_LAST_WORDS = 200  # characters
_LAST_LINES = 12
_FROM_OUTSIDE = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)  # an operator, or the lack of memory


class ManagedProcess:
    def __init__(
        self,
        title: str,
        command: Sequence[str],
        log: Path,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
        secret: str | None = None,  # a pattern
    ) -> None:
        self._title = title
        self._log = log
        self._ending: str | None = None
        self._logged = log.stat().st_size if log.is_file() else 0  # by its earlier lives
        self.crashed = False  # whether its ending was its own doing
        # In a session of its own, Ctrl-C does not reach it: the run stops its scenarios first.
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", keeper.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(environment or {})},
            start_new_session=True,
            encoding="utf-8",
        )
        self.pid = self._keeper.pid
        order = {"command": list(command), "log": str(log.absolute()), "secret": secret}
        print(json.dumps(order), file=self._keeper.stdin, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._keeper.communicate(timeout=3 * keeper.GRACE_S)

    def ending(self) -> str | None:
        """One sentence on how it ended; None while it runs."""
        if self._ending is None and self._keeper.poll() is not None and self._keeper.stdout is not None:
            said = self._keeper.stdout.read().strip()
            if found := re.match(r"(exited with status|was killed by signal) (\d+)", said):
                self.crashed = int(found[2]) - 128 * (found[1][0] == "e") not in _FROM_OUTSIDE  # as a shell tells it
            self._ending = f"{self._title} {said or 'was stopped from outside'}"
            if lines := self.last_lines():
                self._ending += f' after printing "{lines[-1]}" (see {self._log})'
        return self._ending

    def last_lines(self) -> list[str]:
        with contextlib.suppress(OSError), self._log.open("rb") as file:
            size = self._log.stat().st_size
            file.seek(max(0, size - 4096, self._logged * (self._logged <= size)))
            lines = file.read().decode(errors="replace").strip().splitlines()
            return [printable(line)[:_LAST_WORDS] for line in lines[-_LAST_LINES:]]
        return []
