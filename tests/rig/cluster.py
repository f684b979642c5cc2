"""A Ray cluster in network namespaces with no way out. Each node also has a process namespace, so it dies whole."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.rig import needs
from tutti.dispatch.private_ray import SETTINGS

HEAD = "10.77.0.1"
ADDRESS = f"{HEAD}:6379"
BROKER = f"mqtt://{HEAD}:1883"
DASHBOARD = "http://127.0.0.1:8265"
# `--node-ip-address` alone leaves Ray looking up its route to a public DNS server.
_LAUNCHER = """
import sys
import ray._private.ray_constants, ray._private.services
ray._private.ray_constants.ENABLE_RAY_CLUSTER = True
ray._private.services.node_ip_address_from_perspective = lambda *_, **__: sys.argv[1]
from ray.scripts.scripts import cli
cli(["start", "--block", f"--node-ip-address={sys.argv[1]}", *sys.argv[2:]])
"""


def _sleeper(process):
    """Once `unshare` has become `sleep`, its namespaces are there."""
    needs.eventually(lambda: process.poll() is not None or process.name() == "sleep")
    if process.poll() is not None:
        needs.lacking("this user cannot make a network namespace")
    return process


class Cluster:
    """The head's namespace has the bridge, the broker and the orchestrator."""

    def __init__(self, stack, folder, lifetime_s):
        self._stack, self._folder, self._nodes = stack, folder, {}
        self._hold = ["sleep", str(round(lifetime_s))]
        self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="r", dir="/tmp")))
        (self._home / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        self.environment = {**SETTINGS, "RAY_AUTH_TOKEN": secrets.token_hex(32), "HOME": str(self._home)}
        self._ip = needs.program("ip")
        hub = _sleeper(self._start("hub", needs.program("unshare"), "--net", "--map-root-user", *self._hold))
        self.inside = self._entering(hub)
        # Without an address of its own, a bridge takes another whenever a node comes or goes.
        bridge = "link add hub address 02:00:00:00:00:01 type bridge"
        self._configure(self.inside, bridge, f"addr add {HEAD}/24 dev hub", "link set hub up")
        config = f"user root\nlistener 1883 {HEAD}\nallow_anonymous true\nset_tcp_nodelay true\n"
        (folder / "mosquitto.conf").write_text(config)
        self._broker = None

    def start_head(self, dashboard=False):
        options = f"--include-dashboard={dashboard}", "--dashboard-host=127.0.0.1"
        self._start_ray(1, self.inside, "--head", "--port=6379", *options)
        if dashboard:
            ask = [*self.inside, Path(sys.executable).with_name("ray"), "job", "list", "--address", DASHBOARD]
            needs.eventually(lambda: not subprocess.run(ask, env=self.environment, capture_output=True).returncode)

    def add_node(self, number, **environment):
        space = _sleeper(self._start("space", *self.inside, "unshare", "--net", *self._hold))
        link, there = f"link add to{number} type veth peer name eth netns {space.pid}", self._entering(space)
        self._configure(self.inside, link, f"link set to{number} master hub up")
        self._configure(there, f"addr add 10.77.0.{number}/24 dev eth", "link set eth up")
        self._start_ray(number, there, f"--address={ADDRESS}", **environment)

    def start_application(self, *command):
        self._start("application", *self.inside, *command, TUTTI_BROKER=BROKER)

    def processes(self, number):
        return self._nodes[number].children(recursive=True)

    def kill_node(self, number):
        self._nodes[number].kill()

    def cut_link(self, number):
        self._configure(self.inside, f"link set to{number} nomaster")

    def mend_link(self, number):
        self._configure(self.inside, f"link set to{number} master hub")

    def restart_broker(self):
        if self._broker is not None:
            self._broker.kill()
            self._broker.wait()
        self._broker = self._start("broker", *self.inside, needs.program("mosquitto"), "-c", "mosquitto.conf")
        needs.eventually(lambda: "running" in self._log("broker"))

    def _start_ray(self, number, there, *options, **environment):
        # Raylets that share a temporary folder take each other's sockets.
        common = ["--num-cpus=1", "--object-store-memory=100000000", f"--temp-dir={self._home}/{number}"]
        own_processes = ["unshare", "--pid", "--kill-child", "--mount-proc"]
        launch = [sys.executable, "-u", "-c", _LAUNCHER, f"10.77.0.{number}", *common, *options]
        name = f"node{number}"
        for _ in range(3):  # Ray gives a node 30 s to start, which a busy machine can miss
            node = self._nodes[number] = self._start(name, *there, *own_processes, *launch, **environment)
            needs.eventually(lambda: self._nodes[number].poll() is not None or "block forever" in self._log(name))
            if "timed out during startup" not in self._log(name):
                break
        assert node.poll() is None, self._log(name)

    def _entering(self, process):
        return [needs.program("nsenter"), f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]

    def _configure(self, there, *commands):
        subprocess.run(
            [*there, self._ip, "-b", "-"], input="\n".join(["link set lo up", *commands]), text=True, check=True
        )

    def _log(self, name):
        return (self._folder / f"{name}.txt").read_text()

    def _start(self, name, *command, **environment):
        # A test's own folders come first, and then those where the Tutti under test may be.
        folders = filter(None, (environment.pop("PYTHONPATH", None), os.environ.get("PYTHONPATH")))
        paths = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "PYTHONPATH": os.pathsep.join(folders)}
        environment = {**paths, **self.environment, **environment}
        with (self._folder / f"{name}.txt").open("w") as log:
            process = psutil.Popen(command, cwd=self._folder, env=environment, stdout=log, stderr=log)
        self._stack.callback(lambda: process.poll() is not None or (process.kill(), process.wait()))
        return process


@contextmanager
def cluster(folder, lifetime_s=3600):
    folder.mkdir()
    with ExitStack() as stack:
        yield Cluster(stack, folder, lifetime_s)
