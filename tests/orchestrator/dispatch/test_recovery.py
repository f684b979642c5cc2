"""Long runs, and what they lose on the way, through the command line."""

import json
import re
from urllib.request import urlopen

import aiomqtt
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.rig import brokers, needs
from tests.rig.command import rows
from tutti.dispatch.broker import free_port
from tutti.suite.brokers import parse_broker


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced(tutti):
    run = tutti.start("run", tutti.suite(), "--duration", "1h", "--workers", 1, "--out", "out", "--json")
    run.until_results().member("ray::Worker").kill()
    run.until(lambda: rows(tutti.folder / "out", "SELECT 1 FROM scenarios WHERE attempt AND worker"))
    run.process.terminate()
    assert (run.wait().json["workers_lost"], run.json["findings"]) == (1, [])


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
    async with aiomqtt.Client("127.0.0.1", parse_broker(mosquitto.url).port) as client:
        await client.subscribe("tutti/+/+/in/control")
        suite = tutti.suite(model, "faults.gps.disconnect = 0.2", app="--only start")
        tutti.start("run", suite, "--local", "--scenarios", 1, "--broker", mosquitto.url)
        async for message in client.messages:
            if (event := json.loads(message.payload))["name"] == "offline":
                break
    assert event["data"] == {"modality": "gps"}
    needs.eventually(lambda: "closed its connection" in (tutti.folder / "broker.txt").read_text())
