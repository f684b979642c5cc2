"""Covering arrays in two levels. Each group of columns gets its own array, whose rows are then combined as values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations, product

from tutti.design.covering import column_sets, cover
from tutti.design.feasibility import UNSET, Row, Rule, Rules
from tutti.errors import BadInput

Columns = tuple[int, ...]
Table = list[tuple[int, ...]]  # a group's rows
_MOST_ROWS = 2000  # of a table
_REMEMBERED = 1 << 16  # outcomes of a rule


@dataclass(frozen=True, slots=True)
class Group:
    columns: Columns
    order: int

    def sets(self) -> list[Columns]:
        return column_sets(self.columns, self.order)

    def part(self, row: Row) -> tuple[int, ...]:
        return tuple(row[column] for column in self.columns)


def cover_groups(
    choices: Sequence[Sequence[int]],
    groups: Sequence[Group],
    sets: Sequence[Columns],
    rules: Sequence[Rule],
    weights: Sequence[Sequence[float]],
    seeds: Sequence[dict[int, int]],
    tables: list[Table],
) -> list[Row]:
    """Every column is in a group, and `sets` are of groups. A table that is empty is filled, and any may grow."""
    flat = Rules(choices, rules)
    usual = [each[0] for each in choices]
    whole = [row for seed in seeds if (row := flat.complete(seed, usual)) is not None]
    for group, table in zip(groups, tables, strict=True):
        if not table:
            parts = dict.fromkeys(map(group.part, whole))
            own = [dict(zip(group.columns, part, strict=True)) for part in parts]
            rows = cover(choices, group.sets(), rules, weights, own) if group.columns[1:] else []
            table += dict.fromkeys(map(group.part, rows)) or [(value,) for value in choices[group.columns[0]]]
        if len(table) > _MOST_ROWS:
            raise BadInput(f"a sub-model has at most {_MOST_ROWS:,} rows, and a parameter beside one as many values")
    levels = _Levels(flat, groups, tables)
    first = [levels.admit(row) for row in whole]
    for columns in _sets_of_columns(groups, sets) if levels.are_tied else ():
        for values in product(*(choices[column] for column in columns)):
            levels.make_possible(dict(zip(columns, values, strict=True)))
    shares = [
        [weights[group.columns[0]][part[0]] if not group.columns[1:] else 1 for part in table]
        for group, table in zip(groups, tables, strict=True)
    ]
    upper = cover([range(len(each)) for each in tables], sets, levels.rules, shares, first, is_tight=True)
    return list(map(levels.spread, upper))


def _sets_of_columns(groups: Sequence[Group], sets: Iterable[Columns]) -> Iterable[Columns]:
    """Those whose combinations the two levels promise: within a group, and with a column of each group of a set."""
    across = (tuple(sorted(set(each))) for some in sets for each in product(*(groups[n].columns for n in some)))
    return dict.fromkeys([*(each for n in sorted(set().union(*sets)) for each in groups[n].sets()), *across])


class _Levels:
    """A row of the upper level has, for each group, the number of a row in its table."""

    def __init__(self, flat: Rules, groups: Sequence[Group], tables: list[Table]) -> None:
        self._flat, self._groups, self._tables = flat, groups, tables
        self._homes = [
            [n for n, group in enumerate(groups) if each in group.columns] for each in range(len(flat.choices))
        ]
        overlaps = sorted({pair for homes in self._homes for pair in combinations(homes, 2)})
        self.rules = [*map(self._lifted, flat.rules), *map(self._agreement, overlaps)]
        self.are_tied = bool(self.rules)
        self._witnesses: dict[tuple[int, int], set[int]] = {}  # by column and value: the possible rows that have it
        self._found = 0

    def spread(self, row: Row) -> Row:
        whole = [UNSET] * len(self._homes)
        for group, table, number in zip(self._groups, self._tables, row, strict=True):
            for column, value in zip(group.columns, table[number] if number != UNSET else (), strict=False):
                whole[column] = value
        return whole

    def admit(self, whole: Row) -> dict[int, int]:
        parts = [group.part(whole) for group in self._groups]
        for part, table in zip(parts, self._tables, strict=True):
            table += [part] * (part not in table)
        return dict(enumerate(map(list.index, self._tables, parts)))

    def make_possible(self, fixed: dict[int, int]) -> None:
        """Constraints between groups may leave a feasible combination with no rows that fit. Then tables grow."""
        if set.intersection(*(self._witnesses.get(cell, set()) for cell in fixed.items())):
            return
        if not self._flat.is_feasible(fixed):
            return
        fitting = [self._fitting(number, fixed) for number in range(len(self._groups))]
        wish = [each[self._found % len(each)] if each else 0 for each in fitting]
        row = Rules(fitting, self.rules).complete({}, wish) if all(fitting) else None
        if row is None:
            row = list(self.admit(self._flat.complete(fixed, self.spread(wish)) or []).values())
        self._found += 1
        for cell in enumerate(self.spread(row)):
            self._witnesses.setdefault(cell, set()).add(self._found)

    def _fitting(self, number: int, fixed: dict[int, int]) -> Sequence[int]:
        columns, table = self._groups[number].columns, self._tables[number]
        rows: Sequence[int] = range(len(table))
        for place, value in ((columns.index(column), value) for column, value in fixed.items() if column in columns):
            rows = [row for row in rows if table[row][place] == value]
        return rows

    def _lifted(self, rule: Rule) -> Rule:
        homes = tuple(sorted({self._homes[column][0] for column in rule.columns}))

        @lru_cache(_REMEMBERED)
        def holds(*numbers: int) -> bool | None:
            chosen = dict(zip(homes, numbers, strict=True))
            return rule.holds(self.spread([chosen.get(n, UNSET) for n in range(len(self._groups))]))

        return replace(rule, columns=homes, holds=lambda row: holds(*map(row.__getitem__, homes)))

    def _agreement(self, pair: tuple[int, int]) -> Rule:
        (one, other), (first, second) = pair, (self._groups[n].columns for n in pair)
        places = [(first.index(column), second.index(column)) for column in first if column in second]

        def holds(row: Row) -> bool | None:
            if UNSET in (row[one], row[other]):
                return None
            return all(self._tables[one][row[one]][a] == self._tables[other][row[other]][b] for a, b in places)

        return Rule("sub-models that share a parameter give it the same value", pair, holds)
