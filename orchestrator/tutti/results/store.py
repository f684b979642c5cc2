"""Every scenario's result, in SQLite, committed as it comes so that a killed run loses none."""

import sqlite3
from collections import Counter
from pathlib import Path

import orjson

from tutti.results.findings import finding_key, traced
from tutti.results.stream import Batch, Reporter
from tutti.results.summary import Setup, Summary
from tutti.results.tally import Tally
from tutti_agents.messages import Result, Verdict

SCHEMA_VERSION = 1
TRACES_KEPT = 20  # of each finding, error and cause of doubt; and always that of a finding's first scenario
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA user_version = {SCHEMA_VERSION};
CREATE TABLE run (setup TEXT NOT NULL, summary TEXT);
CREATE TABLE attempts (
    scenario INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    final INTEGER NOT NULL,
    worker INTEGER NOT NULL,
    session TEXT NOT NULL,
    verdict TEXT NOT NULL,
    duration_s REAL NOT NULL,
    truncated INTEGER NOT NULL,
    tasks TEXT NOT NULL,
    finding TEXT,
    message TEXT,
    trace TEXT,
    choices TEXT,
    PRIMARY KEY (scenario, attempt)
);
CREATE VIEW scenarios AS SELECT * FROM attempts WHERE final;
CREATE TABLE checks (
    task TEXT NOT NULL,
    property TEXT NOT NULL,
    checked INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (task, property)
);
"""
_ADD_CHECKS = """
INSERT INTO checks VALUES (?, ?, ?, ?)
ON CONFLICT DO UPDATE SET checked = checked + excluded.checked, failed = failed + excluded.failed
"""


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


class Store(Reporter):
    def __init__(self, path: Path, setup: Setup) -> None:
        self._traces: Counter[object] = Counter()
        self._database = sqlite3.connect(path)
        self._database.executescript(_SCHEMA)
        with self._database:
            self._database.execute("INSERT INTO run (setup) VALUES (?)", (setup.model_dump_json(),))

    def record(self, batch: Batch, tally: Tally) -> None:
        rows = [self._row(result, batch.worker, tally, final=True) for result in batch.final]
        rows += [self._row(result, batch.worker, tally, final=False) for result in batch.retried]
        passed: Counter[tuple[str, str]] = Counter()
        for result in batch.final:
            passed.update(result.passed_checks)
        checks = [(task, kind, count, 0) for (task, kind), count in passed.items()]
        checks += [(v.task, v.property, 1, 1) for result in batch.final if (v := result.violation)]
        with self._database:
            self._database.executemany(f"INSERT INTO attempts VALUES ({', '.join('?' * 13)})", rows)
            self._database.executemany(_ADD_CHECKS, checks)

    def end(self, summary: Summary) -> None:
        with self._database:
            self._database.execute("UPDATE run SET summary = ?", (summary.model_dump_json(),))
        self._database.close()

    def _row(self, result: Result, worker: int, tally: Tally, *, final: bool) -> tuple[object, ...]:
        violation = result.violation
        finding = violation and finding_key(violation)
        message = f"expected {violation.expected}, but {violation.got}" if violation else result.cause or None
        trace = choices = None
        if result.verdict is not Verdict.PASSED:
            kind = finding or result.line or result.cause
            self._traces[kind] += 1
            if self._traces[kind] <= TRACES_KEPT or (finding and tally.failures[finding].first is result):
                trace, choices = (_json([traced(each).model_dump() for each in result.trace]), _json(result.choices))
        return (
            *(result.job.scenario, result.job.attempt, final, worker, result.session, result.verdict),
            *(round(result.duration_s, 4), result.truncated, _json(result.tasks), finding, message, trace, choices),
        )
