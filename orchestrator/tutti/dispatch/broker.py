"""The private broker of a run that was given none."""

import os
import shutil
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tutti.dispatch.process import ManagedProcess
from tutti.errors import NoVerdict

LOOPBACK = "127.0.0.1"
EMBEDDED_CONCURRENCY = 400  # scenarios at once that amqtt serves in good time
_START_S = 30.0
_given_out: deque[int] = deque(maxlen=100)
_MOSQUITTO_CONFIG = """\
listener {port} {host}
allow_anonymous true
persistence false
set_tcp_nodelay true
# A full queue drops messages silently, even at QoS 1.
max_queued_messages 1000000
max_inflight_messages 0
connection_messages false
sys_interval 1
"""


def find_mosquitto() -> str | None:
    return shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]))


def _must_stay_root() -> bool:
    """Mosquitto gives up root as it starts, and ends if it cannot. Under `unshare -r` there is no other user to be."""
    try:
        return Path("/proc/self/setgroups").read_text(encoding="ascii").strip() == "deny" and os.geteuid() == 0
    except OSError:
        return False


def free_port() -> int:
    """Never one that was given out just before, which may not be in use yet."""
    while True:
        with socket.create_server((LOOPBACK, 0)) as server:
            if (port := int(server.getsockname()[1])) not in _given_out:
                _given_out.append(port)
                return port


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def private_broker(mosquitto: str | None, port: int, log: Path, check: Callable[[], None]) -> Iterator[ManagedProcess]:
    """That Mosquitto, or amqtt if there is none. `check` may raise to give up the wait."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("embedded_broker.py")), str(port)]
    if mosquitto is not None:
        config = log.with_suffix(".conf")
        user = "user root\n" if _must_stay_root() else ""
        config.write_text(_MOSQUITTO_CONFIG.format(port=port, host=LOOPBACK) + user, encoding="utf-8")
        command = [mosquitto, "-c", str(config)]
    with ManagedProcess("the private broker", command, log) as broker:
        give_up_s = time.monotonic() + _START_S
        while not listening(port):
            check()
            if broker.ending() or time.monotonic() > give_up_s:
                raise NoVerdict(broker.ending() or f"the private broker did not start in {_START_S:g} s (see {log})")
            time.sleep(0.02)
        yield broker
