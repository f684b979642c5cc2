"""A *shape* is a payload in which each number or text is a `Slot`, with the values that it may have."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Path = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Slot:
    options: tuple[Any, ...]  # with either of the others, these are only samples
    template: str | None = None  # that the suite fills
    expression: str | None = None  # that the model works out

    def is_free(self) -> bool:
        return not self.template and not self.expression


NOW = Slot(("2025-01-01T00:00:00.000Z",), template="{time|iso}")
UUID = Slot(
    ("00000000-0000-4000-8000-100000000000", "00000000-0000-4000-8000-999999999999"),
    expression='"00000000-0000-4000-8000-" + randint(100000000000, 999999999999)',
)


def mapped(shape: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    if isinstance(shape, dict):
        return {key: mapped(each, change, (*path, key)) for key, each in shape.items()}
    if isinstance(shape, list):
        return [mapped(each, change, (*path, at)) for at, each in enumerate(shape)]
    return change(path, shape)


def fixed(value: Any) -> Any:
    return mapped(value, lambda _, each: Slot((each,)))


def slots(shape: Any) -> dict[Path, Slot]:
    found: dict[Path, Slot] = {}
    mapped(shape, found.setdefault)
    return found


def payload(shape: Any, picks: dict[Path, Any] | None = None) -> Any:
    """With the first option of each slot that `picks` leaves open."""
    return mapped(shape, lambda path, slot: picks[path] if picks and path in picks else slot.options[0])


def put(shape: Any, path: Sequence[str | int], slot: Slot) -> Any:
    if not path:
        return slot
    if isinstance(shape, list):
        return [put(each, path[1:], slot) if str(at) == str(path[0]) else each for at, each in enumerate(shape)]
    within = shape if isinstance(shape, dict) else {}
    return within | {path[0]: put(within.get(path[0]), path[1:], slot)}


def in_turn(choices: Sequence[Sequence[Any]]) -> Iterator[list[Any]]:
    """As few rows as hold every choice of every column."""
    for row in range(max(map(len, choices), default=1)):
        yield [each[row % len(each)] for each in choices]
