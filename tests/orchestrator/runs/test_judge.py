import json
import shutil

import pytest

from tests.rig.command import rows

COUNTER = """think 10ms..50ms; deadline 1s; var count: int;
interaction a -> a; interaction b -> b; task Main = b >> a(3);
on a begin count = count + 1; expect count < 9; end"""


def run(tutti, model=COUNTER, answers="True", *options, tables="", scenarios=3):
    suite = tutti.virtual_suite(model, answers, tables)
    return tutti("run", suite, "--virtual", "--no-shrink", "--scenarios", scenarios, "--out", "out", *options)


def edit(folder, old, new):
    (folder / "out/model.ttt").write_text(COUNTER.replace(old, new))


@pytest.mark.parametrize("fault", ["double-fire", "slow-view"])
def test_it_finds_what_the_run_found_in_memo(tutti, tmp_path, fault):
    options = "--virtual", "--no-shrink", "--scenarios", 40, "--seed", 1, "--out", "out", "--json"
    findings = tutti("demo", "--fault", fault, *options).json["findings"]
    judged = tutti("judge", "out", "--json")
    by_index = {each["index"]: each for each in judged.json}
    assert (judged.status, {each["agrees"] for each in judged.json}) == (1, {True})
    assert {each["verdict"] for each in judged.json} == {"passed", "failed"}
    stored = dict(rows(tmp_path / "out", "SELECT scenario, verdict FROM scenarios"))
    assert {index: each["verdict"] for index, each in by_index.items()}.items() <= stored.items()
    for finding in findings:
        again = by_index[finding["first_index"]]
        assert all(again[key] == finding[key] for key in ("property", "task", "message"))


def test_it_prints_the_entries_that_decided_and_only_names_those_that_passed(tutti, tmp_path, snapshot):
    run(tutti, COUNTER, "number != 2 or 'a' not in earlier", "--seed", 1)
    judged = tutti("judge", "out")
    assert judged.status == 1
    assert judged.stdout.replace(f"{tmp_path}/", "") == snapshot


def test_a_scenario_that_passed_is_shown_whole_if_it_is_asked_for(tutti, snapshot):
    run(tutti, COUNTER, "number != 1", "--seed", 1, scenarios=3)
    judged = tutti("judge", "out", 2)
    assert (judged.status, judged.stdout) == (0, snapshot)


def test_it_needs_and_starts_no_broker_application_or_python_oracle(tutti, tmp_path):
    oracle = "open('ran', 'w')\ndef odd(scenario):\n    assert scenario.index % 2, 'it is even'"
    (tmp_path / "oracles.py").write_text(oracle)
    run(tutti, tables='hooks.oracles = ["oracles:odd"]')
    (tmp_path / "ran").unlink()
    (tmp_path / "echo.py").write_text("open('ran', 'w')")
    files = {path: path.read_bytes() for path in (tmp_path / "out").iterdir() if "sqlite-" not in path.name}
    judged = tutti("judge", "out")
    assert (judged.status, judged.family, (tmp_path / "ran").exists()) == (1, set(), False)
    assert judged.stdout.count(".. the oracle `oracles:odd`: it is even") == 2
    assert judged.stdout.endswith("The run found the same.\n")
    assert {path: path.read_bytes() for path in files} == files


def test_a_folder_is_enough_when_its_project_is_gone(tutti, tmp_path):
    run(tutti)
    for name in ("model.ttt", "tutti.toml", "echo.py"):
        (tmp_path / name).unlink()
    shutil.move(tmp_path / "out", tmp_path / "else where")
    judged = tutti("judge", "else where")
    assert (judged.status, "`tutti judge 'else where' 0`" in judged.stdout) == (0, True)


def test_an_edited_copy_of_the_model_can_change_a_verdict(tutti, tmp_path):
    assert run(tutti).status == 0
    edit(tmp_path, "count < 9", "count < 3")
    judged = tutti("judge", "out", 1)
    assert judged.status == 1
    for words in ("failed expectation of `a`", "count = 3", "In the run it passed", "found otherwise for 1."):
        assert words in judged.stdout


def test_a_stricter_model_fails_a_scenario_half_way_through_its_record(tutti, tmp_path):
    run(tutti)
    edit(tmp_path, "count < 9", "count < 1")
    (judged,) = tutti("judge", "out", 1, "--json").json
    assert (judged["verdict"], judged["agrees"], judged["message"][-9:]) == ("failed", False, "count = 1")
    assert [(each["entry"], each["name"]) for each in judged["entries"]] == [("sent", "a"), ("received", "a")]


@pytest.mark.parametrize(("old", "new"), [("b >> a(3)", "a(3) >> b"), ("a(3)", "a(2)"), ("a(3)", "a(4)")])
def test_a_model_that_would_have_sent_other_events_gives_no_verdict(tutti, tmp_path, old, new):
    run(tutti)
    edit(tmp_path, old, new)
    judged = tutti("judge", "out")
    assert (judged.status, judged.stdout.count("has a record that the model does not fit")) == (3, 3)
    assert {(each["verdict"], len(each["entries"])) for each in tutti("judge", "out", "--json").json} == {(None, 1)}


def test_a_shorter_deadline_gives_no_verdict_as_nobody_measured_what_would_excuse_it(tutti, tmp_path):
    run(tutti)
    edit(tmp_path, "deadline 1s", "deadline 0.01ms")
    assert [each["verdict"] for each in tutti("judge", "out", "--json").json] == [None] * 3


def test_an_error_of_the_model_is_no_verdict(tutti):
    run(tutti, COUNTER.replace("count + 1", "1 % count"))
    judged = tutti("judge", "out", 0)
    assert (judged.status, judged.stdout.startswith("Scenario 0 met an error: division by zero")) == (3, True)


def test_an_index_with_no_record_is_told_which_have_one(tutti, tmp_path):
    run(tutti, COUNTER, "True", "--concurrency", 1, scenarios=25)
    refused = tutti("judge", "out", 22)
    assert (refused.status, refused.stdout) == (2, "")
    assert refused.stderr.startswith("scenario 22 has no record")
    assert ", ".join(map(str, range(20))) + ". " in refused.stderr


def test_a_record_that_grew_too_long_is_not_kept_but_its_trace_is(tutti, tmp_path):
    model = "think 1ms; interaction a -> a; task Main = a(4000); finally expect false;"
    assert run(tutti, model, "True", "--max-steps", 5000, scenarios=1).status == 1
    ((trace, record),) = rows(tmp_path / "out", "SELECT trace, record FROM attempts")
    refused = tutti("judge", "out")
    assert (len(json.loads(trace)), record, refused.status) == (500, None, 2)
    assert "has no records" in refused.stderr
    assert "a very long scenario" in refused.stderr
