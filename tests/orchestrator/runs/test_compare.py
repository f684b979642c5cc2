import io
import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from rich.cells import cell_len
from rich.console import Console

from benchmarks import jittery
from tests.rig.needs import ROOT
from tutti.comparing.comparison import Comparison
from tutti.comparing.console import print_comparison
from tutti.comparing.markdown import as_markdown
from tutti.runs.compare import as_html

MODEL = """interaction a -> a;
interaction b -> b;
interaction c -> c;
task Main = a [] b [] c;
"""
ASSERTING = MODEL + 'on a begin expect reply.output = "x"; end\n'
JITTERY = """
import asyncio, runpy

async def serve(client, now):
    async def reply(wait_s, topic, payload):
        await asyncio.sleep(wait_s)
        await client.publish(topic, payload)

    application, tasks = runpy.run_path({!r})["Application"]({}, {!r}), []
    await client.subscribe("tutti/+/+/in/+")
    async for it in client.messages:
        tasks += [asyncio.create_task(reply(*each)) for each in application.answer(it.topic.value, it.payload, now())]
"""


@pytest.fixture
def run(tutti):
    def run(out, model=MODEL, answers="True", *options, scenarios=60):
        options = "--scenarios", scenarios, "--concurrency", 10, "--seed", len(out), "--no-shrink", *options
        shutil.rmtree(tutti.folder / "__pycache__", ignore_errors=True)
        return tutti("run", tutti.virtual_suite(model, answers), *options, "--out", out)

    return run


@pytest.fixture
def run_jittery(tutti):
    def run(seed, slowed=""):
        tutti.virtual_suite(jittery.MODEL)
        (tutti.folder / "echo.py").write_text(JITTERY.format(jittery.__file__, seed, slowed))
        shutil.rmtree(tutti.folder / "__pycache__", ignore_errors=True)
        assert tutti("run", ".", "--duration", "5s", "--concurrency", 40, "--seed", seed, "--out", seed).status == 0
        return seed

    return run


def states(compared):
    return compared.status, [(each["state"], each["task"], each["note"]) for each in compared.json["findings"]]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_task_that_is_30_percent_slower_is_flagged_and_no_other(tutti, run_jittery, snapshot):
    def flagged(*arguments):
        compared = tutti("compare", *arguments, "--json")
        return compared.status, [each["task"] for each in compared.json["latency"] if each["verdict"] == "slower"]

    for seed, task in enumerate(("open", "close")):
        old = run_jittery(seed)
        assert flagged(old, run_jittery(10 + seed, task)) == (1, [task])
    assert [flagged(*pair) for pair in ((0, 1), (1, 0), (10, 0), (0, 10, "--tolerance", "60%"))] == [(0, [])] * 4
    assert tutti("compare", 0, 10).stdout == snapshot(name="terminal")
    assert tutti("compare", 0, 10, "--markdown").stdout == snapshot(name="markdown")


def test_findings_are_new_remaining_or_fixed_though_their_lines_have_moved(tutti, run, snapshot):
    run("old", ASSERTING, "name != 'b'")
    run("later", "// A comment\n\n" + ASSERTING, "name != 'c'")
    compared = tutti("compare", "old", "later", "--json")
    assert states(compared) == (1, [("new", "c", None), ("remaining", "a", None), ("fixed", "b", None)])
    assert compared.json["warnings"] == []
    assert tutti("compare", "old", "later").stdout == snapshot
    assert tutti("compare", "old", "old").status == 0


def test_a_finding_remains_whichever_of_its_kinds_leads(tutti, run):
    model = "interaction a = Speech_x -> x; interaction b = Speech_x -> x; task Main = a @{} [] b;"
    for out, share in (("old", 0.9), ("later", 0.1), ("only", 0), ("other", 1)):
        run(out, model.format(share), "False")
    assert [tutti("report", out, "--json").json["findings"][0]["task"] for out in ("old", "later")] == ["a", "b"]
    assert states(tutti("compare", "old", "later", "--json")) == (0, [("remaining", "b", None)])
    spread = "it now also breaks response of `b`"
    assert states(tutti("compare", "other", "only", "--json")) == (0, [("remaining", "b", spread)])


def test_another_assertion_of_the_same_task_is_another_finding(tutti, run):
    run("old", ASSERTING)
    run("later", ASSERTING.replace('"x"', '"y"'))
    assert states(tutti("compare", "old", "later", "--json")) == (
        1,
        [("new", "a", "the old run never made that check"), ("unchecked", "a", "the new run never made that check")],
    )


def test_another_crash_is_another_finding(tutti, run):
    for out, answers in (("old", "{}[name]"), ("later", "\n{}[name]"), ("other", "1 / 0"), ("mended", "True")):
        run(out, MODEL, f"name != 'b' or {answers}", scenarios=20)
    found = [states(tutti("compare", "old", out, "--json"))[1][0][0] for out in ("later", "other", "mended")]
    assert found == ["remaining", "new", "fixed"]


@pytest.mark.parametrize(
    ("model", "options", "scenarios", "why"),
    [
        (MODEL.replace("[] b ", ""), (), 60, "never made that check"),
        (MODEL + "interaction d -> d;", ("--threshold", "max(d) < 1s"), 60, "has no verdict"),
        (MODEL, (), 9, "too few to tell"),
    ],
)
def test_a_finding_is_not_fixed_if_the_new_run_could_not_have_found_it(tutti, run, model, options, scenarios, why):
    run("old", MODEL, "name != 'b' or number % 4")
    run("later", model, "True", *options, scenarios=scenarios)
    status, ((state, _, note),) = states(tutti("compare", "old", "later", "--json"))
    assert (status, state, why in note) == (0, "unchecked", True)


