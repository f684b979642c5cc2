import re
import subprocess
import sys

MODEL = """interaction a -> a; interaction b = equivalent(Speech_b, Mouse_b) -> b; interaction c -> c;
task Main = a >> b >> [c]; on a begin expect reply.output = "a"; end"""
USERS_TEST = """
import socket

def test_broker(tutti_broker):
    socket.create_connection((tutti_broker.host, tutti_broker.port)).close()
"""


def test_pytest_has_a_test_for_each_task_and_property_and_a_broker(tutti, tmp_path):
    tutti.virtual_suite(MODEL, 'name != "b"')
    (tmp_path / "test_mine.py").write_text(USERS_TEST)
    command = [sys.executable, "-m", "pytest", "-v", "--tutti-scenarios", "5"]
    for _ in "12":  # the second also sees the first one's run folder
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
        assert dict(re.findall(r"^\S+::(\S+) ([A-Z]+)", said, re.MULTILINE)) == {
            **dict.fromkeys(["a-response", "expectation", "test_broker"], "PASSED"),
            "b-equivalence": "FAILED",
            "verdict": "FAILED",
            "c-response": "SKIPPED",
        }
        assert ("collected 6 items" in said, "tutti replay tutti-runs/" in said) == (True, True)
