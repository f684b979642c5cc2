"""A model's tables, on SQLite.

A worker has one database, in memory, and each row carries the number of the scenario that owns it: a database
for each scenario would cost more than the scenario does. The compiler has replaced every name with a numbered one
and every value with a parameter, so no text of a model or of a reply is ever part of a statement.
"""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any

from tutti_agents.program.definitions import Program, Query, Verb
from tutti_agents.program.operations import MAX_INT, add, show
from tutti_simulators import geodesy

MAX_ROWS = 100_000  # of one table, in one scenario
MAX_BYTES = 1 << 30  # of all the scenarios on a worker
_PAGE_BYTES = 4096
_INSTRUCTIONS_PER_FUEL = 100
_INSTRUCTIONS_PER_LOOK = 10_000
EVERYONE = -1  # the owner of the rows that the suite loads
TRACE = 0  # the number of the built-in table
TRACE_COLUMNS = ("step", "t_ms", "direction", "modality", "name", "task")
SENT, RECEIVED = "sent", "received"


def _course(part: int) -> Any:
    def function(*places: Any) -> float | None:
        usable = all(isinstance(each, int | float) for each in places) and max(map(abs, places[::2])) <= 90
        return geodesy.course(*places)[part] if usable else None

    return function


def _plus(left: Any, right: Any) -> Any:
    return None if left is None or right is None else add(left, right)


class _Meter:
    """Stops a statement that has used up what fuel its scenario had."""

    fuel = 0

    def __call__(self) -> bool:
        self.fuel -= _INSTRUCTIONS_PER_LOOK // _INSTRUCTIONS_PER_FUEL
        return self.fuel < 0


class Database:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.meter = _Meter()
        self.owners = count()
        self.truths: set[tuple[int, int]] = set()  # by table, the columns of truths that the suite has loaded
        self.connection = sqlite3.connect(":memory:", isolation_level=None, cached_statements=512)
        self.connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        self.connection.execute(f"PRAGMA max_page_count = {MAX_BYTES // _PAGE_BYTES}")
        for number, table in enumerate(program.tables):
            columns = "".join(f"c{column}, " for column in range(table.columns))
            self.connection.execute(f"CREATE TABLE t{number} (owner, n, {columns}PRIMARY KEY (owner, n)) WITHOUT ROWID")
            marks = ", ".join("?" * (table.columns + 1))
            rows = ((serial, *row) for serial, row in enumerate(table.rows))
            self.connection.executemany(f"INSERT INTO t{number} VALUES ({EVERYONE}, {marks})", rows)
            loaded = enumerate(zip(*table.rows, strict=True))
            self.truths.update((number, column) for column, cells in loaded if bool in map(type, cells))
        for part, name in enumerate(("distance", "bearing")):
            self.connection.create_function(name, 4, _course(part), deterministic=True)
        self.connection.create_function("plus", 2, _plus, deterministic=True)
        self.connection.set_progress_handler(self.meter, _INSTRUCTIONS_PER_LOOK)


class Tables:
    """One scenario's rows. With `lenient`, a table need not be created, as the handler that does so never runs."""

    def __init__(self, database: Database, *, lenient: bool) -> None:
        self._database = database
        self._program = database.program
        self._lenient = lenient
        self._owner = next(database.owners)
        self._serials = count()
        self._traced = 0
        self._rows: Counter[int] = Counter()
        self._present = [not table.created for table in self._program.tables]
        self._truths: set[tuple[int, int]] = set(
            database.truths
        )  # SQLite has no booleans, so these columns' are remembered

    def run(self, number: int, values: Sequence[Any], fuel: int) -> tuple[list[Any], int]:
        """A query's first row, with nulls if it has none, and the fuel that is left."""
        query = self._program.queries[number]
        self._admit(query)
        if query.verb is Verb.CREATE:
            return [], fuel
        for value in values:
            if isinstance(value, list | dict) or (isinstance(value, int) and abs(value) > MAX_INT):
                raise ValueError(f"a table holds numbers, texts, true, false and null, not {show(value)}")
        self._truths.update((query.table, column) for place, column in query.stores if type(values[place]) is bool)
        self._truths.update([(query.table, column) for source, column in query.copies if self._is_truth(query, source)])
        self._database.meter.fuel = fuel
        serial = [next(self._serials)] if query.verb is Verb.INSERT else []
        cursor = self._execute(query.sql, [self._owner, *values, *serial])
        if query.verb is Verb.INSERT:
            self._rows[query.table] += 1
        elif query.verb in (Verb.DELETE, Verb.DROP):
            self._rows[query.table] -= cursor.rowcount
        row = cursor.fetchone() or [None] * len(query.gives)
        return [self._restore(query, *pair) for pair in zip(query.gives, row, strict=True)], self._database.meter.fuel

    def trace(self, row: tuple[object, ...], kept: int) -> None:
        """Only the latest rows are kept."""
        self._database.meter.fuel = MAX_INT
        self._rows[TRACE] = self._traced = self._traced + 1
        self._execute(f"INSERT INTO t{TRACE} VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (self._owner, self._traced, *row))
        if self._traced > kept:
            self._execute(f"DELETE FROM t{TRACE} WHERE owner = ? AND n = ?", (self._owner, self._traced - kept))

    def close(self) -> None:
        self._database.meter.fuel = MAX_INT
        for table in +self._rows:
            self._execute(f"DELETE FROM t{table} WHERE owner = ?", (self._owner,))

    def _admit(self, query: Query) -> None:
        name, present = self._program.tables[query.table].name, self._present[query.table]
        if query.verb is Verb.CREATE and present:
            raise ValueError(f"table `{name}` already exists; drop it before creating it again")
        if query.verb is not Verb.CREATE and not present and not self._lenient:
            raise ValueError(f"table `{name}` does not exist: it has not been created yet, or has been dropped")
        if query.verb is Verb.INSERT and self._rows[query.table] >= MAX_ROWS:
            raise ValueError(f"table `{name}` has reached the limit of {MAX_ROWS:,} rows")
        if query.verb in (Verb.CREATE, Verb.DROP):
            self._present[query.table] = query.verb is Verb.CREATE

    def _is_truth(self, query: Query, column: int | None) -> bool:
        return column == Query.TRUTH or (query.table, column) in self._truths

    def _restore(self, query: Query, column: int | None, value: Any) -> Any:
        return bool(value) if self._is_truth(query, column) and type(value) is int and value in (0, 1) else value

    def _execute(self, sql: str, values: Sequence[Any]) -> sqlite3.Cursor:
        try:
            return self._database.connection.execute(sql, values)
        except sqlite3.Error as error:
            if self._database.meter.fuel < 0:
                raise ValueError("this read too many rows without taking a step") from None
            raise ValueError(f"a table could not do this: {error}") from None
