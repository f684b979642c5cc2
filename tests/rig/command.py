"""Runs `tutti` as a user does, and keeps track of every process that it starts."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import psutil

from tests.rig import needs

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


class Running:
    def __init__(self, command, folder, environment):
        self.folder = folder
        number = len(list(folder.glob("stdout-*")))
        self._paths = [folder / f"{name}-{number}" for name in ("stdout", "stderr")]
        with self._paths[0].open("w") as out, self._paths[1].open("w") as err:
            self.process = psutil.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env={**os.environ, **environment},
                start_new_session=True,
            )
        self.family = set()

    @property
    def stdout(self):
        return self._paths[0].read_text()

    @property
    def stderr(self):
        return self._paths[1].read_text()

    @property
    def json(self):
        return json.loads(self.stdout)

    def _ended(self):
        with contextlib.suppress(psutil.Error):
            self.family.update(self.process.children(recursive=True))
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
        self._ended()
        return next(process for process in self.survivors() if word in " ".join(process.cmdline()))


def rows(folder, query):
    with (
        contextlib.suppress(sqlite3.OperationalError),  # not there yet
        contextlib.closing(sqlite3.connect(f"file:{folder / 'run.sqlite'}?mode=ro", uri=True)) as database,
    ):
        return database.execute(query).fetchall()
    return []


class Tutti:
    def __init__(self, folder):
        self.folder = folder
        self._started = []

    def start(self, *arguments, prefix=(), **environment):
        command = [*prefix, sys.executable, "-m", "tutti", *map(str, arguments)]
        self._started.append(Running(command, self.folder, environment))
        return self._started[-1]

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def suite(self, model=ECHO_MODEL, tables="", app=""):
        """Writes a suite whose application answers each event with its name. `app=None` leaves it out."""
        (self.folder / "model.ttt").write_text(model, encoding="utf-8")
        if "ready_timeout" not in tables:
            tables = f'run.ready_timeout = "120s"\n{tables}'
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
