"""`python -m tests.rig.soak [MINUTES]` plays the cockpit example on three nodes, while five things fail in turn.

The mishaps come early. The same processes then run on, so that any growth shows.
"""

import argparse
import contextlib
import json
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.rig import cluster as rig, soak_audit as audit
from tests.rig.cockpits import EXAMPLE
from tests.rig.command import Tutti, rows

_USERS = 60
_LEAST_MINUTES = 5
_LEAST_SPACING_S = 30
_SAMPLE_EVERY_S = 2
_LAST_SAMPLE_S = 5  # before the end, when the load winds down
_SPARE_S = 3600  # for what the run's own clock leaves out, such as restarts
_APPLICATION = Path(__file__).with_name("lasting_cockpit.py")
_WITNESS = f"""
from pathlib import Path

def note(scenario):
    with Path(__file__).with_name("{audit.WITNESSED}").open("a") as file:
        file.write(f"{{scenario.index}}\\n")
"""


def write_suite(folder):
    for path in (EXAMPLE / "cockpit.py", EXAMPLE / "cockpit.ttt", _APPLICATION):
        shutil.copy(path, folder)
    (folder / "witness.py").write_text(_WITNESS)
    formats = "".join((EXAMPLE / "tutti.toml").read_text().partition("\n[wire]\n")[1:])
    (folder / "tutti.toml").write_text(
        'model = "cockpit.ttt"\nrun.require = ["every task"]\nhooks.oracles = ["witness:note"]\n'
        f'app.cockpit.command = "{{python}} {_APPLICATION.name}"\n{formats}'
    )


class Soak:
    def __init__(self, tutti, cluster, duration_s):
        self._tutti, self._cluster, self._duration_s = tutti, cluster, duration_s
        self._out, self._nodes = tutti.folder / "out", {1}
        self._run = None

    def play(self):
        """Gives the samples of each process, by its name."""
        self._begin()
        # A crash within 30 s of the broker's loss is no finding, so two others lie between those.
        mishaps = (self.restart_broker, self.kill_node, self.cut_link, self.crash_application, self.kill_orchestrator)
        spacing_s = max(_LEAST_SPACING_S, self._duration_s / 4 / (len(mishaps) + 1))
        for number, mishap in enumerate(mishaps, 1):
            self._play_until(number * spacing_s)
            print(f"{self._played_s():.0f} s: {mishap.__name__.replace('_', ' ')}", file=sys.stderr)
            mishap()
            self._await_recovery()
        self._play_until(self._played_s() + spacing_s)
        samples = self._sample()
        self._run.wait()
        return samples

    def restart_broker(self):
        self._cluster.restart_broker()
        self._await_notice("broker")

    def kill_node(self):
        self._cluster.kill_node(2)
        self._nodes.remove(2)
        self._await_notice("node")
        self._add_node(4)

    def cut_link(self):
        self._cluster.cut_link(3)
        self._await_notice("link")
        self._cluster.mend_link(3)

    def crash_application(self):
        self._run.member(_APPLICATION.name).send_signal(signal.SIGSEGV)
        self._await_notice("application")

    def kill_orchestrator(self):
        self._run.process.kill()
        self._run.wait()
        self._start("resume", self._out)
        self._await_notice("orchestrator")

    def _begin(self):
        self._cluster.restart_broker()
        self._cluster.start_head()
        self._add_node(2)
        self._add_node(3)
        load = ("--duration", f"{self._duration_s}s", "--concurrency", _USERS)
        self._start("run", ".", *load, "--broker", rig.BROKER, "--out", self._out)
        self._await_recovery()

    def _add_node(self, number):
        self._cluster.add_node(number)
        self._nodes.add(number)

    def _start(self, *arguments):
        cluster = self._cluster
        self._run = self._tutti.start(*arguments, "--ray", rig.ADDRESS, prefix=cluster.inside, **cluster.environment)

    def _stored(self, column):
        return next((json.loads(text) for (text,) in rows(self._out, f"SELECT {column} FROM run") if text), {})

    def _played_s(self):
        return self._stored("totals").get("played_s", 0)

    def _await(self, what, condition):
        try:
            self._run.until(condition)
        except AssertionError:
            raise audit.Failed(f"{what}\n{self._run.stdout}{self._run.stderr}") from None

    def _await_notice(self, mishap):
        self._await(audit.unnoticed(mishap), lambda: audit.is_noticed(mishap, self._stored("summary")))

    def _await_recovery(self):
        def passed():
            return self._stored("summary").get("scenarios", {}).get("passed", 0)

        self._await("a node has no worker", lambda: len(self._workers()) == len(self._nodes))
        before = passed()
        self._await("scenarios no longer pass", lambda: passed() > before + _USERS)

    def _workers(self):
        found = {}
        for number in sorted(self._nodes):
            for process in self._cluster.processes(number):
                with contextlib.suppress(psutil.Error):
                    if " ".join(process.cmdline()).startswith("ray::Worker"):
                        found[f"worker on node {number}"] = process
        return found

    def _goes_on_before(self, played_s):
        time.sleep(_SAMPLE_EVERY_S)
        if self._run.process.poll() is not None:
            raise audit.Failed(f"the run ended early\n{self._run.stdout}{self._run.stderr}")
        return self._played_s() < played_s

    def _play_until(self, played_s):
        while self._goes_on_before(played_s):
            pass

    def _sample(self):
        processes = {"orchestrator": self._run.process, **self._workers()}
        if len(processes) <= len(self._nodes):
            raise audit.Failed("a node has no worker")
        samples = {name: [] for name in processes}
        while self._goes_on_before(self._duration_s - _LAST_SAMPLE_S):
            for name, process in processes.items():
                try:
                    samples[name].append(audit.Sample.of(process))
                except psutil.Error:
                    raise audit.Failed(f"the {name} ended with no mishap") from None
        return samples


def soak(folder, duration_s):
    """Gives what was wrong."""
    write_suite(folder)
    with rig.cluster(folder / "cluster", duration_s + _SPARE_S) as cluster:
        tutti = Tutti(folder)
        try:
            samples = Soak(tutti, cluster, duration_s).play()
        except audit.Failed as error:
            return [str(error)]
        finally:
            tutti.end_all()
    evidence = audit.Evidence.of(folder, samples, _USERS)
    print(audit.table(evidence))
    return audit.objections(evidence)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=120)
    if (minutes := parser.parse_args().minutes) < _LEAST_MINUTES:
        parser.error(f"the mishaps and the samples need {_LEAST_MINUTES} minutes")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is taken down
    folder = Path(tempfile.mkdtemp(prefix="soak-"))
    print(f"The soak is in {folder}, which is kept unless it passes", file=sys.stderr)
    if objections := soak(folder, round(minutes * 60)):
        sys.exit("\n".join(f"FAILED: {each}" for each in objections))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
