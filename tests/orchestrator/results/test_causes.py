"""One cause is one finding, and two are two."""

import pytest

from tests.rig.examples import FAULTS
from tests.rig.virtual import play

OPTIONS = "--virtual", "--scenarios", 120, "--concurrency", 120, "--seed", 3, "--out", "out"
ABC = "interaction a -> ok; interaction b -> ok; interaction c -> done; task T = (a [] b [] c)(2);"


@pytest.mark.parametrize("fault", [name for name, each in FAULTS.items() if "breaks" in each])
@pytest.mark.slow
def test_each_of_memo_s_faults_is_one_finding(tutti, fault):
    run = tutti("demo", "--fault", fault, *OPTIONS, "--json")
    (finding,) = run.json["findings"]
    assert (run.status, finding["property"] in FAULTS[fault]["breaks"]) == (1, True)
    assert (bool(finding["stalls"]), finding["shrunk"] is None) == (fault == "stall",) * 2
    assert finding["count"] == run.json["scenarios"]["failed"]


@pytest.mark.parametrize(
    "faults",
    ["deaf-mouse,mouse-exit", "wide-window,lost-note", "crash,slow-view", "stall,double-fire", "garbled,one-order"],
)
@pytest.mark.slow
def test_two_faults_are_two_findings(tutti, faults):
    assert len(tutti("demo", "--fault", faults, *OPTIONS, "--json").json["findings"]) == 2


def test_a_finding_lists_what_it_absorbed_and_every_check_that_broke_fails_in_junit(tutti, tmp_path):
    summary = tutti("demo", "--fault", "deaf-mouse", *OPTIONS, "--no-shrink", "--json", "--junit", "j.xml").json
    (finding,) = summary["findings"]
    broken = {(each["task"], each["property"]) for each in summary["checks"] if each["failed"]}
    assert {(each["task"], each["property"]) for each in (finding, *finding["absorbed"])} == broken
    assert (tmp_path / "j.xml").read_text().count("<failure") == len(broken) > 1


def test_a_stall_has_its_start_and_length_in_the_summary_and_on_the_timeline(tutti, tmp_path):
    (finding,) = tutti("demo", "--fault", "stall", *OPTIONS, "--no-shrink", "--json").json["findings"]
    assert [each["length_s"] for each in finding["stalls"]] == pytest.approx([1.4] * len(finding["stalls"]), abs=0.1)
    assert sum(each["scenarios"] for each in finding["stalls"]) == finding["count"]
    assert f"<title>A stall at {finding['stalls'][0]['start_s']:.1f} s" in (tmp_path / "out/report.html").read_text()


def test_two_commands_that_are_ignored_are_two_findings_though_their_output_is_one():
    summary = play(ABC, lambda event, peer: event.name == "c" and peer.say("done")).summary
    assert sorted(each.task for each in summary.findings) == ["a", "b"]


@pytest.mark.parametrize("concurrency", [1, 20])
def test_a_slow_command_is_no_stall_while_others_are_answered(concurrency):
    def react(event, peer):
        peer.say("done", 1.5) if event.name == "c" else peer.say("ok")

    (finding,) = play(ABC, react, concurrency=concurrency).summary.findings
    assert (finding.task, finding.stalls, finding.evidence) == ("c", [], "deadline")


def test_a_backlog_is_one_finding():
    backlog = []

    def react(event, peer):
        backlog.append(event)
        peer.say("done" if event.name == "c" else "ok", 0.03 * len(backlog))

    (finding,) = play(ABC, react, scenarios=60).summary.findings
    assert (len(finding.stalls), len(finding.absorbed)) == (1, 2)


@pytest.mark.parametrize("faults", ["", "lost-note", "crash", "deaf-mouse,mouse-exit,slow-view,garbled,lost-note"])
def test_the_result_fits_one_screen_and_leads_with_the_verdict(tutti, faults):
    run = tutti("demo", *["--fault", faults] * bool(faults), *OPTIONS, "--no-shrink")
    lines = run.stdout.splitlines()
    assert sum(-(-len(line) // 80) or 1 for line in lines) <= 24
    assert lines[0].startswith("FAILED" if faults else "PASSED")
    assert ("tutti replay out" in run.stdout, "checked/failed" in run.stdout) == (bool(faults), False)
    assert "checked/failed" in tutti("report", "out", "--verbose").stdout
