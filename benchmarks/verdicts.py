"""Whether a correct Memo is ever blamed, on an idle machine and a busy one, and how soon a hopeless run ends."""

import getpass
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.measuring import MEMO, Outcome, heading, memo_suite, row, tutti
from tutti.dispatch.broker import find_mosquitto, free_port, listening


@contextmanager
def running(*command: object) -> Iterator[None]:
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def busy(processes: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(processes):
            stack.enter_context(running(sys.executable, "-c", "while True: pass"))
        yield


@contextmanager
def broker_with_no_users() -> Iterator[int]:
    with tempfile.TemporaryDirectory() as folder:
        port, users, config = free_port(), Path(folder) / "users", Path(folder) / "mosquitto.conf"
        users.touch()
        config.write_text(f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\npassword_file {users}\n")
        with running(find_mosquitto(), "-c", config):
            while not listening(port):
                time.sleep(0.05)
            yield port


def report_run(name: str, outcome: Outcome) -> None:
    summary, counts = outcome.summary, outcome.summary["scenarios"]
    figures = (f"{counts[verdict]:,}" for verdict in ("passed", "failed", "inconclusive", "retried"))
    lateness = f"{summary['lateness_ms']['p99']:.1f} ms"
    row(name, *figures, f"{summary['peak_concurrency']:,}", lateness, f"{outcome.wall_s:.0f} s")


def report_ending(name: str, outcome: Outcome) -> None:
    row(name, outcome.status, f"{outcome.wall_s:.1f} s")
    print(f"    {outcome.stderr.splitlines()[-1]}", file=sys.stderr)


def main() -> None:
    heading("Run", "Passed", "Failed", "Inconclusive", "Retried", "Peak at once", "Lateness p99", "Time")
    report_run("The demo, on the embedded broker", tutti("demo", "--broker", "embedded", "--json"))
    for each_core in (0, 1, 4):
        with busy(each_core * (os.cpu_count() or 1)):
            name = f"Mosquitto, {each_core or 'no'} busy process{'es' * (each_core != 1)} a core"
            report_run(name, tutti("demo", "--scenarios", 2000, "--json"))

    heading("Cause", "Exit status", "Time")
    with memo_suite(command=None) as suite:
        report_ending("No application", tutti("run", suite))
    with memo_suite(command=f"timeout 8 {{python}} '{MEMO / 'memo.py'}'") as suite:
        report_ending("The application dies after 8 s", tutti("run", suite, "--scenarios", 2000))
    with broker_with_no_users() as port:
        report_ending("A refused password", tutti("demo", "--broker", f"mqtt://someone:wrong@127.0.0.1:{port}"))
    report_ending("A closed port", tutti("demo", "--broker", f"mqtt://127.0.0.1:{free_port()}"))


if __name__ == "__main__":
    main()
