import csv
import json
import subprocess

from tests.rig import needs

GRAPH = """causes = ["a", "b"]
effects = { on = "a and not b", off = "b" }
exclusive = [["a", "b"]]
masks = [["off", "on"]]"""


def lines(run):
    assert run.status == 0, run.stderr
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_json_has_values_as_written_and_csv_holds_no_formula(tutti, tmp_path):
    (tmp_path / "m.txt").write_text('\ufeffCell: =1+1, @sum, -5, ~-x\r\nQuote: "é"\r\n')
    cases = lines(tutti("design", "m.txt", "--format", "pict", "--json"))
    assert [(each["values"]["Cell"], each["valid"], each["expected"]) for each in cases][-2:] == [
        ("-5", True, None),
        ("-x", False, None),
    ]
    table = list(csv.DictReader(tutti("design", "m.txt", "--format", "pict", "--csv").stdout.splitlines()))
    assert [(row["Cell"], row["Quote"]) for row in table] == [(cell, '"é"') for cell in ("'=1+1", "'@sum", "-5", "'-x")]


def test_a_predicate_gives_constraints_values_and_results(tutti):
    cases = lines(tutti("design", "--predicate", "a < b or p", "--criterion", "bre", "--epsilon", "0.5", "--json"))
    for case in cases:
        a, b, p = case["values"].values()
        assert (case["expected"], abs(a - b) <= 0.5) == (a < b or p, True)
    assert {case["constraint"][0] for case in cases} == {"-ε", "=", "+ε"}


def test_a_billion_frames_are_counted_or_refused_and_a_strength_is_the_way_out(tutti, tmp_path):
    (tmp_path / "big.tsl").write_text("".join(f"C{n}:\n" + "".join(f"v{k}.\n" for k in range(10)) for n in range(9)))
    assert tutti("design", "big.tsl", "--count").stdout == "1000000000\n"
    refused = tutti("design", "big.tsl")
    assert (refused.status, "1,000,000,000 frames" in refused.stderr, "--strength" in refused.stderr) == (2, True, True)
    assert 100 <= len(lines(tutti("design", "big.tsl", "--strength", 2, "--json"))) < 170


def test_scripts_share_an_environment(tutti, tmp_path):
    (tmp_path / "s.tsl").write_text("Parameters:\nSize:\n1.\n2.\nEnvironments:\nDisk:\nfull.\nfree.\n")
    scripts = lines(tutti("design", "s.tsl", "--scripts", "--json"))
    assert [(each["environment"], len(each["cases"])) for each in scripts] == [
        ({"Disk": "full"}, 2),
        ({"Disk": "free"}, 2),
    ]


def test_a_graph_prints_as_a_table_and_draws(tutti, tmp_path):
    (tmp_path / "g.toml").write_text(GRAPH)
    assert tutti("design", "g.toml").stdout.splitlines()[:2] == [
        "case                  a      b      valid  on     off",
        "rule 1: a             true   false  true   true   false",
    ]
    drawn = subprocess.check_output(
        [needs.program("dot"), "-Tplain"], input=tutti("design", "g.toml", "--draw", "dot").stdout, text=True
    )
    assert all(f" {label} " in drawn for label in ("E", "M", "not", "and"))


def test_no_way_of_printing_lets_a_file_steer_the_terminal(tutti, tmp_path):
    (tmp_path / "m.pict").write_text("A\x1b[2J: \x1b[31mred, \x9b1m\x07\n", encoding="utf-8")
    (tmp_path / "bad.pict").write_text("A: 1\n[A] \x1b[2J;")
    runs = [tutti("design", "m.pict", *options) for options in ([], ["--json"], ["--csv"])] + [
        tutti("design", "bad.pict")
    ]
    assert not set("\x1b\x9b\x07") & set("".join(run.stdout + run.stderr for run in runs))
    assert ("␛[31mred" in runs[2].stdout, lines(runs[1])[1]["values"]) == (True, {"A\x1b[2J": "\x9b1m\x07"})
