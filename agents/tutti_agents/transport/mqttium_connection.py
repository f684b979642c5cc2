"""The high-rate client: publishes without a task, and delivers without a queue.

At QoS 0, all that is published in one turn of the loop leaves in one write. That takes two private parts of mqttium,
its encoder and its writer, as `publish_many` costs several times as much. They, its socket and its decoder are why
the version is pinned closely.
"""

import asyncio
import contextlib
from collections import deque
from collections.abc import Sequence
from typing import Self

from mqttium import ConnectRefusedError, FlowControlError, MQTTError, MQTTProtocolVersion, PublishRejectedError
from mqttium.api import AsyncClient, Message, Properties as MqttiumProperties, PublishMessage, PublishReceipt

from tutti_agents.transport import connection
from tutti_agents.transport.connection import Limits, OnLost, OnMessage, OnRefused, Properties, TransportError
from tutti_agents.transport.endpoint import Endpoint, Login

_MOST_QUEUED_BYTES = 16 << 20
LARGEST_PACKET = (1 << 28) - 1  # MQTT's own limit. Past a lower one, a reply would vanish or cut the connection
_SPARE_BYTES = 1 << 20  # for what the client sends by itself
_MOST_HEADERS = 20_000
_NAMES = {name: name for name in ("response_topic", "correlation_data", "content_type")}
_NAMES |= {"message_expiry": "message_expiry_interval", "user": "user_property"}
_OUR_NAMES = {theirs: ours for ours, theirs in _NAMES.items()}
_NO_LOGIN = Login()


def properties_of(message: Message) -> Properties:
    return connection.renamed(dict(message.properties.values), _OUR_NAMES) if message.properties else {}


