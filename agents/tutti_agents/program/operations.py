"""TTT's operators and stores, where they differ from Python's. Compiled routines call these by name."""

import math
import operator
from collections.abc import Callable, Sized
from typing import Any

import orjson

MAX_TEXT = 1_000_000  # characters
MAX_TEXTS = 10_000_000  # characters, in one array
_SHORT_TEXT = 200  # of which even the longest array may be full
MAX_INT = 2**63 - 1


def show(value: Any, limit: int = 200) -> str:
    """A value as a model would write it, safe for one line of a terminal."""
    try:
        text = orjson.dumps(value).decode()
    except orjson.JSONEncodeError:  # too deep, or a number too large for JSON
        text = f"a very large {type(value).__name__}"
    return text if len(text) <= limit else text[:limit] + "…"


class WrongType(ValueError):
    """The compiler knows the type of all but what the application and a design give."""

    def __init__(self, needed: str, value: Any) -> None:
        super().__init__(f"{needed} is needed here, not {show(value)}")
        self.needed, self.value = needed, value


class NotInSet(WrongType):
    def __str__(self) -> str:
        return f"{show(self.value)} is not in {self.needed.removeprefix('a member of ')}"


def number(value: Any) -> Any:
    if type(value) is not int and type(value) is not float:
        raise WrongType("a number", value)
    return value


def join(left: Any, right: Any) -> str:
    text = "".join(part if isinstance(part, str) else show(part, MAX_TEXT) for part in (left, right))
    if len(text) > MAX_TEXT:
        raise ValueError(f"a text grew past {MAX_TEXT:,} characters")
    return text


def add(left: Any, right: Any) -> Any:
    if isinstance(left, str) or isinstance(right, str):
        return join(left, right)
    return number(left) + number(right)


def multiply(left: Any, right: Any) -> Any:
    product = left * right
    if type(product) is int and abs(product) > MAX_INT:
        raise ValueError("a whole number grew past 64 bits")
    return product


def equal(left: Any, right: Any) -> bool:
    """Unlike in Python, true is not 1."""
    return (type(left) is bool) is (type(right) is bool) if left == right else False


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def ordered(left: Any, right: Any) -> bool:
        try:
            return compare(left, right) and type(left) is not bool and type(right) is not bool
        except TypeError:  # null, or values of different kinds: neither comes first. Nor is true a number
            return False

    return ordered


def position(array: Sized, index: Any) -> int:
    if type(index) not in (int, float) or not 0 <= index < len(array) or index % 1:
        raise ValueError(f"index {show(index)} is outside the array, which goes from 0 to {len(array) - 1}")
    return int(index)


def element(array: list[Any], index: Any) -> Any:
    return array[index if type(index) is int and 0 <= index < len(array) else position(array, index)]


class Positions(dict[Any, int]):
    """The indices of an array of one size. Looking one up checks it, at a fraction of the cost of a call."""

    def __init__(self, size: int) -> None:
        self._places = range(size)

    def __missing__(self, index: Any) -> int:
        self[index] = position(self._places, index)
        return self[index]


def member(value: Any, key: Any) -> Any:
    """A part of what the application sent; null where there is none."""
    if isinstance(value, dict):
        return value.get(key) if isinstance(key, str) else None
    if isinstance(value, list) and type(key) is int and 0 <= key < len(value):
        return value[key]
    return None


def to_int(value: Any) -> int | None:
    return value if value is None or type(value) is int else math.trunc(number(value))


def to_float(value: Any) -> Any:
    return None if value is None else number(value)


def to_bool(value: Any) -> bool | None:
    if value is None or isinstance(value, bool):
        return value
    raise WrongType("true or false", value)


def to_string(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise WrongType("a text", value)


def to_member(value: Any, name: str, members: tuple[Any, ...]) -> Any:
    if value not in (None, "", 0, *members) or (type(value) is bool and bool not in map(type, members)):
        raise NotInSet(f"a member of the set `{name}`", value)
    return value


def otherwise(value: Any, default: Any) -> Any:
    return default if value is None else value


def to_array(value: Any, size: int, convert: Callable[[Any], Any]) -> list[Any]:
    if not isinstance(value, list) or len(value) != size:
        raise WrongType(f"an array of {size}", value)
    return within_limit([convert(item) for item in value])


def within_limit(array: list[Any]) -> list[Any]:
    if sum(len(each) for each in array if type(each) is str) > MAX_TEXTS:
        raise ValueError(f"the texts of an array grew past {MAX_TEXTS:,} characters in all")
    return array


def store_text(text: Any, array: list[Any], index: Any) -> None:
    array[position(array, index)] = text
    if type(text) is str and len(text) > _SHORT_TEXT:
        within_limit(array)


def sendable(value: Any) -> Any:
    """A copy as it will be on the wire, so that what cannot be sent is the model's error and not the sender's."""
    try:
        return orjson.loads(orjson.dumps(value))
    except orjson.JSONEncodeError:
        raise ValueError(f"{show(value)} cannot be sent as JSON") from None


def probability(value: Any) -> Any:
    if not 0 <= number(value) <= 1:
        raise ValueError(f"a probability must be between 0 and 1, not {show(value)}")
    return value


def times(value: Any) -> Any:
    if number(value) < 0 or value % 1:
        raise ValueError(f"a task cannot be repeated {show(value)} times")
    return value


OPERATIONS: dict[str, Callable[..., Any]] = {
    "less": _ordering(operator.lt),
    "at_most": _ordering(operator.le),
    "greater": _ordering(operator.gt),
    "at_least": _ordering(operator.ge),
} | {
    function.__name__: function
    for function in (
        *(number, join, add, multiply, equal, position, element, member, sendable, probability, times),
        *(to_int, to_float, to_bool, to_string, to_member, to_array, within_limit, store_text, otherwise),
    )
}
