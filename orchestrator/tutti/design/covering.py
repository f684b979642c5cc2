"""Covering arrays: rows that hold every feasible combination of values of each given set of columns.

Rows are added greedily. Then, again and again, the least useful row is taken out, and a tabu search changes the others
until all is covered once more. The search is bounded by steps, so its outcome is the same on any machine.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations
from random import Random

import numpy as np
from numpy.typing import NDArray

from tutti.design.feasibility import Row, Rule, Rules
from tutti.errors import BadInput

Numbers = NDArray[np.int64]
MOST_COMBINATIONS = 2_000_000
_MOST_CELLS = 30_000_000  # rows times sets of columns
_NOT_NEEDED = 1 << 30  # as a count
_STEPS = 12_000  # of the search, in all
_PATIENCE = 4000  # steps, for one row fewer
_TABU = 6
_REPAIR_STEPS = 8  # that a row's repair counts as


def column_sets(columns: Sequence[int], strength: int) -> list[tuple[int, ...]]:
    if strength < 1:
        raise BadInput("the strength is 1 or more")
    if math.comb(len(columns), strength := min(strength, len(columns))) > MOST_COMBINATIONS // 4:
        raise BadInput(
            f"there are too many sets of {strength} among {len(columns):,} parameters; choose a lower strength"
        )
    return list(combinations(columns, strength))


def cover(
    choices: Sequence[Sequence[int]],
    sets: Iterable[tuple[int, ...]],
    rules: Sequence[Rule],
    weights: Sequence[Sequence[float]] = (),
) -> list[Row]:
    """Where a cell's value does not matter, `weights` draw it."""
    array = _Array(Rules(choices, rules), list(sets))
    array.grow()
    array.shrink()
    if weights:
        array.draw_free_cells(weights)
    return sorted(array.rows.tolist())


