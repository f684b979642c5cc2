"""Reads the rows that an array must begin with: as PICT prints them, or as `tutti design --csv` does."""

import csv
import io
from collections.abc import Iterator

from tutti.design.cases import warn
from tutti.design.pict_reading import Model, Parameter
from tutti.errors import BadInput

_MOST_ROWS = 50_000
_OURS = ("case", "valid")  # columns of our CSV that are no parameters


def read_seeds(text: str, model: Model, where: str) -> Iterator[tuple[str, dict[int, int]]]:
    """Each row's place, and its values by column. An empty cell leaves the choice open."""
    lines = _lines(text.removeprefix("\ufeff"), where)
    if not lines:
        return warn(f"{where} has no rows")
    results = {each.name[1:].casefold() for each in model.parameters if each.is_result}
    names = [name.strip() for name in lines[0][1]]
    places = {column: place for place, name in enumerate(names) if (column := model.column_of(name)) is not None}
    for name in names:
        if name and model.column_of(name) is None and name.casefold() not in (*_OURS, *results):
            warn(f"{where}:{lines[0][0]}: {model.unknown(name)}, so that column is left out")
    spellings = {column: _spellings(model.parameters[column]) for column in places}
    for number, cells in lines[1:]:
        seed = {}
        for column, place in places.items():
            parameter, cell = model.parameters[column], "".join(cells[place : place + 1]).strip()
            if cell and not parameter.is_result:
                if (value := spellings[column].get(cell.casefold())) is None:
                    warn(f"{where}:{number}: {parameter.name} has no value `{cell[:80]}`, so another is chosen")
                else:
                    seed[column] = value
        if seed:
            yield f"{where}:{number}", seed
    return None


def _lines(text: str, where: str) -> list[tuple[int, list[str]]]:
    delimiter = max("\t,;", key=text.lstrip("\r\n").partition("\n")[0].count)
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, quotechar=None if delimiter == "\t" else '"'
    )
    try:
        lines = [(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
    except csv.Error as error:
        raise BadInput(f"{where}:{reader.line_num}: error: {error}") from None
    if len(lines) > _MOST_ROWS:
        raise BadInput(f"{where}: error: there are more than {_MOST_ROWS:,} rows")
    return lines


def _spellings(parameter: Parameter) -> dict[str, int]:
    """PICT marks an invalid value with `~`, and our CSV one that looks like a formula with an apostrophe."""
    return {
        f"{mark}{name}".casefold(): number
        for mark in ("'", "~", "")
        for number, value in reversed(list(enumerate(parameter.values)))
        for name in value.names
    }