class MqttiumConnection:
    def __init__(
        self, endpoint: Endpoint, client_id: str, on_message: OnMessage, on_lost: OnLost, will: PublishMessage | None
    ) -> None:
        self._endpoint, self._on_message, self._on_lost = endpoint, on_message, on_lost
        self._open = False
        self._last: PublishReceipt | None = None
        self._receipts: deque[tuple[str, PublishReceipt]] = deque()  # under MQTT 5, whose brokers can say no
        self._reading: asyncio.Task[None] | None = None
        self.on_refused: OnRefused = connection.ignore
        self._frames: list[bytes] = []
        self._room_bytes = 0
        self._loop = asyncio.get_running_loop()
        # What precedes the topic in a packet depends only on the sizes of topic and payload, and on `retain`.
        self._headers: dict[tuple[int, int, bool], bytes] = {}
        self._properties = b"\0" if endpoint.version == "5" else b""  # MQTT 5 says that there are none
        self._client = AsyncClient(
            client_id,
            protocol=MQTTProtocolVersion.MQTTv5 if endpoint.version == "5" else MQTTProtocolVersion.MQTTv311,
            keepalive=connection.KEEPALIVE_S,
            username=endpoint.username,
            password=endpoint.password,
            will=will,
            max_write_queue_messages=connection.MOST_QUEUED,
            max_write_queue_bytes=_MOST_QUEUED_BYTES + _SPARE_BYTES,
            max_unacknowledged_messages=connection.MOST_QUEUED,
            maximum_packet_size=LARGEST_PACKET,
            message_delivery="callback",
            connect_timeout=connection.TIMEOUT_S,
            subscribe_timeout=connection.TIMEOUT_S,
        )
        self._client.on_message = self._deliver
        self._client.on_disconnect = self._disconnected

    @classmethod
    async def connect(
        cls, endpoint: Endpoint, client_id: str, on_message: OnMessage, on_lost: OnLost, login: Login = _NO_LOGIN
    ) -> Self:
        will = None
        if login.will is not None:
            topic, payload, qos, retain = login.will
            will = PublishMessage(topic, payload, endpoint.qos if qos is None else qos, retain)
        self = cls(endpoint := endpoint.under(login), client_id, on_message, on_lost, will)
        try:
            if endpoint.websocket:
                await self._client.connect_ws(
                    "?".join(filter(None, (endpoint.url, endpoint.query))), ssl=endpoint.ssl_context()
                )
            else:
                await self._client.connect(endpoint.host, endpoint.port, ssl=endpoint.ssl_context())
        except ConnectRefusedError as error:
            raise connection.refused(endpoint, error.reason_code) from None
        except (MQTTError, OSError) as error:
            is_hung_up = str(error) == "Connection closed"  # which has no type of its own
            raise connection.rebuffed(endpoint) if is_hung_up else connection.unreachable(endpoint, error) from None
        self._open = True
        return self

    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        if not self._open:
            raise TransportError(connection.lost(self._endpoint))
        try:
            if (qos := self._endpoint.qos if qos is None else qos) or properties:
                self._flush()
                given = MqttiumProperties(connection.renamed(properties, _NAMES)) if properties else None
                receipt = self._client.publish_nowait(topic, payload, qos=qos, retain=retain, properties=given)
                self._last = receipt if qos else self._last
                if self._properties and qos:
                    self._receipts.append((topic, receipt))
                    self._reading = self._reading or asyncio.create_task(self._read_receipts())
                return
            name = topic.encode() if topic.isprintable() and "+" not in topic and "#" not in topic else b""
            if header := self._headers.get((len(name), len(payload), retain)):
                frame = b"".join((header, name, self._properties, payload))
            else:
                frame = self._encode(topic, name, payload, retain)
        except FlowControlError:
            raise connection.congested(self._endpoint) from None
        except MQTTError as error:
            said = self._client.negotiated
            Limits(said.maximum_qos, said.retain_available).check(self._endpoint, topic, qos or 0, retain)
            raise TransportError(f"a message could not be sent to {self._endpoint.url}: {error}") from None
        frames = self._frames
        if not frames:
            writer = self._client._write_pump
            self._room_bytes = (_MOST_QUEUED_BYTES - writer.queued_bytes) * writer.can_enqueue_size(len(frame))
            self._loop.call_soon(self._flush)
        if self._room_bytes < len(frame) or len(frames) == connection.MOST_QUEUED:
            raise connection.congested(self._endpoint)
        self._room_bytes -= len(frame)
        frames.append(frame)

    def _encode(self, topic: str, name: bytes, payload: bytes, retain: bool) -> bytes:
        """`name` is empty for a topic that may be invalid, which mqttium must see each time."""
        frame = self._client._engine.outbound.prepare_qos0(topic, payload, retain=retain)
        frame = frame if isinstance(frame, bytes) else b"".join(frame)
        if name and len(self._headers) < _MOST_HEADERS:
            self._headers[len(name), len(payload), retain] = frame[: -len(name) - len(self._properties) - len(payload)]
        return frame

    async def _read_receipts(self) -> None:
        while self._receipts:
            topic, receipt = self._receipts.popleft()
            try:
                await receipt.wait()
            except PublishRejectedError as error:
                self.on_refused(connection.refusal(topic, error.reason_code))
            except (MQTTError, OSError):  # the loss of the connection is told once, by itself
                self._receipts.clear()
        self._reading = None

    def _flush(self) -> None:
        frames, self._frames = self._frames, []
        try:
            if not frames or self._client._write_pump.try_enqueue(b"".join(frames)):
                return
        except Exception:  # a closed writer raises one that mqttium does not export
            pass
        self._disconnected(None)  # messages that were accepted are gone, and their senders must learn of it

    async def subscribe(self, filters: Sequence[str]) -> None:
        self._flush()
        for batch in connection.in_batches(filters):
            try:
                await self._client.subscribe(batch, qos=self._endpoint.qos)
            except (MQTTError, OSError):
                raise connection.not_subscribed(self._endpoint, batch) from None

    async def unsubscribe(self, filters: Sequence[str]) -> None:
        self._flush()
        try:
            for batch in connection.in_batches(filters):
                await self._client.unsubscribe(batch)
        except (MQTTError, OSError):
            raise connection.unanswered(self._endpoint) from None

    async def ping(self) -> None:
        if self._last is not None:
            with contextlib.suppress(MQTTError, OSError):  # a refusal or a loss is told by itself
                await asyncio.wait_for(self._last.wait(), connection.TIMEOUT_S)
        await self.unsubscribe([connection.NO_FILTER])

    async def abort(self) -> None:
        self._open, gone = False, asyncio.Event()
        if (transport := self._client._transport) is not None:
            self._client.on_disconnect = lambda error: gone.set()
            transport._writer.transport.abort()  # type: ignore[attr-defined]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(gone.wait(), connection.FLUSH_S)
        await self.close()

    async def close(self) -> None:
        was_open, self._open = self._open, False
        self._flush()
        with contextlib.suppress(MQTTError, OSError):
            if was_open and self._last is not None:
                async with asyncio.timeout(connection.FLUSH_S):
                    await self._last.wait()
        with contextlib.suppress(MQTTError, OSError):
            await self._client.disconnect()
        if self._reading is not None:
            self._reading.cancel()
        # A client is a cycle, and the worker's collector goes by objects and not by bytes. A new decoder has no buffer.
        self._client._decoder = type(self._client._decoder)()

    def _deliver(self, message: Message) -> None:
        if message.properties and (said := properties_of(message)):
            self._on_message(message.topic, message.payload, message.retain, said)
        else:
            self._on_message(message.topic, message.payload, message.retain)

    def _disconnected(self, error: BaseException | None) -> None:
        if self._open:
            self._open = False
            self._on_lost(connection.lost(self._endpoint))
