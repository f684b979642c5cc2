import sqlite3
from contextlib import closing

from tests.rig.command import rows
from tutti.results.store import TRACES_KEPT


def test_a_run_of_format_1_gets_records_when_it_goes_on_however_many_attempts_it_had(tutti, tmp_path):
    suite = tutti.virtual_suite(
        "think 100ms; interaction a -> a; task Main = a;", "number <= 30 or 1 / 0", "app.echo.restarts = 0"
    )
    assert tutti("run", suite, "--virtual", "--scenarios", 55, "--concurrency", 1, "--out", "out").status == 1
    with closing(sqlite3.connect(tmp_path / "out/run.sqlite")) as database:
        database.executescript("ALTER TABLE attempts DROP COLUMN record; PRAGMA user_version = 1;")
    assert len(rows(tmp_path / "out", "SELECT 1 FROM scenarios WHERE verdict = 'passed'")) > TRACES_KEPT
    assert tutti("resume", "out", "--json").json["unfinished"] == 0
    assert rows(tmp_path / "out", "SELECT count(record) FROM scenarios WHERE verdict = 'passed'") == [(TRACES_KEPT,)]
