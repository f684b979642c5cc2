"""Orders controls by a ranking that learns nothing. Those that were never tried in vain come first."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tutti_agents.explorer.features import Array
from tutti_agents.explorer.memory import Control, Memory
from tutti_agents.explorer.screens import Action

_SIBLINGS_TRIED = 2  # to no gain, before the rest of a list is put off
_PUT_OFF = 1e-6


class Taste(Protocol):
    """What a search asks of its ranking. `last` is the control that was used before."""

    def worths(self, controls: Sequence[Control], last: Control | None) -> Array: ...

    def learn(self, control: Control, last: Control | None, gain: float) -> None: ...


def place_of(action: Action) -> str:
    return f"{action.kind} {action.place}"


def is_fresh(control: Control, memory: Memory) -> bool:
    action = control.action
    # Siblings with names of their own, as in a menu, each deserve a try.
    is_named = bool(action.label) and not action.nth and not action.label.isdecimal()
    is_worn = not is_named and memory.fruitless_places.get(place_of(action), 0) >= _SIBLINGS_TRIED
    return action.inviting and not control.fruitless and not is_worn


class Habit:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def worths(self, controls: Sequence[Control], last: Control | None) -> Array:
        return np.array([self._worth(each) for each in controls])

    def learn(self, control: Control, last: Control | None, gain: float) -> None:
        pass

    def _worth(self, control: Control) -> float:
        siblings = self._memory.fruitless_places.get(place_of(control.action), 0)
        wear = (1 + control.tries) * (1 + control.idle) ** 2 * (1 + siblings)
        return control.appeal / wear * (1 if is_fresh(control, self._memory) else _PUT_OFF)
