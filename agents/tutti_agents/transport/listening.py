"""A connection that only listens, and hears each message's QoS and retain flag as they were published."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence

from mqttium import ConnectRefusedError, MQTTError, MQTTProtocolVersion
from mqttium.api import AsyncClient, Message, SubscribeOptions

from tutti_agents.transport import connection
from tutti_agents.transport.connection import Properties
from tutti_agents.transport.endpoint import Endpoint
from tutti_agents.transport.mqttium_connection import LARGEST_PACKET, properties_of

OnHeard = Callable[[str, bytes, int, bool, Properties], None]  # with its QoS and its retain flag


@contextlib.asynccontextmanager
async def tap(
    endpoint: Endpoint, client_id: str, filters: Sequence[str], on_heard: OnHeard, on_lost: Callable[[], None]
) -> AsyncIterator[None]:
    """Under MQTT 3.1.1, only what was stored before has the flag. Raises TransportError."""

    def deliver(message: Message) -> None:
        on_heard(message.topic, message.payload, int(message.qos), message.retain, properties_of(message))

    is_5 = endpoint.version == "5"
    client = AsyncClient(
        client_id,
        protocol=MQTTProtocolVersion.MQTTv5 if is_5 else MQTTProtocolVersion.MQTTv311,
        username=endpoint.username,
        password=endpoint.password,
        maximum_packet_size=LARGEST_PACKET,
        message_delivery="callback",
        connect_timeout=connection.TIMEOUT_S,
        subscribe_timeout=connection.TIMEOUT_S,
    )
    client.on_message = deliver
    try:
        if endpoint.websocket:
            await client.connect_ws("?".join(filter(None, (endpoint.url, endpoint.query))), ssl=endpoint.ssl_context())
        else:
            await client.connect(endpoint.host, endpoint.port, ssl=endpoint.ssl_context())
    except ConnectRefusedError as error:
        raise connection.refused(endpoint, error.reason_code) from None
    except (MQTTError, OSError) as error:
        raise connection.unreachable(endpoint, error) from None
    try:
        client.on_disconnect = lambda error: on_lost()
        options = SubscribeOptions(qos=min(1, client.negotiated.maximum_qos), retain_as_published=is_5)  # type: ignore[arg-type]
        for batch in connection.in_batches(filters):
            try:
                await client.subscribe([(each, options) for each in batch])
            except (MQTTError, OSError):
                raise connection.not_subscribed(endpoint, batch) from None
        yield
    finally:
        client.on_disconnect = None
        with contextlib.suppress(MQTTError, OSError):
            await client.disconnect()
