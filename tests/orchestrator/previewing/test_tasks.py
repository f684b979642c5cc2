import json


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
