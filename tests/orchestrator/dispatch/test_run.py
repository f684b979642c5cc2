"""Whole runs, through the command line, on real Ray and real brokers."""

import ipaddress
import json
import os
import re
import signal

import pytest

from tests.rig import brokers, needs
from tests.rig.command import rows
from tutti.dispatch.broker import free_port

ENDLESS = ("--scenarios", 10**9, "--concurrency", 10, "--out", "out")


def assert_no_verdict(run, cause, *, before_any_scenario=True):
    assert run.status == 3
    lines = run.stderr.splitlines()
    assert re.search(cause, lines[-1]), run.stderr
    if before_any_scenario:
        assert (len(lines), run.stdout) == (1, "")
    assert run.survivors() == []


def test_one_seed_gives_the_same_tasks_on_one_worker_on_two_locally_and_in_generate(tutti, tmp_path):
    suite, common = tutti.suite(), ("--scenarios", 60, "--seed", 11, "--json")
    generated = [json.loads(line)["tasks"] for line in tutti("generate", suite, *common).stdout.splitlines()]
    for name, workers, *options in (("one", 1, "--workers", 1), ("two", 2, "--workers", 2), ("local", 1, "--local")):
        run = tutti("run", suite, *common, "--out", name, *options)
        assert (run.status, run.json["scenarios"]["passed"], run.survivors()) == (0, 60, [])
        stored = rows(tmp_path / name, "SELECT tasks, worker FROM scenarios ORDER BY scenario")
        assert [json.loads(tasks) for tasks, _ in stored] == generated
        assert len({worker for _, worker in stored}) == workers


@pytest.mark.parametrize(
    "tables",
    [
        'mqtt = { broker = "embedded", client = "aiomqtt" }',
        'mqtt = { broker = "embedded", client = "mqttium", connections = 3, qos = 1 }',
        'mqtt = { client = "aiomqtt", connection = "per-scenario", version = "5" }',
        'mqtt = { client = "mqttium", connection = "per-scenario", qos = 2 }',
    ],
)
def test_each_way_to_connect_carries_a_run(tutti, tables):
    if "embedded" not in tables:
        needs.program("mosquitto")
    run = tutti("run", tutti.suite(tables=tables), "--local", "--scenarios", 20, "--json")
    assert (run.status, run.json["scenarios"]["passed"]) == (0, 20)


@pytest.mark.slow
def test_ray_workers_reach_a_broker_over_tls_and_websockets_and_no_file_gets_the_password(tutti, tmp_path):
    (tmp_path / "broker").mkdir()
    with brokers.mosquitto(tmp_path / "broker", password=True, schemes=("mqtt", "wss")) as broker:
        tables = f'[mqtt]\nbroker = "{broker.urls["wss"]}"\nca_file = "broker/ca.pem"\npassword_env = "MY_SECRET"'
        suite = tutti.suite(tables=tables, app=f"--leak-password --broker {broker.url}")
        options = ("--scenarios", 5, "--workers", 1, "--out", "out", "--junit", "out/junit.xml", "--verbose")
        run = tutti("run", suite, *options, TUTTI_BROKER_USERNAME=brokers.USER, MY_SECRET=brokers.PASSWORD)
    assert run.status == 0
    assert "my password is [secret]" in (tmp_path / "out/app-echo.log").read_text()
    written = b"".join(file.read_bytes() for file in (tmp_path / "out").iterdir())
    assert b"s3cret" not in written + (run.stdout + run.stderr).encode()


def test_no_application_is_no_verdict(tutti):
    run = tutti("run", tutti.suite(tables='run.ready_timeout = "1s"', app=None))
    assert_no_verdict(run, "^No application answered `start`")


def test_an_application_that_cannot_start_is_no_verdict(tutti):
    run = tutti("run", tutti.suite(tables='app.mine.command = "no-such-program"', app=None))
    assert_no_verdict(run, "^The application `mine` could not be started: No such file or directory: no-such-program")


def test_an_application_that_dies_at_once_is_no_verdict(tutti):
    run = tutti("run", tutti.suite(app="--die-after 1"))
    assert_no_verdict(run, '^The application `echo` exited with status 7 after printing "out of cheese"')


@pytest.mark.slow
def test_an_application_that_dies_of_no_one_scenario_has_crashed_and_fails_none(tutti):
    suite = tutti.suite(tables="run.shrink = false", app="--die-after 600")
    run = tutti("run", suite, "--scenarios", 5000, "--concurrency", 20, "--json")
    (finding,), scenarios = run.json["findings"], run.json["scenarios"]
    assert (run.status, finding["defect"], finding["output"]) == (1, "crash", ["out of cheese"])
    assert "exited with status 7" in finding["got"]
    assert (scenarios["failed"], scenarios["passed"] + scenarios["inconclusive"]) == (0, 5000)
    assert scenarios["passed"] > 0


def test_a_closed_port_is_no_verdict(tutti):
    run = tutti("run", tutti.suite(), "--broker", f"mqtt://127.0.0.1:{free_port()}")
    assert_no_verdict(run, "nothing listens on that port")


def test_a_refused_password_is_no_verdict(tutti, tmp_path):
    with brokers.mosquitto(tmp_path, password=True) as broker:
        run = tutti("run", tutti.suite(), "--broker", broker.url.replace("//", "//ann:not-it@"), "--out", "out")
    assert_no_verdict(run, "refused the user name or password")
    assert "not-it" not in run.stderr + (tmp_path / "out/summary.json").read_text()


def test_a_broker_that_forbids_the_echoes_says_which_topic_to_allow(tutti, tmp_path):
    with brokers.mosquitto(tmp_path, acl="topic readwrite tutti/#\n") as broker:
        assert_no_verdict(tutti("run", tutti.suite(), "--broker", broker.url), "`tutti-echo/#`")


