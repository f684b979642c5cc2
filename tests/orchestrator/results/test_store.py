import shutil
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


def test_the_file_is_whole_by_itself_at_the_end_though_another_program_has_it_open(tutti, tmp_path):
    run = tutti.start("run", tutti.suite(), "--local", "--scenarios", 20, "--concurrency", 2, "--out", "out")
    run.until_results()
    with closing(sqlite3.connect(tmp_path / "out/run.sqlite")) as reader:
        reader.execute("SELECT 1 FROM run").fetchall()
        run.wait()
        (tmp_path / "copy").mkdir()
        shutil.copy(tmp_path / "out/run.sqlite", tmp_path / "copy")
    assert rows(tmp_path / "copy", "SELECT count(*) FROM scenarios") == [(20,)]
