"""Reads a CSV file as a table for a model."""

import csv
import io
import math
import re
from pathlib import Path

from tutti.errors import BadInput
from tutti.files import read_text
from tutti.language.queries import MAX_COLUMNS, LoadedTable
from tutti_agents.program import MAX_ROWS, fold

# 007 is a code, and not a number
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,17})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
# In thousands. One comma with no point could as well be a decimal comma.
_GROUPED = re.compile(
    r"(?![^,]*,[0-9]{3}$)[-+]?[1-9][0-9]{0,2}(?P<mark>[,'’\s])[0-9]{3}((?P=mark)[0-9]{3}){0,4}(\.[0-9]+)?"
)
_COMMA = re.compile(r"[-+]?[0-9][0-9.'’\s]*,[0-9]+")
_DRESSED = re.compile(
    r"\(?[-+]?[$€£¥₹]?\s?[-+]?[0-9][0-9.,'’\s]*[%$€£¥₹]?\)?|[-+]?(inf|infinity|∞)|#[a-z/0]+[!?]", re.IGNORECASE
)
_MISSING = ("n/a", "#n/a", "na", "nan", "null")
_TRUTHS = {"true": True, "false": False}


def filled_rows(path: Path, text: str) -> list[tuple[int, list[str]]]:
    """Each with the number of its line. The first says what separates the cells."""
    try:
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        return [(reader.line_num, [cell.strip() for cell in row]) for row in reader if any(map(str.strip, row))]
    except csv.Error as error:
        raise BadInput(f"{path}:{reader.line_num}: this is not CSV: {error}") from None


def read_csv(path: Path) -> LoadedTable:
    """The first row names the columns. A column is of numbers, or of truths, if all its filled cells are."""
    lines = filled_rows(path, read_text(path))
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
    filled = dict.fromkeys(cell for cell in cells if cell and cell.lower() not in _MISSING)
    if filled and all(cell.lower() in _TRUTHS for cell in filled):
        return [_TRUTHS.get(cell.lower()) for cell in cells]
    numbers = {cell: _number(cell) for cell in filled}
    odd = [cell for cell in filled if numbers[cell] is None]
    # Digits in groups, with nothing else to go by, may be telephone numbers.
    has_numbers = any(numbers[cell] is not None and not re.fullmatch(r"[0-9 ]* [0-9]*", cell) for cell in filled)
    if has_numbers and not odd:
        return list(map(numbers.get, cells))
    if odd and all(map(_COMMA.fullmatch, odd)):
        raise BadInput(f"{path}: in column `{name}`, the comma of {odd[0]} is ambiguous; write numbers as 1234.5")
    if has_numbers and all(_DRESSED.fullmatch(cell) or _NUMBER.fullmatch(cell) for cell in odd):
        for cell in (cell for cell in odd if not re.fullmatch(r"[-+]?[0-9][0-9. ]*", cell)):  # nor a code or a version
            raise BadInput(f"{path}: column `{name}` holds numbers, but also {cell[:40]}; write numbers as 1234.5")
    return [cell or None for cell in cells]


def _number(cell: str) -> int | float | None:
    plain = cell.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(grouped["mark"], "")
    if not _NUMBER.fullmatch(plain) or math.isinf(float(plain)):
        return None
    return int(plain) if plain.lstrip("+-").isdigit() else float(plain)
