"""A run in SQLite. Each commit holds the totals and exactly the attempts that they count, so a killed run can go on."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path

import orjson

from tutti.errors import BadInput
from tutti.language.analysis.drawing import Drawing
from tutti.results import records
from tutti.results.batch import Batch
from tutti.results.findings import traced
from tutti.results.stream import Reporter
from tutti.results.summary import Summary
from tutti.results.tally import Tally
from tutti.results.timeline import Interval, Timeline
from tutti.results.totals import Totals
from tutti_agents.choices import Step
from tutti_agents.judge import Entry, Job, Result, Verdict, unpack

STORE_FILE = "run.sqlite"
SCHEMA_VERSION = 2
TRACES_KEPT = 20  # and records, of each kind of result; and always those of a finding's first scenario
ROWS_KEPT = 10_000  # of those that passed, and of each finding, error and cause of doubt
_INTERVAL_COLUMNS = [each.name for each in fields(Interval)]
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
PRAGMA user_version = {SCHEMA_VERSION};
CREATE TABLE run (start TEXT NOT NULL, tree TEXT NOT NULL, totals TEXT NOT NULL, summary TEXT);
CREATE TABLE attempts (
    scenario INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    final INTEGER NOT NULL,
    worker INTEGER,
    session TEXT NOT NULL,
    verdict TEXT NOT NULL,
    duration_s REAL NOT NULL,
    truncated INTEGER NOT NULL,
    tasks TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT,
    trace TEXT,
    steps TEXT,
    track TEXT,
    record TEXT
);
CREATE VIEW scenarios AS SELECT * FROM attempts WHERE final;
CREATE TABLE intervals ({", ".join(_INTERVAL_COLUMNS)});
"""


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


@dataclass(frozen=True, slots=True)
class Stored:
    start: str  # how the run was started, as JSON
    totals: Totals
    summary: Summary | None
    timeline: Timeline
    tree: Drawing
    tracks: dict[int, list[tuple[float, float]]]  # by scenario


@dataclass(frozen=True, slots=True)
class Attempt:
    verdict: str
    kind: str
    message: str | None
    steps: tuple[Step, ...]  # empty if they were not kept


@dataclass(frozen=True, slots=True)
class Recorded:
    job: Job
    session: str
    verdict: str
    kind: str
    message: str | None
    entries: list[Entry]


def _writing(folder: Path) -> sqlite3.Connection:
    """A store of format 1 is brought up to date."""
    database = sqlite3.connect(folder / STORE_FILE)
    if database.execute("PRAGMA user_version").fetchone()[0] == 1:
        database.executescript("BEGIN; ALTER TABLE attempts ADD COLUMN record TEXT; PRAGMA user_version = 2; COMMIT;")
    return database


@contextmanager
def _reading(folder: Path, *, immutable: bool = False) -> Iterator[sqlite3.Connection]:
    """Safe while the run goes on, unless it is taken to be `immutable`. SQLite then puts no file beside it."""
    if not (path := folder / STORE_FILE).is_file():
        raise BadInput(f"{folder} is not a run's folder: it has no {STORE_FILE}")
    try:
        with closing(
            sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable={immutable:d}", uri=True)
        ) as database:
            database.execute("BEGIN")
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > SCHEMA_VERSION:
                raise BadInput(f"{path} has format {version}, which needs a newer Tutti")
            yield database
    except sqlite3.Error as error:
        raise BadInput(f"{path} cannot be read: {error}") from None


def read_store(folder: Path, *, immutable: bool = False) -> Stored:
    with _reading(folder, immutable=immutable) as database:
        start, tree, totals, summary = database.execute("SELECT * FROM run").fetchone()
        intervals = [Interval.of_row(row) for row in database.execute("SELECT * FROM intervals ORDER BY start_s")]
        tracked = database.execute("SELECT scenario, track FROM scenarios WHERE track NOT NULL ORDER BY 1").fetchall()
    return Stored(
        *(start, Totals.model_validate_json(totals), summary and Summary.model_validate_json(summary)),
        *(Timeline(intervals, len(intervals)), Drawing(**orjson.loads(tree))),
        {scenario: orjson.loads(track) for scenario, track in tracked},
    )


def read_attempt(folder: Path, scenario: int, kinds: Collection[str] = ()) -> Attempt | None:
    """The one that counts. Of a scenario that went on after failures, the first of those, or of those `kinds`."""
    query = "SELECT verdict, kind, message, steps FROM attempts WHERE scenario = ?"
    with _reading(folder) as database:
        order = "ORDER BY verdict <> 'failed' OR message IS NULL, final DESC, rowid"
        rows = database.execute(f"{query} {order}", (scenario,)).fetchall()
    row = min(rows, key=lambda each: each[1] not in kinds, default=None)
    return row and Attempt(row[0], row[1], row[2], _steps(row[3]))


def read_records(folder: Path) -> list[Recorded]:
    with _reading(folder) as database:
        if database.execute("PRAGMA user_version").fetchone()[0] == 1:
            return []
        query = "SELECT scenario, attempt, session, verdict, kind, message, record FROM attempts WHERE record NOT NULL"
        rows = database.execute(f"{query} ORDER BY scenario, rowid").fetchall()
    return [
        Recorded(Job(scenario, attempt), session, verdict, kind, message, records.from_json(record))
        for scenario, attempt, session, verdict, kind, message, record in rows
    ]


