"""What a test needs from the machine. Without it the test is skipped, except in CI, where it fails."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def lacking(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI must have it")
    pytest.skip(reason)


def program(name):
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    return found or lacking(f"{name} is not installed")


def loopback_only():
    """What to put before a command, so that it runs in a network namespace of its own."""
    isolate = [program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*isolate, "true"], check=False).returncode:
        lacking("this user cannot make a network namespace")
    return [*isolate, "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"]


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"this clone has no {path.relative_to(ROOT.parent)} beside it")
    return path


def eventually(condition, patience_s=120):
    began_s = time.monotonic()
    while not (outcome := condition()):
        waited_s = time.monotonic() - began_s
        assert waited_s < patience_s, "the condition never came true"
        time.sleep(min(0.005 + waited_s / 10, 0.05))
    return outcome
