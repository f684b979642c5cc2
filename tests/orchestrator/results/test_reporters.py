import io
import json
import os
import pty
import subprocess
import sys

import pytest
from junitparser import Error, Failure, JUnitXml
from rich.console import Console

from tests.rig.command import rows
from tests.rig.virtual import play, silent
from tutti.results.console import print_summary
from tutti.results.junit import Junit

MODEL = """var n: int;
interaction a = redundant(Speech_a, Mouse_a) -> a;
interaction b -> b;
task Main = b >> a;
on b begin expect reply.note = "", "no note"; end
"""


def react(event, peer):
    peer.say(event.name, note="\x1b[2J[bold]<&\x00\x9b" * ("-s3-" in event.session))


@pytest.mark.parametrize("verbose", [False, True])
def test_the_summary_reads_like_this(snapshot, verbose):
    summary = play(MODEL, react, scenarios=10).summary.model_copy(update={"wall_s": 2.0})
    out = io.StringIO()
    print_summary(Console(file=out, width=30), summary, verbose=verbose)
    assert out.getvalue() == snapshot
    assert not set("\x1b\x00\x9b") & set(out.getvalue())


def test_junit_has_a_case_for_each_task_and_property_and_survives_any_text(tmp_path):
    Junit(tmp_path / "j.xml").end(play(MODEL, react, scenarios=10).summary)
    (suite,) = JUnitXml.fromfile(str(tmp_path / "j.xml"))
    failed = {(case.classname, case.name) for case in suite if case.result and isinstance(case.result[0], Failure)}
    assert failed == {("model.a", "redundancy"), ("model.b", "expectation")}
    assert (suite.tests, suite.failures, suite.errors) == (5, 2, 0)


def test_junit_is_not_green_when_there_is_no_verdict(tmp_path):
    Junit(tmp_path / "j.xml").end(play("interaction a; task T = a;", silent).summary)
    ((case,),) = JUnitXml.fromfile(str(tmp_path / "j.xml"))
    assert isinstance(case.result[0], Error)


@pytest.mark.parametrize(("scenarios", "verdict"), [(100, "passed"), (99, "inconclusive")])
def test_over_one_in_a_hundred_inconclusive_is_no_verdict(scenarios, verdict):
    def lose_one(event, peer):
        if "-s0-" in event.session:
            peer.bus.freeze(1.5)
        peer.say("a")

    summary = play("interaction a -> a; task T = a;", lose_one, scenarios=scenarios, concurrency=1).summary
    assert (summary.scenarios.inconclusive, summary.verdict) == (1, verdict)


def test_a_failing_run_leaves_a_whole_folder_and_only_json_on_standard_output(tutti, tmp_path):
    model = "interaction a -> a with deadline 20s; interaction b -> b; task Main = a >> [b];"
    suite = tutti.suite(model, "run.retries = 9", app="--ignore b")
    run = tutti(
        "run", suite, "--local", "--seed", 3, "--no-shrink", "--json", "--out", "a b/é", "--junit", "j/unit.xml"
    )
    out, summary = tmp_path / "a b/é", run.json
    assert (run.status, summary["format"], summary["seed"], summary["verdict"]) == (1, 1, 3, "failed")
    assert summary == json.loads((out / "summary.json").read_text())
    assert (out / "model.ttt").read_text() == model
    assert (out / "tutti.toml").read_text() == (tmp_path / "tutti.toml").read_text()
    assert JUnitXml.fromfile(str(tmp_path / "j/unit.xml")).failures >= 1

    finding = summary["findings"][0]
    assert (finding["property"], finding["task"]) == ("response", "b")
    failed = rows(out, "SELECT scenario, trace, steps FROM scenarios WHERE kind LIKE 'response/b/%' ORDER BY 1")
    assert (len(failed), failed[0][0]) == (finding["count"], finding["first_index"])
    assert json.loads(failed[0][1]) == finding["trace"]
    assert [(step["task"], step["draws"].get("tasks")) for step in json.loads(failed[0][2])] == [
        ("", None),
        ("a", None),
        ("b", [True]),
    ]
    assert 20 <= sum(trace is not None for _, trace, _ in failed) < len(failed)
    assert rows(out, "PRAGMA user_version") == [(2,)]
    assert [json.loads(text) for (text,) in rows(out, "SELECT summary FROM run")] == [summary]

    events = [json.loads(line) for line in (out / "log.jsonl").read_text().splitlines()]
    assert {event["run"] for event in events} == {summary["setup"]["run"]}
    assert {(0, index) for index, _, _ in failed} <= {(e.get("worker"), e.get("scenario")) for e in events}
    assert "scenario_failed" in run.stderr
    assert "\x1b" not in run.stderr


def test_a_run_does_not_overwrite_another(tutti, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/summary.json").write_text("precious")
    run = tutti("run", tutti.suite(), "--out", "out")
    assert (run.status, (tmp_path / "out/summary.json").read_text()) == (2, "precious")


def test_progress_is_live_on_a_terminal(tutti, tmp_path):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "tutti", "run", tutti.suite(), "--local", "--scenarios", "3"]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, cwd=tmp_path, stdout=terminal, stderr=terminal, env=environment):
        shown = b""
        while b"Results are in" not in shown:
            shown += os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert b"/3 done" in shown
    assert b"\x1b[2K" in shown


@pytest.mark.parametrize(("rate", "verdict", "failures"), [("50%", "passed", 0), ("5%", "failed", 2)])
def test_junit_fails_no_check_whose_failures_a_rate_allows(tmp_path, rate, verdict, failures):
    summary = play(MODEL.replace("b >> a", "b"), react, scenarios=10, thresholds=(f"failure_rate < {rate}",)).summary
    Junit(tmp_path / "j.xml").end(summary)
    (suite,) = JUnitXml.fromfile(str(tmp_path / "j.xml"))
    assert (summary.verdict, suite.failures, "no note" in (tmp_path / "j.xml").read_text()) == (verdict, failures, True)
