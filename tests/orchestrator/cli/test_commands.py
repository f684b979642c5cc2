import json

import pytest

from tests.rig.needs import ROOT


def test_init_writes_a_suite_that_checks_clean_and_never_overwrites(tutti, tmp_path):
    assert tutti("init", "my app").status == 0
    check = tutti("check", "my app")
    assert (check.status, check.stdout, check.stderr) == (0, "my app: no errors\n", "")
    (tmp_path / "my app/memo.ttt").write_text("mine")
    assert tutti("init", "my app").status == 2
    assert (tmp_path / "my app/memo.ttt").read_text() == "mine"


def test_check_shows_warnings_and_still_succeeds(tutti, tmp_path):
    (tmp_path / "m.ttt").write_text("interaction a, b; task T = a;")
    run = tutti("check", "m.ttt")
    assert (run.status, run.stdout) == (0, "m.ttt: no errors, with 1 warning\n")
    assert run.stderr.startswith("m.ttt:1:16: warning: task `b` is unreachable")


def test_generate_prints_a_line_for_each_scenario(tutti, tmp_path):
    (tmp_path / "m.ttt").write_text("interaction a; application x; task T = (a >> x)*;")
    run = tutti("generate", "m.ttt", "--scenarios", 2, "--max-steps", 3, "--json")
    assert [*map(json.loads, run.stdout.splitlines())] == [{"index": i, "tasks": ["a", "x", "a"]} for i in range(2)]
    assert run.stderr.startswith("seed ")


def test_generate_names_the_line_of_a_run_time_error(tutti, tmp_path):
    (tmp_path / "m.ttt").write_text("var n: int; interaction a; task T = a;\nbefore a begin n = 1 % n; end")
    run = tutti("generate", "m.ttt", "--seed", 0)
    assert run.status == 3
    assert run.stderr.startswith("m.ttt:2:1: error: division by zero")


def test_generate_ends_quietly_when_its_reader_does(tutti, tmp_path):
    (tmp_path / "m.ttt").write_text("interaction a; task T = a;")
    run = tutti("generate", "m.ttt", "--seed", 0, "--scenarios", 10**9, prefix=["sh", "-c", '"$@" | head -1', "sh"])
    assert (run.stdout, run.stderr) == ("0: a\n", "")


@pytest.mark.parametrize("style", [[], ["--procedural"]])
def test_an_imported_model_passes_check_and_generate_and_is_not_overwritten(tutti, style):
    assert tutti("import", ROOT / "tests/data/kiosk.xml", "-o", "k.ttt", *style).status == 0
    assert tutti("check", "k.ttt").stdout == "k.ttt: no errors\n"
    assert {line.split()[-1] for line in tutti("generate", "k.ttt", "--seed", 1).stdout.splitlines()} == {"Leave"}
    assert "already exists" in tutti("import", ROOT / "tests/data/kiosk.xml", "-o", "k.ttt").stderr


def test_analyze_reports_and_draws(tutti, tmp_path, snapshot):
    (tmp_path / "m.ttt").write_text("interaction a, b, c; task T = (a >> [b @0.1])* [> c @0.25;")
    assert tutti("analyze", "m.ttt").stdout == snapshot
    drawings = tutti("analyze", "m.ttt", "--json").json["drawings"]
    assert tutti("analyze", "m.ttt", "--draw", "tree").stdout.strip() == drawings["tree"]["mermaid"]
    assert (
        tutti("analyze", "m.ttt", "--draw", "machine", "--format", "dot").stdout.strip() == drawings["machine"]["dot"]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "absent.ttt"], "No such file"),
        (["check", "bad.ttt"], "bad.ttt:1:10: error: unknown task `a`"),
        (["run", "."], "has no tutti.toml"),
        (["run", "bad.ttt"], "a run needs a suite"),
        (["demo", "--scenarios", "0"], "--scenarios"),
        (["demo", "--fault", "double-fier"], "did you mean `double-fire`?"),
        (["demo", "--broker", "ftp://localhost"], "begins with mqtt://"),
        (["demo", "--junit", "bad.ttt/j.xml"], "cannot write"),
        (["analyze", "bad.ttt", "--format", "dot"], "--format goes with --draw"),
        (["import", "bad.ttt"], "is already a model"),
        (["init", "x", "--example", "mem"], "did you mean `memo`?"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(tutti, tmp_path, arguments, message):
    (tmp_path / "bad.ttt").write_text("task T = a;")
    run = tutti(*arguments)
    assert (run.status, run.stdout) == (2, "")
    assert message in run.stderr


def test_output_is_utf_8_in_any_locale(tutti, tmp_path):
    (tmp_path / "m.ttt").write_text("interaction été; task T = été;", encoding="utf-8")
    assert tutti("generate", "m.ttt", "--scenarios", 1, PYTHONIOENCODING="ascii").stdout == "0: été\n"


@pytest.mark.parametrize(("line", "name"), [("a =\xa01", "no-break space"), ("a = “b”", "left double quotation mark")])
@pytest.mark.parametrize("command", ["check", "design"])
def test_a_character_that_a_word_processor_put_into_toml_is_named(tutti, tmp_path, command, line, name):
    (tmp_path / "it.toml").write_text(f"# été\n{line}\n", encoding="utf-8")
    assert f"the character there is a {name}\n" in tutti(command, "it.toml").stderr
