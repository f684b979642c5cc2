"""What both clients must do, against real brokers."""

import asyncio
import socket
import ssl
import tracemalloc
import uuid
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from dataclasses import replace

import aiomqtt
import psutil
import pytest

from tests.rig import brokers, needs
from tutti.dispatch.broker import free_port
from tutti.suite.brokers import parse_broker
from tutti_agents.runtime.collector import Collector
from tutti_agents.transport.clients import connector
from tutti_agents.transport.connection import Rebuffed, Refused, TransportError, Unsupported
from tutti_agents.transport.endpoint import Endpoint, Login, Tls

RABBITMQ = pytest.param("rabbitmq", marks=pytest.mark.slow)
ON_EVERY_MAKE = pytest.mark.parametrize(
    ("make", "version"),
    [
        ("amqtt", "3.1.1"),
        *(("mosquitto", each) for each in ("3.1.1", "5")),
        *(pytest.param("rabbitmq", each, marks=pytest.mark.slow) for each in ("3.1.1", "5")),
    ],
)


@pytest.fixture(params=["aiomqtt", "mqttium"])
def client(request):
    return request.param


@pytest.fixture(params=["3.1.1", "5"])
def version(request):
    return request.param


@pytest.fixture(scope="session")
def rabbitmq(tmp_path_factory):
    """It takes seconds to start, so tests share it, and each leaves what it retains on a `topic` of its own."""
    with brokers.rabbitmq(tmp_path_factory.mktemp("rabbitmq")) as running:
        yield running


@pytest.fixture
def amqtt(tmp_path):
    with brokers.amqtt(tmp_path) as running:
        yield running


@pytest.fixture(params=["mosquitto", "amqtt", RABBITMQ])
def broker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["mosquitto", RABBITMQ])
def make(request):
    """Of those that speak MQTT 5."""
    return request.param


@pytest.fixture
def endpoint(request, make, version):
    return replace(parse_broker(request.getfixturevalue(make).url), version=version)


@pytest.fixture
def topic():
    return f"own/{uuid.uuid4().hex}"


def started(request, make, folder, **options):
    """The one RabbitMQ has every kind of listener, and lets in both its user and those who name none."""
    return nullcontext(request.getfixturevalue(make)) if make == "rabbitmq" else brokers.mosquitto(folder, **options)


@asynccontextmanager
async def connected(client, endpoint, name="one", **login):
    inbox, losses, connect = asyncio.Queue(), asyncio.Queue(), connector(client, endpoint)
    connection = await connect(name, lambda *message: inbox.put_nowait(message), losses.put_nowait, Login(**login))
    connection.inbox, connection.losses = inbox, losses
    try:
        yield connection
    finally:
        await connection.close()


def drained(connection):
    return [connection.inbox.get_nowait() for _ in range(connection.inbox.qsize())]


async def round_trip(client, endpoint, **login):
    async with connected(client, endpoint, **login) as connection:
        await connection.subscribe(["t/+"])
        connection.publish("t/é", b"\0\xff")
        assert await connection.inbox.get() == ("t/é", b"\0\xff", False)


@pytest.mark.parametrize("qos", [0, 1, 2])
async def test_a_burst_arrives_whole_and_in_order_and_only_where_subscribed(request, client, broker, qos):
    if qos == 2 and "rabbitmq" in request.node.callspec.params.values():
        pytest.skip("RabbitMQ has no QoS 2, which has a test of its own")
    endpoint = replace(parse_broker(broker.url), qos=qos)
    async with connected(client, endpoint) as sender, connected(client, endpoint, "two") as receiver:
        await receiver.subscribe(["wanted/+/out", "also"])
        sent = [(f"wanted/{number}/out", b"%d" % number * 40, False) for number in range(300)]
        for topic, payload, _ in sent:
            sender.publish("unwanted", b"")
            sender.publish(topic, payload)
        assert [await receiver.inbox.get() for _ in sent] == sent


