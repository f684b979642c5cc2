"""Who listens for each output of an application's own formats."""

from typing import Generic, TypeVar

T = TypeVar("T")
Key = tuple[int, tuple[str, ...], str]  # a rule, the values that say whose an output is, and any device that hears it


class Routes(dict[Key, list[T]], Generic[T]):
    def __init__(self) -> None:
        self._hearers: dict[tuple[int, tuple[str, ...]], dict[str, None]] = {}  # if each device subscribes as itself

    def add(self, key: Key, taker: T) -> None:
        self.setdefault(key, []).append(taker)
        if key[2]:
            self._hearers.setdefault(key[:2], {})[key[2]] = None

    def remove(self, key: Key, taker: T) -> None:
        self[key].remove(taker)
        if not self[key]:
            del self[key]
            if key[2]:
                del self._hearers[key[:2]][key[2]]
                if not self._hearers[key[:2]]:
                    del self._hearers[key[:2]]

    def of_same_output(self, key: Key) -> list[T]:
        """Whichever device they hear it on."""
        return [each for hearer in self._hearers.get(key[:2], ("",)) for each in self.get((*key[:2], hearer), ())]
