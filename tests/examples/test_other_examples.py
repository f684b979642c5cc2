import pytest

from tutti import bundled


def run(tutti, tmp_path, example, flags=""):
    assert tutti("init", "it", "--example", example).status == 0
    if flags:
        suite = tmp_path / "it/tutti.toml"
        suite.write_text(suite.read_text().rstrip().removesuffix('"') + f' {flags}"\n')
    return tutti("run", "it", "--local", "--no-shrink", "--seed", 1, "--scenarios", 100, "--json").json


@pytest.mark.parametrize(
    ("example", "properties"),
    [
        ("memo-procedural", {"equivalence", "redundancy", "complementarity", "assignment", "expectation", "invariant"}),
        ("map", {"equivalence", "redundancy", "complementarity", "assignment", "expectation", "response"}),
    ],
)
@pytest.mark.slow
def test_an_example_passes_its_correct_application(tutti, tmp_path, example, properties):
    summary = run(tutti, tmp_path, example)
    assert (summary["findings"], summary["errors"]) == ([], [])
    assert summary["scenarios"]["passed"] >= 90
    assert {each["property"] for each in summary["checks"]} == properties


@pytest.mark.parametrize(
    ("example", "fault", "broken"),
    [
        ("memo-procedural", "double-fire", "redundancy"),
        ("memo-procedural", "deaf-mouse", "equivalence"),
        ("memo-procedural", "lone-speech", "complementarity"),
        ("map", "eager", "redundancy"),
        ("map", "swapped", "expectation"),
    ],
)
@pytest.mark.slow
def test_an_example_finds_its_applications_faults(tutti, tmp_path, example, fault, broken):
    assert broken in {finding["property"] for finding in run(tutti, tmp_path, example, f"--fault {fault}")["findings"]}


@pytest.mark.parametrize("example", bundled.examples())
def test_every_example_checks_clean_and_can_be_analysed(tutti, example):
    analysis = tutti("analyze", bundled.example(example), "--scenarios", 200, "--json")
    assert (analysis.stderr, analysis.json["never_run"]) == ("", [])


@pytest.mark.parametrize(("flag", "verdict"), [("", "passed"), ("--share-nothing", "failed")])
def test_one_persons_note_must_appear_to_the_other(tutti, tmp_path, flag, verdict):
    summary = run(tutti, tmp_path, "two-people", flag)
    assert summary["verdict"] == verdict
    assert all("appeared`" in finding["expected"] for finding in summary["findings"])