@pytest.mark.slow
async def test_qos_2_is_refused_by_name_where_the_broker_says_that_it_has_none(client, rabbitmq):
    async with connected(client, replace(parse_broker(rabbitmq.url), version="5")) as connection:
        with pytest.raises(Unsupported, match="Maximum QoS of 1"):
            connection.publish("t", b"", qos=2)
        await connection.ping()
        assert connection.losses.empty()


@pytest.mark.slow
def test_rabbitmq_listens_on_loopback_only(rabbitmq):
    family = psutil.Process(rabbitmq.process.pid).children(recursive=True)
    assert {each.laddr.ip for process in family for each in process.net_connections()} == {"127.0.0.1"}
    assert "epmd" not in [process.name() for process in family]


async def test_messages_of_equal_sizes_keep_their_own_topics_and_payloads(client, endpoint):
    async with connected(client, endpoint) as connection:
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
        connection.publish("t/ab", b"", retain=True)
        await connection.ping()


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


async def test_a_retained_message_is_marked(client, broker, topic):
    endpoint = parse_broker(broker.url)
    async with aiomqtt.Client(endpoint.host, endpoint.port) as earlier:
        await earlier.subscribe(topic)
        await earlier.publish(topic, b"old", qos=1, retain=True)
        await anext(earlier.messages)
    async with connected(client, endpoint) as connection:
        await connection.subscribe([topic])
        assert await connection.inbox.get() == (topic, b"old", True)


@ON_EVERY_MAKE
async def test_what_is_retained_has_come_by_the_next_ping_at_each_subscription_until_it_is_cleared(
    client, endpoint, topic
):
    async with connected(client, endpoint) as sender, connected(client, endpoint, "two") as receiver:
        for payload in (b"first", b"second", b""):
            sender.publish(topic, payload, qos=1, retain=True)
            await sender.ping()
            for _ in range(2):
                await receiver.subscribe([topic])
                await receiver.ping()
                assert [each for each in drained(receiver) if each[2]] == [(topic, payload, True)] * bool(payload)


async def test_a_newcomer_gets_nothing_that_is_retained_for_the_subscriptions_of_others(client, broker, topic):
    async with connected(client, endpoint := parse_broker(broker.url)) as earlier:
        await earlier.subscribe([topic])
        earlier.publish(topic, b"old", retain=True)
        await earlier.inbox.get()
        async with connected(client, endpoint, "two") as newcomer:
            await newcomer.subscribe([f"{topic}/own"])
            newcomer.publish(f"{topic}/own", b"new")
            assert await newcomer.inbox.get() == (f"{topic}/own", b"new", False)


async def test_only_mosquitto_gives_what_is_retained_to_a_filter_with_a_wildcard(client, endpoint, make, topic):
    async with connected(client, endpoint) as connection:
        connection.publish(f"{topic}/a", b"old", qos=1, retain=True)
        await connection.ping()
        await connection.subscribe([f"{topic}/+"])
        await connection.ping()
        assert drained(connection) == [(f"{topic}/a", b"old", True)] * (make == "mosquitto")


@ON_EVERY_MAKE
async def test_the_will_is_published_after_an_abort_and_not_after_a_goodbye(client, endpoint, topic):
    async with connected(client, endpoint) as watcher:
        await watcher.subscribe([topic])
        async with connected(client, endpoint, "polite", will=(topic, b"polite", 1, False)):
            pass
        async with connected(client, endpoint, "abrupt", will=(topic, b"\0abrupt", 1, False)) as abrupt:
            abrupt.publish(topic, b"last words")
            await abrupt.ping()
            await abrupt.abort()
            assert [(await watcher.inbox.get())[1] for _ in range(2)] == [b"last words", b"\0abrupt"]
            assert abrupt.losses.empty()


