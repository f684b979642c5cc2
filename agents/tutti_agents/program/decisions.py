"""Notes how the leaves of a model's conditions come out. An evaluation is its decision's number, then its leaves.

A routine adds an evaluation up as one integer: the number, and above it an octal digit for each leaf. That is
the place of the leaf's sign in `SIGNS`, counted from 1, or 0 if the leaf was not reached.
"""

from typing import Any

SIGNS = "<=>tf?"  # the last is for values that have no order, such as null
PER_LEAF = 8
MOST_DECISIONS = 500
Evaluation = tuple[int, ...]


def order(left: Any, right: Any) -> int:
    try:
        return 1 if left < right else 3 if left > right else 2 if left == right else 6
    except TypeError:
        return 6


class Evaluations(dict[int, Evaluation]):
    """To look one up is to note it, so only the first of its kind costs a call."""

    def __missing__(self, total: int) -> Evaluation:
        digits, number = divmod(total, MOST_DECISIONS)
        leaves = enumerate(map(int, reversed(f"{digits:o}")))
        self[total] = (number, *(leaf * PER_LEAF + digit - 1 for leaf, digit in leaves if digit))
        return self[total]
