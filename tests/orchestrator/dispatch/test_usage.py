import os
import sys
from pathlib import Path

import psutil
import pytest

from tests.rig import needs
from tutti.dispatch.process import ManagedProcess
from tutti.dispatch.usage import Usage, lost_s


def test_a_process_that_shares_its_cpu_with_another_s_is_seen_to_wait_and_a_sleeping_one_is_not(tmp_path):
    if not Path("/proc/self/schedstat").exists():
        needs.lacking("this kernel does not say how long a process waits for a CPU")
    cpu = min(os.sched_getaffinity(0))
    rivals = f"import os; os.sched_setaffinity(0, [{cpu}])\nwhile True: pass"
    with (
        ManagedProcess("busy", [sys.executable, "-c", rivals], tmp_path / "a") as busy,
        ManagedProcess("rival", [sys.executable, "-c", rivals], tmp_path / "c"),
        ManagedProcess("idle", ["sleep", "600"], tmp_path / "b") as idle,
    ):
        needs.eventually(lambda: [p for p in psutil.Process(idle.pid).children() if p.status() == "sleeping"])
        waits = Usage([busy.pid]), Usage([idle.pid])
        needs.eventually(lambda: max(wait.cpu_wait_s() for wait in waits) > 1)
        assert waits[0].cpu_wait_s() > 1
        assert waits[1].cpu_wait_s() == 0


def test_a_reading_interns_no_text(monkeypatch):
    usage, interned = Usage([os.getppid()]), []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "intern", lambda text: interned.append(text) or text)
        usage.cpu_wait_s()
    assert interned == []


@pytest.mark.parametrize(
    ("waits_s", "ran_s", "lost"),
    [
        ([0.05], 0.01, 0.05),  # mostly asleep, and kept waiting by others
        ([0.75], 0.25, 0.75),
        ([0.75] * 8, 2.0, 0.0),  # eight threads of its own fill both cores
        ([0.875] * 8, 1.0, 0.5),  # and others take half of them
        ([3.0], 0.0, 3.0),  # a long wait that has only now ended
    ],
)
def test_only_what_others_took_of_a_second_on_two_cores_is_an_excuse(waits_s, ran_s, lost):
    assert lost_s(waits_s, ran_s, 1.0, 2) == pytest.approx(lost)
