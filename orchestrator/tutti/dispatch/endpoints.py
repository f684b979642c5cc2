"""A broker that the user names, with the credentials and certificates for it."""

import os
import ssl
from dataclasses import replace

from tutti.errors import BadInput
from tutti.suite.brokers import parse_broker
from tutti.suite.logins import pem
from tutti.suite.schema import Mqtt
from tutti_agents.transport import Endpoint, Tls
from tutti_agents.wire import Template

# aiomqtt saturates near 5,000 messages a second, and keeps good time at a tenth of that.
_AIOMQTT_MOST_PER_S = 500
_AWS_MOST_PER_S = 100


def rate_limit(mqtt: Mqtt, endpoint: Endpoint) -> float | None:
    """Messages a second on one connection. ALPN is how AWS IoT Core is reached on port 443."""
    is_aws = bool(mqtt.alpn) or (".iot." in endpoint.host and ".amazonaws.com" in endpoint.host)
    return mqtt.max_rate or (_AWS_MOST_PER_S if is_aws else None)


def client_for(messages_per_s: float) -> str:
    return "aiomqtt" if messages_per_s <= _AIOMQTT_MOST_PER_S else "mqttium"


def given_endpoint(url: str, mqtt: Mqtt, *, logs_in: bool = False) -> Endpoint:
    """If devices log in, each may bring its own user name."""
    try:
        endpoint = parse_broker(url)
    except ValueError as error:
        raise BadInput(f"--broker: {error}") from None
    for key in mqtt.model_fields_set & {"username_env", "password_env"}:
        if getattr(mqtt, key) not in os.environ and endpoint.password is None:
            raise BadInput(f"the environment variable that `mqtt.{key}` names is not set")
    authority, *identity = (pem(path) if path else None for path in (mqtt.ca_file, mqtt.cert_file, mqtt.key_file))
    plain_name = mqtt.username if mqtt.username and not Template(mqtt.username).placeholders else None
    endpoint = replace(
        endpoint,
        username=endpoint.username or os.environ.get(mqtt.username_env) or plain_name or None,
        password=endpoint.password or os.environ.get(mqtt.password_env) or None,
        tls=Tls(authority, "\n".join(filter(None, identity)) or None, tuple(mqtt.alpn)),
        version=mqtt.version,
        qos=mqtt.qos,
    )
    if endpoint.password is not None and endpoint.username is None and not logs_in:
        raise BadInput(f"there is a password for the broker but no user name; set {mqtt.username_env}")
    if mqtt.alpn and endpoint.scheme not in ("mqtts", "wss"):
        raise BadInput("`mqtt.alpn` is a part of TLS, so the broker's URL begins with mqtts:// or wss://")
    try:
        endpoint.ssl_context()
    except ssl.SSLError as error:
        problem = "`ca_file`, `cert_file` and `key_file` must be PEM files that belong together, with no pass phrase"
        raise BadInput(f"{problem} ({getattr(error, 'reason', None) or 'not PEM'})") from None
    return endpoint
