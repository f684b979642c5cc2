import runpy
import sqlite3
from contextlib import closing

import pytest

from tests.rig.examples import EXAMPLES
from tutti.suite.loading import load_suite


@pytest.mark.parametrize(("deaf_at_db", "holds"), [(5, True), (15, False)])
def test_accuracy_is_reported_and_judged_at_each_noise_level(tmp_path, capsys, deaf_at_db, holds):
    levels = [row.settings["speech"]["snr_db"] for row in load_suite(EXAMPLES / "voice").rows] * 3
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as store, store:
        store.execute("CREATE TABLE scenarios (scenario, verdict)")
        verdicts = ("failed" if level == deaf_at_db else "passed" for level in levels)
        store.executemany("INSERT INTO scenarios VALUES (?, ?)", enumerate(verdicts))
    assert runpy.run_path(EXAMPLES / "voice/accuracy.py")["report"](tmp_path) is holds
    lines = [line.split()[:2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert lines == [[f"{level:g}", "0/3" if level == deaf_at_db else "3/3"] for level in dict.fromkeys(levels)]
