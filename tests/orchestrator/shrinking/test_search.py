"""Memo's faults shrink to exactly these, under virtual time."""

import tomllib

import pytest

from tests.rig.needs import ROOT

FAULTS = tomllib.loads((ROOT / "examples/memo/faults.toml").read_text())
SET, AGAIN = ["displayed", "get", "carried", "set"], ["displayed", "get", "carried", "set"] * 2
# By fault: the task of the finding, and its simplest scenario's tasks, events, modalities and measured window.
MINIMA = {
    "double-fire": ("get", ["displayed", "get"], 2, 2, None),
    "deaf-mouse": ("remove", ["displayed", "remove"], 1, 1, None),
    "lone-speech": ("set", SET, 2, 1, None),
    "one-order": ("set_refused", ["set_refused"], 2, 2, None),
    "wide-window": ("get", ["displayed", "get"], 2, 2, 600),
    "narrow-window": ("set_refused", ["set_refused"], 2, 2, 400),
    "mouse-exit": ("exit", ["exit"], 1, 1, None),
    "slow-view": ("turn", ["turn"] * 3, 3, 1, None),
    "lost-note": ("set", AGAIN, 6, 2, None),
    "blind": ("Memo", [], 0, 0, None),  # `ready` already shows the wrong note
}


@pytest.mark.parametrize("fault", MINIMA)
def test_each_fault_shrinks_to_its_minimum(tutti, fault):
    options = "--virtual", "--scenarios", 50, "--seed", 1, "--no-shrink", "--out", "out", "--json"
    task, *minimum = MINIMA[fault]
    findings = tutti("demo", "--fault", fault, *options).json["findings"]
    kinds = [kind for each in findings for kind in (each, *each["absorbed"])]
    finding = next(each for each in kinds if each["task"] == task and each["property"] in FAULTS[fault]["breaks"])
    shrunk = tutti("shrink", "out", finding["first_index"], "--json", "--budget", "10m").json
    assert [shrunk["tasks"], shrunk["events"], len(shrunk["modalities"]), shrunk["measured_window_ms"]] == minimum
    assert (shrunk["property"], shrunk["needs"], shrunk["complete"]) == (finding["property"], [], True)


def test_a_count_and_an_option_shrink_and_what_the_failure_needs_stays(tutti):
    model = """think 300ms..900ms; interaction a -> a; interaction b -> b; interaction c -> c; interaction d -> d;
        task Main = a(1..8) >> [b @0.9] >> (b [] c) >> d;"""
    suite = tutti.virtual_suite(model, 'not (name == "d" and "c" in earlier)')
    (finding,) = tutti("run", suite, "--seed", 2, "--json").json["findings"]
    assert finding["shrunk"]["tasks"] == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("flow", "simplest"),
    [
        ("task Main = a(1..8) >> b >> (x [] Done) >> a; task Done = z;", ["a", "b"]),
        ("task Main = a(1..8) >> b >> ready; application ready when n > 0;", ["a", "b"]),
        ("begin perform a; perform b; perform z; end", ["a", "b"]),
        (
            """task Main = a(1..8) >> b >> rest >> (a [] C @0.9); user rest 1s;
            task C = a; before C begin expect n = 1; end""",
            ["a", "b", "rest"],
        ),
    ],
)
def test_a_failure_between_two_tasks_replays_shrinks_and_is_saved(tutti, flow, simplest):
    model = f"""var n: int; interaction a -> a; interaction b = Speech_z; application x, z;
    on z begin n = 1; end {flow}"""
    run = tutti(
        "run", tutti.virtual_suite(model, 'name != "z"'), "--scenarios", 5, "--seed", 1, "--out", "out", "--json"
    )
    (finding,) = run.json["findings"]
    assert (finding["flaky"], finding["shrunk"]["tasks"]) == (None, simplest)
    assert (
        tutti("replay", "out", index := finding["first_index"]).status,
        tutti("shrink", "out", index, "--save").status,
    ) == (1, 1)
    for answers, verdict in (('name != "z"', "failed"), ("True", "passed")):
        cases = tutti("run", tutti.virtual_suite(model, answers), "--scenarios", 1, "--no-shrink", "--json").json[
            "cases"
        ]
        assert [*cases.values()] == [verdict]


