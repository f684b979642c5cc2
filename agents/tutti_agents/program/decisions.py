"""Notes how the leaves of a model's conditions come out. An evaluation is its decision's number, then its leaves."""

from collections.abc import Callable
from typing import Any

SIGNS = "<=>tf?"  # the last is for values that have no order, such as null
HOLDS = {"<": (0,), "<=": (0, 1), "=": (1,), ">=": (1, 2), ">": (2,), "<>": (0, 2, 5)}  # positions in SIGNS
PER_LEAF = 8
Evaluation = tuple[int, ...]


def note_truth(evaluation: list[int], leaf: int, value: Any) -> Any:
    evaluation.append(leaf * PER_LEAF + (3 if value else 4))
    return value


def note_order(evaluation: list[int], leaf: int, left: Any, right: Any) -> int:
    try:
        sign = 0 if left < right else 2 if left > right else 1 if left == right else 5
    except TypeError:
        sign = 5
    evaluation.append(leaf * PER_LEAF + sign)
    return sign


def operations(seen: set[Evaluation]) -> dict[str, Callable[..., Any]]:
    def decided(evaluation: list[int], value: Any) -> Any:
        seen.add(tuple(evaluation))
        return value

    return {"decided": decided, "note_truth": note_truth, "note_order": note_order}
