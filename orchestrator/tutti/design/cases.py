"""What every technique gives."""

import warnings
from dataclasses import dataclass
from typing import Any

from tutti.errors import BadInput

MOST_CASES = 250_000


class DesignWarning(UserWarning):
    """A part of the design that has no effect."""


@dataclass(frozen=True, slots=True)
class Case:
    name: str  # its classes, boundary, frame or rule
    values: dict[str, Any] | None  # None if no values fit
    valid: bool = True
    expected: Any = None
    constraint: tuple[str, ...] | None = None  # of a predicate, for each leaf; of a decision table, for each cause

    def __str__(self) -> str:
        return self.name


def warn(message: str) -> None:
    warnings.warn(message, DesignWarning, stacklevel=2)


def require_listable(count: int, what: str) -> None:
    if count > MOST_CASES:
        shown = f"{count:,}" if count < 10**18 else f"about 10^{round(count.bit_length() * 0.30103)}"
        raise BadInput(
            f"there are {shown} {what}, and the limit is {MOST_CASES:,}; `--strength 2` covers every pair in far fewer"
        )