@pytest.mark.parametrize("qos", [0, 1])
async def test_a_ping_returns_once_the_broker_has_all_that_went_before(client, endpoint, qos):
    async with connected(client, endpoint) as receiver, connected(client, endpoint, "two") as sender:
        await receiver.subscribe(["t"])
        for number in range(100):
            sender.publish("t", b"%d" % number, qos)
        await sender.ping()
        await sender.abort()
        assert [int((await receiver.inbox.get())[1]) for _ in range(100)] == list(range(100))
        with pytest.raises(TransportError):
            await sender.ping()


async def test_twenty_filters_are_all_granted_and_those_that_are_left_bring_no_more(client, endpoint):
    topics = [f"many/{number}" for number in range(20)]
    async with connected(client, endpoint) as connection:
        await connection.subscribe(topics)
        for wanted in (topics, topics[-3:]):
            for each in topics:
                connection.publish(each, b"")
            assert [(await connection.inbox.get())[0] for _ in wanted] == wanted
            await connection.unsubscribe(topics[:-3])


@pytest.mark.parametrize("version", ["5"])
@pytest.mark.parametrize("qos", [0, 1])
async def test_properties_go_with_their_message_and_no_other(client, endpoint, qos):
    given = {"response_topic": "r/é", "correlation_data": b"\0\xff", "content_type": "a/b", "user": {"k": "é", "l": ""}}
    async with connected(client, endpoint) as connection:
        await connection.subscribe(["t"])
        for properties in (None, given | {"message_expiry": 600}, None):
            connection.publish("t", b"x", qos, properties=properties)
        before, (*_, said), after = [await connection.inbox.get() for _ in range(3)]
        assert 500 < said.pop("message_expiry") <= 600
        assert (before, said, after) == (("t", b"x", False), given, ("t", b"x", False))


@pytest.mark.parametrize("qos", [1, 2])
async def test_each_message_that_the_broker_refuses_is_told_once_by_its_topic(client, qos, tmp_path):
    with brokers.mosquitto(tmp_path, acl="topic deny no/#\ntopic readwrite #\n") as broker:
        async with connected(client, replace(parse_broker(broker.url), version="5")) as connection:
            refusals = asyncio.Queue()
            connection.on_refused = refusals.put_nowait
            for each in ("yes", "no/a", "yes", "no/b"):
                connection.publish(each, b"", qos)
            for each in ("no/a", "no/b"):
                assert await refusals.get() == f"the broker refused a message on `{each}`: not authorised"
            await connection.ping()
            assert refusals.empty()


async def test_no_more_is_in_flight_than_the_brokers_receive_maximum(client, tmp_path):
    with brokers.mosquitto(tmp_path, settings=["max_inflight_messages 2"]) as broker:
        async with connected(client, replace(parse_broker(broker.url), version="5")) as connection:
            connection.on_refused = connection.losses.put_nowait
            for _ in range(30):
                connection.publish("t", b"", 2)
            await connection.ping()
            assert connection.losses.empty()


async def test_a_write_that_raises_in_paho_is_a_loss(mosquitto, monkeypatch):
    async with connected("aiomqtt", parse_broker(mosquitto.url)) as connection:
        monkeypatch.setattr("paho.mqtt.client.Client.loop_write", lambda paho: paho.socket().send(None))
        connection.publish("t", b"")
        assert "was lost" in await connection.losses.get()
        monkeypatch.undo()


async def test_a_connection_that_another_ousts_is_reported_lost(client, endpoint):
    async with connected(client, endpoint) as first, connected(client, endpoint):
        assert "was lost" in await first.losses.get()


