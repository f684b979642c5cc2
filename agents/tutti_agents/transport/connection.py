"""What a worker needs of an MQTT client."""

import socket
import ssl
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from tutti_agents.transport.endpoint import Endpoint, Login

TIMEOUT_S = 8.0
FLUSH_S = 2.0
KEEPALIVE_S = 60
MOST_QUEUED = 10_000  # messages that the broker has not yet taken

MOST_FILTERS = 8  # in one SUBSCRIBE, as AWS IoT Core takes no more
NO_FILTER = "tutti-ping"  # leaving it has no effect, and is a round trip that both clients offer

# MQTT 5's: response_topic, correlation_data (bytes), content_type, message_expiry and user (a dict).
Properties = dict[str, Any]


class OnMessage(Protocol):
    def __call__(self, topic: str, payload: bytes, retained: bool, properties: Properties | None = None, /) -> None: ...


OnLost = Callable[[str], None]
OnRefused = Callable[[str], None]

_NOT_AUTHORISED = {4, 5, 0x86, 0x87}  # MQTT 3.1.1's codes, then MQTT 5's
_WRONG_VERSION = {1, 0x84}
_REASONS = {0x87: "not authorised", 0x90: "the topic is not valid", 0x97: "over a quota", 0x99: "the wrong format"}


class TransportError(Exception):
    """One sentence that names the cause."""


class Congested(TransportError):
    """The queue is full, and may have room later."""


class Refused(TransportError):
    """The broker will not let this client in."""


class Rebuffed(TransportError):
    """The broker closed the connection before it answered: it may be going down, or not let this client in."""


class Unsupported(TransportError):
    """The broker has said that it takes no such message, and would close the connection."""


@dataclass(frozen=True, slots=True)
class Limits:
    """What a broker says that it takes, which it can only under MQTT 5."""

    qos: int = 2
    retains: bool = True

    def check(self, endpoint: Endpoint, topic: str, qos: int, retain: bool) -> None:
        if qos > self.qos:
            fix = f"set `qos` to {self.qos}"
            raise Unsupported(f"the broker at {endpoint.url} has a Maximum QoS of {self.qos}, and not {qos}; {fix}")
        if retain and not self.retains:
            raise Unsupported(
                f"the broker at {endpoint.url} has no Retain Available, and the message on `{topic}` is to be retained"
            )


class Connection(Protocol):
    def publish(
        self,
        topic: str,
        payload: bytes,
        qos: int | None = None,
        retain: bool = False,
        properties: Properties | None = None,
    ) -> None:
        """Queue a message behind all earlier ones. Raises TransportError if it cannot be."""

    async def subscribe(self, filters: Sequence[str]) -> None:
        """Returns once the broker has granted them all."""

    async def close(self) -> None:
        """Send what is queued, if the broker still listens, and disconnect. Never raises."""


class BrokerConnection(Connection, Protocol):
    on_refused: OnRefused  # is told of each message that the broker acknowledges with a failure

    async def unsubscribe(self, filters: Sequence[str]) -> None:
        """Returns once the broker has answered, whatever it says."""

    async def ping(self) -> None:
        """Returns once all that was published has been acknowledged, and the broker has answered behind it."""

    async def abort(self) -> None:
        """Go with no goodbye, so that the broker publishes the last will. Never raises."""


class Connector(Protocol):
    def __call__(
        self, client_id: str, on_message: OnMessage, on_lost: OnLost, /, login: Login = ...
    ) -> Awaitable[BrokerConnection]: ...


# Connects under a client id with a last will (topic, payload, QoS, retain), and goes without saying so.
Vanisher = Callable[[str, str, bytes, int | None, bool], Awaitable[None]]


def refused(endpoint: Endpoint, code: int) -> TransportError:
    if code in _WRONG_VERSION:
        what = f"MQTT {endpoint.version}"
    elif code not in _NOT_AUTHORISED:
        what = f"the connection, with code {code}"
    elif endpoint.username is None:
        what = "the connection as not authorised: it needs a user name and password, and none was given"
    else:
        what = "the user name or password"
    return Refused(f"the broker at {endpoint.url} refused {what}")


def refusal(topic: str, code: int) -> str:
    return f"the broker refused a message on `{topic}`: {_REASONS.get(code, f'reason code {code:#x}')}"


def in_batches(filters: Sequence[str]) -> list[Sequence[str]]:
    return [filters[at : at + MOST_FILTERS] for at in range(0, len(filters), MOST_FILTERS)]


def renamed(properties: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """From our names to a client's, or back. To a client, user properties are pairs."""
    found = {new: properties[old] for old, new in names.items() if properties.get(old) is not None}
    pairs = {new: list(found[new].items()) for old, new in names.items() if old == "user" and new in found}
    return found | pairs | ({"user": dict(found["user"])} if "user" in found else {})


def ignore(cause: str) -> None:
    pass


def rebuffed(endpoint: Endpoint) -> TransportError:
    """Under TLS 1.3 a client's certificate is judged after the handshake, and the alert is often lost."""
    cause = f"the broker at {endpoint.url} closed the connection before it answered"
    if endpoint.ssl_context() is not None:
        lacking = (
            "does not accept the client's certificate" if endpoint.tls.identity else "wants a certificate or `alpn`"
        )
        cause += f", as it does if it {lacking}"
    return Rebuffed(cause)


def unreachable(endpoint: Endpoint, error: BaseException) -> TransportError:
    """Both clients wrap the error of the socket, which is the one that names the cause."""
    while (inner := error.__cause__ or error.__context__) and not isinstance(error, ssl.SSLError | TimeoutError):
        error = inner
    if isinstance(error, ConnectionResetError | BrokenPipeError) or "_ALERT_" in str(getattr(error, "reason", "")):
        return rebuffed(endpoint)
    if isinstance(error, ConnectionRefusedError) or "Connect call failed" in str(error):
        cause = "the connection was refused, so nothing listens on that port"
    elif isinstance(error, ssl.SSLCertVerificationError):
        cause = f"its TLS certificate is not trusted ({error.verify_message}); see `[mqtt] ca_file`"
    elif isinstance(error, socket.gaierror):
        cause = "the host's name is unknown"
    elif isinstance(error, TimeoutError):
        cause = f"it gave no MQTT answer in {TIMEOUT_S:g} s"
    else:
        cause = str(error) or type(error).__name__
    return TransportError(f"cannot reach the broker at {endpoint.url}: {cause}")


def lost(endpoint: Endpoint) -> str:
    return f"the connection to the broker at {endpoint.url} was lost"


def unanswered(endpoint: Endpoint) -> TransportError:
    return TransportError(f"the broker at {endpoint.url} left a request unanswered")


def congested(endpoint: Endpoint) -> TransportError:
    return Congested(f"the broker at {endpoint.url} did not take messages as fast as they were sent")


def not_subscribed(endpoint: Endpoint, filters: Sequence[str]) -> TransportError:
    problem = f"the broker at {endpoint.url} did not grant a subscription to {' and '.join(filters)}"
    return TransportError(problem + "; if it has no QoS 2, set `qos` to 1" * (endpoint.qos == 2))
