"""Cases as a table, as JSON lines or as CSV."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

from rich.cells import cell_len

from tutti.design.cases import Case
from tutti.language.source import printable

_WIDEST = 60
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}
_PICTURES |= {0x7F: 0x2421} | dict.fromkeys(range(0x80, 0xA0), 0xFFFD)
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


def as_json(case: Case) -> dict[str, Any]:
    rule = {"constraint": case.constraint} if case.constraint else {}
    return {**rule, "values": case.values, "valid": case.valid, "expected": case.expected, "name": case.name}


def _text(value: Any) -> str:
    return (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False, default=str)
    )


def _rows(cases: Sequence[Case]) -> Iterator[list[str]]:
    names = next((list(case.values) for case in cases if case.values), [])
    results = next((list(case.expected) for case in cases if isinstance(case.expected, dict)), None)
    if results is None:
        results = ["expected"] * any(case.expected is not None for case in cases)
    yield ["case", *names, "valid", *results]
    for case in cases:
        expected = case.expected if isinstance(case.expected, dict) else {"expected": case.expected}
        values = [(case.values or {}).get(name) for name in names]
        yield list(
            map(
                _text,
                [case.name, *values, "infeasible" if case.values is None else case.valid, *map(expected.get, results)],
            )
        )


def write_table(cases: Sequence[Case], out: TextIO) -> None:
    rows = [
        [printable(cell if len(cell) <= _WIDEST or not n else f"{cell[:_WIDEST]}…") for n, cell in enumerate(row)]
        for row in _rows(cases)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip(),
            file=out,
        )


def write_csv(cases: Sequence[Case], out: TextIO) -> None:
    """A spreadsheet would run a cell that looks like a formula, so an apostrophe marks it as text.

    A terminal would obey an escape code, so a control character is written as its picture, such as ␛.
    """
    csv.writer(out, lineterminator="\r\n").writerows(
        [f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell for cell in row]
        for row in ([cell.translate(_PICTURES) for cell in row] for row in _rows(cases))
    )
