"""Completes rows so that they keep to constraints. A row has, for each column, the number of a value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tutti.errors import BadInput

Row = list[int]
UNSET = -1
_MOST_STEPS = 2_000_000  # for one row


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    columns: tuple[int, ...]
    holds: Callable[[Row], bool | None]  # None while that depends on columns that are not set


class Rules:
    def __init__(self, choices: Sequence[Sequence[int]], rules: Sequence[Rule]) -> None:
        """`choices` has each column's values."""
        self.choices, self._rules, self._steps = choices, rules, 0
        self.of_column = [[rule for rule in rules if column in rule.columns] for column in range(len(choices))]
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
        self._steps = 0
        fits = all(self.allow(row, column) for column in fixed)
        return (
            row if fits and all(self._fill(row, sorted(group - fixed.keys()), wish) for group in self._groups) else None
        )

    def is_feasible(self, fixed: dict[int, int]) -> bool:
        for group in self._groups:
            if part := tuple((column, value) for column, value in fixed.items() if column in group):
                if part not in self._known:
                    row, self._steps = [dict(part).get(column, UNSET) for column in range(len(self.choices))], 0
                    fits = all(self.allow(row, column) for column, _ in part)
                    self._known[part] = fits and self._fill(row, sorted(group - fixed.keys()), row[:])
                if not self._known[part]:
                    return False
        return True

    def require_a_row(self) -> None:
        """Names as few rules as leave none."""
        wish, needed = [choices[0] for choices in self.choices], list(self._rules)

        def leave_a_row(rules: list[Rule]) -> bool:
            constant = all(rule.holds(wish) for rule in rules if not rule.columns)
            return constant and Rules(self.choices, rules).complete({}, wish) is not None

        if leave_a_row(needed):
            return
        for rule in self._rules:
            if not leave_a_row(rest := [each for each in needed if each is not rule]):
                needed = rest
        together = "this constraint" if len(needed) == 1 else "these constraints together"
        raise BadInput("\n  ".join([f"no case can satisfy {together}:", *(rule.text for rule in needed)]))

    def _fill(self, row: Row, columns: list[int], wish: Row) -> bool:
        """Depth first, always at the column with the fewest values left."""
        if not columns:
            return True
        if (steps := self._steps + len(columns)) > _MOST_STEPS:
            raise BadInput("the constraints are too tangled to solve; split the model, or simplify them")
        self._steps, column, left = steps, columns[0], None
        for each in columns:
            allowed = self._allowed(row, each)
            if left is None or len(allowed) < len(left):
                column, left = each, allowed
            if len(left) < 2:
                break
        for value in sorted(left or (), key=lambda value: value != wish[column]):
            row[column] = value
            if self._fill(row, [each for each in columns if each != column], wish):
                return True
        row[column] = UNSET
        return False

    def _allowed(self, row: Row, column: int) -> list[int]:
        allowed = []
        for value in self.choices[column]:
            row[column] = value
            allowed += [value] * self.allow(row, column)
        row[column] = UNSET
        return allowed
