"""Runs that are cut off, and long ones, through the command line."""

import json
import os
import re
import signal
import subprocess
from urllib.request import urlopen

import aiomqtt
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.rig import brokers, needs
from tests.rig.command import rows
from tutti.dispatch.broker import free_port
from tutti_agents.transport.endpoint import Endpoint

SLOW = ("--scenarios", 600, "--concurrency", 4, "--out", "out", "--seed", 1)


def assert_whole(run, folder):
    assert (run.status, run.json["scenarios"]["passed"], run.json["unfinished"]) == (0, 600, 0)
    assert rows(folder, "SELECT scenario FROM scenarios ORDER BY 1") == [(index,) for index in range(600)]


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced(tutti):
    run = tutti.start("run", tutti.suite(), "--duration", "1h", "--workers", 1, "--out", "out", "--json")
    run.until_results().member("ray::Worker").kill()
    run.until(lambda: rows(tutti.folder / "out", "SELECT 1 FROM scenarios WHERE attempt AND worker"))
    run.process.terminate()
    assert (run.wait().json["workers_lost"], run.json["findings"]) == (1, [])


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


def test_a_run_in_progress_can_be_reported_and_scraped(tutti):
    port = free_port()
    run = tutti.start("run", tutti.suite(), "--duration", "72h", "--out", "out", "--local", "--metrics", port)
    run.until_results().until(lambda: rows(tutti.folder / "out", "SELECT 1 FROM intervals WHERE passed"))
    report = tutti("report", "out", "--json").json
    assert (report["verdict"], report["scenarios"]["passed"] > 0) == ("running", True)
    assert [each.laddr.ip for each in run.process.net_connections() if each.status == "LISTEN"] == ["127.0.0.1"]
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        samples = [each for family in text_string_to_metric_families(page.read().decode()) for each in family.samples]
    assert next(each.value for each in samples if each.labels == {"verdict": "passed"}) >= report["scenarios"]["passed"]
    shown = set(re.findall(r"tutti_\w+", (needs.ROOT / "deploy/grafana.json").read_text()))
    assert len(shown) > 8
    assert shown <= {each.name for each in samples}


def test_two_brokers_share_the_load(tutti, tmp_path, mosquitto):
    (tmp_path / "second").mkdir()
    with brokers.mosquitto(tmp_path / "second") as second:
        run = tutti("run", tutti.suite(), "--local", "--broker", mosquitto.url, "--broker", second.url, "--out", "out")
    assert run.status == 0
    assert rows(tmp_path / "out", "SELECT DISTINCT worker FROM scenarios ORDER BY 1") == [(0,), (1,)]
    logs = [(folder / "broker.txt").read_text() for folder in (tmp_path, tmp_path / "second")]
    assert [len(set(re.findall(r"as \w+w\d+n", log))) for log in logs] == [1, 1]
    assert sorted(log.name for log in (tmp_path / "out").glob("app-*")) == ["app-echo-1.log", "app-echo-2.log"]


async def test_a_real_broker_publishes_the_last_will(tutti, mosquitto):
    model = 'stream S = gps("fix") every 20ms; user u 1h; task T = u;'
    async with aiomqtt.Client("127.0.0.1", Endpoint.parse(mosquitto.url).port) as client:
        await client.subscribe("tutti/+/+/in/control")
        suite = tutti.suite(model, "faults.gps.disconnect = 0.2", app="--only start")
        tutti.start("run", suite, "--local", "--scenarios", 1, "--broker", mosquitto.url)
        async for message in client.messages:
            if (event := json.loads(message.payload))["name"] == "offline":
                break
    assert event["data"] == {"modality": "gps"}
    needs.eventually(lambda: "closed its connection" in (tutti.folder / "broker.txt").read_text())
