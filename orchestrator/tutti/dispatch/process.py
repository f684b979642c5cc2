"""A broker or an application that the run starts, watches and stops."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from tutti.dispatch import keeper
from tutti.language.source import printable

_LAST_WORDS = 200  # characters


class ManagedProcess:
    def __init__(
        self,
        title: str,
        command: Sequence[str],
        log: Path,
        folder: Path | None = None,
        environment: Mapping[str, str] | None = None,
        secrets: Sequence[str] = (),
    ) -> None:
        self._title = title
        self._log = log
        self._ending: str | None = None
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
        order = {"command": list(command), "log": str(log.absolute()), "secrets": list(secrets)}
        print(json.dumps(order), file=self._keeper.stdin, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._keeper.communicate(timeout=3 * keeper.GRACE_S)

    def ending(self) -> str | None:
        """One sentence on how it ended; None while it runs."""
        if self._ending is None and self._keeper.poll() is not None and self._keeper.stdout is not None:
            self._ending = f"{self._title} {self._keeper.stdout.read().strip() or 'was stopped from outside'}"
            if words := self._last_words():
                self._ending += f' after printing "{words}" (see {self._log})'
        return self._ending

    def _last_words(self) -> str:
        with contextlib.suppress(OSError), self._log.open("rb") as file:
            file.seek(max(0, self._log.stat().st_size - 4096))
            return printable(file.read().decode(errors="replace").strip().rpartition("\n")[2])[:_LAST_WORDS]
        return ""
