"""An application that crashes or hangs has failed, and the run finds out why."""

import signal
import sys

import pytest

from tests.rig.command import rows
from tests.rig.flawed import APP, WAVE, own_formats, write_suite
from tutti.dispatch.process import ManagedProcess

OWN = own_formats("go", "look", "wave")
MANY = "--scenarios", 100, "--concurrency", 50, "--seed", 1, "--local", "--out", "out", "--json"
ABC = """think 50ms..100ms; interaction a -> a; interaction b -> b; interaction c -> c; interaction d -> d;
    task Main = (a [] b [] c @0.1 [] d @0.05)(3..8);"""
ONCE = '__import__("os").path.exists("crashed") or open("crashed", "w").close()'
RAISES, BLOCKS = "1 / 0", "await __import__('asyncio').Event().wait()"


def only_finding(run):
    (finding,) = run.json["findings"]
    assert (run.status, finding["property"]) == (1, "response"), run.stderr
    return finding


@pytest.mark.slow
@pytest.mark.parametrize(("client", "own"), [("aiomqtt", ""), ("mqttium", OWN)], ids=["aiomqtt", "own formats"])
@pytest.mark.parametrize(("flaw", "defect"), [("raises", "crash"), ("blocks", "hang")])
def test_the_gesture_that_kills_a_real_process_is_found(tutti, client, own, flaw, defect):
    run = tutti("run", write_suite(tutti.folder, WAVE, "app.it.restarts = 1", flaw, client=client, own=own), *MANY)
    finding = only_finding(run)
    assert (finding["defect"], finding["task"], finding["shrunk"]["tasks"]) == (defect, "wave", ["wave"])
    assert ("status 1" in finding["got"], "no handler" in "".join(finding["output"])) == (defect == "crash",) * 2
    assert run.json["scenarios"]["failed"] == finding["count"] == 2
    replay = tutti("replay", "out", finding["first_index"])
    assert (replay.status, "The finding came back" in replay.stderr) == (1, True)
    assert not run.survivors()


@pytest.mark.slow
@pytest.mark.parametrize(("flaw", "status", "said"), [("SIGSEGV", 1, "signal 11"), ("SIGKILL", 3, "signal 9")])
def test_a_signal_is_a_crash_unless_it_is_one_that_operators_and_the_kernel_send(tutti, flaw, status, said):
    run = tutti("run", write_suite(tutti.folder, WAVE, "app.it.restarts = 0", flaw), *MANY)
    assert (run.status, len(run.json["findings"]), said in run.json["reason"]) == (status, status == 1, True)


@pytest.mark.slow
def test_a_crash_that_takes_several_scenarios_blames_none(tutti):
    model = "think 10ms; deadline 5s; interaction wave = Gesture_wave -> wave; task T = wave;"
    suite = write_suite(tutti.folder, model, "app.it.restarts = 1", "crowded")
    run = tutti("run", suite, "--scenarios", 8, "--local", "--json")
    finding = only_finding(run)
    assert (finding["first_index"], run.json["scenarios"]["failed"]) == (None, 0)
    assert "several scenarios together: 3 scenarios" in finding["search"]


@pytest.mark.slow
def test_an_application_that_the_run_did_not_start_fails_with_its_last_events(tutti, mosquitto, tmp_path):
    command = [sys.executable, str(APP), "blocks", "--broker", mosquitto.url]
    with ManagedProcess("it", command, tmp_path / "it.log"):
        finding = only_finding(tutti("run", write_suite(tmp_path, WAVE, app=None), "--broker", mosquitto.url, *MANY))
    assert (finding["defect"], finding["first_index"], "cannot search" in finding["search"]) == ("hang", None, True)
    assert any(each.endswith("gesture wave") for each in finding["nearby"])


@pytest.mark.slow
def test_an_application_that_an_operator_ends_is_no_verdict(tutti):
    run = tutti.start("run", write_suite(tutti.folder, WAVE), "--duration", "5m", "--local", "--out", "out", "--json")
    run.until_results().member("flawed_app").send_signal(signal.SIGTERM)
    assert (run.wait().status, run.json["findings"]) == (3, [])


