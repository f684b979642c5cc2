"""The features that weights of format 1 rest on. Users have such weights, so nothing here may change its value."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tutti_agents.explorer.features import Array
from tutti_agents.explorer.views import Deed, Element, Kind, View

_ROLES = {
    "toggle": "check|radio|switch|toggle",
    "button": "button|submit|^summary$",
    "link": "^a$|^link$",
    "field": "^input|edit|textarea|textbox|select|spinner",
    "heading": r"^(h\d|th|heading|legend)$",
}
_TOGGLE = list(_ROLES).index("toggle")
_NOTHING = Deed(View((1, 1), ()), Kind.RESTART, None, -1)


@lru_cache(maxsize=1000)
def _role(tag: str) -> int:
    name = tag.rpartition(".")[2].lower()
    return next((n for n, pattern in enumerate(_ROLES.values()) if re.search(pattern, name)), len(_ROLES))


def _alike(keys: Sequence[Hashable]) -> Array:
    """For each, the logarithm of how many share its key."""
    counts = Counter(keys)
    return np.log([counts[key] for key in keys])


def _standing(values: Array) -> Array:
    """For each, the share of the others that are smaller."""
    return np.searchsorted(np.sort(values), values) / len(values)


def _identity(element: Element) -> Hashable:
    return element[:4], element.tag


def _looks(view: View, boxes: Array, roles: Array) -> list[Array]:
    elements, count = view.elements, len(view.elements)
    text, interactive, editable = np.array([(e.is_text, e.interactive, e.editable) for e in elements], float).T
    width, height = np.maximum(boxes[:, 2:] - boxes[:, :2], 1).T
    size, before = np.log(width * height), np.cumsum(interactive) - interactive
    return [
        *((roles == role).astype(float) for role in range(len(_ROLES))),
        *(text, interactive, editable),
        np.tanh((size - np.median(size)) / 2),
        _standing(size),
        np.tanh(np.log(width / height) / 2),
        np.tanh(np.log(height / np.median(height))),
        _alike([(e.tag, e.interactive) for e in elements]) / 2,
        _alike(list(zip(width.round().tolist(), height.round().tolist(), strict=True))) / 2,
        _alike([round(e.y0) for e in elements]) / 2,
        np.arange(count) / count,
        interactive * (before == 0),
        interactive * (before == interactive.sum() - 1),
        editable * (np.cumsum(editable) == 1),
    ]


def _target(deed: Deed) -> Element | None:
    return deed.view.elements[deed.target] if deed.target >= 0 else None


def _nearness(view: View, last: Deed, boxes: Array) -> list[Array]:
    """To the last action, and whether it is below or above that."""
    if last.point is None:
        return [np.zeros(len(boxes))] * 2
    x, y = np.array(last.point) * view.size / last.view.size
    gaps = np.maximum(np.maximum(boxes[:, :2] - (x, y), (x, y) - boxes[:, 2:]), 0)
    return [1 - _standing(np.hypot(*gaps.T)), (boxes[:, 1] > y) - (boxes[:, 3] < y).astype(float)]


def _memories(view: View, history: Sequence[Deed], boxes: Array, roles: Array) -> list[Array]:
    elements, count, last = view.elements, len(view.elements), history[-1] if history else _NOTHING
    names, target = list(map(_identity, elements)), _target(last)
    chosen = [each and _identity(each) for each in map(_target, history)]
    *_, third, second, first = None, None, None, *chosen
    was_last, was_earlier = (np.array([name == each for name in names], float) for each in (first, second))
    used = np.array(list(map(set(chosen).__contains__, names)), float)
    seen = set(map(_identity, last.view.elements))
    is_new = np.array([bool(history) and name not in seen for name in names], float)
    text, interactive, editable = np.array([(e.is_text, e.interactive, e.editable) for e in elements], float).T
    unfilled, after = editable * (1 - used), (np.arange(count) > was_last.argmax()) * was_last.any() * interactive
    repeats = sum(one is not None and one == other for one, other in pairwise(chosen)) / max(1, len(chosen) - 1)
    of_the_screen = (
        *(not history, np.log1p(len(history)) / 2, np.log(count) / 4, interactive.mean(), is_new.mean()),
        *(used @ interactive / max(1, interactive.sum()), unfilled.any(), was_last @ was_earlier > 0),
        *(last.kind is Kind.INPUT_TEXT, target is not None and _role(target.tag) == _TOGGLE),
    )
    return [
        *(was_last, was_earlier, used, is_new, unfilled, *_nearness(view, last, boxes)),
        *(was_last * was_earlier, was_last * repeats, was_earlier * (1 - was_last) * (first == third)),
        was_last * (roles != _TOGGLE) * (1 - text) * (1 - editable),  # an arrow, which people press again and again
        after * (np.cumsum(after) == 1),
        unfilled * (np.cumsum(unfilled) == 1),
        np.array([target is not None and e.tag == target.tag for e in elements], float),
        *(np.full(count, each, float) for each in of_the_screen),
    ]


def describe(view: View, history: Sequence[Deed]) -> NDArray[np.float32]:
    """A row for each element, of which the view must have one."""
    boxes = np.array([element[:4] for element in view.elements], float)
    roles = np.array([_role(element.tag) for element in view.elements], float)
    return np.column_stack([*_looks(view, boxes, roles), *_memories(view, history, boxes, roles)]).astype(np.float32)
