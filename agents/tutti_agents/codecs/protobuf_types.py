"""What reading and writing protobuf both need to know of its types."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from google.protobuf.message_factory import GetMessageClass

from tutti_agents.codecs.misfits import Misfit

# The runtime's descriptors are of other classes in C than in Python, and messages get their fields at run time.
Descriptor: TypeAlias = Any
Field: TypeAlias = Any
Message: TypeAlias = Any

ANY, DURATION, TIMESTAMP = "google.protobuf.Any", "google.protobuf.Duration", "google.protobuf.Timestamp"
STRUCT, VALUE, LIST = "google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue"
_WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
# These messages stand for their one field.
SOLE_FIELDS = {STRUCT: "fields", LIST: "values"} | {f"google.protobuf.{each}Value": "value" for each in _WRAPPED}


def is_map(field: Field) -> bool:
    return bool(field.is_repeated and field.message_type and field.message_type.GetOptions().map_entry)


def key_of(field: Field) -> str:
    key: str = f"[{field.full_name}]" if field.is_extension else field.name
    return key


def field_named(descriptor: Descriptor, key: str) -> Field | None:
    if not key.startswith("["):
        return descriptor.fields_by_name.get(key) if key.isascii() and key.isidentifier() else None
    return next((each for each in descriptor.file.pool.FindAllExtensions(descriptor) if key_of(each) == key), None)


def no_field(descriptor: Descriptor, keys: Sequence[str]) -> Misfit:
    problem = f"`{descriptor.full_name}` has no field `{keys[-1][:60]}`"
    return Misfit(tuple(keys), problem, keys[-1], tuple(descriptor.fields_by_name))


def packed_in(holder: Message, url: str) -> Message | None:
    """An empty message of the type that an `Any` names, if the same files define it."""
    try:
        return GetMessageClass(holder.DESCRIPTOR.file.pool.FindMessageTypeByName(url.rpartition("/")[2]))()
    except (KeyError, TypeError, ValueError):
        return None


def has_own_form(descriptor: Descriptor) -> bool:
    """Whether a document has it as something other than a table of its fields."""
    return descriptor.full_name in SOLE_FIELDS or descriptor.full_name in (ANY, DURATION, TIMESTAMP, VALUE)
