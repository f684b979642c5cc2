"""What every encoding offers."""

from typing import Any, Protocol


class Codec(Protocol):
    """Can be pickled, as workers share no disk. Both methods raise only `ValueError`, whose text is one sentence."""

    @property
    def name(self) -> str:
        """As an error message calls it."""

    def encode(self, value: Any) -> bytes:
        """Takes what JSON holds, and bytes."""

    def decode(self, payload: bytes) -> Any:
        """Gives a document, as `plain` does."""
