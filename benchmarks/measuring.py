"""Runs `tutti` as a user would, and prints Markdown tables."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import psutil

from tutti.results.store import read_store
from tutti.results.timeline import Interval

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


@dataclass(frozen=True)
class Reading:
    """Of the orchestrator and the workers together."""

    at_s: float
    memory_bytes: int
    descriptors: int


def watched(*arguments: object, every_s: float = 1.0) -> tuple[dict[str, Any], list[Reading], list[Interval], int]:
    """A run's summary, what it used as it went, its intervals, and the bytes in its folder."""
    command, readings = [sys.executable, "-m", "tutti", *map(str, arguments), "--out", "out"], []
    with tempfile.TemporaryDirectory() as folder:
        began_s, run = time.monotonic(), psutil.Popen(command, cwd=folder, stdout=DEVNULL, stderr=DEVNULL)
        while run.poll() is None:
            with suppress(psutil.Error):
                ours = [run, *(each for each in run.children(recursive=True) if each.name().startswith("ray::Worker"))]
                used = sum(each.memory_info().rss for each in ours), sum(each.num_fds() for each in ours)
                readings += [Reading(time.monotonic() - began_s, *used)] * (len(ours) > 1)
            time.sleep(every_s)
        out = Path(folder) / "out"
        size = sum(file.stat().st_size for file in out.iterdir())
        return json.loads((out / "summary.json").read_bytes()), readings, read_store(out).timeline.intervals, size


@contextmanager
def memo_suite(
    tables: str = "", command: str | None = f"{{python}} '{MEMO / 'memo.py'}'", think: str | None = None
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        model = (MEMO / "memo.ttt").read_text(encoding="utf-8")
        model = re.sub(r"(?m)^think [^;]+", f"think {think}", model) if think else model
        (Path(folder) / "memo.ttt").write_text(model, encoding="utf-8")
        application = "" if command is None else f"app.memo.command = {json.dumps(command)}"
        text = f"model = 'memo.ttt'\nrun.max_steps = 30\n{application}\n{tables}\n"
        (Path(folder) / "tutti.toml").write_text(text, encoding="utf-8")
        yield Path(folder)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