def test_a_window_that_is_wrong_by_less_than_the_margin_is_still_measured(tutti, tmp_path):
    assert tutti("init", ".").status == 0
    (tmp_path / "memo.py").write_text((ROOT / "examples/memo/memo.py").read_text().replace("500_000", "533_000"))
    (tmp_path / "tutti.toml").write_text(
        (tmp_path / "tutti.toml").read_text().replace("[run]", '[run]\nshrink_for = "5m"')
    )
    run = tutti("run", ".", "--virtual", "--scenarios", 400, "--seed", 1, "--out", "out")
    assert "The application's window is 533 ms, and the model's is 500 ms." in run.stdout
    findings = tutti("report", "out", "--json").json["findings"]
    assert {finding["shrunk"]["measured_window_ms"] for finding in findings} == {533}


@pytest.mark.slow
def test_a_window_is_measured_on_the_real_clock_and_the_finding_replays(tutti):
    options = "--fault", "narrow-window", "--scenarios", 40, "--seed", 1, "--local", "--no-shrink", "--out", "a run"
    finding = tutti("demo", *options, "--json").json["findings"][0]
    assert finding["replay"] == f"tutti replay 'a run' {finding['first_index']}"
    assert tutti("replay", "a run", finding["first_index"]).status == 1
    shrunk = tutti("shrink", "a run", finding["first_index"], "--json", "--budget", "6m").json
    assert shrunk["measured_window_ms"] == pytest.approx(400, abs=15)


def test_a_failure_in_the_ninth_hour_of_a_lasting_scenario_shrinks_to_a_few_steps(tutti):
    model = """think 20s..40s; interaction a -> a; interaction b -> b; interaction c -> c; interaction d -> d;
        task Main = a [] b [] (c @0.02 [] a) [] d;"""
    suite = tutti.virtual_suite(model, 'earlier[-2:] + [name] != ["d", "d", "c"]')
    options = "--scenarios", 1, "--scenario-duration", "100h", "--seed", 1, "--out", "out", "--json"
    (finding,) = tutti("run", suite, *options).json["findings"]
    assert (finding["trace"][-1]["at_ms"] > 8 * 3600e3, finding["shrunk"]["tasks"]) == (True, ["d", "d", "c"])
    assert finding["replay"] == "tutti replay out 0 --simplest"
    replay = tutti("replay", "out", 0, "--simplest", "--json")
    assert (replay.status, replay.json["tasks"]) == (1, ["d", "d", "c"])
    assert tutti("shrink", "out", 0, "--save").status == 1
    assert [*tutti("run", suite, *options[:3], "1s", "--json").json["cases"].values()] == ["failed"]


def test_a_crash_of_a_lasting_scenario_shrinks_too(tutti):
    model = "think 1s; interaction a -> a; interaction b -> b; task Main = (a [] b @0.002)*;"
    suite = tutti.virtual_suite(model, 'name != "b" or 1 / 0', "app.echo.restarts = 1")
    (finding,) = tutti("run", suite, "--scenarios", 3, "--scenario-duration", "1h", "--seed", 1, "--json").json[
        "findings"
    ]
    assert (finding["defect"], finding["shrunk"]["tasks"]) == ("crash", ["b"])


def test_a_leisurely_scenario_keeps_its_places_in_the_task_tree_and_so_shrinks(tutti):
    model = "think 5s..9s; interaction a -> a; interaction b -> b; task Main = (a [] (a >> a) [] b @0.05)*;"
    (finding,) = tutti("run", tutti.virtual_suite(model, 'name != "b"'), "--seed", 1, "--json").json["findings"]
    assert finding["shrunk"]["tasks"] == ["b"]
