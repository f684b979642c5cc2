"""The orchestrator's CPU for each report and each result, and so how many workers it can serve.

The orchestrator is the real one, with its store and log, and its workers are real Ray actors. They play nothing: each
answers with what a real worker summed up in a second of Memo, so that two cores can stand for a large cluster.
"""

import asyncio
import io
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from unittest.mock import patch

from benchmarks.measuring import MEMO, heading, row
from tutti.cli import app
from tutti.dispatch import executors
from tutti.dispatch.run import Run
from tutti.results.batch import Batch
from tutti_agents.runtime.messages import Brief, Orders, Report
from tutti_agents.totals.sums import Sums

WORKERS, REPORTS_PER_S = 4, 200
SETTLED_S, SECONDS = 8, 16
RESULTS_PER_WORKER_S = 250  # more than a full worker ends


def stand_in(sums: Sums) -> type:
    class Worker:
        async def open(self, brief: Brief) -> None: ...
        async def close(self) -> None: ...

        async def exchange(self, orders: Orders) -> Report:
            await asyncio.sleep(WORKERS / REPORTS_PER_S)
            return Report(passed=list(orders.fresh), sums=sums, room=orders.share)

    return Worker


def play(*options: object) -> tuple[float, int, int, Sums]:
    """From when the run has settled: the CPU of this process, reports, results, and the sums of one second."""
    record, readings, sums = Run.record, [], Sums()

    def note(self: Run, batch: Batch) -> None:
        record(self, batch)
        if SETTLED_S < batch.at_s < SECONDS:
            readings.append((time.process_time(), len(batch.report.passed)))
            if batch.at_s > SECONDS - 1 and "--local" in options:
                sums.merge(batch.report.sums)

    with tempfile.TemporaryDirectory() as folder, patch.object(Run, "record", note):
        arguments = "run", MEMO, "--duration", f"{SECONDS}s", "--out", folder, *options
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            app(list(map(str, arguments)), standalone_mode=False)
    return readings[-1][0] - readings[0][0], len(readings) - 1, sum(count for _, count in readings[1:]), sums


def cost(sums: Sums, results: int) -> tuple[float, float]:
    """Of a report, and the results in it."""
    hire = partial(executors.RayWorker, stand_in(sums), in_cluster=False)
    with patch.object(executors.OnRay, "hire", staticmethod(hire)):
        cpu_s, reports, ended, _ = play("--workers", WORKERS, "--concurrency", WORKERS * results)
    return cpu_s / reports, ended / reports


def main() -> None:
    sums = play("--local", "--concurrency", 1500)[3]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # Ray starts only once in a process
        costs_s = list(pool.map(partial(cost, sums), (1, 1000)))
    (few_s, few), (many_s, many) = costs_s
    result_s = (many_s - few_s) / (many - few)
    worker_s = few_s + RESULTS_PER_WORKER_S * result_s  # in a large cluster, each reports once a second
    heading("CPU a report", "CPU a result", "Workers that fill one core")
    row(f"{few_s * 1e6:,.0f} µs", f"{result_s * 1e6:.2f} µs", f"{1 / worker_s:,.0f}")


if __name__ == "__main__":
    main()
