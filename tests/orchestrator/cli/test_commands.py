import subprocess
import sys

import pytest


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
        (["run", ".", "--resume"], "--resume needs --out"),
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


@pytest.mark.parametrize("arguments", [["--help"], ["check", "m.ttt"]], ids=" ".join)
def test_help_and_check_start_without_what_only_a_run_needs(tutti, tmp_path, arguments):
    (tmp_path / "m.ttt").write_text("interaction a; task T = a;")
    run = tutti(*arguments, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert (run.status, "tutti.cli" in imported) == (0, True)
    assert imported & {"asyncio", "numpy", "ray", "rich", "tutti.dispatch", "tutti.results"} == set()


@pytest.mark.parametrize(
    ("error", "message"),
    [("KeyError(7)", "Tutti itself failed with KeyError"), ("OSError(28, 'No space')", "Tutti cannot go on: No space")],
)
@pytest.mark.parametrize(
    ("broken", "arguments"), [("suite.models.load_model", ["check", "."]), ("dispatch.run.Run._shrink", ["run", "."])]
)
def test_an_internal_error_is_no_verdict_and_a_run_still_writes_its_results(
    tutti, tmp_path, error, message, broken, arguments
):
    tutti.virtual_suite(tables="run.scenarios = 2")
    script = (
        f"from unittest.mock import patch; patch('tutti.{broken}', side_effect={error}).start(); import tutti.__main__"
    )
    done = subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, message in done.stdout + done.stderr) == (3, True)
    assert len(list(tmp_path.rglob("summary.json"))) == ("run" in arguments)


def test_a_closed_pipe_does_not_read_as_a_failed_application(tutti, tmp_path):
    (tmp_path / "m.ttt").write_text("interaction a; task T = a;")
    piped = ["bash", "-o", "pipefail", "-c", '"$@" | head -n 1', "bash"]
    run = tutti("generate", "m.ttt", "--scenarios", 10**6, "--seed", 1, prefix=piped)
    assert (run.status in (0, 141), run.stdout, run.stderr) == (True, "0: a\n", "")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_models_texts_cannot_steer_the_terminal(tutti, tmp_path, options):
    tutti.suite('event E = speech("hi\x1b[2J\x9b"); interaction a = E; task T = a;')
    (tmp_path / "p.ttt").write_text('begin call_A("hi\x1b[2J\x9b"); end', encoding="utf-8")
    for run in (tutti("generate", "p.ttt", *options), tutti("run", ".", "--dry-run", *options)):
        assert ("hi" in run.stdout, set("\x1b\x9b") & set(run.stdout)) == (True, set())
