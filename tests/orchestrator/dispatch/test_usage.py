import os
import sys
from pathlib import Path

import psutil

from tests.rig import needs
from tutti.dispatch.process import ManagedProcess
from tutti.dispatch.usage import Usage


def test_processes_that_share_one_cpu_are_seen_to_wait_and_a_sleeping_one_is_not(tmp_path):
    if not Path("/proc/self/schedstat").exists():
        needs.lacking("this kernel does not say how long a process waits for a CPU")
    cpu = min(os.sched_getaffinity(0))
    rivals = f"import os; os.sched_setaffinity(0, [{cpu}]); os.fork()\nwhile True: pass"
    with (
        ManagedProcess("busy", [sys.executable, "-c", rivals], tmp_path / "a") as busy,
        ManagedProcess("idle", ["sleep", "600"], tmp_path / "b") as idle,
    ):
        needs.eventually(lambda: [p for p in psutil.Process(idle.pid).children() if p.status() == "sleeping"])
        waits = Usage([busy.pid]), Usage([idle.pid])
        needs.eventually(lambda: max(wait.cpu_wait_s() for wait in waits) > 1)
        assert waits[0].cpu_wait_s() > 1
        assert waits[1].cpu_wait_s() == 0
