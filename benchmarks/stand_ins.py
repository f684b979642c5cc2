"""The measurements of `benchmarks.orchestrator`, each in a process of its own. They run on the release's code too.

Usage: python -m benchmarks.stand_ins {sample,carry,serve} FOLDER
"""

import asyncio
import io
import json
import pickle
import sys
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.measuring import memo_suite
from tutti.cli import app
from tutti.dispatch import executors
from tutti.dispatch.run import Run

WORKERS, HELD, EVENTS_PER_S, ENDED_PER_S = 1000, 4000, 6000, 450
_SETTLED_S, _SECONDS = 10, 30
_ACTORS, _CALLS = 4, 1000  # to each
_SAMPLE_FILE = "sample.pickle"


@dataclass
class Sample:
    orders: Any
    report: Any  # whose sums are those of a full worker's second
    result: Any


def _run(out: Path, *options: object) -> dict[str, Any]:
    with memo_suite() as suite, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), suppress(SystemExit):
        app(list(map(str, ("run", suite, "--local", "--no-shrink", "--out", out, *options))), standalone_mode=False)
    return dict(json.loads((out / "summary.json").read_bytes()))


def _sums_field(report: Any) -> str:
    return "digest" if hasattr(report, "digest") else "sums"  # the release has the first


def _sums(report: Any) -> Any:
    return getattr(report, _sums_field(report))


def _read_sample(folder: Path) -> Sample:
    return Sample(*pickle.loads((folder / _SAMPLE_FILE).read_bytes()))


def sample(folder: Path) -> dict[str, float]:
    """Keeps what a real worker reports of as many of Memo's events as a full one sends in a second."""
    exchange, kept, results = executors._LocalWorker.exchange, list[Any](), list[Any]()

    async def overhear(worker: Any, orders: Any) -> Any:
        report = await exchange(worker, orders)
        results.extend(result for result in report.results if result.verdict == "passed")
        if orders.elapsed_s > _SETTLED_S and not kept:
            kept.extend((orders, type(report)()))
        if kept and _sums(kept[1]).lateness.count() < EVENTS_PER_S:
            _sums(kept[1]).merge(_sums(report))
        return report

    with patch.object(executors._LocalWorker, "exchange", overhear):
        _run(folder / "sampled", "--concurrency", 1000, "--duration", f"{2 * _SETTLED_S}s")
    (folder / _SAMPLE_FILE).write_bytes(pickle.dumps((*kept, results[0])))
    return {"events": _sums(kept[1]).lateness.count()}


def carry(folder: Path) -> dict[str, float]:
    """Orders go to real Ray actors, and a report's bytes come back, as often as from all the workers together."""
    sampled = _read_sample(folder)
    data = pickle.dumps(replace(sampled.report, passed=list(range(WORKERS * HELD))[-ENDED_PER_S:]))
    pause_s = _ACTORS / WORKERS

    class Worker:
        async def exchange(self, orders: object) -> bytes:
            await asyncio.sleep(pause_s)
            return data

    async def call(actor: executors.RayWorker, times: int) -> None:
        for _ in range(times):
            await actor.exchange(sampled.orders)

    async def measure() -> float:
        actors = [executors.RayWorker(Worker, in_cluster=False) for _ in range(_ACTORS)]
        await asyncio.gather(*(actor.arrive() for actor in actors))
        await asyncio.gather(*(call(actor, _CALLS // 10) for actor in actors))
        began_s = time.process_time()
        await asyncio.gather(*(call(actor, _CALLS) for actor in actors))
        spent_s = time.process_time() - began_s
        for actor in actors:
            actor.dismiss()
        return spent_s / (_ACTORS * _CALLS)

    with executors.on_ray(None, _ACTORS, folder / "ray.log"):
        return {"report_s": asyncio.run(measure()), "bytes": len(data)}


class Crowd:
    """What all the stand-ins share, and what they have spent and done."""

    def __init__(self, sampled: Sample) -> None:
        self.sums = pickle.dumps(_sums(sampled.report))
        self.field = _sums_field(sampled.report)
        self.report = replace(sampled.report, **{self.field: None})
        self.doubt = replace(sampled.result, verdict=type(sampled.result.verdict)("inconclusive"), cause="lateness")
        self.random = np.random.default_rng(1)
        self.spent_s, self.reports, self.passed = 0.0, 0, 0


class StandIn:
    """Ends the scenarios that it holds in a random order. One of those in each report is inconclusive."""

    def __init__(self, crowd: Crowd) -> None:
        self._crowd = crowd
        self._held = np.zeros(0, np.int64)

    async def arrive(self) -> tuple[None, None]:
        return None, None

    async def open(self, brief: object) -> None:
        pass

    async def close(self) -> None:
        pass

    def dismiss(self) -> None:
        pass

    async def exchange(self, orders: Any) -> Any:
        crowd = self._crowd
        await asyncio.sleep(orders.report_after_s * (1 if len(self._held) else crowd.random.random()))
        began_s = time.thread_time()
        data = pickle.dumps(self._play(orders))
        crowd.spent_s, crowd.reports = crowd.spent_s + time.thread_time() - began_s, crowd.reports + 1
        return replace(pickle.loads(data), **{crowd.field: pickle.loads(crowd.sums)})

    def _play(self, orders: Any) -> Any:
        crowd, again = self._crowd, np.array([job.scenario for job in orders.again], np.int64)
        held = np.concatenate((self._held, np.arange(orders.fresh.start, orders.fresh.stop), again))
        goes_on = orders.phase.name == "RUN" and len(held) > ENDED_PER_S
        places = crowd.random.choice(len(held), ENDED_PER_S if goes_on else len(held), replace=False)
        passed, self._held = held[places].tolist(), np.delete(held, places)
        doubts = [replace(crowd.doubt, job=crowd.doubt.job._replace(scenario=passed.pop()))] if goes_on else []
        crowd.passed, active = crowd.passed + len(passed), len(self._held)
        return replace(crowd.report, results=doubts, passed=passed, room=HELD - active, active=active, peak=len(held))


def serve(folder: Path) -> dict[str, float]:
    """A whole run, in which only the workers are not real. What they spend on making their reports is left out."""
    crowd, record, readings = Crowd(_read_sample(folder)), Run.record, list[tuple[float, float, int]]()

    def note(run: Run, batch: Any) -> None:
        record(run, batch)
        if _SETTLED_S < batch.at_s < _SECONDS and (not readings or batch.at_s > readings[-1][0] + 0.1):
            readings.append((batch.at_s, time.process_time() - crowd.spent_s, crowd.reports))

    with (
        patch.object(Run, "record", note),
        patch.object(executors.InProcess, "hire", lambda _: StandIn(crowd)),
        patch("tutti.dispatch.plan._concurrency", return_value=(WORKERS * HELD, ())),  # above the command line's limit
    ):
        summary = _run(folder / "served", "--workers", WORKERS, "--duration", f"{_SECONDS}s")
    if (counted := summary["scenarios"]["passed"]) != crowd.passed:
        raise SystemExit(f"{crowd.passed:,} scenarios passed, but the summary has {counted:,}")
    wall_s, cpu_s, reports = (last - first for first, last in zip(readings[0], readings[-1], strict=True))
    return {"report_s": cpu_s / reports, "core": cpu_s / wall_s, "reports_per_s": reports / wall_s}


if __name__ == "__main__":
    print(json.dumps({"sample": sample, "carry": carry, "serve": serve}[sys.argv[1]](Path(sys.argv[2]))))
