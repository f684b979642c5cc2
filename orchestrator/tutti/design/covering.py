"""Covering arrays: rows that hold every feasible combination of values of each given set of columns.

Rows are added greedily. Then, again and again, the least useful row is taken out, and a tabu search changes the others
until all is covered once more. Where a known construction has fewer rows than that, the search starts again from it.
It is bounded by steps, so its outcome is the same on any machine.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import chain, combinations
from random import Random

import numpy as np

from tutti.design.constructions import Numbers, construct
from tutti.design.feasibility import Row, Rule, Rules
from tutti.errors import BadInput

MOST_COMBINATIONS = 2_000_000
_MOST_CELLS = 30_000_000  # rows times sets of columns
_NOT_NEEDED = 1 << 30  # as a count
_STEPS = 12_000  # of the search, in all
_PATIENCE = 4000  # steps, for one row fewer
_TABU = 6
_NEVER = 1 << 30  # as the step at which a cell was changed, it keeps the cell as it is
_MOVES_A_STEP = 100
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
    seeds: Sequence[dict[int, int]] = (),
    *,
    is_tight: bool = False,
) -> list[Row]:
    """Where a cell's value does not matter, `weights` draw it. The first rows hold the `seeds`, which are feasible.

    If `is_tight`, the rules seldom let one cell change alone, and rows are built in a slower way that allows for that.
    """
    array = _Array(Rules(choices, rules), list(sets), seeds)
    array.grow(is_tight and bool(rules))
    array.shrink()
    if not rules and not seeds and array.adopt_construction():
        array.shrink()
    if weights:
        array.draw_free_cells(weights)
    rows: list[Row] = array.rows.tolist()
    return rows[: len(seeds)] + sorted(rows[len(seeds) :])


class _Array:
    """Each combination has a number, and `counts` says how many rows hold it."""

    def __init__(self, rules: Rules, sets: list[tuple[int, ...]], seeds: Sequence[dict[int, int]]) -> None:
        self._rules, self._sets, self._seeds, self._random = rules, sets, seeds, Random(0)
        self._sizes = sizes = [max(choices) + 1 for choices in rules.choices]
        spans = [math.prod(sizes[column] for column in columns) for columns in sets]
        if sum(spans) > MOST_COMBINATIONS or max(spans) * len(sets) * 3 > _MOST_CELLS:
            raise BadInput(
                f"there are {sum(spans):,} combinations to cover, which is too many; choose a lower strength"
            )
        self._values = [np.array(choices) for choices in rules.choices]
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

    def grow(self, is_tight: bool) -> None:
        rules, rows, held = self._rules, [], []
        for number in self._uncovered().tolist() if any(rules.of_column) else ():
            if not rules.is_feasible(self._combination(number)):
                self._counts[number] = _NOT_NEEDED
        waiting = self._uncovered().tolist()
        self._random.shuffle(waiting)
        for fixed in chain(self._seeds, (self._combination(number) for number in waiting if not self._counts[number])):
            if (row := rules.complete(fixed, [self._random.choice(each) for each in rules.choices])) is not None:
                row = self._pack(row, dict(fixed)) if is_tight else row
                held.append(self._improve(row, fixed))
                rows.append(row)
                self._counts[held[-1]] += 1
        if rows:
            self.rows, self._held = np.array(rows), np.array(held)

    def _pack(self, row: Row, fixed: dict[int, int]) -> Row:
        """Fixes one cell after another, always to what covers the most with those so far, while the rest give way."""
        is_open, barred = np.ones(len(row), dtype=bool), set[tuple[int, int]]()
        is_open[list(fixed)] = False
        while is_open.any():
            numbers, offers = self._numbers(row), list[tuple[float, int, int]]()
            is_last = (is_open[self._columns] & (self._strides > 0)).sum(axis=1) == 1
            for column in np.flatnonzero(is_open).tolist():
                (touched, strides), values = self._touching[column], self._rules.choices[column]
                near = numbers[touched] + np.outer(np.subtract(values, row[column]), strides)
                gains = ((self._counts[near] == 0) @ (0.1 + is_last[touched])).tolist()
                offers += ((gain, column, value) for gain, value in zip(gains, values, strict=True))
            for _, column, value in sorted((each for each in offers if each[1:] not in barred), reverse=True):
                changed = [*row[:column], value, *row[column + 1 :]]
                found = (
                    changed
                    if self._rules.allow(changed, column)
                    else self._rules.complete(fixed | {column: value}, row)
                )
                if found is not None:
                    row, fixed[column], is_open[column] = found, value, False
                    break
                barred.add((column, value))
        return row

    def _improve(self, row: Row, fixed: dict[int, int]) -> Numbers:
        """Gives each other cell in turn the value that covers the most."""
        numbers, free = self._numbers(row), [column for column in range(len(row)) if column not in fixed]
        for column in (*self._random.sample(free, len(free)), *free):
            (touched, strides), before = self._touching[column], row[column]
            values = self._values[column]
            gains = (self._counts[numbers[touched] + np.outer(values - before, strides)] == 0).sum(axis=1)
            for value in values[np.argsort(-2 * gains - (values == before), kind="stable")]:
                row[column] = int(value)
                if value == before or self._rules.allow(row, column):
                    break
            numbers[touched] += (row[column] - before) * strides
        return numbers

    def adopt_construction(self) -> bool:
        """Columns of one value need no column of the construction, and surplus values wrap round."""
        choices, strength = self._rules.choices, self._columns.shape[1]
        varied = [column for column, (touched, _) in enumerate(self._touching) if touched.size and choices[column][1:]]
        if len(self.rows) <= self._fewest_rows() or strength < 2:
            return False
        strength = max(len(set(each).intersection(varied)) for each in self._sets)
        if strength < 2 or (made := construct(len(varied), max(map(len, choices)), strength, len(self.rows))) is None:
            return False
        self.rows = np.tile([each[0] for each in choices], (len(made), 1))
        for column, values in zip(varied, made.T, strict=True):
            self.rows[:, column] = np.take(choices[column], values, mode="wrap")
        np.subtract.at(self._counts, self._held, 1)
        self._held = np.array(list(map(self._numbers, self.rows.tolist())))
        np.add.at(self._counts, self._held, 1)
        return True

    def _fewest_rows(self) -> int:
        return int(np.add.reduceat(self._counts < _NOT_NEEDED, self._starts[:-1], dtype=np.int64).max())

    def shrink(self) -> None:
        seeded, fewest = len(self._seeds), self._fewest_rows()
        steps = min(_STEPS, _STEPS * 20_000 // len(self._counts))  # a step takes longer in a larger array
        while len(self.rows) > max(1, fewest, seeded):
            best = self.rows.copy(), self._held.copy(), self._counts.copy()
            spare = seeded + int((self._counts[self._held[seeded:]] == 1).sum(axis=1).argmin())
            self._counts[self._held[spare]] -= 1
            self.rows, self._held = np.delete(self.rows, spare, 0), np.delete(self._held, spare, 0)
            changed, step = np.full(self.rows.shape, -_TABU), 0
            for place, seed in enumerate(self._seeds):
                changed[place, list(seed)] = _NEVER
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
                return 1 + len(moves) // _MOVES_A_STEP
        distances += (differs & (changed[:, columns] == _NEVER)).any(axis=1) * _NEVER
        place = self._random.choice(np.flatnonzero(distances == distances.min()).tolist())
        for column, value in enumerate(self._rules.complete(fixed | self._seed(place), rows[place].tolist()) or ()):
            if value != rows[place, column]:
                self._set(place, column, value)
                changed[place, column] = step
        return (_REPAIR_STEPS if any(self._rules.of_column) else 1) + len(moves) // _MOVES_A_STEP

    def _seed(self, place: int) -> dict[int, int]:
        return self._seeds[place] if place < len(self._seeds) else {}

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
                is_spare = self._counts[self._held[place, self._touching[column][0]]].min(initial=2) > 1
                if is_spare and column not in self._seed(place) and self._rules.allow(row, column):
                    self._set(place, column, row[column])
