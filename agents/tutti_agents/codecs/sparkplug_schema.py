"""The messages of Sparkplug B 3.0, by the specification's field numbers. Those that Tutti never reads are left out."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_SCALARS = {"int": "uint32", "long": "uint64", "float": "float", "double": "double", "flag": "bool", "text": "string"}
_METRIC_VALUES = {**_SCALARS, "raw": "bytes", "table": "Table", "template": "Template"}
# A field is its number and its type, with a star if it is repeated.
_MESSAGES = {
    "Payload": {
        "timestamp": (1, "uint64"),
        "metrics": (2, "Metric*"),
        "seq": (3, "uint64"),
        "uuid": (4, "string"),
        "body": (5, "bytes"),
    },
    "Metric": {
        "name": (1, "string"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_null": (7, "bool"),
    },
    "Table": {"columns": (2, "string*"), "datatypes": (3, "uint32*"), "rows": (4, "Row*")},
    "Row": {"cells": (1, "Cell*")},
    "Cell": {},
    "Template": {"metrics": (2, "Metric*")},
}
# The members of the oneof `value`, which are numbered in a row from the first.
_VALUES = {"Metric": (10, _METRIC_VALUES), "Cell": (1, _SCALARS)}


@cache
def payload_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="sparkplug.proto", syntax="proto2")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field, (number, kind) in fields.items():
            _add(message, field, number, kind)
        if name in _VALUES:
            message.oneof_decl.add(name="value")
            first, members = _VALUES[name]
            for number, (field, kind) in enumerate(members.items(), first):
                _add(message, field, number, kind).oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


def _add(message: Any, name: str, number: int, kind: str) -> Any:
    single = kind.removesuffix("*")
    typing = (
        {"type": "TYPE_MESSAGE", "type_name": f".{single}"}
        if single in _MESSAGES
        else {"type": f"TYPE_{single.upper()}"}
    )
    return message.field.add(
        name=name, number=number, label="LABEL_OPTIONAL" if single == kind else "LABEL_REPEATED", **typing
    )