class _Array:
    """Each combination has a number, and `counts` says how many rows hold it."""

    def __init__(self, rules: Rules, sets: list[tuple[int, ...]]) -> None:
        self._rules, self._sets, self._random = rules, sets, Random(0)
        self._sizes = sizes = [max(choices) + 1 for choices in rules.choices]
        spans = [math.prod(sizes[column] for column in columns) for columns in sets]
        if sum(spans) > MOST_COMBINATIONS or max(spans) * len(sets) * 3 > _MOST_CELLS:
            raise BadInput(
                f"there are {sum(spans):,} combinations to cover, which is too many; choose a lower strength"
            )
        self._starts = np.cumsum([0, *spans])
        widest = max(map(len, sets))
        self._columns = np.array([[*columns, *[0] * (widest - len(columns))] for columns in sets])
        self._strides = np.zeros_like(self._columns)
        for number, columns in enumerate(sets):
            self._strides[number, : len(columns)] = np.cumprod([1, *(sizes[column] for column in columns[:-1])])
        places = [np.nonzero((self._columns == column) & (self._strides > 0)) for column in range(len(sizes))]
        self._touching = [(place[0], self._strides[place]) for place in places]  # by column: its sets, and its strides
        self._counts = np.zeros(sum(spans), dtype=np.int64)
        for column, (touched, strides) in enumerate(self._touching):
            for value in set(range(sizes[column])).difference(rules.choices[column]):
                for number, stride in zip(touched.tolist(), strides.tolist(), strict=True):
                    self._counts[self._starts[number] : self._starts[number + 1]].reshape(-1, sizes[column], stride)[
                        :, value
                    ] = _NOT_NEEDED
        self.rows: Numbers = np.zeros((0, len(sizes)), dtype=np.int64)
        self._held: Numbers = np.zeros((0, len(sets)), dtype=np.int64)  # by row, its combinations

    def _numbers(self, row: Row) -> Numbers:
        return np.asarray(self._starts[:-1] + (np.array(row)[self._columns] * self._strides).sum(axis=1))

    def _combination(self, number: int) -> dict[int, int]:
        which = int(self._starts.searchsorted(number, side="right")) - 1
        rest, fixed = number - int(self._starts[which]), {}
        for column in self._sets[which]:
            rest, fixed[column] = divmod(rest, self._sizes[column])
        return fixed

    def _uncovered(self) -> Numbers:
        return np.flatnonzero(self._counts == 0)

    def grow(self) -> None:
        rules, rows, held = self._rules, [], []
        for number in self._uncovered().tolist() if any(rules.of_column) else ():
            if not rules.is_feasible(self._combination(number)):
                self._counts[number] = _NOT_NEEDED
        waiting = self._uncovered().tolist()
        self._random.shuffle(waiting)
        for number in (number for number in waiting if not self._counts[number]):
            fixed = self._combination(number)
            if (row := rules.complete(fixed, [self._random.choice(each) for each in rules.choices])) is not None:
                held.append(self._improve(row, fixed))
                rows.append(row)
                self._counts[held[-1]] += 1
        if rows:
            self.rows, self._held = np.array(rows), np.array(held)

    def _improve(self, row: Row, fixed: dict[int, int]) -> Numbers:
        """Gives each other cell in turn the value that covers the most."""
        numbers, free = self._numbers(row), [column for column in range(len(row)) if column not in fixed]
        for column in (*self._random.sample(free, len(free)), *free):
            (touched, strides), before = self._touching[column], row[column]
            values = np.array(self._rules.choices[column])
            gains = (self._counts[numbers[touched] + np.outer(values - before, strides)] == 0).sum(axis=1)
            for value in values[np.argsort(-2 * gains - (values == before), kind="stable")].tolist():
                row[column] = value
                if value == before or self._rules.allow(row, column):
                    break
            numbers[touched] += (row[column] - before) * strides
        return numbers

    def shrink(self) -> None:
        needed = np.add.reduceat(self._counts < _NOT_NEEDED, self._starts[:-1], dtype=np.int64)
        steps = min(_STEPS, _STEPS * 20_000 // len(self._counts))  # a step takes longer in a larger array
        while len(self.rows) > max(1, needed.max()):
            best = self.rows.copy(), self._held.copy(), self._counts.copy()
            spare = int((self._counts[self._held] == 1).sum(axis=1).argmin())
            self._counts[self._held[spare]] -= 1
            self.rows, self._held = np.delete(self.rows, spare, 0), np.delete(self._held, spare, 0)
            changed, step = np.full(self.rows.shape, -_TABU), 0
            while len(uncovered := self._uncovered()):
                if step >= min(steps, _PATIENCE):
                    self.rows, self._held, self._counts = best
                    return
                step += self._take_in(self._combination(int(self._random.choice(uncovered))), changed, step)
            steps -= step

    def _take_in(self, fixed: dict[int, int], changed: Numbers, step: int) -> int:
        """Changes the row that can best be made to hold this combination. Returns how many steps that counts as."""
        columns, rows = list(fixed), self.rows
        differs = rows[:, columns] != list(fixed.values())
        distances, moves = differs.sum(axis=1), list[tuple[float, int, int]]()
        for place, column in enumerate(columns):
            near = np.flatnonzero(differs[:, place] & (distances == 1) & (changed[:, column] <= step - _TABU))
            touched, strides = self._touching[column]
            old = self._held[near[:, None], touched]
            new = old + (fixed[column] - rows[near, column])[:, None] * strides
            losses = (self._counts[old] == 1).sum(axis=1) - (self._counts[new] == 0).sum(axis=1)
            moves += [
                (loss + self._random.random(), row, column)
                for loss, row in zip(losses.tolist(), near.tolist(), strict=True)
            ]
        for _, place, column in sorted(moves):
            row = rows[place].tolist()
            row[column] = fixed[column]
            if self._rules.allow(row, column):
                self._set(place, column, fixed[column])
                changed[place, column] = step
                return 1
        place = self._random.choice(np.flatnonzero(distances == distances.min()).tolist())
        for column, value in enumerate(self._rules.complete(fixed, rows[place].tolist()) or ()):
            if value != rows[place, column]:
                self._set(place, column, value)
                changed[place, column] = step
        return _REPAIR_STEPS if any(self._rules.of_column) else 1

    def _set(self, place: int, column: int, value: int) -> None:
        touched, strides = self._touching[column]
        old = self._held[place, touched]
        self._held[place, touched] = new = old + (value - self.rows[place, column]) * strides
        self._counts[old] -= 1
        self._counts[new] += 1
        self.rows[place, column] = value

    def draw_free_cells(self, weights: Sequence[Sequence[float]]) -> None:
        for column, choices in enumerate(self._rules.choices):
            shares = [weights[column][value] for value in choices]
            for place in range(len(self.rows)) if len(set(shares)) > 1 else ():
                row = self.rows[place].tolist()
                row[column] = self._random.choices(choices, shares)[0]
                if self._counts[self._held[place, self._touching[column][0]]].min(initial=2) > 1 and self._rules.allow(
                    row, column
                ):
                    self._set(place, column, row[column])
