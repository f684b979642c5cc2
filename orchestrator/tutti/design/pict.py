"""Covering arrays from the models of Microsoft's PICT."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tutti.design.cases import Case, warn
from tutti.design.covering import column_sets, cover
from tutti.design.feasibility import Row, Rules
from tutti.design.pict_constraints import compile_constraints
from tutti.design.pict_reading import Model, read_model
from tutti.design.pict_seeds import read_seeds
from tutti.design.submodels import Columns, Group, Table, cover_groups
from tutti.errors import BadInput

Cell = tuple[int, int]  # a column, and one of its values
_PAIRS = 2
_TRUTHS = {"true": True, "false": False}


def pict(
    model: str, strength: int = 2, *, where: str = "model", seed_rows: str | None = None, strict: bool = False
) -> list[Case]:
    """Every valid combination is in a valid case. Each `~` value meets the valid ones in cases of its own.

    `seed_rows` is a table, as text, of rows that must be among the cases. `strict` refuses what PICT refuses, and
    takes a strength of 2 as PICT's default, which suits even a model with one parameter.
    """
    seeds = None if seed_rows is None else (seed_rows, "seed_rows")
    return pict_cases(model, None if strength == _PAIRS else strength, where, seeds, strict)


def pict_cases(
    text: str, strength: int | None, where: str, seed_rows: tuple[str, str] | None, strict: bool
) -> list[Case]:
    """The seed rows come with the name of their file."""
    model = read_model(text, where, strict)
    array = _Array(model, strength)
    seeds = array.sort_seeds(read_seeds(seed_rows[0], model, seed_rows[1]) if seed_rows else ())
    rows = [row for invalid in (None, *array.invalid) for row in array.rows(invalid, seeds[invalid])]
    for column, parameter in enumerate(model.parameters):
        for value in sorted(set(range(len(parameter.values))).difference(row[column] for row in rows)):
            warn(f"{where}: the constraints never allow {parameter.name} to be {parameter.values[value].names[0]}")
    return [array.case(number, row) for number, row in enumerate(rows, 1)]


class _Array:
    def __init__(self, model: Model, asked: int | None) -> None:
        strength = _PAIRS if asked is None else asked
        self._model, self._rules, self._turns = model, compile_constraints(model), Counter[Cell]()
        parameters = model.parameters
        self._inputs = [column for column, each in enumerate(parameters) if not each.is_result]
        self._results = [column for column, each in enumerate(parameters) if each.is_result]
        self.invalid = [(c, n) for c in self._inputs for n, value in enumerate(parameters[c].values) if value.invalid]
        self._valid = [
            [n for n, it in enumerate(each.values) if each.is_result or not it.invalid] for each in parameters
        ]
        self._any = Rules([range(len(each.values)) for each in parameters], self._rules)
        Rules(self._valid, self._rules).require_a_row()
        self._groups = self._grouped(strength) if model.submodels else []
        self._tables: list[Table] = [[] for _ in self._groups]
        if self._groups:
            inputs = len(self._groups) - len(self._results)
            self._sets = column_sets(range(inputs), strength) + [(n,) for n in range(inputs, len(self._groups))]
        else:
            inputs, self._sets = len(self._inputs), self._by_order(strength) + [(each,) for each in self._results]
        if asked is not None and asked > inputs:
            self._excuse_strength(asked, inputs)

    def _excuse_strength(self, strength: int, most: int) -> None:
        model = self._model
        what = "sub-models and parameters outside them" if self._groups else "parameters"
        fix = f"choose a strength of at most {most}, the number of {what}"
        if (widest := self._widest()) < min(strength, len(model.parameters)):
            raise BadInput(
                f"{model.where}: error: the strength cannot be {strength}, as the orders of the sub-models let only "
                f"{widest} parameters be combined; raise those orders, or {fix}"
            )
        model.refuse_if_strict(model.where, f"a strength of {strength} for this model", fix)
        if strength > _PAIRS:
            warn(f"{model.where}: the strength cannot be {strength}, and is {most}, the number of {what}")

    def _widest(self) -> int:
        """How many parameters one combination can span. Orders add up only if groups are apart and several vary."""
        parameters, groups = self._model.parameters, self._groups
        varying = sum(any(len(parameters[column].values) > 1 for column in group.columns) for group in groups)
        if varying < 2 or sum(len(group.columns) for group in groups) > len(parameters):
            return len(parameters)
        return sum(min(group.order, len(group.columns)) for group in groups)

    def _by_order(self, strength: int) -> list[Columns]:
        """For each order, the sets of that many among the parameters that have it or a higher one."""
        orders = {column: self._model.parameters[column].order or strength for column in self._inputs}
        sets: list[Columns] = []
        for order in sorted(set(orders.values())):
            columns = [column for column in orders if orders[column] >= order]
            if len(columns) < order != strength:
                name = self._model.parameters[min(columns, key=orders.__getitem__)].name
                warn(f"{self._model.where}: `{name}` has order {order}, which takes {order} parameters with it or more")
            sets += column_sets(columns, order)
        return list(dict.fromkeys(sets))

    def _grouped(self, strength: int) -> list[Group]:
        model = self._model
        if any(each.order for each in model.parameters):
            warn(f"{model.where}: a parameter's own order has no effect in a model with sub-models")
        inside = {column for columns, _ in model.submodels for column in columns}
        alone = [Group((column,), 1) for column in (*self._inputs, *self._results) if column not in inside]
        return [*dict.fromkeys(Group(columns, order or strength) for columns, order in model.submodels), *alone]

    def _choices(self, invalid: Cell | None) -> list[list[int]]:
        return [[invalid[1]] if invalid and invalid[0] == column else each for column, each in enumerate(self._valid)]

    def sort_seeds(self, seeds: Iterable[tuple[str, dict[int, int]]]) -> dict[Cell | None, list[dict[int, int]]]:
        """By their invalid value, if they have one."""
        kept, seen = defaultdict[Cell | None, list[dict[int, int]]](list), set[frozenset[Cell]]()
        solvers = {each: Rules(self._choices(each), self._rules) for each in (None, *self.invalid)}
        for place, seed in seeds:
            invalid = [cell for cell in seed.items() if cell in solvers]
            solver = solvers[key := invalid[0] if invalid else None]
            if invalid[1:] or solver.complete(seed, [each[0] for each in solver.choices]) is None:
                fault = "has two invalid values" if invalid[1:] else "breaks a constraint"
                warn(f"{place}: this row {fault}, and is left out")
            elif frozenset(seed.items()) not in seen:
                seen.add(frozenset(seed.items()))
                kept[key].append(seed)
        return kept

    def rows(self, invalid: Cell | None, seeds: Sequence[dict[int, int]]) -> list[Row]:
        choices = self._choices(invalid)
        weights = [[value.weight for value in each.values] for each in self._model.parameters]
        if Rules(choices, self._rules).complete({}, [each[0] for each in choices]) is None:
            return []
        if not self._groups:
            sets = [each for each in self._sets if invalid is None or invalid[0] in each]
            return cover(choices, sets, self._rules, weights, seeds)
        own = {n for n, group in enumerate(self._groups) if invalid is None or invalid[0] in group.columns}
        tables = [[] if n in own else list(table) for n, table in enumerate(self._tables)] if invalid else self._tables
        sets = [each for each in self._sets if own.intersection(each)]
        return cover_groups(choices, self._groups, sets, self._rules, weights, seeds, tables)

    def case(self, number: int, row: Row) -> Case:
        parameters = self._model.parameters
        values = {parameters[column].name: self._name((column, row[column])) for column in self._inputs}
        wrong = "".join(f", invalid {parameters[c].name}" for c in self._inputs if parameters[c].values[row[c]].invalid)
        expected = {parameters[column].name[1:]: self._result(column, row) for column in self._results}
        return Case(f"row {number}{wrong}", values, not wrong, expected or None)

    def _name(self, cell: Cell) -> str:
        """Aliases take turns."""
        names = self._model.parameters[cell[0]].values[cell[1]].names
        self._turns[cell] += 1
        return names[(self._turns[cell] - 1) % len(names)]

    def _result(self, column: int, row: Row) -> object:
        """None unless the constraints leave it one value. It is a number or a truth if all its values are."""
        given, parameter = {each: row[each] for each in self._inputs}, self._model.parameters[column]
        if sum(self._any.is_feasible(given | {column: value}) for value in self._valid[column]) > 1:
            return None
        if isinstance(value := parameter.compared[row[column]], float):
            return int(value) if value.is_integer() else value
        return _TRUTHS[value] if _TRUTHS.keys() >= set(parameter.compared) else parameter.values[row[column]].names[0]
