"""Runs one command for the orchestrator, and ends it, with all that it started, when the orchestrator is gone.

The orchestrator holds the other end of standard input. That closes however the orchestrator ends, `kill -9`
included. The keeper also writes the command's output to a bounded log, without the run's secrets, and
says on its own standard output how the command ended.
"""

import codecs
import contextlib
import json
import logging.handlers
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO

import psutil

GRACE_S = 3.0
_LOG_BYTES = 16 << 20
_LINE_BYTES = 1 << 16
_HELD = 8192  # characters


def _copy_output(output: IO[bytes], log: logging.Handler, secret: str | None) -> None:
    """A long line is written in pieces. The end of each waits for the next, as a secret may lie across both."""
    held, decoder = "", codecs.getincrementaldecoder("utf-8")("replace")
    while (chunk := output.readline(_LINE_BYTES)) or held:
        line, held = held + decoder.decode(chunk).rstrip("\r\n"), ""
        if secret and len(chunk) == _LINE_BYTES and not chunk.endswith(b"\n"):
            across = (each.start() for each in re.finditer(secret, line) if each.end() > len(line) - _HELD)
            cut = min(len(line) - _HELD, next(across, len(line)))
            line, held = line[:cut], line[cut:]
        log.handle(logging.makeLogRecord({"msg": re.sub(secret, "[secret]", line) if secret else line}))


def _signal_after(wait: Callable[[], object], over: threading.Event) -> None:
    wait()
    over.set()


def _end(child: subprocess.Popen[bytes], started: set[psutil.Process]) -> None:
    """The group holds most of them; `started` has those that left it."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        for process in started:
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(process.pid) != child.pid:
                    process.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_S)


def main() -> None:
    order = json.loads(sys.stdin.readline())
    log = logging.handlers.RotatingFileHandler(order["log"], maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
    try:
        child = subprocess.Popen(
            order["command"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
    except (OSError, ValueError) as error:
        print(f"could not be started: {getattr(error, 'strerror', error)}: {order['command'][0]}", flush=True)
        return
    copying = threading.Thread(target=_copy_output, args=(child.stdout, log, order["secret"]), daemon=True)
    copying.start()
    over = threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: over.set())
    for wait in (lambda: os.read(0, 1), child.wait):
        threading.Thread(target=_signal_after, args=(wait, over), daemon=True).start()
    started: set[psutil.Process] = set()
    while True:
        done = over.wait(1.0)
        started = {each for each in started if each.is_running()} | set(psutil.Process().children(recursive=True))
        if done:
            break
    status = child.returncode
    _end(child, started)
    copying.join(1.0)
    if status is not None:
        killed = f"was killed by signal {-status} ({signal.strsignal(-status)})" if status < 0 else ""
        print(killed or f"exited with status {status}", flush=True)


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        main()
