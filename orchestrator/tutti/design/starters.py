"""Pairwise arrays that grow from one row, a cover starter, after Meagher and Stevens, and Lobb and others.

The array has every rotation of that row, with every number added to its values, modulo their count. A few values are
fixed, and nothing is added to them. So two columns at some distance have all pairs of the others if the starter has all
differences at that distance. A small array of the fixed values alone supplies their own pairs.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
_LONGEST = 64
_MOST_VALUES = 17  # the differences that have been seen are 16 bits
_MOST_FIXED = 3
_LAYOUTS = 200  # drawn for the fixed values, of which the most promising is kept
_LEAST_LOG_CHANCE = -26  # that a random row is a starter; the search seldom finds rarer ones
_TRIES = 3
_WORK = 100_000_000  # differences looked at, in one try
_MOST_STEPS = 4000
_TABU = 8


def search(columns: int, values: int, fewer_than: int, pairs: Callable[[int, int], Numbers]) -> Numbers | None:
    """`pairs` gives an array for so many columns and values."""
    random, tries = np.random.RandomState(0), 0  # whose numbers no version of NumPy changes
    shapes = [
        (length * (values - fixed) + len(pairs(columns, fixed)), length, fixed)
        for fixed in range(1, min(_MOST_FIXED, values - 2) + 1)
        for length in range(max(columns, values), _LONGEST + 1)
        if length * (values - fixed) < fewer_than and values <= _MOST_VALUES
    ]
    for _, length, fixed in sorted(shape for shape in shapes if shape[0] < fewer_than):
        moving = values - fixed
        layouts = (_layout(length, fixed, random) for _ in range(_LAYOUTS))
        chance, layout = max(((_log_chance(each, moving), each) for each in layouts), key=lambda pair: pair[0])
        if chance < _LEAST_LOG_CHANCE:
            continue
        if (starter := _fill(layout < 0, moving, random)) is not None:
            rows = np.where(layout < 0, (starter + np.arange(moving)[:, None]) % moving, moving + layout)
            turned = (np.roll(rows, turn, axis=1)[:, :columns] for turn in range(length))
            return np.concatenate([*turned, moving + pairs(columns, fixed)])
        if (tries := tries + 1) == _TRIES:
            break
    return None


def _layout(length: int, fixed: int, random: np.random.RandomState) -> Numbers:
    """Which fixed value is at each place, or -1. Beside another, a fixed value needs a second place."""
    marks = [*range(fixed)] * min(fixed, 2)
    return random.permutation([*marks, *[-1] * (length - len(marks))][:length])


@cache
def _ahead(length: int) -> Numbers:
    """By distance, from 1, and by place."""
    return np.asarray((np.arange(1, length)[:, None] + np.arange(length)) % length)


@cache
def _log_chance_of_all(draws: int, values: int) -> float:
    onto = sum((-1) ** n * math.comb(values, n) * (values - n) ** draws for n in range(values + 1))
    return math.log(onto) - draws * math.log(values) if onto else -math.inf


def _log_chance(layout: Numbers, moving: int) -> float:
    meets = (layout < 0)[_ahead(len(layout))]
    if not all(meets[:, layout == mark].any(axis=1).all() for mark in range(layout.max() + 1)):
        return -math.inf
    return sum(_log_chance_of_all(draws, moving) for draws in meets[:, layout < 0].sum(axis=1).tolist()) / 2


def _fill(is_free: NDArray[np.bool_], moving: int, random: np.random.RandomState) -> Numbers | None:
    """A tabu search, which looks at every change of one place at each step."""
    length, ahead = len(is_free), _ahead(len(is_free))[: len(is_free) // 2]
    counted, ones = is_free[ahead] & is_free, np.array([each.bit_count() for each in range(1 << moving)])
    bits = (1 << np.arange(2 * moving) % moving).astype(np.uint16)
    places, news = np.repeat(np.flatnonzero(is_free), moving), np.tile(np.arange(moving), is_free.sum())
    starter, barred_until = random.randint(moving, size=length), np.zeros((length, moving))
    for step in range(min(_MOST_STEPS, _WORK // (len(places) * ahead.size))):
        near = np.repeat(starter[:, None], len(places), axis=1)
        near[places, np.arange(len(places))] = news
        seen = np.bitwise_or.reduce(bits[near[ahead] - near + moving] * counted[..., None], axis=1)
        found = ones[seen].sum(axis=0)
        if found.max() == moving * len(ahead):
            return np.asarray(near[:, found.argmax()])
        allowed = (barred_until[places, news] <= step) & (starter[places] != news)
        best = (found * allowed + random.random(len(found))).argmax()
        barred_until[places[best], starter[places[best]]] = step + _TABU + random.randint(_TABU)
        starter[places[best]] = news[best]
    return None
