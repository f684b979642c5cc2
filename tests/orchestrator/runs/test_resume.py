"""A run that was cut off is finished by `tutti resume`."""

import json
import os
import re
import signal
import subprocess

import pytest

from tests.rig import needs
from tests.rig.command import rows

SLOW = ("--scenarios", 600, "--concurrency", 4, "--out", "out", "--seed", 1)


def assert_whole(run, folder):
    assert (run.status, run.json["scenarios"]["passed"], run.json["unfinished"]) == (0, 600, 0)
    assert rows(folder, "SELECT scenario FROM scenarios ORDER BY 1") == [(index,) for index in range(600)]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_resume_finishes_a_run_with_the_model_that_it_began_with(tutti, tmp_path, number):
    run = tutti.start("run", tutti.suite(), *SLOW, "--local").until_results()
    refused = tutti("resume", "out")
    assert (refused.status, "still going on" in refused.stderr) == (2, True)
    os.kill(run.process.pid, number)
    run.wait()
    cut_off = tutti("report", "out", "--json").json
    assert (cut_off["verdict"], cut_off["unfinished"] > 0) == ("interrupted", True)
    (tmp_path / "model.ttt").write_text("no model at all")
    assert_whole(tutti("resume", "out", "--concurrency", 100, "--json"), tmp_path / "out")
    assert "Nothing is left" in tutti("resume", "out").stderr


def test_a_full_disk_stops_the_run_clearly_and_it_goes_on_when_there_is_room(tutti, tmp_path):
    isolate = [needs.program("unshare"), "--mount", "--map-root-user"]
    if subprocess.run([*isolate, "true"], check=False).returncode:
        needs.lacking("this user cannot make a mount namespace")
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=2400k none disk && "$@"; status=$?; cp -r disk/out out; exit $status'
    options = [*SLOW, "--out", "disk/out", "--local", "--broker", "embedded"]
    run = tutti("run", tutti.suite(), *options, prefix=[*isolate, "sh", "-c", script, "sh"])
    assert run.status == 3
    assert re.search("Cannot write the results .*(full|No space).*tutti resume", run.stderr)
    assert rows(tmp_path / "out", "PRAGMA integrity_check") == [("ok",)]
    assert json.loads((tmp_path / "out/summary.json").read_text())["findings"] == []
    assert_whole(tutti("resume", "out", "--concurrency", 100, "--json"), tmp_path / "out")


def test_run_with_resume_begins_a_run_or_finishes_the_one_that_is_there(tutti, tmp_path):
    command = "run", tutti.virtual_suite(), "--scenarios", 3, "--out", "out", "--resume", "--json"
    (tmp_path / "out").mkdir()
    (tmp_path / "out/model.ttt").write_text("// someone's own")
    assert "already holds model.ttt" in tutti(*command).stderr
    (tmp_path / "out/model.ttt").write_bytes((tmp_path / "model.ttt").read_bytes())  # as a try that was killed left it
    first, second = tutti(*command), tutti(*command)
    assert (first.status, second.status, second.json, second.stderr) == (0, 0, first.json, "Nothing is left to run.\n")
