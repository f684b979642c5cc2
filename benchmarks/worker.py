"""What a Memo event costs the workers, replies and judging included, beside the release and beside Locust."""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from statistics import median

import psutil

from benchmarks import sensors
from benchmarks.measuring import heading, memo_suite, row
from benchmarks.release import release
from benchmarks.sensors import LOCUST
from tutti.dispatch.broker import find_mosquitto, free_port, private_broker

USERS, ROUNDS = 1500, 3  # about as many as the release holds
FULL = 4000  # a worker that never waits keeps its caches, so an event costs it less
SETTLED_S, MEASURED_S = 15, 12


def reading(run: psutil.Process, folder: Path) -> tuple[float, int]:
    """The CPU that the workers' processes have used, and the events that they have reported."""
    workers = [each for each in run.children(recursive=True) if each.name().startswith("ray::Worker")]
    with closing(sqlite3.connect(folder / "run.sqlite")) as store:
        summary = json.loads(store.execute("SELECT summary FROM run").fetchone()[0])
    return sum(sum(each.cpu_times()[:2]) for each in workers), summary["events_sent"]


def tutti_s(suite: Path, environment: Mapping[str, str] | None, users: int = USERS) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = "--duration", "10m", "--concurrency", str(users), "--seed", "1", "--out", folder
        command = [sys.executable, "-m", "tutti", "run", str(suite), *options]
        with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            try:
                time.sleep(SETTLED_S)
                cpu_s, events = reading(run, Path(folder))
                time.sleep(MEASURED_S)
                later_s, more = reading(run, Path(folder))
            finally:
                run.terminate()
    return (later_s - cpu_s) / (more - events)


def locust_s() -> float:
    port, devices, seconds = free_port(), sensors.LADDERS[LOCUST][0], sensors.SECONDS - sensors.BRIEF_S
    with (
        tempfile.TemporaryDirectory() as folder,
        private_broker(find_mosquitto(), port, Path(folder) / "log", lambda: None),
    ):
        long_s, brief_s = (
            sensors.measure(LOCUST, devices, each, port)[0] for each in (sensors.SECONDS, sensors.BRIEF_S)
        )
    return (long_s - brief_s) / (devices * 10 * seconds)


def main() -> None:
    with memo_suite() as suite, release() as released:
        rounds = [
            (tutti_s(suite, None), tutti_s(suite, released), locust_s(), tutti_s(suite, None, FULL))
            for _ in range(ROUNDS)
        ]
    heading("", "CPU an event", "Range", "Tutti takes, of that")
    names = "Tutti", "Tutti 0.1.0", f"{LOCUST}, only publishing", f"Tutti, asked for {FULL:,} users"
    for name, costs_s in zip(names, zip(*rounds, strict=True), strict=True):
        share = median(ours[0] / theirs_s for ours, theirs_s in zip(rounds, costs_s, strict=True))
        row(
            name,
            f"{median(costs_s) * 1e6:.0f} µs",
            f"{min(costs_s) * 1e6:.0f} to {max(costs_s) * 1e6:.0f}",
            f"{share:.0%}",
        )


if __name__ == "__main__":
    main()
