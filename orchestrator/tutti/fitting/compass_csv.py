"""Reads a compass's readings from a CSV file, as phones' apps, loggers and spreadsheets save it."""

import math
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from tutti.errors import BadInput
from tutti.fitting.estimates import Floats
from tutti.suite.csv_tables import filled_rows
from tutti_simulators.routes import unix_s

_UNITS_UT = {"uT": 1, "nT": 1e-3, "mG": 0.1, "G": 100, "T": 1e6}
_SPELLINGS = {unit.lower(): unit for unit in _UNITS_UT}
_SPELLINGS |= {"microtesla": "uT", "nanotesla": "nT", "milligauss": "mG", "mgauss": "mG", "gauss": "G", "tesla": "T"}
_UNITS_S = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "millis": 1e-3, "milliseconds": 1e-3}
_UNITS_S |= {"us": 1e-6, "micros": 1e-6, "ns": 1e-9, "nanos": 1e-9}
_AXIS = re.compile(
    r"(?P<sensor>[mbh]|(raw)?(mag[a-wyz]*?|compass|field)(field|raw)?)?(axis)?(?P<axis>[xyz])(axis|raw|mag)?"
)
_TIME = re.compile(r"t|ts|.*(time|elapsed|epoch|seconds|millis|micros).*|date")
_EARTH_UT = 45
_TITLE_LINES = 50


@dataclass(frozen=True, slots=True)
class Readings:
    at_s: Floats | None
    field_ut: Floats  # a row of x, y and z for each
    notes: tuple[str, ...] = ()


def read_readings(path: Path, text: str, hz: float | None, unit: str | None) -> Readings:
    if unit is not None and (unit := _SPELLINGS.get("".join(_words(unit)))) is None:
        raise BadInput(f"--unit must be one of {', '.join(_UNITS_UT)}")
    lines = text.split("\n")
    for first, line in enumerate(lines[:_TITLE_LINES]):  # noqa: B007
        names = [_words(name) for name in re.split("[,;\t]", line[:10_000])]
        if axes := _axes(names):
            break
    else:
        raise BadInput(
            f"{path}: this is no NMEA or GPX log with positions, and no CSV with a row that names a compass's three"
            " columns, such as x,y,z or mag_x,mag_y,mag_z"
        )
    header, *rows = (row for _, row in filled_rows(path, "\n" * first + "\n".join(lines[first:])))
    if not (axes := _axes(names := [_words(name) for name in header])):
        raise BadInput(f"{path}:{first + 1}: this row must have one kind of mark between its names")
    columns = [[row[place] if place < len(row) else "" for row in rows] for place in range(len(names))]
    if any(any(row[len(names) :]) for row in rows):
        raise BadInput(f"{path}: some rows have more cells than line {first + 1} has names; write numbers as 1234.5")
    field, notes = np.array([[*map(_number, columns[place])] for place in axes]).T, list[str]()
    said = {_SPELLINGS.get(names[place][-1]) for place in axes} - {None}
    if len(said | {unit} - {None}) > 1:
        raise BadInput(f"{path}: the columns' names, and --unit if it is given, must agree on one unit")
    if not (unit := unit or next(iter(said), None)):
        size = float(np.median(np.r_[np.linalg.norm(field[np.isfinite(field).all(axis=1)], axis=1), 0])) or _EARTH_UT
        unit = min(_UNITS_UT, key=lambda each: abs(math.log(size * _UNITS_UT[each] / _EARTH_UT)))
        notes.append(f"The columns name no unit, and their size suggests {unit}; if that is wrong, give --unit")
    at_s = np.arange(len(rows)) / hz if hz else _times_s(names, columns)
    return readings_of(path, np.c_[at_s, field * _UNITS_UT[unit]], 0, notes)


def readings_of(path: Path, table: Floats, skipped: int, notes: list[str]) -> Readings:
    """From rows of a time and three axes."""
    is_timed = np.isfinite(table[:, 0]).sum() > len(table) / 2
    sound = (abs(table[:, 1:]) < 1e5).all(axis=1) & ((abs(table[:, 0]) < 1e12) | (not is_timed))
    if skipped := skipped + int((~sound).sum()):
        notes.append(f"{skipped:,} rows were skipped, as they lack a number")
    if len(table := table[sound]) < 2:
        raise BadInput(f"{path}: this log is too short to tell anything: it has no two rows of numbers")
    if is_timed:
        table = table[np.argsort(table[:, 0], kind="stable")]
    return Readings(
        table[:, 0] - table[0, 0] if table[-1, 0] > table[0, 0] and is_timed else None, table[:, 1:], (*notes,)
    )


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("[µμ\ufffd]", "u", name.lower())) or [""]


def _axes(names: list[list[str]]) -> list[int]:
    """Where x, y and z are. Those that say that they are a compass's go first."""
    found = dict[str, int]()
    for must_say in (True, False):
        for place, words in enumerate(names):
            has_unit = len(words) > 1 and words[-1] in _SPELLINGS
            match = _AXIS.fullmatch("".join(words[: -1 if has_unit else None]))
            if match and (match["sensor"] or (has_unit and words[-1] != "g") or not must_say):
                found.setdefault(match["axis"], place)
    return [found[axis] for axis in "xyz"] if len(found) == 3 else []


def _number(cell: str) -> float:
    """A lone comma is a decimal one."""
    plain = re.sub(r"[\s'’]", "", cell).replace("\N{MINUS SIGN}", "-")
    try:
        number = float(
            plain.replace(".", "").replace(",", ".") if plain.rfind(",") > plain.rfind(".") else plain.replace(",", "")
        )
    except ValueError:
        return math.nan
    return number if abs(number) < 1e30 else math.nan


def _moment_s(cell: str) -> float:
    try:
        return unix_s(datetime.fromisoformat(f"2000-01-01T{cell}" if cell[2:3] == ":" else cell)) or math.nan
    except ValueError:
        return math.nan


def _times_s(names: list[list[str]], columns: list[list[str]]) -> Floats:
    """NaN unless a column's unit is beyond doubt: it is named, or they are dates, Unix times or fractions."""
    for words, cells in zip(names, columns, strict=True):
        if not cells or not _TIME.fullmatch("".join(words[:-1] if words[1:] and words[-1] in _UNITS_S else words)):
            continue
        if ":" in cells[0]:
            return np.array([*map(_moment_s, cells)])
        times = np.array([*map(_number, cells)])
        if len(known := times[np.isfinite(times)]) > 1:
            scales = [_UNITS_S[word] for word in words if word in _UNITS_S]
            scales += [scale for scale in _UNITS_S.values() if 1e9 < known[0] * scale < 4e9]
            if scales := scales + [1] * bool(0 < np.median(abs(np.diff(known))) < 1):
                return np.array(times * scales[0])
    return np.full(len(columns[0]), np.nan)