@pytest.mark.parametrize("broker", ["mosquitto", "amqtt"], indirect=True)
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
        with suppress(psutil.NoSuchProcess):
            needs.eventually(lambda: server.status() == psutil.STATUS_ZOMBIE)  # blocks the loop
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
async def test_tls_and_websockets_carry_messages_and_a_will(request, client, make, scheme, tmp_path):
    with started(request, make, tmp_path, schemes=("mqtt", scheme)) as broker:
        await round_trip(client, endpoint := replace(parse_broker(broker.urls[scheme]), tls=Tls(broker.authority())))
        async with connected(client, parse_broker(broker.url), "two") as watcher:
            await watcher.subscribe(["will"])
            async with connected(client, endpoint, will=("will", b"gone", 0, False)) as abrupt:
                await abrupt.abort()
            assert await watcher.inbox.get() == ("will", b"gone", False)


async def test_a_query_string_reaches_the_server_as_it_is_and_no_error(client, tmp_path):
    async def refuse(reader, writer):
        asked.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    brokers.issue_certificates(tmp_path)
    asked, context, query = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), "Credential=a%2Fb%2B&Signature=c+d="
    context.load_cert_chain(tmp_path / "server.pem")
    async with await asyncio.start_server(refuse, "127.0.0.1", 0, ssl=context) as server:
        endpoint = parse_broker(f"wss://127.0.0.1:{server.sockets[0].getsockname()[1]}/mqtt?{query}")
        with pytest.raises(TransportError, match="cannot reach") as refusal:
            await round_trip(client, replace(endpoint, tls=Tls((tmp_path / "ca.pem").read_text())))
    assert asked[0].startswith(f"GET /mqtt?{query} HTTP/1.1".encode())
    assert "Signature" not in str(refusal.value)


async def test_a_broker_that_wants_a_client_certificate_gets_it(client, tmp_path):
    with brokers.mosquitto(tmp_path, schemes=("mqtts",), certificate=True) as broker:
        endpoint, identity = parse_broker(broker.urls["mqtts"]), (tmp_path / "client.pem").read_text()
        await round_trip(client, replace(endpoint, tls=Tls(broker.authority(), identity)))
        with pytest.raises(TransportError):
            await round_trip(client, replace(endpoint, tls=Tls(broker.authority())))


@pytest.mark.parametrize(("client", "version"), [("aiomqtt", "3.1.1"), ("mqttium", "5")])
async def test_a_login_takes_the_place_of_the_runs(request, client, make, version, tmp_path):
    with started(request, make, tmp_path, password=True) as broker:
        endpoint = replace(parse_broker(broker.url), version=version, username="run", password="wrong")
        await round_trip(client, endpoint, username=brokers.USER, password=brokers.PASSWORD)
        with pytest.raises(Refused, match="refused the user name or password"):
            await round_trip(client, endpoint, username=brokers.USER)


async def test_an_unknown_certificate_is_refused_by_name(request, client, make, tmp_path):
    with (
        started(request, make, tmp_path, schemes=("mqtts",)) as broker,
        pytest.raises(TransportError, match="certificate is not trusted"),
    ):
        await round_trip(client, parse_broker(broker.urls["mqtts"]))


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


async def test_stops_waiting_for_a_port_that_hangs_up(client):
    async def hang_up(reader, writer):
        await reader.read(1000)
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        with pytest.raises(Rebuffed):
            await round_trip(client, Endpoint(*server.sockets[0].getsockname()))


async def test_a_port_that_never_answers_is_given_up(client, monkeypatch):
    monkeypatch.setattr("tutti_agents.transport.connection.TIMEOUT_S", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(TransportError, match="no MQTT answer"):
        await round_trip(client, Endpoint(*mute.getsockname()))


async def test_a_closed_connection_keeps_no_buffer_while_it_waits_for_the_collector(client, mosquitto):
    """A worker has turned that off, and may close thousands before it collects."""
    endpoint, count = parse_broker(mosquitto.url), 10
    await round_trip(client, endpoint)
    with closing(Collector()):
        tracemalloc.start()
        try:
            for _ in range(count):
                await round_trip(client, endpoint)
            kept_bytes, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert kept_bytes / count < 64 << 10
