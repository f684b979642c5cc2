"""`tutti.run` and the pytest plugin."""

import re
import subprocess
import sys

import pytest

import tutti as package

MODEL = """interaction a -> a; interaction b = equivalent(Speech_b, Mouse_b) -> b; interaction c -> c;
task Main = a >> b >> [c]; on a begin expect reply.output = "a"; end"""
USERS_TEST = """
import socket

def test_broker(tutti_broker):
    socket.create_connection((tutti_broker.host, tutti_broker.port)).close()
"""


def test_run_returns_a_typed_summary_and_raises_for_bad_input(tutti, tmp_path):
    tutti.virtual_suite(MODEL, 'name != "b"')
    summary = package.run(tmp_path, scenarios=7, seed=0, shrink=False, out=tmp_path / "-out", thresholds=["p99 < 1s"])
    assert isinstance(summary, package.Summary)
    assert (summary.verdict, summary.scenarios.failed, summary.seed, summary.findings[0].task) == ("failed", 7, 0, "b")
    assert (summary.findings[0].shrunk, summary.thresholds[0].verdict) == (None, "passed")
    assert package.run(tmp_path, duration=30, concurrency=1, shrink=False, out=tmp_path / "o").setup.duration_s == 30
    with pytest.raises(package.BadInput, match="No such file"):
        package.run(tmp_path / "absent.toml")


def test_pytest_has_a_test_for_each_task_and_property_and_a_broker(tutti, tmp_path):
    tutti.virtual_suite(MODEL, 'name != "b"')
    (tmp_path / "test_mine.py").write_text(USERS_TEST)
    command = [sys.executable, "-m", "pytest", "-v", "--tutti-scenarios", "5"]
    for _ in "12":  # the second also sees the first one's run folder
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
        assert dict(re.findall(r"^\S+::(\S+) ([A-Z]+)", said, re.MULTILINE)) == {
            **dict.fromkeys(["a-response", "expectation", "verdict", "test_broker"], "PASSED"),
            "b-equivalence": "FAILED",
            "c-response": "SKIPPED",
        }
        assert ("collected 6 items" in said, "tutti replay tutti-runs/" in said) == (True, True)
