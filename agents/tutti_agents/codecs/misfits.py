"""Where a value does not suit a schema."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Pending:
    """Stands for a value that only a run will give. `kind` is None if even its type is unknown."""

    kind: type | None
    text: str


@dataclass(frozen=True, slots=True)
class Misfit:
    """If a name is at fault, `word` is that name and `known` are those that would do."""

    keys: tuple[str, ...]
    problem: str
    word: str = ""
    known: tuple[str, ...] = ()


_KINDS: dict[type | None, str] = {
    bool: "true or false",
    int: "an integer",
    float: "a float",
    str: "text",
    bytes: "bytes",
    dict: "a table",
    list: "a list",
}


def described(value: Any) -> str:
    """Short, whatever its size."""
    match value:
        case Pending():
            return f"`{value.text}`, which is {_KINDS.get(value.kind, 'something else')}"
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return repr(value if len(value) <= 40 else value[:40] + "...")
        case int() if value.bit_length() > 128:
            return f"an integer of {value.bit_length():,} bits"
        case int() | float():
            return str(value)
    return _KINDS.get(type(value), f"a value of the type `{type(value).__name__}`")
