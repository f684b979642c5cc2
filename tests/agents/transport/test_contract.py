"""What both clients must do, against real brokers."""

import asyncio
import socket
from contextlib import asynccontextmanager
from dataclasses import replace

import aiomqtt
import psutil
import pytest

from tests.rig import brokers, needs
from tutti.dispatch.broker import free_port
from tutti.suite.brokers import parse_broker
from tutti_agents.transport.clients import connector
from tutti_agents.transport.connection import TransportError
from tutti_agents.transport.endpoint import Endpoint, Tls


@pytest.fixture(params=["aiomqtt", "mqttium"])
def client(request):
    return request.param


@pytest.fixture(params=["mosquitto", "amqtt"])
def broker(request, tmp_path):
    with getattr(brokers, request.param)(tmp_path) as running:
        yield running


@asynccontextmanager
async def connected(client, endpoint, name="one"):
    inbox, losses = asyncio.Queue(), asyncio.Queue()
    connection = await connector(client, endpoint)(name, lambda *message: inbox.put_nowait(message), losses.put_nowait)
    connection.inbox, connection.losses = inbox, losses
    try:
        yield connection
    finally:
        await connection.close()


async def round_trip(client, endpoint):
    async with connected(client, endpoint) as connection:
        await connection.subscribe(["t/+"])
        connection.publish("t/é", b"\0\xff")
        assert await connection.inbox.get() == ("t/é", b"\0\xff", False)


@pytest.mark.parametrize("qos", [0, 1, 2])
async def test_a_burst_arrives_whole_and_in_order_and_only_where_subscribed(client, broker, qos):
    endpoint = replace(parse_broker(broker.url), qos=qos)
    async with connected(client, endpoint) as sender, connected(client, endpoint, "two") as receiver:
        await receiver.subscribe(["wanted/+/out", "also"])
        sent = [(f"wanted/{number}/out", b"%d" % number * 40, False) for number in range(300)]
        for topic, payload, _ in sent:
            sender.publish("unwanted", b"")
            sender.publish(topic, payload)
        assert [await receiver.inbox.get() for _ in sent] == sent


@pytest.mark.parametrize("version", ["3.1.1", "5"])
async def test_messages_of_equal_sizes_keep_their_own_topics_and_payloads(client, version, mosquitto):
    async with connected(client, replace(parse_broker(mosquitto.url), version=version)) as connection:
        await connection.subscribe(["t/#"])
        topics, sizes = ["t/ab", "t/cd", "t/é", "t/éé", "t/\N{NO-BREAK SPACE}"], [0, 1, 120, 130, 20_000, 200_000]
        sent = [(topic, fill * size, False) for fill in (b"x", b"y") for size in sizes for topic in topics]
        for topic, payload, _ in sent:
            connection.publish(topic, payload)
        assert [await connection.inbox.get() for _ in sent] == sent
        connection.publish("t/ab", b"z", retain=True)
        await connection.inbox.get()
        await connection.subscribe(["t/ab"])
        assert await connection.inbox.get() == ("t/ab", b"z", True)


@pytest.mark.parametrize("topic", ["t/+", "t/#", "t/\0", "t\ud800", ""])
async def test_mqttium_refuses_an_invalid_topic_after_a_valid_one_of_its_size(topic, mosquitto):
    async with connected("mqttium", parse_broker(mosquitto.url)) as connection:
        connection.publish("t/a", b"")
        for _ in range(2):
            with pytest.raises(TransportError, match="could not be sent"):
                connection.publish(topic, b"")


async def test_closing_sends_what_is_queued_and_is_not_a_loss(client, broker):
    endpoint = parse_broker(broker.url)
    async with connected(client, endpoint, "two") as receiver:
        await receiver.subscribe(["t"])
        async with connected(client, endpoint) as sender:
            for number in range(20):
                sender.publish("t", b"%d" % number)
        assert [int((await receiver.inbox.get())[1]) for _ in range(20)] == list(range(20))
        assert sender.losses.empty()


