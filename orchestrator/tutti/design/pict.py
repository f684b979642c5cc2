"""Covering arrays from the models of Microsoft's PICT."""

import re
from collections import Counter
from dataclasses import dataclass

from tutti.design.cases import Case, warn
from tutti.design.covering import column_sets, cover
from tutti.design.feasibility import Row, Rules
from tutti.design.pict_constraints import Parameter, compile_constraints
from tutti.errors import BadInput, did_you_mean

_CONSTRAINTS_START = re.compile(r"(?i)(if|not)\s*($|[\[(]|not\b)|[\[(]")
_SUBMODEL = re.compile(r"\{(?P<names>.*)\}\s*(@\s*(?P<strength>\d{1,3}))?")
_VALUE = re.compile(r"(?P<invalid>~)?\s*(?P<names>.*?)\s*(\(\s*(?P<weight>[1-9]\d{0,8})\s*\))?")


@dataclass(slots=True)
class _Model:
    parameters: list[Parameter]
    submodels: list[tuple[list[int], int | None]]  # columns, and their strength
    constraints: str  # with the lines before them left blank


def pict(model: str, strength: int = 2, *, where: str = "model") -> list[Case]:
    """Every valid combination is in a valid case. Each `~` value meets the valid ones in cases of its own."""
    read = _read(model, where)
    parameters, rules = read.parameters, compile_constraints(read.constraints, read.parameters, where)
    valid = [[n for n, invalid in enumerate(each.invalid) if not invalid] for each in parameters]
    Rules(valid, rules).require_a_row()
    sets = column_sets(range(len(parameters)), strength)
    for columns, own in read.submodels:
        own = min(own or strength, len(columns))
        sets = [each for each in sets if len(set(each).intersection(columns)) <= own] + column_sets(columns, own)
    sets, weights = list(dict.fromkeys(sets)), [each.weights for each in parameters]
    rows = cover(valid, sets, rules, weights)
    for column, parameter in enumerate(parameters):
        for value in (n for n, invalid in enumerate(parameter.invalid) if invalid):
            choices = [*valid[:column], [value], *valid[column + 1 :]]
            rows += cover(choices, [each for each in sets if column in each], rules, weights)
        for value in set(range(len(parameter.names))).difference(row[column] for row in rows):
            warn(f"{where}: the constraints never allow {parameter.name} to be {parameter.names[value][0]}")
    turns = Counter[tuple[int, int]]()
    return [_case(number, row, parameters, turns) for number, row in enumerate(rows, 1)]


def _case(number: int, row: Row, parameters: list[Parameter], turns: Counter[tuple[int, int]]) -> Case:
    """Aliases take turns."""
    values, wrong = {}, ""
    for column, (parameter, value) in enumerate(zip(parameters, row, strict=True)):
        values[parameter.name] = parameter.names[value][turns[column, value] % len(parameter.names[value])]
        turns[column, value] += 1
        wrong += f", invalid {parameter.name}" * parameter.invalid[value]
    return Case(f"row {number}{wrong}", values, not wrong)


def _read(text: str, where: str) -> _Model:
    model, columns = _Model([], [], ""), dict[str, int]()
    lines = ["" if line.lstrip().startswith("#") else line for line in text.removeprefix("\ufeff").splitlines()]

    def column_of(name: str) -> int:
        if (key := name.strip().casefold()) not in columns:
            fix = did_you_mean(name, [each.name for each in model.parameters]) or "declare it above"
            raise ValueError(f"unknown parameter `{name.strip()}`; {fix}")
        return columns[key]

    for number, line in enumerate(map(str.strip, lines)):
        try:
            if _CONSTRAINTS_START.match(line):
                model.constraints = "\n" * number + "\n".join(lines[number:])
                break
            if found := _SUBMODEL.fullmatch(line):
                members = sorted(set(map(column_of, found["names"].split(","))))
                model.submodels.append((members, int(found["strength"]) if found["strength"] else None))
            elif line:
                name, _, values = map(str.strip, line.partition(":" if ":" in line else ","))
                if not name or not values:
                    raise ValueError("a parameter looks like `Name: one, two, three`")
                if name.casefold() in columns:
                    raise ValueError(f"there is already a parameter `{name}`")
                parameter = Parameter(name)
                for value in filter(None, map(str.strip, values.split(","))):
                    reused = re.fullmatch(r"<(.+)>", value)
                    _add(parameter, model.parameters[column_of(reused[1])] if reused else value)
                if all(parameter.invalid):
                    raise ValueError(f"`{name}` has no valid value")
                columns[name.casefold()] = len(model.parameters)
                model.parameters.append(parameter)
        except ValueError as error:
            raise BadInput(f"{where}:{number + 1}: error: {error}") from None
    if not model.parameters:
        raise BadInput(f"{where}: error: this model has no parameter, such as `Name: one, two, three`")
    return model


def _add(parameter: Parameter, value: Parameter | str) -> None:
    if isinstance(value, str):
        found = _VALUE.fullmatch(value)
        assert found is not None
        names = [name.strip().removeprefix("~") for name in found["names"].split("|")]
        value = Parameter("", [names], [bool(found["invalid"])], [int(found["weight"] or 1)])
    parameter.names += value.names
    parameter.invalid += value.invalid
    parameter.weights += value.weights