def test_a_broker_that_dies_during_the_run_fails_no_check(tutti, mosquitto):
    suite = tutti.suite(tables='run.reconnect_timeout = "1s"')
    run = tutti.start("run", suite, *ENDLESS, "--local", "--broker", mosquitto.url, "--json").until_results()
    mosquitto.server().kill()
    assert_no_verdict(run.wait(), "no worker was back after", before_any_scenario=False)
    assert run.json["findings"] == []


@pytest.mark.parametrize(("number", "executor"), [(signal.SIGINT, "--workers=2"), (signal.SIGTERM, "--local")])
@pytest.mark.slow
def test_an_interrupted_run_reports_and_leaves_nothing_running(tutti, tmp_path, number, executor):
    run = tutti.start("run", tutti.suite(app="--spawn"), *ENDLESS, executor).until_results()
    os.killpg(run.process.pid, number)  # as a terminal does
    assert (run.wait().status, run.survivors()) == (130, [])
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["verdict"], summary["findings"]) == ("interrupted", [])
    assert [(summary["scenarios"]["passed"],)] == rows(
        tmp_path / "out", "SELECT sum(verdict = 'passed') FROM scenarios"
    )


@pytest.mark.slow
def test_a_killed_orchestrator_takes_broker_application_and_ray_with_it_and_leaves_its_results(tutti, tmp_path):
    run = tutti.start("run", tutti.suite(app="--spawn"), *ENDLESS).until_results()
    assert run.member("a-helper")
    assert run.member("raylet")
    run.process.kill()
    needs.eventually(lambda: not run.survivors())
    assert rows(tmp_path / "out", "SELECT count(*) > 0 FROM scenarios") == [(1,)]


def test_the_private_mosquitto_starts_in_a_namespace_whose_only_user_is_root(tutti):
    needs.program("mosquitto")
    run = tutti("run", tutti.suite(), "--scenarios", 2, "--local", prefix=needs.loopback_only())
    assert run.status == 0, run.stderr
    assert "mosquitto" in (run.stdout + run.stderr).lower()


def test_a_run_on_ray_contacts_and_listens_on_loopback_only(tutti, tmp_path):
    isolate = needs.loopback_only()
    calls = "trace=connect,sendto,sendmsg,sendmmsg,listen"
    trace = [needs.program("strace"), "--seccomp-bpf", "-f", "-qq", "-yy", "-e", calls, "-o", tmp_path / "trace"]
    run = tutti("run", tutti.suite(), "--scenarios", 5, "--workers", 1, "--broker", "embedded", prefix=isolate + trace)
    assert run.status == 0
    traced = (tmp_path / "trace").read_text()
    contacted = re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', traced)
    listening = re.findall(r"listen\(\d+<TCP(?:v6)?:\[\[?([0-9a-f.:]+)\]?:\d+\]>", traced)
    assert len(contacted) > 10
    assert len(listening) > 3
    addresses = {ipaddress.ip_address(text.removeprefix("::ffff:")) for text in contacted + listening}
    assert [address for address in addresses if not address.is_loopback] == []


@pytest.mark.parametrize(
    ("options", "cause"), [(["--local"], "201 connections need 249"), (["--concurrency", 1], "Ray needs")]
)
def test_too_few_open_files_are_refused_before_the_run(tutti, tmp_path, options, cause):
    suite = tutti.suite(tables='mqtt.connection = "per-scenario"\nrun.scenarios = 200\nrun.concurrency = 200')
    run = tutti("run", suite, *options, prefix=["bash", "-c", 'ulimit -n 128; exec "$@"', "bash"])
    assert (run.status, cause in run.stderr, "raise `ulimit -n`" in run.stderr) == (2, True, True)
    assert not (tmp_path / "tutti-runs").exists()


def test_a_password_that_replies_quote_reaches_no_file_and_is_judged_as_it_came(tutti, tmp_path):
    model = """deadline 20s; think 5ms; interaction a -> a; task T = a >> a; var seen: int;
        on a begin seen = seen + 1; expect reply.login < "s4" and reply.login > "s3";
        expect seen < 2, reply.login; end"""
    (tmp_path / "broker").mkdir()
    with brokers.mosquitto(tmp_path / "broker", password=True) as broker:
        login = {"TUTTI_BROKER_USERNAME": brokers.USER, "TUTTI_BROKER_PASSWORD": brokers.PASSWORD}
        options = "--scenarios", 2, "--local", "--broker", broker.url, "--out", "out", "--junit", "out/j.xml"
        run = tutti("run", tutti.suite(model, app="--leak-password"), *options, "--verbose", **login)
        replay = tutti("replay", "out", 0, **login)
    assert (run.status, replay.status, "seen < 2" in run.stdout, "[secret]" in run.stdout) == (1, 1, True, True)
    written = b"".join(file.read_bytes() for file in (tmp_path / "out").rglob("*.*"))
    assert b"s3cret" not in written + (run.stdout + run.stderr + replay.stdout).encode()


def test_an_application_gets_the_environment_that_the_suite_gives_it(tutti):
    (tutti.folder / "shows.py").write_text("import os; print(os.environ['WHERE'], os.environ['LEVEL'])")
    tables = 'app.it = { command = "{python} shows.py", env = { WHERE = "at {broker.host}", LEVEL = 3 } }'
    tutti("run", tutti.suite(tables=tables, app=None), "--local", "--out", "out")
    assert (tutti.folder / "out/app-it.log").read_text().startswith("at 127.0.0.1 3")
