"""Runs `tutti` as a user does, and keeps track of every process that it starts."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil

from tests.rig import needs

PYTHON = os.environ.get("TUTTI_TEST_PYTHON", sys.executable)  # whose Tutti a slow test runs
ECHO_APP = Path(__file__).with_name("echo_app.py")
ECHO_MODEL = """
deadline 20s;
think 5ms..20ms;
interaction a -> a;
interaction b -> b;
interaction c -> c;
task Main = ((a >> [b]) ||| (b [] c))(1..2);
"""
VIRTUAL_ECHO = """
import json

async def serve(client, now):
    sessions = {}
    await client.subscribe("tutti/+/+/in/+")
    async for message in client.messages:
        event = json.loads(message.payload)
        name, data = event["name"], event["data"]
        number, earlier = sessions.setdefault(event["session"], (len(sessions), []))
        if name == "start" or (name != "stop" and (ANSWERS)):
            reply = {"output": name.replace("start", "ready"), **data}
            await client.publish(message.topic.value.rsplit("/", 2)[0] + "/out", json.dumps(reply))
        earlier.append(name)
"""
_SEARCHING_SHARE = 0.02  # of a core; Ray has hundreds of threads to look through
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


def _start_cold(command, environment, folder, stdout, stderr):
    with stdout.open("w") as out, stderr.open("w") as err:
        return psutil.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            env={**os.environ, **environment},
            start_new_session=True,
        )


def _descendants(process):
    """Linux lists each thread's children, where psutil reads the state of every process on the machine."""
    if not _LISTS_CHILDREN:
        return process.children(recursive=True)
    found = []
    with contextlib.suppress(OSError):  # a process or a thread may end at any moment
        for thread in Path(f"/proc/{process.pid}/task").iterdir():
            with contextlib.suppress(OSError, psutil.Error):
                for pid in (thread / "children").read_text().split():
                    found += [child := psutil.Process(int(pid)), *_descendants(child)]
    return found


class Running:
    def __init__(self, start, folder):
        self.folder = folder
        number = len(list(folder.glob("stdout-*")))
        self._paths = [folder / f"{name}-{number}" for name in ("stdout", "stderr")]
        for path in self._paths:
            path.touch()
        self.process = start(folder, *self._paths)
        self.family, self._next_search_s = set(), 0.0

    @property
    def stdout(self):
        return self._paths[0].read_text()

    @property
    def stderr(self):
        return self._paths[1].read_text()

    @property
    def json(self):
        return json.loads(self.stdout)

    def _find_family(self):
        began_s = time.thread_time()
        with contextlib.suppress(psutil.Error):
            self.family.update(_descendants(self.process))
        self._next_search_s = time.monotonic() + (time.thread_time() - began_s) / _SEARCHING_SHARE

    def _ended(self):
        if time.monotonic() >= self._next_search_s:
            self._find_family()
        return self.process.poll() is not None

    def until(self, condition):
        needs.eventually(lambda: self._ended() or condition(), 300)
        assert condition(), self.stderr
        return self

    def until_results(self):
        return self.until(lambda: rows(self.folder / "out", "SELECT 1 FROM scenarios"))

    def wait(self):
        needs.eventually(self._ended, 500)
        self.status = self.process.returncode
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def survivors(self):
        alive = []
        for process in self.family:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        return alive

    def member(self, word):
        """The process that it started whose command line has this word."""
        self._find_family()
        return next(process for process in self.survivors() if word in " ".join(process.cmdline()))


def rows(folder, query):
    with (
        contextlib.suppress(sqlite3.OperationalError),  # not there yet
        contextlib.closing(sqlite3.connect(f"file:{folder / 'run.sqlite'}?mode=ro", uri=True)) as database,
    ):
        return database.execute(query).fetchall()
    return []


class Tutti:
    """A command is forked from the server, if there is one, unless it has a `prefix` or an environment of its own."""

    def __init__(self, folder, server=None):
        self.folder = folder
        self._server = server
        self._started = []

    def start(self, *arguments, prefix=(), **environment):
        words = list(map(str, arguments))
        if self._server is None or prefix or environment:
            start = partial(_start_cold, [*prefix, PYTHON, "-m", "tutti", *words], environment)
        else:
            start = partial(self._server.start, words)
        self._started.append(Running(start, self.folder))
        return self._started[-1]

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def beside(self, *command):
        """Another program, which ends with the test at the latest."""
        self._started.append(Running(partial(_start_cold, command, {}), self.folder))
        return self._started[-1].process

    def suite(self, model=ECHO_MODEL, tables="", app=""):
        """Writes a suite whose application answers each event with its name. `app=None` leaves it out."""
        (self.folder / "model.ttt").write_text(model, encoding="utf-8")
        if "ready_timeout" not in tables:
            tables = f'run.ready_timeout = "120s"\n{tables}'
        if "linger" not in tables:  # the end of a run waits for it
            tables = f'run.linger = "100ms"\n{tables}'
        if app is not None:
            tables += f"\n[app.echo]\ncommand = \"{{python}} '{ECHO_APP}' {app}\""
        (self.folder / "tutti.toml").write_text(f'model = "model.ttt"\n{tables}\n', encoding="utf-8")
        return "."

    def virtual_suite(self, model=ECHO_MODEL, answers="True", tables=""):
        """Its application answers if that is true of the event's `name`, the session's `earlier` names and `number`."""
        (self.folder / "model.ttt").write_text(model, encoding="utf-8")
        (self.folder / "echo.py").write_text(VIRTUAL_ECHO.replace("ANSWERS", answers), encoding="utf-8")
        (self.folder / "tutti.toml").write_text(
            f'model = "model.ttt"\napp.echo.serve = "echo:serve"\nrun.shrink_for = "5m"\n{tables}\n'
        )
        return "."

    def end_all(self):
        for running in self._started:
            for process in (running.process, *running.family):
                with contextlib.suppress(psutil.Error):
                    process.kill()