async def test_a_retained_message_is_marked(client, broker):
    endpoint = parse_broker(broker.url)
    async with aiomqtt.Client(endpoint.host, endpoint.port) as earlier:
        await earlier.subscribe("t")
        await earlier.publish("t", b"old", qos=1, retain=True)
        await anext(earlier.messages)
    async with connected(client, endpoint) as connection:
        await connection.subscribe(["t"])
        assert await connection.inbox.get() == ("t", b"old", True)


async def test_a_lost_connection_is_reported_and_refuses_more(client, broker):
    async with connected(client, parse_broker(broker.url)) as connection:
        broker.server().kill()
        assert "was lost" in await connection.losses.get()
        with pytest.raises(TransportError, match="was lost"):
            connection.publish("t", b"")


async def test_a_loss_in_the_turn_of_a_publication_raises_nothing_in_the_loop(client, mosquitto):
    errors = []
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: errors.append(context))
    async with connected(client, parse_broker(mosquitto.url)) as connection:
        await connection.subscribe(["t"])
        (server := mosquitto.server()).kill()
        needs.eventually(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)  # blocks the loop
        connection.publish("t", b"")
        assert "was lost" in await connection.losses.get()
    assert errors == []


@pytest.mark.slow
async def test_the_queue_is_bounded_when_the_broker_takes_nothing(client, mosquitto):
    def flood(connection):
        for _ in range(100_000):
            connection.publish("t", b"x" * 100)

    async with connected(client, parse_broker(mosquitto.url)) as connection:
        with pytest.raises(TransportError, match="as fast as they were sent"):
            flood(connection)


@pytest.mark.parametrize("scheme", ["mqtts", "ws", "wss"])
async def test_tls_and_websockets_carry_messages(client, scheme, tmp_path):
    with brokers.mosquitto(tmp_path, schemes=("mqtt", scheme)) as broker:
        await round_trip(client, replace(parse_broker(broker.urls[scheme]), tls=Tls(broker.authority())))


async def test_a_broker_that_wants_a_client_certificate_gets_it(client, tmp_path):
    with brokers.mosquitto(tmp_path, schemes=("mqtts",), certificate=True) as broker:
        endpoint, identity = parse_broker(broker.urls["mqtts"]), (tmp_path / "client.pem").read_text()
        await round_trip(client, replace(endpoint, tls=Tls(broker.authority(), identity)))
        with pytest.raises(TransportError):
            await round_trip(client, replace(endpoint, tls=Tls(broker.authority())))


async def test_mqtt_5_carries_messages(client, mosquitto):
    await round_trip(client, replace(parse_broker(mosquitto.url), version="5"))


async def test_an_unknown_certificate_is_refused_by_name(client, tmp_path):
    with (
        brokers.mosquitto(tmp_path, schemes=("mqtts",)) as broker,
        pytest.raises(TransportError, match="certificate is not trusted"),
    ):
        await round_trip(client, parse_broker(broker.urls["mqtts"]))


@pytest.mark.parametrize("version", ["3.1.1", "5"])
async def test_credentials_are_used_and_their_refusal_is_named(client, version, tmp_path):
    with brokers.mosquitto(tmp_path, password=True) as broker:
        endpoint = replace(parse_broker(broker.url), version=version)
        await round_trip(client, replace(endpoint, username=brokers.USER, password=brokers.PASSWORD))
        with pytest.raises(TransportError, match="refused the user name or password"):
            await round_trip(client, replace(endpoint, username=brokers.USER, password="wrong"))
        with pytest.raises(TransportError, match="none was given"):
            await round_trip(client, endpoint)


async def test_a_closed_port_is_named(client):
    with pytest.raises(TransportError, match="nothing listens on that port"):
        await round_trip(client, Endpoint("127.0.0.1", free_port()))


async def test_a_port_that_never_answers_is_given_up(client, monkeypatch):
    monkeypatch.setattr("tutti_agents.transport.connection.TIMEOUT_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(TransportError, match="no MQTT answer"):
        await round_trip(client, Endpoint(*mute.getsockname()))
