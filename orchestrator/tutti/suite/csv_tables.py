"""Reads a CSV file as a table for a model."""

import csv
import io
import re
from pathlib import Path

from tutti.errors import BadInput
from tutti.files import read_text
from tutti.language.queries import MAX_COLUMNS, LoadedTable
from tutti_agents.program import MAX_ROWS, fold

_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")  # 007 is a code, not a number
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+")
_TRUTHS = {"true": True, "false": False}


def read_csv(path: Path) -> LoadedTable:
    """The first row names the columns. A column is of numbers, or of truths, if all its filled cells are."""
    text = read_text(path)
    try:
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise BadInput(f"{path}:{reader.line_num}: this is not CSV: {error}") from None
    if not lines or len(lines) > MAX_ROWS or len(lines[0][1]) > MAX_COLUMNS:
        raise BadInput(f"{path}: a table has a row of names, and at most {MAX_ROWS:,} rows and {MAX_COLUMNS} columns")
    names = [re.sub(r"\W+", "_", name) for name in lines[0][1]]
    while not names[-1]:
        names.pop()
    if not all(names) or len(set(map(fold, names))) < len(names):
        raise BadInput(f"{path}:{lines[0][0]}: the first row must give each column a name of its own")
    for number, row in lines[1:]:
        if any(row[len(names) :]):
            raise BadInput(
                f"{path}:{number}: this row has more cells than line {lines[0][0]}, which must name the columns"
            )
        row += [""] * (len(names) - len(row))
    columns = [_typed(path, name, [row[place] for _, row in lines[1:]]) for place, name in enumerate(names)]
    return tuple(names), tuple(zip(*columns, strict=True))


def _typed(path: Path, name: str, cells: list[str]) -> list[object]:
    filled = list(filter(None, cells))
    if all(map(_NUMBER.fullmatch, filled)):
        return [(int(cell) if cell.lstrip("+-").isdigit() else float(cell)) if cell else None for cell in cells]
    if all(_NUMBER.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell) for cell in filled):
        example = next(filter(_DECIMAL_COMMA.fullmatch, filled))
        raise BadInput(f"{path}: in column `{name}`, the comma of {example} is ambiguous; write numbers as 1234.5")
    if all(cell.lower() in _TRUTHS for cell in filled):
        return [_TRUTHS.get(cell.lower()) for cell in cells]
    return [cell or None for cell in cells]
