"""Which scenarios have no verdict yet."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Indices = NDArray[np.int64]
_MOST_LISTED = 1000
_BITS_TO_LIST_ONE = 64


class Bitmap(BaseModel):
    """Millions of indices, which as a list would take a second to write."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    first: int
    bits: bytes  # one for each index from the first on


class Position(BaseModel):
    next: int = 0  # all from this one on
    untried: list[int] | Bitmap = []
    tried: dict[int, tuple[int, int]] = {}  # with the next attempt, and how many ended in a doubt of their own

    @classmethod
    def of(cls, next_index: int, unsettled: Sequence[Indices], tried: dict[int, tuple[int, int]]) -> Self:
        """`unsettled` has those that were tried too, in parts that are each in order."""
        parts = [part for part in unsettled if len(part)]
        count, first = sum(map(len, parts)), min((int(part[0]) for part in parts), default=0)
        if count <= _MOST_LISTED or count * _BITS_TO_LIST_ONE < next_index - first:
            untried = [index for part in parts for index in part.tolist() if index not in tried]
            return cls.model_construct(next=next_index, untried=untried, tried=tried)
        is_untried = np.zeros(next_index - first, bool)
        for part in parts:
            is_untried[part - first] = True
        is_untried[[index - first for index in tried if index >= first]] = False
        bitmap = Bitmap(first=first, bits=np.packbits(is_untried).tobytes())
        return cls.model_construct(next=next_index, untried=bitmap, tried=tried)

    def untried_indices(self) -> list[int]:
        if isinstance(self.untried, list):
            return self.untried
        offsets = np.unpackbits(np.frombuffer(self.untried.bits, np.uint8)).nonzero()[0]
        return list((offsets + self.untried.first).tolist())
