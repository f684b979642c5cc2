"""From a protobuf message to a document. Protobuf's own JSON would rename fields, and make text of 64-bit integers."""

from collections.abc import Sequence
from typing import Any

from google.protobuf.message import DecodeError

from tutti_agents.codecs import protobuf_types as known
from tutti_agents.codecs.documents import MAX_DEPTH, TOO_DEEP, Allowance, moment, shortest
from tutti_agents.codecs.misfits import Misfit
from tutti_agents.codecs.protobuf_types import Field, Message


def parse(message: Message, payload: bytes) -> Message:
    try:
        message.MergeFromString(payload)
    except DecodeError as error:
        reason = str(error).lower()
        if "depth" in reason:
            raise ValueError(TOO_DEEP) from None
        raise ValueError("a text in it is not UTF-8" if "utf-8" in reason else "it is damaged or cut short") from None
    if not message.IsInitialized():
        raise ValueError(f"it lacks the required field `{message.FindInitializationErrors()[0][-100:]}`")
    return message


def document_of(message: Message) -> Any:
    return _Reader().message(message, 0)


class _Reader:
    def __init__(self) -> None:
        self._allowance = Allowance()

    def message(self, message: Message, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        descriptor = message.DESCRIPTOR
        if known.has_own_form(descriptor):
            return self._well_known(message, depth)
        self._allowance.spend(len(descriptor.fields))
        document = {
            field.name: self._field(field, getattr(message, field.name), depth)
            for field in descriptor.fields
            if not field.has_presence or message.HasField(field.name)
        }
        if descriptor.is_extendable:
            extensions = ((field, value) for field, value in message.ListFields() if field.is_extension)
            document |= {known.key_of(field): self._field(field, value, depth) for field, value in extensions}
        return document

    def _field(self, field: Field, value: Any, depth: int) -> Any:
        if not field.is_repeated:
            return self._one(field, value, depth)
        if known.is_map(field):  # sorted, as the runtime's order differs from process to process
            values = field.message_type.fields_by_name["value"]
            keys = sorted(value, key=lambda key: (isinstance(key, bytes), key))  # proto2 gives bytes for bad UTF-8
            return {key: self._one(values, value[key], depth) for key in keys}
        return [self._one(field, each, depth) for each in value]

    def _one(self, field: Field, value: Any, depth: int) -> Any:
        if field.message_type:
            return self.message(value, depth + 1)
        if field.enum_type:
            constant = field.enum_type.values_by_number.get(value)
            return constant.name if constant else value
        return shortest(value) if field.type == field.TYPE_FLOAT else value

    def _well_known(self, message: Message, depth: int) -> Any:
        name, fields = message.DESCRIPTOR.full_name, message.DESCRIPTOR.fields_by_name
        if name == known.TIMESTAMP:
            return moment(message.seconds, message.nanos)
        if name == known.DURATION:
            return (message.seconds * 10**9 + message.nanos) / 10**9
        if name == known.ANY:
            return self._unpacked(message, depth)
        sole = known.SOLE_FIELDS.get(name) or message.WhichOneof("kind")
        if sole in (None, "null_value"):
            return None
        value = self._field(fields[sole], getattr(message, sole), depth)
        return int(value) if sole == "number_value" and value.is_integer() and abs(value) <= 2**53 else value

    def _unpacked(self, holder: Message, depth: int) -> dict[str, Any]:
        url, payload = holder.type_url, holder.value
        self._allowance.spend(0, len(payload))
        inner = known.packed_in(holder, url)
        if inner is None:
            return {"@type": url, "value": payload}
        document = self.message(parse(inner, payload), depth + 1)
        return {"@type": url, **({"value": document} if known.has_own_form(inner.DESCRIPTOR) else document)}


def stray(message: Message, names: Sequence[str]) -> Misfit | None:
    descriptor, in_map = message.DESCRIPTOR, False
    for at, name in enumerate(names):
        keys = tuple(names[: at + 1])
        if in_map:
            in_map = False
        elif descriptor and descriptor.full_name in (known.ANY, known.STRUCT, known.VALUE, known.LIST):
            return None
        elif descriptor is None or known.has_own_form(descriptor):
            return Misfit(keys, f"`{'.'.join(keys[:-1])}` is a single value, and has no field `{name}`") if at else None
        elif field := known.field_named(descriptor, name):
            in_map = known.is_map(field)
            descriptor = (field.message_type.fields_by_name["value"] if in_map else field).message_type
        else:
            return known.no_field(descriptor, keys)
    return None
