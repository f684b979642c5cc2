"""The numbers of a `random.Random`, without the 2.5 kB that one takes. A scenario has five."""

from array import array
from inspect import isfunction
from random import Random

_AHEAD, _FEW = 128, 2000  # words of 32 bits. Past a few, seeding and skipping again would cost too much
_NONE_AHEAD = array("I")


class Numbers:
    """It keeps only its next few words, and has the methods of `Random` that rest on these two."""

    __slots__ = ("_ahead", "_drawn", "_source", "gauss_next")

    def __init__(self, key: int) -> None:
        self._source: Random | int = key
        self._ahead, self._drawn, self.gauss_next = _NONE_AHEAD, 0, None

    def random(self) -> float:
        ahead = self._ahead if len(self._ahead) > 1 else self._refill()
        return ((ahead.pop() >> 5) * 67108864 + (ahead.pop() >> 6)) / 9007199254740992

    def getrandbits(self, bits: int) -> int:
        if bits > 32:
            return self.getrandbits(32) | self.getrandbits(bits - 32) << 32
        return bits and (self._ahead or self._refill()).pop() >> 32 - bits

    def shed(self) -> None:
        if type(self._source) is int:
            self._ahead, self._drawn = _NONE_AHEAD, self._drawn - len(self._ahead)

    def _refill(self) -> "array[int]":
        if not isinstance(source := self._source, Random):
            (source := Random(source)).getrandbits(32 * self._drawn)
            self._source = source if self._drawn >= _FEW else self._source
        self._ahead, self._drawn = array("I", source.randbytes(4 * _AHEAD))[::-1] + self._ahead, self._drawn + _AHEAD
        return self._ahead


for _name, _method in vars(Random).items():
    if isfunction(_method) and not _name.startswith("__"):
        setattr(Numbers, _name, _method)
