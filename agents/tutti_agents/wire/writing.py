"""Writes a message as one `[send]` table describes it, and MQTT 5's properties as a model sees them."""

import base64
import binascii
from collections.abc import Sequence
from typing import Any

from tutti_agents.wire.dialect import Outgoing
from tutti_agents.wire.native import to_json
from tutti_agents.wire.rules import Send
from tutti_agents.wire.templates import Lookup, as_text, fill_json
from tutti_simulators.encodings import encode

_BINARY = "base64:"  # marks correlation data that is no text, so that a device can send it back as it came
_LONGEST = 65_535  # bytes, of a property


def messages(rule: Send, lookup: Lookup, given: dict[str, Any]) -> list[Outgoing]:
    topic, properties = rule.topic.topic(lookup), _properties(rule.properties, lookup) if rule.properties else None
    return [Outgoing(topic, payload, rule.qos, rule.retain, properties) for payload in _payloads(rule, lookup, given)]


def _payloads(rule: Send, lookup: Lookup, given: dict[str, Any]) -> Sequence[bytes]:
    if rule.kind == "encoding":
        return encode(rule.payload, given["modality"], given["name"], given["event"], given["time"])
    value = fill_json(rule.payload, lookup)
    if rule.kind == "json":
        return (rule.codec.encode(value) if rule.codec else to_json(value),)
    if rule.kind == "text":
        return (as_text(value).encode(),)
    if value is None:  # such as the event that ends a stream of audio
        return ()
    try:
        return (value if isinstance(value, bytes) else bytes.fromhex(value),)
    except (TypeError, ValueError):
        raise ValueError(f"`binary` needs bytes or hexadecimal digits, not {as_text(value)[:60]}") from None


def _properties(shape: dict[str, Any], lookup: Lookup) -> dict[str, Any]:
    """One whose value is null is left out."""
    filled = {key: value for key, value in fill_json(shape, lookup).items() if value is not None}
    properties: dict[str, Any] = {}
    for key, value in filled.items():
        if key == "user":
            properties[key] = {name: _text(key, each) for name, each in value.items() if each is not None} or None
        elif key == "message_expiry":
            if type(value) is not int or not 0 <= value < 2**32:
                raise ValueError(f"`message_expiry` is a whole number of seconds, not {as_text(value)[:60]}")
            properties[key] = value
        elif key == "correlation_data":
            properties[key] = value if isinstance(value, bytes) else _as_bytes(_text(key, value))
        else:
            properties[key] = shape[key].topic(lookup) if key == "response_topic" else _text(key, value)
    return properties


def _text(key: str, value: Any) -> str:
    """A broker may cut off a client for a control character."""
    text = as_text(value)
    if len(text.encode()) > _LONGEST or (
        key != "correlation_data" and any(each < " " or "\x7f" <= each <= "\x9f" for each in text)
    ):
        raise ValueError(f"the property `{key}` is too long, or holds a control character")
    return text


def _as_bytes(text: str) -> bytes:
    try:
        return base64.b64decode(text[len(_BINARY) :]) if text.startswith(_BINARY) else text.encode()
    except binascii.Error:
        return text.encode()


def as_fields(properties: dict[str, Any]) -> dict[str, Any]:
    if (data := properties.get("correlation_data")) is None:
        return properties
    text = data.decode(errors="replace")
    is_text = text.encode() == data and not text.startswith(_BINARY)
    return properties | {"correlation_data": text if is_text else _BINARY + base64.b64encode(data).decode()}
