"""Starts `tutti` by forking a process that has already imported it, which saves each command a second of CPU.

A command is still a process of its own, with its folder, environment, streams, session, signals and exit status.
What Python or a library reads only as it starts, such as PYTHONHASHSEED, stays as the server had it.
"""

import atexit
import gc
import json
import os
import runpy
import subprocess
import sys
import threading
from importlib import import_module

import psutil

# Not Ray, which reads its settings as it is imported.
_PRELOADED = (
    "tutti.cli",
    "tutti.cli.run_options",
    "tutti.design.request",
    "tutti.language.importing.conversion",
    "tutti.previewing.messages",
    "tutti.previewing.odds",
    "tutti.runs.replay",
    "tutti.runs.resume",
    "tutti.runs.shrink",
    "tutti.runs.start",
    "tutti.simulating.devices",
    "tutti.simulating.sending",
)
_exit_with = []


class ForkServer:
    def __init__(self, log):
        self._log, self._lock = log, threading.Lock()
        with log.open("w") as errors:
            self._server = subprocess.Popen(
                [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.communicate()

    def start(self, arguments, folder, stdout, stderr):
        order = {"arguments": arguments, "folder": str(folder), "outputs": [str(stdout), str(stderr)]}
        return Forked(self, self.ask(order | {"environment": dict(os.environ)}))

    def ask(self, question):
        with self._lock:
            self._server.stdin.write(json.dumps(question).encode() + b"\n")
            self._server.stdin.flush()
            answer = self._server.stdout.readline()
        assert answer, self._log.read_text()
        return json.loads(answer)


class Forked(psutil.Process):
    """Has the `poll` and `returncode` of a `psutil.Popen`. Only its parent, the server, can learn how it ended."""

    def __init__(self, server, pid):
        super().__init__(pid)
        self._server, self.returncode = server, None

    def poll(self):
        if self.returncode is None:
            self.returncode = self._server.ask({"status_of": self.pid})
        return self.returncode


def _serve():
    """Returns an order in the process that was forked for it, and None in the server, when its input ends."""
    for question in map(json.loads, sys.stdin):
        if "status_of" in question:
            ended, status = os.waitpid(question["status_of"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        elif (answer := os.fork()) == 0:
            return question
        print(json.dumps(answer), flush=True)
    return None


def _become_tutti(arguments, folder, outputs, environment):
    os.setsid()
    for number, path in enumerate([os.devnull, *outputs]):
        os.dup2(opened := os.open(path, os.O_WRONLY if number else os.O_RDONLY), number)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    sys.path.insert(0, folder)  # as `python -m` does
    try:
        runpy.run_module("tutti", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        _exit_with.append(int(ending.code or 0))


def _skip_teardown():
    """The last exit handler. To take the server's modules apart would cost more than most commands do."""
    if _exit_with:
        gc.collect()  # closes what the command left open
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(*_exit_with)


def _warm_up():
    """The model's lexers, the suite's validator and the report's templates are compiled when they are first used."""
    for name in _PRELOADED:
        import_module(name)
    from tutti import bundled
    from tutti.results.html import PAGES
    from tutti.suite.loading import load_suite

    load_suite(bundled.example("memo"))
    for name in PAGES.list_templates(["j2", "css"]):
        PAGES.get_template(name)
    assert "ray" not in sys.modules
    gc.freeze()  # or each command's collector would touch, and so copy, every page


if __name__ == "__main__":
    atexit.register(_skip_teardown)
    _warm_up()
    if order := _serve():
        _become_tutti(**order)
