"""Orders controls by how much that is new each should bring, and learns that from the page as it goes.

A control is of many *kinds*: it has a place, words, a handler, a menu that it came from. What the others of each kind
have brought is weighed with what it says and how it looks. Each action moves the weights.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tutti_agents.explorer.features import Array
from tutti_agents.explorer.meanings import Meaning, words_of
from tutti_agents.explorer.memory import Control, Memory
from tutti_agents.explorer.screens import Action, gist
from tutti_agents.explorer.views import SCROLLS, Kind

_KINDS = ("itself", "place", "parent", "label", "handler", "link", "role", "opener", "sequel", "word")
_DEEDS = {Kind.INPUT_TEXT, Kind.LONG_TOUCH, Kind.DOUBLE_TOUCH, Kind.HOVER, Kind.DRAG, Kind.KEY, Kind.UPLOAD, Kind.BACK}
_LOOKS = (
    *sorted(_DEEDS),
    *("scroll", "plain", "opens", "chosen", "tab", "toggle", "select", "twin", "unnamed", "number", "long"),
    *("in form", "surface", "required"),
    *(f"says {each}" for each in Meaning),
)
_NAMES = (
    *("always", "appeal", "peers", "hidden at first", "idle"),
    *_LOOKS,
    *(f"{kind} {fact}" for kind in _KINDS for fact in ("untried", "tries", "gain")),
)
# Weights that were fitted to runs explored no better: they favour what pays at once over what opens the way.
_FIRST_WEIGHTS = {
    "always": -0.3, "appeal": 0.2, "peers": -0.2, "hidden at first": 0.2, "idle": -0.5, "back": -1, "hover": -1,
    "key": -0.3, "scroll": -0.5, "plain": -1.5, "opens": 0.5, "chosen": -0.7, "tab": 0.4, "twin": -0.5, "number": -0.4,
    "long": -0.3, "says dismiss": -0.8, "says destroy": -0.4, "says confirm": 0.4, "says create": 0.6,
    "says edit": 0.5, "says open": 0.5, "says return": -0.4, "says read": -0.4, "itself untried": 1,
    "itself tries": -0.8, "itself gain": 0.3, "place untried": 0.6, "place tries": -0.3, "place gain": 0.4,
    "parent untried": 0.3, "parent gain": 0.3, "label untried": 0.5, "label gain": 0.1, "handler untried": 0.3,
    "link untried": 0.4, "link tries": -0.5, "role untried": 0.3, "role gain": 0.1, "opener gain": 0.2,
    "sequel untried": 0.1, "sequel gain": 0.3, "word untried": 0.2, "surface": 1.2, "required": 0.2,
}  # fmt: skip
_MOST_WORDS = 4
_RECENT = 0.5  # the share of the latest try in a kind's gain
_RATE = 0.1
_MOST_LOGARITHM = 10


@lru_cache(maxsize=5000)
def _looks(action: Action) -> tuple[bool, ...]:
    role, label = action.role, action.label
    return (
        *(action.kind is kind for kind in sorted(_DEEDS)),
        *(action.kind in SCROLLS, not action.inviting, "opens" in role, "chosen" in role, "tab" in role.split()),
        *(action.kind is Kind.TOUCH and bool(action.fills), "select" in role, action.nth > 0, not label),
        *(gist(label).strip(" .,:%-") == "0", len(label) > 30, bool(action.form)),
        *(action.is_surface(), bool(action.field and action.field.is_required)),
        *(action.meaning() is each for each in Meaning),
    )


@lru_cache(maxsize=5000)
def _own_kinds(action: Action) -> tuple[tuple[str, ...], ...]:
    deed, words = action.kind, words_of(gist(action.label or action.hints)).split()[:_MOST_WORDS]
    kinds = (
        [action.key()],
        [f"{deed} {action.place}"],
        [f"{deed} {action.place.rpartition('>')[0]}"],
        [f"{deed} {gist(action.label or action.hints)}"],
        [f"{deed} {action.handler}"] * bool(action.handler),
        [action.link] * bool(action.link),
        [f"{deed} {action.role.partition(' ')[0]}"],
    )
    named = (tuple(f"{kind} {each}" for each in members) for kind, members in zip(_KINDS, kinds, strict=False))
    return *named, tuple(f"word {each}" for each in words)


def _kinds(control: Control, last: Control | None) -> tuple[tuple[str, ...], ...]:
    *own, words = _own_kinds(control.action)
    if control.action.is_surface():  # which is as good as new with each tool
        own[0] = (f"{own[0][0]} {last and last.action.key()}",)
    after = f"{last.action.kind} {last.action.place.rpartition('>')[0]}" if last else ""
    return *own, (f"opener {control.opener} {control.action.kind}",), (f"after {after} {own[2][0]}",), words


class Curiosity:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        if len(memory.weights) != len(_NAMES):
            memory.weights = [float(_FIRST_WEIGHTS.get(name, 0)) for name in _NAMES]

    def worths(self, controls: Sequence[Control], last: Control | None) -> Array:
        logarithms = np.array([self.describe(each, last) for each in controls]) @ self._memory.weights
        return np.asarray(np.exp(np.clip(logarithms, -_MOST_LOGARITHM, _MOST_LOGARITHM)))

    def learn(self, control: Control, last: Control | None, gain: float) -> None:
        """Call it before the try is counted."""
        memory, gained = self._memory, math.log1p(gain)
        features, weights = np.array(self.describe(control, last)), np.array(memory.weights)
        memory.weights = (weights + _RATE * (gained - features @ weights) * features / (features @ features)).tolist()
        for kind in (each for members in _kinds(control, last) for each in members):
            tries, before = memory.yields.get(kind, (0, 0.0))
            # The first of a kind runs the code that they all share, which says little of the next.
            memory.note_yield(kind, tries + 1, before + _RECENT * (gained - before) if tries else _RECENT * gained)

    def describe(self, control: Control, last: Control | None) -> list[float]:
        """In the order of `_NAMES`."""
        yields, appeal = self._memory.yields, math.tanh(math.log(control.appeal + 1e-3) / 2)
        features = [1, appeal, math.log(control.peers) / 2, bool(control.opener), min(control.idle, 1)]
        features += _looks(control.action)
        for members in _kinds(control, last):
            known = [yields[each] for each in members if each in yields]
            if known:
                tries, gain = min(tries for tries, _ in known), sum(gain for _, gain in known) / len(known)
                features += 1 - len(known) / len(members), math.log(tries) / 2, gain / 2
            else:
                features += bool(members), 0, 0
        return features
