"""Sparkplug B payloads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tutti_agents.codecs.documents import Allowance, plain
from tutti_agents.codecs.misfits import described
from tutti_agents.codecs.sparkplug_metrics import Reading, flattened, reading, values_of


@dataclass(frozen=True, slots=True)
class Sparkplug:
    """A document is `{"timestamp": Unix ms, "seq": number, "metrics": {name: value}}`, with null for what is absent."""

    name = "Sparkplug B"

    def encode(self, value: Any) -> bytes:
        try:
            if not isinstance(value, dict) or not value.keys() <= {"timestamp", "seq", "metrics"}:
                raise ValueError("it must be a table with no other keys than `timestamp`, `seq` and `metrics`")
            readings = {name: reading(name, each) for name, each in flattened(value.get("metrics", {}))}
            return payload_of(readings, _counter(value, "timestamp", 2**64 - 1), _counter(value, "seq", 255))
        except ValueError as error:
            raise ValueError(f"this cannot be written as Sparkplug B: {error}") from None

    def decode(self, payload: bytes) -> Any:
        from tutti_agents.codecs.protobuf_reading import parse
        from tutti_agents.codecs.sparkplug_schema import payload_class

        try:
            message = parse(payload_class()(), payload)
            present = {
                key: getattr(message, key) for key in ("timestamp", "seq", "uuid", "body") if message.HasField(key)
            }
            return plain(
                {"timestamp": None, "seq": None, **present, "metrics": values_of(message.metrics, Allowance())}
            )
        except ValueError as error:
            raise ValueError(f"this cannot be read as Sparkplug B: {error}") from None


def payload_of(readings: Mapping[str, Reading], unix_ms: int | None, seq: int | None) -> bytes:
    """Every metric has its name and datatype, so that a consumer that missed the birth can still read it."""
    from tutti_agents.codecs.sparkplug_schema import payload_class

    message = payload_class()(timestamp=unix_ms, seq=seq)
    for name, (datatype, field, content) in readings.items():
        message.metrics.add(name=name, timestamp=unix_ms, datatype=datatype, **{field: content})
    payload: bytes = message.SerializeToString()
    return payload


def _counter(document: dict[str, Any], key: str, most: int) -> int | None:
    value = document.get(key)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise ValueError(f"`{key}` takes a number from 0 to {most:,}, and not {described(value)}")
    return round(value)