def test_a_threshold_is_fixed_only_if_it_has_held(tutti, run):
    slow = "not await __import__('asyncio').sleep(0.05)"
    run("old", MODEL, slow, "--threshold", "p50(a) < 20ms")
    for out, answers, options in (
        ("same", slow, "P50(A)<0.02s"),
        ("held", "True", "p50(a)<20ms"),
        ("gone", "True", ""),
    ):
        run(out, MODEL, answers, *["--threshold", options] * bool(options))
    found = [states(tutti("compare", "old", out, "--json"))[1][0][0] for out in ("same", "held", "gone")]
    assert found == ["remaining", "fixed", "unchecked"]


def test_coverage_that_is_gained_or_lost_is_named_and_other_models_and_loads_are_warned_of(tutti, run):
    run("old", MODEL.replace("[] c", ""))
    run("later", MODEL.replace("[] b ", ""), "True", "--concurrency", 30)
    compared = tutti("compare", "old", "later", "--json").json
    assert [(each["gained"], each["lost"]) for each in compared["coverage"]] == [
        (["c"], ["b"]),
        (["(start) -> c"], ["(start) -> b"]),
    ]
    assert [each.split(" differ")[0] for each in compared["warnings"][:2]] == ["the models", "the loads"]


def test_the_releases_folder_is_compared_by_pooled_latency_and_left_as_it_is(tutti, tmp_path):
    shutil.copytree(ROOT / "tests/data/released/0.1.0", tmp_path, dirs_exist_ok=True)
    shutil.copytree(tmp_path / "run", tmp_path / "old")
    tutti("resume", "run", "--concurrency", 30)
    before = contents(tmp_path / "old"), contents(tmp_path / "run")
    compared = tutti("compare", "old", "run", "--json", "--html", "it.html").json
    assert {each["state"] for each in compared["findings"]} == {"remaining"}
    assert [(each["task"], each["old_replies"]) for each in compared["latency"]] == [(None, 21)]
    median = compared["latency"][0]["percentiles"][0]
    assert median["old_ms"]["estimate"] + median["own_ms"][0] == pytest.approx(8.39)
    assert "for no task, as Tutti 0.1.0 did" in (tmp_path / "it.html").read_text()
    assert (contents(tmp_path / "old"), contents(tmp_path / "run")) == before


def test_a_killed_runs_journal_is_read_and_left_as_it_is_and_lateness_is_warned_of(tutti, run, tmp_path):
    run("old")
    with closing(sqlite3.connect(tmp_path / "old/run.sqlite")) as database:
        database.execute("UPDATE run SET summary = json_set(summary, '$.lateness_ms.p99', 80)")
        database.commit()
        shutil.copytree(tmp_path / "old", tmp_path / "killed")
        database.execute("UPDATE run SET summary = json_set(summary, '$.lateness_ms.p99', 0)")
        database.commit()
    before = contents(tmp_path / "killed")
    warnings = tutti("compare", "old", "killed", "--json").json["warnings"]
    assert warnings[0] == "Tutti's own lateness differs: its p99 was 0.0 ms, and then 80.0 ms"
    assert contents(tmp_path / "killed") == before


def test_bad_input_exits_with_2_and_a_run_with_nothing_in_it_with_3(tutti, run, tmp_path):
    run("old")
    run("empty", "interaction a; task Main = a;", "False")
    shutil.copytree(tmp_path / "old", tmp_path / "damaged")
    with closing(sqlite3.connect(tmp_path / "damaged/run.sqlite")) as database, database:
        database.execute("UPDATE run SET totals = '['")
    for words, status, said in (
        ("old empty", 3, "nothing to compare"),
        ("empty absent", 2, "not a run's folder"),
        ("old damaged", 2, "damaged"),
        ("old old --tolerance 20", 2, "such as 20%"),
        ("old old --tolerance -5%", 2, "such as 20%"),
        ("old old --json --markdown", 2, "choose one"),
        ("old old --html old/report.html", 2, "outside the runs' folders"),
        ("old old --html absent/it.html", 2, "cannot write"),
    ):
        refused = tutti("compare", *words.split())
        assert (refused.status, refused.stdout, said in refused.stderr) == (status, "", True), words


def test_any_text_stays_text_and_any_comparison_fits_a_screen(tutti, run, snapshot):
    run("old")
    run("later", MODEL, "name != 'b'")
    plain, text = tutti("compare", "old", "later", "--json").stdout, "<b>|``[bold]\x1b[2J\n# @all 漢" * 3
    it = json.loads(re.sub(r'(?<=["`])b(?=["`])', lambda _: json.dumps(text)[1:-1], plain))
    it |= {"findings": it["findings"] * 40, "latency": it["latency"] * 40, "warnings": ["it differs " * 12] * 7}
    comparison, out = Comparison(**it), io.StringIO()
    print_comparison(Console(file=out, width=80), comparison)
    assert sum(-(-cell_len(line) // 80) or 1 for line in out.getvalue().splitlines()) < 24
    assert out.getvalue() == snapshot
    assert "<b>" not in as_html(comparison)
    assert "&lt;b&gt;" in as_html(comparison)
    assert not re.search("<b>|@all|\x1b", re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", as_markdown(comparison)))
    assert {len(re.findall(r"(?<!\\)\|", it)) for it in as_markdown(comparison).splitlines() if it[:1] == "|"} == {7}