def read_bookmark(folder: Path) -> str | None:
    """Only the exploring of a web page has one, and not that of 0.1.0."""
    with _reading(folder) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'bookmark'").fetchone():
            return None
        return str(database.execute("SELECT state FROM bookmark").fetchone()[0])


def _steps(text: str | None) -> tuple[Step, ...]:
    return tuple(Step(**step) for step in orjson.loads(text or "[]"))


def amend(folder: Path, totals: Totals, summary: Summary) -> None:
    """For what is learnt of a run after it has ended."""
    with closing(_writing(folder)) as database, database:
        database.execute(
            "UPDATE run SET totals = ?, summary = ?", (totals.model_dump_json(), summary.model_dump_json())
        )


class Store(Reporter):
    def __init__(self, folder: Path, start: tuple[str, Drawing] | None) -> None:
        """With no `start` and task tree, the store is there already."""
        self._database = database = _writing(folder)
        database.execute("PRAGMA synchronous = NORMAL")
        if start is not None:
            database.executescript(_SCHEMA)
            database.execute("INSERT INTO run VALUES (?, ?, ?, NULL)", (start[0], _json(start[1]), _json({})))
            database.commit()
        self._rows = Counter[str](dict(database.execute("SELECT kind, count(*) FROM attempts GROUP BY kind")))
        self._shown: dict[str, int] = {}  # by kind, the scenario that a finding shows, which may fail again and again
        # Counted apart, as the first attempts may have none.
        self._records = Counter[str](dict(database.execute("SELECT kind, count(record) FROM attempts GROUP BY kind")))
        self.bookmark: Callable[[], str] | None = None  # gives what else is needed to go on from the totals

    def has_room_for_passes(self) -> bool:
        return self._rows[f"{Verdict.PASSED}/"] < ROWS_KEPT

    def failure(self, kind: str, scenario: int | None, *, any_like: bool) -> tuple[int, tuple[Step, ...]] | None:
        """The index and the steps of that scenario's failure or, with `any_like`, of the shortest of its kind."""
        query = "SELECT scenario, steps FROM attempts WHERE kind = ? AND (scenario = ? OR (? AND length(steps) > 2))"
        order = "ORDER BY length(steps) <= 2 OR steps IS NULL, length(steps), scenario"
        row = self._database.execute(f"{query} {order}", (kind, scenario, any_like)).fetchone()
        return row and (row[0], _steps(row[1]))

    def record(self, batch: Batch, tally: Tally) -> None:
        for results, final in ((batch.final, True), (batch.retried, False)):
            for result in results:
                kind, shown = result.kind(), tally.totals.failures.get(result.key())
                is_first = shown is not None and shown.first_index == result.job.scenario
                is_first &= not result.interim or self._shown.get(kind) != result.job.scenario
                if is_first:
                    self._shown[kind] = result.job.scenario
                self._rows[kind] += 1
                if is_first or self._rows[kind] <= ROWS_KEPT:
                    whole = is_first or self._rows[kind] <= TRACES_KEPT
                    record = result.record if is_first or self._records[kind] < TRACES_KEPT else None
                    self._records[kind] += bool(record)
                    self._insert(result, batch.worker, record, final=final and not result.interim, whole=whole)

    def checkpoint(self, summary: Summary, tally: Tally) -> None:
        timeline, database = tally.timeline, self._database
        with database:
            database.execute(
                "UPDATE run SET totals = ?, summary = ?", (tally.totals.model_dump_json(), summary.model_dump_json())
            )
            if self.bookmark:
                database.execute("CREATE TABLE IF NOT EXISTS bookmark (state TEXT NOT NULL)")
                database.execute("REPLACE INTO bookmark (rowid, state) VALUES (1, ?)", (self.bookmark(),))
            if not timeline.saved:
                database.execute("DELETE FROM intervals")
            insert = f"INSERT INTO intervals VALUES ({', '.join('?' * len(_INTERVAL_COLUMNS))})"
            database.executemany(insert, map(Interval.row, timeline.intervals[timeline.saved :]))
        timeline.saved = len(timeline.intervals)

    def end(self, summary: Summary) -> None:
        """While a reader has it open, closing alone would leave the results in a file beside it."""
        with suppress(sqlite3.Error):  # on a full disk they are safe there
            self._database.execute("PRAGMA wal_checkpoint")
        self._database.close()

    def _insert(self, result: Result, worker: int | None, record: bytes | None, *, final: bool, whole: bool) -> None:
        trace = steps = None
        if whole and result.trace:
            trace, steps = (_json([traced(each).model_dump() for each in result.trace]), _json(result.steps))
        row = (
            *(result.job.scenario, result.job.attempt, final, worker, result.session, result.verdict),
            *(round(result.duration_s, 4), result.truncated, _json(result.tasks), result.kind()),
            *(result.message(), trace, steps, _json(result.track) if result.track else None),
            records.as_json(unpack(record)) if record else None,
        )
        self._database.execute(f"INSERT INTO attempts VALUES ({', '.join('?' * len(row))})", row)
