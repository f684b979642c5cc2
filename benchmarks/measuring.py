"""Runs `tutti` as a user would, and prints Markdown tables."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MEMO = Path(__file__).parents[1] / "examples" / "memo"


@dataclass(frozen=True)
class Outcome:
    status: int
    wall_s: float
    stdout: str
    stderr: str

    @property
    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self.stdout))


def tutti(*arguments: object, environment: Mapping[str, str] | None = None) -> Outcome:
    command = [sys.executable, "-m", "tutti", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder:
        began_s = time.monotonic()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    return Outcome(done.returncode, time.monotonic() - began_s, done.stdout, done.stderr)


@contextmanager
def memo_suite(tables: str = "", command: str | None = f"{{python}} '{MEMO / 'memo.py'}'") -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        application = "" if command is None else f"app.memo.command = {json.dumps(command)}"
        text = f"model = {json.dumps(str(MEMO / 'memo.ttt'))}\nrun.max_steps = 30\n{application}\n{tables}\n"
        (Path(folder) / "tutti.toml").write_text(text, encoding="utf-8")
        yield Path(folder)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
