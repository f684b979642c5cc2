"""The client on aiomqtt, and so on Eclipse Paho, which most brokers are tested against."""

import asyncio
import contextlib
import logging
import math
import socket
from collections.abc import Callable, Coroutine, Iterator, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import aiomqtt
from paho.mqtt.client import DisconnectFlags
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties as PahoProperties
from paho.mqtt.reasoncodes import ReasonCode

from tutti_agents.transport import connection
from tutti_agents.transport.connection import Limits, OnLost, OnMessage, OnRefused, Properties, TransportError
from tutti_agents.transport.endpoint import Endpoint, Login

T = TypeVar("T")
_Callback = Callable[..., None]
_FIRST_FAILURE_CODE = 0x80
_BROKEN = ReasonCode(PacketTypes.DISCONNECT, "Unspecified error")
_NAMES = {
    "response_topic": "ResponseTopic",
    "correlation_data": "CorrelationData",
    "content_type": "ContentType",
    "message_expiry": "MessageExpiryInterval",
    "user": "UserProperty",
}
_OUR_NAMES = {theirs: ours for ours, theirs in _NAMES.items()}
_NO_LOGIN = Login()

# What the library would log, callers learn through errors.
_QUIET = logging.Logger("aiomqtt")
_QUIET.disabled = True


def _code(reason: object) -> int:
    return int(getattr(reason, "value", reason))  # type: ignore[call-overload, no-any-return]


def to_paho(given: Properties | None) -> PahoProperties | None:
    properties = PahoProperties(PacketTypes.PUBLISH) if given else None  # type: ignore[no-untyped-call]
    for name, value in connection.renamed(given, _NAMES).items() if given else ():
        setattr(properties, name, value)
    return properties


def from_paho(properties: PahoProperties | None) -> Properties | None:
    return None if properties is None else connection.renamed(vars(properties), _OUR_NAMES)


