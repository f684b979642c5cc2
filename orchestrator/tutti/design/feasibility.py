"""Completes rows so that they keep to constraints. A row has, for each column, the number of a value."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tutti.errors import BadInput

Row = list[int]
_Left = dict[int, Sequence[int]]  # by column that is not set, the values that it may still take
UNSET = -1
_MOST_STEPS = 3_000_000  # for one row. Trying a rule takes a step for each of its columns
_NAMED = 5


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    columns: tuple[int, ...]
    holds: Callable[[Row], bool | None]  # None while that depends on columns that are not set


class Rules:
    def __init__(self, choices: Sequence[Sequence[int]], rules: Sequence[Rule]) -> None:
        """`choices` has each column's values."""
        self.choices, self.rules, self._hard_steps = choices, rules, 0
        self.of_column: list[list[Rule]] = [[] for _ in choices]
        for rule in rules:
            for column in rule.columns:
                self.of_column[column].append(rule)
        self._groups: list[set[int]] = []  # of columns that rules tie together
        for rule in rules:
            tied = [group for group in self._groups if not group.isdisjoint(rule.columns)]
            self._groups = [*(group for group in self._groups if group not in tied), set(rule.columns).union(*tied)]
        self._known: dict[tuple[tuple[int, int], ...], bool] = {}

    def allow(self, row: Row, column: int) -> bool:
        return all(rule.holds(row) is not False for rule in self.of_column[column])

    def complete(self, fixed: dict[int, int], wish: Row) -> Row | None:
        """With the fixed values, and otherwise as near to the wish as it comes."""
        row = [fixed.get(column, UNSET if rules else wish[column]) for column, rules in enumerate(self.of_column)]
        fits = all(self.allow(row, column) for column in fixed)
        return (
            row if fits and all(self._fill(row, sorted(group - fixed.keys()), wish) for group in self._groups) else None
        )

    def is_feasible(self, fixed: dict[int, int]) -> bool:
        for group in self._groups:
            if part := tuple((column, value) for column, value in fixed.items() if column in group):
                if part not in self._known:
                    row = [
                        fixed.get(column, UNSET) if column in group else UNSET for column in range(len(self.choices))
                    ]
                    fits = all(self.allow(row, column) for column, _ in part)
                    self._known[part] = fits and self._fill(row, sorted(group - fixed.keys()), row[:])
                if not self._known[part]:
                    return False
        return True

    def require_a_row(self) -> None:
        """Names as few rules as leave none."""
        wish, needed = [choices[0] for choices in self.choices], list(self.rules)

        def leave_a_row(rules: list[Rule]) -> bool:
            constant = all(rule.holds(wish) for rule in rules if not rule.columns)
            return constant and Rules(self.choices, rules).complete({}, wish) is not None

        if leave_a_row(needed):
            return
        with suppress(BadInput):  # then the list is only not the shortest
            for text in dict.fromkeys(rule.text for rule in self.rules):
                if not leave_a_row(rest := [each for each in needed if each.text != text]):
                    needed = rest
        texts = dict.fromkeys(rule.text for rule in needed)
        together = "this constraint" if len(texts) == 1 else "these constraints together"
        raise BadInput("\n  ".join([f"no case can satisfy {together}:", *texts]))

    def _fill(self, row: Row, columns: list[int], wish: Row) -> bool:
        """Depth first, always at the column with the fewest values left."""
        steps = 0

        def narrowed(left: _Left, rules: Sequence[Rule]) -> _Left | None:
            nonlocal steps
            left = dict(left)
            for rule in rules:
                for column in filter(left.__contains__, rule.columns):
                    steps += len(left[column]) * len(rule.columns)
                    left[column] = kept = [each for each in left[column] if _may_hold(rule, row, column, each)]
                    row[column] = UNSET
                    if not kept:
                        return None
            return left

        def branches(left: _Left) -> Iterator[_Left | None]:
            column = min(left, key=lambda each: len(left[each]))
            for value in sorted(left.pop(column), key=lambda value: value != wish[column]):
                row[column] = value
                yield narrowed(left, self.of_column[column])
            row[column] = UNSET

        rules = list({id(rule): rule for column in columns for rule in self.of_column[column]}.values())
        path = [iter([narrowed({column: self.choices[column] for column in columns}, rules)])]
        allowed = _MOST_STEPS + sum(len(rule.columns) ** 2 for rule in rules) * 10
        while path and (left := next(filter(_is_open, path[-1]), None)) != {}:
            if steps > allowed or self._hard_steps > 10 * allowed:
                raise _too_tangled(rules)
            if left is None:
                path.pop()
            else:
                path.append(branches(left))
        self._hard_steps += max(0, steps - allowed // 20)  # many rows that each stay under the limit add up
        return bool(path)


def _is_open(left: _Left | None) -> bool:
    return left is not None


def _may_hold(rule: Rule, row: Row, column: int, value: int) -> bool:
    row[column] = value
    return rule.holds(row) is not False


def _too_tangled(rules: list[Rule]) -> BadInput:
    texts = list(dict.fromkeys(rule.text for rule in rules))
    problem = "these constraints are too tangled to solve, and may leave no case; split the model, or simplify them:"
    more = [f"and {len(texts) - _NAMED:,} more"] * (len(texts) > _NAMED)
    return BadInput("\n  ".join([problem, *(text[:200] for text in texts[:_NAMED]), *more]))