@pytest.mark.parametrize(("death", "defect"), [(RAISES, "crash"), (BLOCKS, "hang")])
def test_the_run_goes_on_and_only_the_scenarios_that_kill_fail(tutti, death, defect):
    suite = tutti.virtual_suite(ABC, f'not (name == "d" and "c" in earlier) or {death}', "app.echo.restarts = 50")
    run = tutti("run", suite, *MANY)
    finding, counts = only_finding(run), run.json["scenarios"]
    assert (finding["defect"], finding["shrunk"]["tasks"], run.json["reason"]) == (defect, ["c", "d"], None)
    assert (counts["passed"] + counts["failed"], counts["failed"]) == (100, finding["count"])
    for verdict, tasks in rows(tutti.folder / "out", "SELECT verdict, tasks FROM scenarios"):
        assert (verdict == "failed") == ('"d"' in tasks.partition('"c"')[2])
    assert sum(each["restart"] for each in run.json["incidents"]) == finding["count"]
    assert (tutti.folder / "out/report.html").read_text().count("<title>A restart at") >= finding["count"]


def test_the_run_ends_when_the_restarts_are_used_up(tutti):
    run = tutti("run", tutti.virtual_suite(ABC, f'name != "c" or {RAISES}'), *MANY)
    assert (only_finding(run)["count"], "started again 3 times" in run.json["reason"]) == (4, True)


def test_two_crashes_in_different_places_are_two_findings(tutti):
    answers = '(name != "c" or 1 / 0) and (name != "d" or {}["x"])'
    findings = tutti("run", tutti.virtual_suite(ABC, answers, "app.echo.restarts = 20"), *MANY).json["findings"]
    assert sorted(each["shrunk"]["tasks"] for each in findings) == [["c"], ["d"]]


def test_a_crash_on_the_last_event_of_all_is_found_though_no_reply_was_owed(tutti):
    suite = tutti.virtual_suite("interaction a -> a; interaction b; task Main = a >> b;", f'name != "b" or {RAISES}')
    run = tutti("run", suite, "--scenarios", 1, "--json")
    assert (only_finding(run)["shrunk"]["tasks"], run.json["scenarios"]["failed"]) == (["a", "b"], 1)


def test_a_crash_that_does_not_come_back_says_so(tutti):
    suite = tutti.virtual_suite(ABC, f'name != "c" or {ONCE} or {RAISES}')
    run = tutti("run", suite, *MANY)
    assert ("did not do it again" in only_finding(run)["search"], run.json["scenarios"]["passed"]) == (True, 100)


@pytest.mark.parametrize(("first", "absorbed"), [("", [1]), (' or {}["x"]', [0, 0])], ids=["alike", "different"])
def test_a_crash_that_does_not_come_back_is_one_finding_with_one_that_has_its_last_lines(tutti, first, absorbed):
    once = '(name == "a" and not __import__("os").path.exists("crashed") and not open("crashed", "w").close())'
    answers = f'(not {once}{first}) and name != "d" or {RAISES}'
    findings = tutti("run", tutti.virtual_suite(ABC, answers), *MANY).json["findings"]
    assert [len(each["absorbed"]) for each in findings] == absorbed
    assert [each["shrunk"]["tasks"] for each in findings if each["shrunk"]] == [["d"]]


def test_a_crash_is_shrunk_later_and_saved_and_then_fails_every_run(tutti):
    suite = tutti.virtual_suite(ABC, f'name != "d" or {RAISES}')
    index = only_finding(tutti("run", suite, *MANY, "--no-shrink"))["first_index"]
    assert tutti("shrink", "out", index, "--save", "--json").json["tasks"] == ["d"]
    summary = tutti("run", suite, "--scenarios", 1, "--max-steps", 1, "--seed", 1, "--json").json
    assert ([*summary["cases"].values()], summary["findings"][0]["defect"]) == (["failed"], "crash")
