"""Runs through a stand-in for the limits of a cloud broker. The application is on the broker behind it."""

import asyncio
from dataclasses import replace

import pytest

from tests.rig.cloud import ALPN, MOST_PER_S, cloud
from tests.rig.cockpits import MODEL, write_cockpit
from tests.rig.command import ECHO_MODEL
from tutti.suite.brokers import parse_broker
from tutti_agents.transport import Tls, TransportError, connector

USERS = 75
THINK = "300ms..900ms"
POOLED_MODEL = MODEL.replace("Control_drop;", "Control_drop -> fleet where not reply.online;").replace(
    "Control_reconnect -> fleet where not reply.online;", "Control_reconnect;"
)


@pytest.fixture
def proxy(tmp_path, mosquitto):
    with cloud(tmp_path / "cloud", mosquitto) as running:
        yield running


def settings(proxy, more=""):
    return f"""
        mqtt.ca_file = '{proxy.ca_file}'
        mqtt.alpn = "{ALPN}"
        run.linger = "200ms"
        run.ready_timeout = "60s"
        run.retries = 4
        run.shrink = false
        {more}
    """


def run_through(tutti, proxy, seed, scenarios=USERS):
    words = "--local", "--json", "--seed", seed, "--concurrency", USERS, "--scenarios", scenarios
    run = tutti("run", ".", "--broker", proxy.url, *words)
    assert proxy.exceeded == {}
    return run


def assert_all_passed(run, proxy):
    assert (run.status, run.json["findings"], run.json["peak_concurrency"]) == (0, [], USERS), run.stderr
    assert run.json["scenarios"]["passed"] == run.json["setup"]["scenarios"]
    assert proxy.overtaken


async def test_the_stand_in_holds_a_client_to_each_limit(proxy, monkeypatch):
    plain = replace(parse_broker(proxy.url), tls=Tls(proxy.ca_file.read_text()))
    endpoint = replace(plain, tls=replace(plain.tls, alpn=(ALPN,)))
    with pytest.raises(TransportError):
        await connector("mqttium", plain)("one", print, print)
    inbox, losses = asyncio.Queue(), asyncio.Queue()
    connection = await connector("mqttium", endpoint)("one", lambda *it: inbox.put_nowait(it), losses.put_nowait)
    await connection.subscribe([f"t/{number}" for number in range(20)])
    for number in range(MOST_PER_S + 20):
        connection.publish(f"t/{number % 10}", b"%d" % number)
    came = [int((await inbox.get())[1]) for _ in range(MOST_PER_S)]
    assert came != sorted(came) == list(range(MOST_PER_S))
    assert all((own := [each for each in came if each % 10 == topic]) == sorted(own) for topic in range(10))
    connection.publish("t", b"", qos=2)
    await losses.get()
    await connection.close()
    monkeypatch.setattr("tutti_agents.transport.connection.MOST_FILTERS", 9)
    monkeypatch.setattr("tutti_agents.transport.connection.TIMEOUT_S", 1e6)  # the loss itself must end the wait
    greedy = await connector("aiomqtt", endpoint)("one", print, print)
    with pytest.raises(TransportError, match="did not grant"):
        await greedy.subscribe([f"t/{number}" for number in range(9)])
    await greedy.close()
    assert proxy.exceeded == {"alpn": 1, "rate in": 20, "qos": 1, "filters": 1}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "model", "more"),
    [(1, POOLED_MODEL, ""), (2, MODEL, 'mqtt.client_id = "{id}"\nmqtt.qos = 1\nmqtt.client = "mqttium"')],
    ids=["pooled", "logins"],
)
def test_75_cars_pass_within_the_limits(tutti, tmp_path, mosquitto, proxy, seed, model, more):
    write_cockpit(tmp_path, settings(proxy, more), parse_broker(mosquitto.url).port, model=model, think=THINK)
    assert_all_passed(run_through(tutti, proxy, seed), proxy)


@pytest.mark.slow
def test_75_users_of_the_native_protocol_pass_within_the_limits(tutti, mosquitto, proxy):
    tutti.suite(ECHO_MODEL.replace("5ms..20ms", "200ms..500ms"), settings(proxy), f"--broker {mosquitto.url}")
    assert_all_passed(run_through(tutti, proxy, 3, 2 * USERS), proxy)


@pytest.mark.slow
def test_a_seeded_fault_is_found_within_the_limits(tutti, tmp_path, mosquitto, proxy):
    port = parse_broker(mosquitto.url).port
    write_cockpit(tmp_path, settings(proxy), port, fault="unretained", tasks="open", think=THINK)
    run = run_through(tutti, proxy, 4)
    (finding,) = run.json["findings"]
    assert run.status == 1
    assert "`windows`" in finding["message"]
    assert "retained" in finding["message"]