class _Hooks:
    """aiomqtt and Paho ignore what an MQTT 5 broker says of its limits, and of the messages that it refuses.

    Each hook goes before the callback that aiomqtt has given to Paho.
    """

    def __init__(self, paho: Any, on_refused: OnRefused) -> None:
        self._paho, self._on_refused, self._loop = paho, on_refused, asyncio.get_running_loop()
        self.limits, self._has_answered = Limits(), False
        self.rebuffed: asyncio.Future[None] = self._loop.create_future()
        self._unacknowledged: dict[int, str] = {}  # topics, by the message's id
        paho.on_connect = partial(self._connected, paho.on_connect)
        paho.on_disconnect = partial(self._disconnected, paho.on_disconnect)
        paho.on_publish = partial(self._published, paho.on_publish)
        paho.on_socket_register_write = self._watch_for_room
        paho.publish = partial(self._publish, paho.publish)
        paho._handle_pubrec = partial(self._received, paho._handle_pubrec)

    def _connected(self, then: _Callback, paho: Any, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        said, self._has_answered = vars(properties) if properties else {}, True
        self.limits = Limits(said.get("MaximumQoS", 2), bool(said.get("RetainAvailable", 1)))
        paho._max_inflight_messages = min(paho.max_inflight_messages, said.get("ReceiveMaximum", math.inf))
        then(paho, userdata, flags, reason, properties)

    def _disconnected(self, then: _Callback, *arguments: Any) -> None:
        if not self._has_answered and not self.rebuffed.done():
            self.rebuffed.set_result(None)
        then(*arguments)

    def _publish(self, publish: Callable[..., Any], topic: str, payload: bytes, qos: int, *rest: Any) -> Any:
        """aiomqtt keeps the message's id to itself."""
        sent = publish(topic, payload, qos, *rest)
        if qos:
            self._unacknowledged[sent.mid] = topic
        return sent

    def _received(self, handle: Callable[[], int]) -> int:
        packet = self._paho._in_packet["packet"]  # a PUBREC: the message's id, and perhaps a reason code
        self._note(int.from_bytes(packet[:2]), packet[2] if len(packet) > 2 else 0)
        return handle()

    def _published(self, then: _Callback, paho: Any, userdata: Any, mid: int, reason: Any, properties: Any) -> None:
        self._note(mid, _code(reason))
        then(paho, userdata, mid, reason, properties)

    def _note(self, mid: int, code: int) -> None:
        if (topic := self._unacknowledged.pop(mid, None)) is not None and code >= _FIRST_FAILURE_CODE:
            self._on_refused(connection.refusal(topic, code))

    def _watch_for_room(self, paho: Any, userdata: object, sock: Any) -> None:
        """aiomqtt starts watching a turn later, even a socket that has closed by then, whose number may be reused."""

        def write() -> None:
            try:
                paho.loop_write()
            except Exception:
                paho.on_disconnect(paho, userdata, DisconnectFlags(False), _BROKEN, None)

        def watch() -> None:
            if paho.socket() is sock:
                self._loop.add_writer(sock.fileno(), write)

        self._loop.call_soon_threadsafe(watch)


async def _ask(request: Coroutine[Any, Any, T], lost: asyncio.Future[Any]) -> T:
    """aiomqtt would go on waiting for the answer after the connection is lost."""
    asking = asyncio.create_task(request)
    try:
        await asyncio.wait([asking, lost], return_when=asyncio.FIRST_COMPLETED)
        if not asking.done():
            raise aiomqtt.MqttError("lost") from ConnectionResetError()
        return asking.result()
    finally:
        asking.cancel()


class AiomqttConnection:
    _watching: asyncio.Task[None]

    def __init__(
        self, endpoint: Endpoint, client_id: str, on_message: OnMessage, on_lost: OnLost, will: aiomqtt.Will | None
    ) -> None:
        class Deliver(asyncio.Queue[aiomqtt.Message]):
            """Hands each message over as it is read, so that its time is not that of a later turn of the loop."""

            def put_nowait(self, item: aiomqtt.Message) -> None:
                said = from_paho(item.properties)
                on_message(item.topic.value, item.payload, item.retain, *filter(None, [said]))

        self._endpoint, self._on_lost = endpoint, on_lost
        self._open = False
        self._publishing: set[asyncio.Task[None]] = set()
        self._client = aiomqtt.Client(
            endpoint.host,
            endpoint.port,
            identifier=client_id,
            username=endpoint.username,
            password=endpoint.password,
            protocol=aiomqtt.ProtocolVersion.V5 if endpoint.version == "5" else aiomqtt.ProtocolVersion.V311,
            transport="websockets" if endpoint.websocket else "tcp",
            websocket_path="?".join(filter(None, (endpoint.path, endpoint.query))) or None,
            tls_context=endpoint.ssl_context(),
            keepalive=connection.KEEPALIVE_S,
            timeout=connection.TIMEOUT_S,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            queue_type=Deliver,
            logger=_QUIET,
            will=will,
        )
        self.on_refused: OnRefused = connection.ignore
        self._paho: Any = self._client._client
        self._hooks = _Hooks(self._paho, lambda cause: self.on_refused(cause))

    @classmethod
    async def connect(
        cls,
        endpoint: Endpoint,
        client_id: str,
        on_message: OnMessage,
        on_lost: OnLost,
        login: Login = _NO_LOGIN,
    ) -> Self:
        will = None
        if login.will is not None:
            topic, payload, qos, retain = login.will
            will = aiomqtt.Will(topic, payload, endpoint.qos if qos is None else qos, retain)
        self = cls(endpoint := endpoint.under(login), client_id, on_message, on_lost, will)
        try:
            async with asyncio.timeout(connection.TIMEOUT_S):
                await _ask(self._client.__aenter__(), self._hooks.rebuffed)
        except aiomqtt.MqttCodeError as error:
            raise connection.refused(endpoint, _code(error.rc)) from None
        except (aiomqtt.MqttError, OSError) as error:
            raise connection.unreachable(endpoint, error) from None
        if endpoint.websocket:
            # aiomqtt sets no options on the socket inside Paho's WebSocket wrapper.
            with self._bare_socket() as bare:
                bare.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._open = True
        self._watching = asyncio.create_task(self._watch())
        return self

    @classmethod
    async def vanish(
        cls, endpoint: Endpoint, client_id: str, topic: str, payload: bytes, qos: int | None, retain: bool
    ) -> None:
        login = Login(will=(topic, payload, qos, retain))
        await (await cls.connect(endpoint, client_id, lambda *message: None, connection.ignore, login)).abort()

    async def abort(self) -> None:
        was_open, self._open = self._open, False
        if was_open:
            with contextlib.suppress(OSError, AttributeError, ValueError):  # it may have been lost this very moment
                with self._bare_socket() as bare:
                    bare.shutdown(socket.SHUT_RDWR)  # TLS would say goodbye
                await asyncio.wait([self._watching], timeout=connection.FLUSH_S)
        await self.close()

    @contextlib.contextmanager
    def _bare_socket(self) -> Iterator[socket.socket]:
        """Beneath TLS and WebSockets. It stays Paho's to close."""
        bare = socket.socket(fileno=self._paho.socket().fileno())
        try:
            yield bare
        finally:
            bare.detach()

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
        if len(self._publishing) >= connection.MOST_QUEUED:
            raise connection.congested(self._endpoint)
        self._hooks.limits.check(self._endpoint, topic, qos := self._endpoint.qos if qos is None else qos, retain)
        # Tasks start in the order in which they were made, and each queues its message before it first waits.
        task = asyncio.create_task(self._publish(topic, payload, qos, retain, properties))
        self._publishing.add(task)
        task.add_done_callback(self._publishing.discard)

    async def subscribe(self, filters: Sequence[str]) -> None:
        for batch in connection.in_batches(filters):
            try:
                wanted = [(each, self._endpoint.qos) for each in batch]
                granted = await _ask(self._client.subscribe(wanted), self._watching)
            except aiomqtt.MqttError:
                raise connection.not_subscribed(self._endpoint, batch) from None
            if any(_code(reason) >= _FIRST_FAILURE_CODE for reason in granted):
                raise connection.not_subscribed(self._endpoint, batch)

    async def unsubscribe(self, filters: Sequence[str]) -> None:
        try:
            for batch in connection.in_batches(filters):
                await _ask(self._client.unsubscribe(list(batch)), self._watching)
        except aiomqtt.MqttError:
            raise connection.unanswered(self._endpoint) from None

    async def ping(self) -> None:
        if self._publishing:
            await asyncio.wait(self._publishing, timeout=connection.TIMEOUT_S)
        await self.unsubscribe([connection.NO_FILTER])

    async def close(self) -> None:
        was_open, self._open = self._open, False
        if was_open and self._publishing:
            await asyncio.wait(self._publishing, timeout=connection.FLUSH_S)
        for task in (self._watching, *self._publishing):
            task.cancel()
        with contextlib.suppress(aiomqtt.MqttError, OSError):
            async with asyncio.timeout(connection.FLUSH_S):
                await self._client.__aexit__(None, None, None)

    async def _publish(self, topic: str, payload: bytes, qos: int, retain: bool, given: Properties | None) -> None:
        try:
            await self._client.publish(topic, payload, qos, retain, to_paho(given), timeout=math.inf)
        except aiomqtt.MqttError:
            self._lose()

    async def _watch(self) -> None:
        """No message ever reaches the iterator; it only ends, when the connection does."""
        with contextlib.suppress(aiomqtt.MqttError):
            await anext(self._client.messages)
        self._lose()

    def _lose(self) -> None:
        if self._open:
            self._open = False
            self._on_lost(connection.lost(self._endpoint))
