import json

import pytest

MODEL = "think 10ms..500ms; interaction a -> a; interaction b -> b; task Main = (a [] b)(1..6);"
SECOND_B = 'not (name == "b" and "b" in earlier)'


@pytest.fixture
def finding(tutti):
    return tutti("run", tutti.virtual_suite(MODEL, SECOND_B), "--seed", 1, "--out", "out", "--json").json["findings"][0]


def test_replay_shows_the_same_messages_and_says_that_the_finding_came_back(tutti, finding):
    run = tutti("replay", "out", finding["first_index"])
    assert (run.status, "<- ready" in run.stdout, run.stdout.endswith("The finding came back.\n")) == (1, True, True)
    again = tutti("replay", "out", finding["first_index"], "--json").json
    assert (again["came_back"], again["flaky"]) == (True, None)
    for replayed, first in zip(again["messages"][-len(finding["trace"]) :], finding["trace"], strict=True):
        assert replayed == first | {"at_ms": pytest.approx(first["at_ms"], abs=1)}
    assert tutti("report", "out").stdout.count(f"  tutti replay out {finding['first_index']}\n\n") == 1


def test_a_scenario_that_passed_replays_from_its_seed_and_cannot_be_shrunk(tutti, finding):
    walks = [json.loads(line) for line in tutti("generate", ".", "--seed", 1, "--json").stdout.splitlines()]
    walk = next(each for each in walks if each["tasks"].count("b") < 2)
    run = tutti("replay", "out", walk["index"], "--json")
    assert (run.status, run.json["tasks"], run.json["came_back"]) == (0, walk["tasks"], False)
    assert (tutti("shrink", "out", walk["index"]).status, tutti("replay", "out", 100).status) == (2, 2)


def test_a_failure_that_does_not_come_back_is_marked_flaky_with_its_rate(tutti, tmp_path, finding):
    tutti.virtual_suite(MODEL, f"{SECOND_B} or number % 3 != 0")
    run = tutti("replay", "out", finding["first_index"])
    assert (run.status, "Flaky: it came back in 3 of 10 replays." in run.stdout) == (1, True)
    stored = json.loads((tmp_path / "out/summary.json").read_text())["findings"][0]
    assert stored["flaky"] == {"came_back": 3, "tries": 10}
    assert "3 of 10" in (tmp_path / "out/report.html").read_text()


def test_a_saved_case_runs_first_until_the_application_is_mended_and_says_when_it_is_stale(tutti, tmp_path, finding):
    assert tutti("shrink", "out", finding["first_index"], "--save", "--json").json["tasks"] == ["b", "b"]
    (name,) = (file.stem for file in (tmp_path / "model.cases").iterdir())
    options = "run", ".", "--scenarios", 1, "--max-steps", 1, "--json"
    run = tutti(*options, "--out", "second")
    assert (run.status, run.json["scenarios"]["passed"], run.json["cases"]) == (1, 1, {name: "failed"})
    assert run.json["findings"][0]["replay"] == f"tutti replay second {name}"
    assert tutti("replay", "second", name, "--json").json["came_back"]
    tutti.virtual_suite(MODEL, "True")
    assert (tutti(*options).json["cases"], tutti(*options).status) == ({name: "passed"}, 0)
    tutti.virtual_suite(MODEL.replace("(a [] b)", "(b [] a)"), "True")
    assert tutti(*options).json["cases"] == {name: "stale"}
    (tmp_path / f"model.cases/{name}.json").write_text("{}")
    assert f"{name}.json is not a saved case" in tutti(*options).stderr
