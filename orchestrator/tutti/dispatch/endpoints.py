"""A broker that the user names, with the credentials and certificates for it."""

import os
import ssl
from dataclasses import replace
from pathlib import Path

from tutti.errors import BadInput
from tutti.files import read_text
from tutti.suite.brokers import parse_broker
from tutti.suite.schema import Mqtt
from tutti_agents.transport import Endpoint, Tls

# aiomqtt saturates near 5,000 messages a second, and keeps good time at a tenth of that.
_AIOMQTT_MOST_PER_S = 500


def client_for(messages_per_s: float) -> str:
    return "aiomqtt" if messages_per_s <= _AIOMQTT_MOST_PER_S else "mqttium"


def _pem(path: Path) -> str:
    """OpenSSL takes only ASCII, and the rest can only be comments."""
    return read_text(path).encode("ascii", "ignore").decode() or "empty"


def given_endpoint(url: str, mqtt: Mqtt) -> Endpoint:
    try:
        endpoint = parse_broker(url)
    except ValueError as error:
        raise BadInput(f"--broker: {error}") from None
    for key in mqtt.model_fields_set & {"username_env", "password_env"}:
        if getattr(mqtt, key) not in os.environ and endpoint.password is None:
            raise BadInput(f"the environment variable that `mqtt.{key}` names is not set")
    authority, *identity = (_pem(path) if path else None for path in (mqtt.ca_file, mqtt.cert_file, mqtt.key_file))
    endpoint = replace(
        endpoint,
        username=endpoint.username or os.environ.get(mqtt.username_env) or None,
        password=endpoint.password or os.environ.get(mqtt.password_env) or None,
        tls=Tls(authority, "\n".join(filter(None, identity)) or None),
        version=mqtt.version,
        qos=mqtt.qos,
    )
    if endpoint.password is not None and endpoint.username is None:
        raise BadInput(f"there is a password for the broker but no user name; set {mqtt.username_env}")
    try:
        endpoint.ssl_context()
    except ssl.SSLError as error:
        problem = "`ca_file`, `cert_file` and `key_file` must be PEM files that belong together, with no pass phrase"
        raise BadInput(f"{problem} ({getattr(error, 'reason', None) or 'not PEM'})") from None
    return endpoint
