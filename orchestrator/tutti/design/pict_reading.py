"""Reads the parameters and sub-models of a PICT model."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from tutti.design.cases import warn
from tutti.errors import BadInput, did_you_mean

NUMBER = r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?"
_MOST_PARAMETERS = 2000
_MOST_VALUES = 100_000  # of all parameters together
_CONSTRAINTS_START = re.compile(r"(?i)(if|not)\s*($|[\[(]|not\b|is(negative|positive)\s*($|\())|[\[(]")
_PICT_CONSTRAINTS_START = re.compile(r"(?i)if$|(?=if|[\[(])[^\[]*\[.*\]|if.*is(negative|positive)\s*($|\()")
_SUBMODEL = re.compile(r"\{(?P<names>[^}]*)\}\s*(@\s*\+?(?P<order>\d{1,9}))?")
_ORDER = re.compile(r"(?P<name>[^@]*)@\s*(?P<order>[+-]?\d{1,9})(\.\d*)?")
_WEIGHT = re.compile(r"\(\s*([1-9]\d{0,8})\s*\)$")


@dataclass(frozen=True, slots=True)
class Value:
    names: tuple[str, ...]  # with its aliases
    invalid: bool
    weight: int


@dataclass(frozen=True)
class Parameter:
    name: str
    values: list[Value]
    order: int | None

    @property
    def is_result(self) -> bool:
        return self.name.startswith("$")

    @cached_property
    def compared(self) -> list[float | str]:
        """Constraints see only a value's first name: as a number if all are, and otherwise without case."""
        texts = [value.names[0] for value in self.values]
        is_numeric = all(re.fullmatch(NUMBER, text) for text in texts)
        return [float(text) if is_numeric else text.casefold() for text in texts]


@dataclass(slots=True)
class Model:
    where: str
    strict: bool
    parameters: list[Parameter] = field(default_factory=list)
    columns: dict[str, int] = field(default_factory=dict)  # by name, without case
    submodels: list[tuple[tuple[int, ...], int | None]] = field(default_factory=list)  # columns, and their order
    constraints: str = ""  # with the lines before them left blank
    awaited: set[str] = field(default_factory=set)  # names in sub-models that were of no parameter
    size: int = 0  # in values

    def column_of(self, name: str) -> int | None:
        return self.columns.get(name.strip().casefold())

    def unknown(self, name: str) -> str:
        fix = did_you_mean(name, [each.name for each in self.parameters])
        return f"there is no parameter `{name.strip()[:80]}`{f' ({fix})' if fix else ''}"

    def refuse_if_strict(self, place: str, what: str, fix: str) -> None:
        """For what has a clear meaning, but does not work in PICT."""
        if self.strict:
            raise BadInput(f"{place}: error: PICT does not take {what}; {fix}")


def read_model(text: str, where: str, strict: bool) -> Model:
    model = Model(where, strict)
    lines = ["" if line.lstrip().startswith("#") else line for line in text.removeprefix("\ufeff").splitlines()]
    for number, line in enumerate(map(str.strip, lines)):
        place = f"{where}:{number + 1}"
        try:
            if _CONSTRAINTS_START.match(line):
                if not _PICT_CONSTRAINTS_START.match(line):
                    fix = "begin the line with `IF`, `(` or `[`, and name a parameter in it"
                    model.refuse_if_strict(place, "this line as the start of the constraints", fix)
                model.constraints = "\n" * number + "\n".join(lines[number:])
                break
            if line.startswith("{") and ":" not in line.rpartition("}")[2]:
                _read_submodel(model, line, place)
            elif line:
                _read_parameter(model, line, place)
        except ValueError as error:
            raise BadInput(f"{place}: error: {error}") from None
    if all(each.is_result for each in model.parameters):
        raise BadInput(f"{where}: error: this model has no parameter, such as `Name: one, two, three`")
    return model


def _read_submodel(model: Model, line: str, place: str) -> None:
    if not (found := _SUBMODEL.fullmatch(line)) or not found["names"].strip():
        raise ValueError("a sub-model looks like `{ One, Two, Three } @ 2`")
    if not int(found["order"] or 1):
        model.refuse_if_strict(place, "an order of 0", "write 1 or more, or leave the order out")
        warn(f"{place}: the order of this sub-model cannot be 0, and is the strength")
    columns = set[int]()
    for name in found["names"].split(","):
        if (column := model.column_of(name)) is None:
            model.awaited.add(name.strip().casefold())
            return warn(f"{place}: {model.unknown(name)}, so this sub-model is left out")
        if model.parameters[column].is_result:
            raise ValueError(f"`{name.strip()}` is a result, and a sub-model combines only inputs")
        columns.add(column)
    if (order := int(found["order"] or 0)) > len(columns):
        fix = f"lower it to {len(columns)}, the number of its parameters"
        model.refuse_if_strict(place, f"an order of {order} for this sub-model", fix)
        warn(f"{place}: the order of this sub-model cannot be {order}, and is {len(columns)}")
    return model.submodels.append((tuple(sorted(columns)), order or None))


def _read_parameter(model: Model, line: str, place: str) -> None:
    name, separator, listed = line.partition(":" if ":" in line else ",")
    if not separator or name.endswith("}") or (separator == "," and listed.endswith("}")):
        raise ValueError("a parameter looks like `Name: one, two, three`, and a sub-model like `{ One, Two } @ 2`")
    found = _ORDER.fullmatch(name.strip())
    name, order = (found["name"].strip(), max(0, int(found["order"]))) if found else (name.strip(), 0)
    if model.column_of(name) is not None:
        raise ValueError(f"there is already a parameter `{name}`")
    if name.casefold() in model.awaited:
        raise ValueError(f"`{name}` must come before the sub-model that names it")
    if model.submodels or model.awaited:
        model.refuse_if_strict(place, "a parameter after a sub-model", f"move `{name}` above the sub-models")
    if _PICT_CONSTRAINTS_START.match(line):
        model.refuse_if_strict(place, "this line as a parameter", "its name begins like a constraint, so rename it")
    values: list[Value] = []
    for text in map(str.strip, listed.split(",")):
        reused = model.column_of(text[1:-1]) if (is_reference := text[:1] + text[-1:] == "<>") else None
        if is_reference and reused is None:
            warn(f"{place}: {model.unknown(text[1:-1])}, so {text[:80]} is a value")
        values += [_value(text)] if reused is None else model.parameters[reused].values
        if model.size + len(values) > _MOST_VALUES or len(model.parameters) == _MOST_PARAMETERS:
            raise ValueError(f"a model has at most {_MOST_PARAMETERS:,} parameters, and {_MOST_VALUES:,} values in all")
    if not text:
        warn(f"{place}: nothing follows the last `{line[-1]}`, which gives `{name}` an empty value")
    if all(value.invalid for value in values):
        raise ValueError(f"`{name}` has no valid value")
    model.columns[name.casefold()], model.size = len(model.parameters), model.size + len(values)
    model.parameters.append(Parameter(name, values, order or None))


def _value(text: str) -> Value:
    weight = _WEIGHT.search(text)
    names = text[: weight.start() if weight else None].split("|")
    return Value(
        tuple(name.strip().removeprefix("~").strip() for name in names),
        text.startswith("~"),
        int(weight[1]) if weight else 1,
    )
