"""The native protocol: its topics, and its messages as bytes."""

from typing import Any

import orjson

from tutti_agents.operations import show

CONTROL = "control"
START = "start"
STOP = "stop"
READY = "ready"
MAX_OUTPUT_BYTES = 1 << 20


class MalformedOutput(ValueError):
    pass


def event_topic(group: str, session: str, modality: str) -> str:
    return f"tutti/{group}/{session}/in/{modality}"


def output_filter(group: str) -> str:
    return f"tutti/{group}/+/out"


def session_of(output_topic: str) -> str:
    return output_topic.split("/")[2]


def encode_event(session: str, seq: int, unix_s: float, modality: str, name: str, data: dict[str, Any]) -> bytes:
    return orjson.dumps(
        {"session": session, "seq": seq, "t": int(unix_s * 1e6), "modality": modality, "name": name, "data": data}
    )


def decode_output(payload: bytes) -> tuple[str, dict[str, Any]]:
    """An output's name, and all its fields."""
    if len(payload) > MAX_OUTPUT_BYTES:
        raise MalformedOutput(f"{len(payload):,} bytes came, and the limit is {MAX_OUTPUT_BYTES:,}")
    try:
        fields = orjson.loads(payload)
    except orjson.JSONDecodeError:
        raise MalformedOutput(f"this is not JSON: {show(payload[:80].decode(errors='replace'))}") from None
    if not isinstance(fields, dict) or not isinstance(fields.get("output"), str):
        raise MalformedOutput(f"{show(fields, 80)} came")
    return fields["output"], fields
