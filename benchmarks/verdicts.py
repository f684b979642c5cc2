"""Whether a correct Memo is ever blamed, on an idle machine and a busy one, and how soon a hopeless run ends."""

import getpass
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.measuring import MEMO, Outcome, heading, memo_suite, row, tutti
from benchmarks.stormy import MODEL, OWN_FORMATS
from tutti.dispatch.broker import find_mosquitto, free_port, listening

BUSY_EACH_CORE = 4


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
    print(*(f"    {count}: {cause}\n" for cause, count in summary["inconclusive_causes"].items()), file=sys.stderr)
    print(*(f"    {each['message']}\n" for each in summary["findings"]), file=sys.stderr, end="")
    row(name, summary["verdict"], *figures, f"{summary['peak_concurrency']:,}", lateness, f"{outcome.wall_s:.0f} s")


def report_ending(name: str, outcome: Outcome) -> None:
    row(name, outcome.status, f"{outcome.wall_s:.1f} s")
    print(f"    {outcome.stderr.splitlines()[-1]}", file=sys.stderr)


@contextmanager
def fuser_suite(fuses_by: str, *, is_own: bool) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["env", "-C", str(Path(__file__).parents[1]), "{python}", "-m", "benchmarks.fuser", fuses_by]
        tables = ['model = "model.ttt"', f'run.fuses_by = "{fuses_by}"', f"app.it.command = {json.dumps(command)}"]
        tables += ['wire.ready.tasks = ["ask"]', OWN_FORMATS] * is_own
        (Path(folder) / "model.ttt").write_text(MODEL.replace("(1..3)", "(4..12)"), encoding="utf-8")
        (Path(folder) / "tutti.toml").write_text("\n".join(tables), encoding="utf-8")
        yield Path(folder)


def on_a_busy_machine() -> None:
    options = "--scenarios", 2000, "--concurrency", 200, "--json"
    with busy(BUSY_EACH_CORE * (os.cpu_count() or 1)):
        report_run("Memo", tutti("demo", *options))
        report_run("Memo, in the procedural style", tutti("run", MEMO.with_name("memo-procedural"), *options))
        for is_own, fuses_by in ((False, "arrival"), (True, "arrival"), (True, "timestamp")):
            with fuser_suite(fuses_by, is_own=is_own) as suite:
                name = f"{'Its own formats' if is_own else 'Native'}, fusing by {fuses_by}"
                report_run(name, tutti("run", suite, *options))
        report_run("The cockpit, with 500 cars at once", tutti("run", MEMO.with_name("cockpit"), "--json"))


def main() -> None:
    heading("Run", "Verdict", "Passed", "Failed", "Inconclusive", "Retried", "Peak at once", "Lateness p99", "Time")
    report_run("Idle: the demo, on the embedded broker", tutti("demo", "--broker", "embedded", "--json"))
    on_a_busy_machine()

    heading("Cause", "Exit status", "Time")
    with memo_suite(command=None) as suite:
        report_ending("No application", tutti("run", suite))
    with memo_suite(command=f"timeout --preserve-status 8 {{python}} '{MEMO / 'memo.py'}'") as suite:
        report_ending("The application is stopped after 8 s", tutti("run", suite, "--scenarios", 2000))
    with broker_with_no_users() as port:
        report_ending("A refused password", tutti("demo", "--broker", f"mqtt://someone:wrong@127.0.0.1:{port}"))
    report_ending("A closed port", tutti("demo", "--broker", f"mqtt://127.0.0.1:{free_port()}"))


if __name__ == "__main__":
    main()
