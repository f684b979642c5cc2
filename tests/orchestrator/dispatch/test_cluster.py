"""Real Ray nodes that die, go silent and join, in namespaces of the test's own."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.rig import cluster as rig, kuberay, needs
from tests.rig.command import ECHO_APP, rows
from tests.rig.needs import ROOT
from tests.rig.pages import blocks
from tutti.dispatch.broker import free_port

pytestmark = pytest.mark.slow
MODEL = "deadline 20s; think 100ms..300ms; interaction a -> a; interaction b -> b; task Main = (a [] b)(2..5);"


@pytest.fixture
def cluster(tmp_path):
    with rig.cluster(tmp_path / "cluster") as made:
        made.restart_broker()
        yield made


def start(tutti, cluster, *arguments):
    return tutti.start(*arguments, "--ray", rig.ADDRESS, prefix=cluster.inside, **cluster.environment)


def so_far(folder):
    return next((json.loads(text) for (text,) in rows(folder, "SELECT summary FROM run") if text), {})


def test_a_run_outlives_two_nodes_its_broker_and_its_orchestrator_and_counts_each_scenario_once(
    tutti, cluster, tmp_path
):
    def passes_more(count=20):
        before = so_far(out)["scenarios"]["passed"]
        run.until(lambda: so_far(out)["scenarios"]["passed"] > before + count)

    def told(text):
        run.until(lambda: any(text in each["message"] for each in so_far(out)["incidents"]))

    cluster.start_head()
    cluster.add_node(2)
    cluster.add_node(3)
    out, sizes = tmp_path / "out", ("--scenarios", 4000, "--concurrency", 9)
    run = start(tutti, cluster, "run", tutti.suite(MODEL), *sizes, "--broker", rig.BROKER, "--out", out)
    run.until(lambda: rows(out, "SELECT count(DISTINCT worker) FROM scenarios") == [(3,)])
    cluster.kill_node(2)
    told("10.77.0.2 was lost")
    cluster.cut_link(3)
    cut_s = time.monotonic()
    told("10.77.0.3 was lost: it did not answer for 10 s")
    print(f"The lost link was noticed after {time.monotonic() - cut_s:.1f} s")
    cluster.add_node(4)
    run.until(lambda: len(so_far(out)["nodes"]) == 4)
    passes_more()
    cluster.restart_broker()
    told("the connection to the broker")
    passes_more()
    run.process.kill()
    run.wait()
    assert so_far(out)["scenarios"]["passed"] < 4000

    summary = start(tutti, cluster, "resume", out, "--concurrency", 400, "--json").wait().json
    assert (summary["verdict"], summary["scenarios"]["passed"], summary["workers_lost"]) == ("passed", 4000, 2)
    assert rows(out, "SELECT scenario FROM scenarios ORDER BY 1") == [(index,) for index in range(4000)]
    assert rows(out, "SELECT count(*) - count(DISTINCT session) FROM attempts WHERE session <> ''") == [(0,)]
    assert summary["scenarios"]["retried"] >= 6
    assert {node["address"] for node in summary["nodes"]} == {f"10.77.0.{number}" for number in (1, 2, 3, 4)}
    assert all(abs(node["clock_offset_ms"]) <= node["within_ms"] + 0.02 for node in summary["nodes"])


def test_what_a_node_lacks_is_named_before_the_run_and_devices_spread_over_the_nodes(tutti, cluster, tmp_path):
    cluster.start_head()
    cluster.add_node(2)
    unreachable = start(tutti, cluster, "run", tutti.suite(MODEL), "--broker", "embedded").wait()
    assert unreachable.status == 3
    assert "On node 10.77.0.2, cannot reach the broker at mqtt://127.0.0.1" in unreachable.stderr

    sensors = start(tutti, cluster, "simulate", "gps", "--devices", 9, "--hz", 10, "--count", 5, "--broker", rig.BROKER)
    assert (sensors.wait().status, sensors.stderr.startswith("45 samples")) == (0, True)
    assert "New client connected from 10.77.0.2" in (tmp_path / "cluster/broker.txt").read_text()

    shutil.copytree(ROOT / "agents/tutti_agents", tmp_path / "other/tutti_agents")
    (tmp_path / "other/tutti_agents/newer.py").write_text("CHANGED = True\n")
    cluster.add_node(3, PYTHONPATH=str(tmp_path / "other"))
    mismatch = start(tutti, cluster, "run", ".", "--broker", rig.BROKER).wait()
    assert (mismatch.status, mismatch.stdout) == (3, "")
    assert "Node 10.77.0.3 has Tutti" in mismatch.stderr
    assert "install the same on both" in mismatch.stderr


def test_a_submitted_job_uses_the_cluster_that_runs_it(tutti, cluster, tmp_path):
    cluster.start_head(dashboard=True)
    tutti.suite(MODEL)
    programs = Path(sys.executable).parent
    job = [programs / "tutti", "run", tmp_path, "--scenarios", "10", "--broker", rig.BROKER, "--out", tmp_path / "out"]
    command = [*cluster.inside, programs / "ray", "job", "submit", "--address=http://127.0.0.1:8265", "--", *job]
    subprocess.run(command, env=cluster.environment, check=True)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["setup"]["executor"], summary["scenarios"]["passed"]) == ("cluster", 10)


def test_the_manuals_commands(tutti, cluster, tmp_path):
    cluster.start_head(dashboard=True)
    cluster.start_application(sys.executable, ECHO_APP)
    tutti.suite(MODEL, "run.scenarios = 10", app=None)
    (tmp_path / "my-tests").mkdir()
    for name in ("model.ttt", "tutti.toml"):
        shutil.move(tmp_path / name, tmp_path / "my-tests")
    text = blocks(ROOT / "docs/guides/cluster.md")[0].text
    ours = {"10.0.0.1:6379": rig.ADDRESS, "mqtt://10.0.0.2": rig.BROKER, "/runs": tmp_path, "100000": "9 --count 1"}
    for old, new in ours.items():
        text = text.replace(old, str(new))
    addresses = {"RAY_ADDRESS": rig.ADDRESS, "RAY_API_SERVER_ADDRESS": rig.DASHBOARD}
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", **cluster.environment, **addresses}
    for line in text.splitlines():
        command = [*cluster.inside, *shlex.split(line)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
    summaries = [json.loads(path.read_text()) for path in tmp_path.rglob("summary.json")]
    assert [(each["setup"]["executor"], each["scenarios"]["passed"]) for each in summaries] == [("cluster", 10)] * 2
    assert done.stderr.startswith("9 samples")


def test_a_cluster_that_is_not_there_is_named(tutti):
    run = tutti("run", tutti.suite(), "--ray", f"127.0.0.1:{free_port()}")
    assert (run.status, "Cannot reach the Ray cluster at 127.0.0.1" in run.stderr) == (3, True)


def test_the_kubernetes_job_is_submitted_as_kuberay_does_it_and_its_second_try_resumes(tutti, cluster, tmp_path):
    def submit(name):
        command = [*cluster.inside, *kuberay.submitter(entrypoint, address, name)]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def ask(name, **changes):
        command = [*cluster.inside, "ray", "job", "status", "--address", address, name]
        return subprocess.run(command, env=environment | changes, capture_output=True, text=True)

    cluster.start_head(dashboard=True)
    cluster.start_application(sys.executable, ECHO_APP)
    tutti.suite(MODEL, "run.scenarios = 200\nrun.concurrency = 10", app=None)
    out, address, entrypoint = tmp_path / "out", rig.DASHBOARD, kuberay.job()["spec"]["entrypoint"]
    for theirs, ours in {"/home/tutti/memo": tmp_path, "mqtt://broker": rig.BROKER, "/runs/memo": out}.items():
        entrypoint = entrypoint.replace(theirs, str(ours))
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", **cluster.environment}
    with submit("tutti-1") as first:
        needs.eventually(lambda: first.poll() is not None or rows(out, "SELECT 1 FROM scenarios"))
        assert first.poll() is None, first.stdout.read()
        next(each for each in cluster.processes(1) if each.name() == "tutti").kill()
        first.communicate()
    assert ("failed" in ask("tutti-1").stdout, 0 < so_far(out)["scenarios"]["passed"] < 200) == (True, True)
    assert ask("tutti-1", RAY_AUTH_TOKEN="0" * 64).returncode != 0  # as an operator without the token would fare
    said, _ = submit("tutti-2").communicate()
    assert "succeeded" in ask("tutti-2").stdout, said
    assert [each["message"] for each in so_far(out)["incidents"]] == ["the run was resumed"]
    assert rows(out, "SELECT scenario FROM scenarios ORDER BY 1") == [(index,) for index in range(200)]
