"""Describes each element by what simple rules think of it. None reads a tag, or depends on the screen's resolution.

Users' weights rest on these columns, so a change to any of them needs a new format of weights.
"""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tutti_agents.explorer.views import Deed, Element, Kind, View

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
HEURISTIC = 0  # the column that the network corrects
_FARTHEST = 1e9  # in pixels, so that no area overflows


def _lift(liking: Array | Mask) -> Array:
    """The logarithm of one more than a rule's probability over chance, so a choice among many counts for more."""
    return np.log1p(liking * (len(liking) / (liking.sum() or 1)))


def _ranks(values: Array) -> Array:
    """The least is 1, and equal values share a rank."""
    return np.asarray(np.searchsorted(np.sort(values), values) + 1, np.float64)


def _first(among: Mask) -> Mask:
    return np.asarray(among & (np.cumsum(among) == 1))


def _log_odds(outcomes: Sequence[bool], usually: float) -> float:
    """Of the next outcome, with what is usual counted as one more."""
    return math.log((outcomes.count(True) + usually) / (outcomes.count(False) + 1 - usually))


def _identity(element: Element) -> Hashable:
    """By its middle, as what is chosen often grows a border."""
    return element.x0 + element.x1, element.y0 + element.y1, element.is_text


def _target(deed: Deed) -> Element | None:
    return deed.view.elements[deed.target] if deed.target >= 0 else None


class _Layout:
    """The elements of a view, as arrays."""

    def __init__(self, view: View) -> None:
        table = np.array([(*each[:5], each.interactive, each.editable) for each in view.elements], float)
        self.starts, self.ends = table[:, :2].clip(-_FARTHEST, _FARTHEST), table[:, 2:4].clip(-_FARTHEST, _FARTHEST)
        self.text, self.interactive, self.editable = table[:, 4:].T > 0
        self.middles, self.sizes = (self.starts + self.ends) / 2, np.maximum(self.ends - self.starts, 1).round()
        self.areas = self.sizes.prod(1)

    def least(self, costs: Array) -> Array:
        """Likes the interactive elements first, and then those that cost least."""
        return 1 / _ranks(_ranks(costs) + len(costs) * ~self.interactive)

    def distances(self, point: Array) -> Array:
        return np.asarray(np.hypot(*(self.middles - point).T))


class _Past:
    """What the history says of each element of a view."""

    def __init__(self, view: View, history: Sequence[Deed]) -> None:
        names = list(map(_identity, view.elements))

        def among(others: set[Hashable]) -> Mask:
            return np.fromiter(map(others.__contains__, names), bool, len(names))

        self.targets = list(map(_target, history))
        self.chosen = [each and _identity(each) for each in self.targets]
        self.last, self.before_last = among({*self.chosen[-1:]}), among({*self.chosen[-2:-1]})
        self.used = among({*self.chosen})
        self.new = ~among({*(map(_identity, history[-1].view.elements) if history else names)})
        self.typed = bool(history) and history[-1].kind is Kind.INPUT_TEXT
        aimed = next((deed for deed in reversed(history) if deed.point), None)
        self.point: Array | None = None if aimed is None else np.array(aimed.point) * view.size / aimed.view.size


def _heuristic(layout: _Layout, past: _Past) -> Array:
    """Interactive first, then the nearest to the last action but for its own target, or at the start the largest."""
    costs = -layout.areas if past.point is None else layout.distances(past.point)
    return _lift(~past.last * layout.least(np.where(past.last, np.inf, costs)))


def _looks(layout: _Layout) -> list[Array | Mask]:
    sizes = list(map(tuple, layout.sizes.tolist()))
    alike, extent = Counter(sizes), np.log(layout.areas)
    middle = (layout.starts.min(0) + layout.ends.max(0)) / 2
    usable = layout.interactive | ~layout.interactive.any()  # a large picture is no large button
    covers = ((layout.starts[:-1] <= layout.middles[1:]) & (layout.middles[1:] <= layout.ends[:-1])).all(1)
    return [
        *(layout.interactive, layout.editable, layout.text),
        _lift(layout.least(-layout.areas)),
        usable * np.tanh((extent - np.median(extent)) / 2),
        usable * np.tanh(np.log(layout.sizes[:, 0] / layout.sizes[:, 1]) / 2),
        _lift(1 / np.array([alike[size] for size in sizes], float)),
        _lift(1 / _ranks(layout.distances(middle))),
        np.append(0.0, covers) - np.append(covers, 0.0),  # it lies on the one before, or under the next
        np.append(layout.editable[1:], False) & layout.text & ~layout.editable,  # a field's label
    ]


def _progress(layout: _Layout, past: _Past) -> list[Array | Mask]:
    """People go down a page, fill its fields, turn to what has appeared, and keep its last control for the end."""
    after = (np.cumsum(past.last) > 0) & ~_first(past.last) & layout.interactive
    new = past.new & layout.interactive if (past.new & layout.interactive).any() else past.new
    unfilled, final = layout.editable & ~past.used, _lift(_first(layout.interactive[::-1])[::-1])
    is_ready = bool(past.used.any() and not unfilled.any())
    y = np.nan if past.point is None else past.point[1]
    target = past.targets[-1] if past.targets else None
    size = np.nan if target is None else np.subtract(target[2:4], target[:2]).round()
    return [
        # Some pages mark their controls and some do not, and earlier choices show which.
        layout.interactive * _log_odds([each.interactive for each in past.targets if each], 0.75),
        past.used & ~past.last,
        (layout.starts[:, 1] > y).astype(float) - (layout.ends[:, 1] < y),
        _lift(_first(after)),
        _lift((layout.sizes == size).all(1) & ~past.used),
        *(_lift(new), _lift(_first(new))),
        _lift(_first(unfilled & (past.new | after | (not past.chosen)))),  # a field that was passed over stays empty
        *(final * (not is_ready), final * is_ready * ~past.used),
    ]


def _repetition(layout: _Layout, past: _Past) -> list[Array | Mask]:
    """Some people press one element again and again, and most never do, so the episode must show which."""
    repeats = [one is not None and one == other for one, other in pairwise(past.chosen)]
    alternates = len(past.chosen) > 2 and past.chosen[-1] == past.chosen[-3]
    again = 2.0 * past.last  # about as large as a lift, since one penalty holds all weights down
    return [
        *(_lift(past.last), again * _log_odds(repeats, 0.25), again * past.before_last, again * past.new.any()),
        *(again * past.typed, again * layout.editable * (not past.typed)),
        _lift(past.before_last & ~past.last) * alternates,
    ]


def describe(view: View, history: Sequence[Deed]) -> NDArray[np.float32]:
    """A row for each element, of which the view must have one."""
    layout, past = _Layout(view), _Past(view, history)
    columns = _heuristic(layout, past), *_looks(layout), *_progress(layout, past), *_repetition(layout, past)
    return np.array(columns, np.float32).T


FEATURES = describe(View((1, 1), (Element(0, 0, 1, 1, False, "", False, False),)), ()).shape[1]
