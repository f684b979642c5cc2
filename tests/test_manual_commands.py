"""Types each page's commands in turn, in a folder with the page's files. A comment gives any status other than 0."""

import json
import re
import shlex
import subprocess
import sys
from itertools import takewhile

import pytest
from typer.main import get_command

from tests.rig import needs, traces, worlds
from tests.rig.command import PYTHON
from tests.rig.needs import ROOT
from tests.rig.pages import PAGES, blocks
from tests.rig.website import website
from tutti.cli import app
from tutti.dispatch.broker import free_port, listening

ROUTE = '<gpx><rte><rtept lat="45" lon="5"/><rtept lat="45.1" lon="5"/></rte></gpx>'
MODEL = "interaction a -> a; interaction b -> b; task Main = a >> b;"
TYPED = {"verdicts", "README", "tutorial", "importing", "design", "causes", "simulators", "explorer"}
TYPED |= {"asyncapi", "comparing", "learning", "fitting", "hardware", "ci", "soak", "finding", "clusters", "running"}
TYPED |= {"protocol", "editor", "model-card", "performance"}
ON_A_CLUSTER = {"cluster"}  # test_cluster.py types its first block; the others need containers


def lines(page):
    return [line for block in blocks(page) if block.language == "sh" for line in block.text.splitlines()]


def type_out(tutti, name, changes=(), only=lambda line: True):
    """`changes` put what the test has in place of what a reader has, and cut short what would take long."""
    page, runs, background = next(page for page in PAGES if page.stem == name), [], []
    for block in (block for block in blocks(page) if block.file):
        (tutti.folder / block.file).write_text(block.text)
    (tutti.folder / "examples").symlink_to(ROOT / "examples")
    for line in filter(only, lines(page)):
        for old, new in dict(changes).items():
            line = line.replace(old, new() if callable(new) and old in line else str(new))
        status = int((re.findall(r"#.*exits with (\d)", line) or [0])[0])
        program, *words = takewhile(">".__ne__, shlex.split(line, comments=True))
        if program.endswith("tutti"):
            runs.append(run := tutti(*words))
            if " > " in line:
                (tutti.folder / line.partition(" > ")[2].split()[0]).write_text(run.stdout)
            too_busy = (status, run.status) == (0, 3) and "inconclusive, which is over 1%" in run.stderr
            assert run.status == status or too_busy, f"{line}\n{run.stdout}\n{run.stderr}"
        elif words[-1] == "&":
            background.append(tutti.beside(PYTHON if program == "python" else program, *words[:-1]))
            needs.eventually(lambda: program != "mosquitto" or listening(int(words[1])))  # noqa: B023
        else:
            subprocess.run(line, shell=True, cwd=tutti.folder, check=True)
        while background and words[0] == "record":
            background.pop().kill()
    return runs


def not_shown(page, run):
    """The lines of the finding on that page that the run did not print. The first and last name times and folders."""
    shown = next(each.text for each in blocks(ROOT / page) if each.text.startswith("FAILED")).splitlines()
    return [line for line in (shown[0].partition("(")[0], *shown[2:-1]) if line not in run.stdout]


def test_every_page_with_commands_is_typed_here():
    assert {page.stem for page in PAGES if lines(page)} == TYPED | ON_A_CLUSTER


def test_the_commands_for_a_cluster_are_well_formed():
    commands = [line.partition("tutti ")[2] for line in lines(ROOT / "docs/guides/cluster.md")[:3]]
    for name, *words in map(shlex.split, commands):
        assert "mqtt://10.0.0.2" in str(get_command(app).commands[name].make_context(name, words).params)


@pytest.mark.slow
def test_the_readme(tutti):
    changes = {"run my-tests": "run my-tests --scenarios 20"}
    faulty, *_ = type_out(tutti, "README", changes, only=lambda line: not line.startswith("make"))
    assert not_shown("README.md", faulty) == []


@pytest.mark.slow
def test_the_tutorial_goes_from_a_recording_to_the_cause_of_a_defect(tutti, tmp_path):
    def first():
        return f"after {json.loads((tmp_path / 'after/summary.json').read_text())['findings'][0]['first_index']} "

    changes = {"1884": free_port(), "after 0 ": first, "--save": "--save --budget 6m"}
    _, learned, _, faulty, compared, replay, shrink, mended = type_out(tutti, "tutorial", changes)
    assert re.search(r"complementary within (4[89]|5[012])\d ms", learned.stdout)
    assert re.search("complementarity of `.*` failed", faulty.stdout)
    assert "complementarity" in compared.stdout
    assert "The finding came back" in replay.stdout
    assert re.search(r"window is (6[89]|7[01])\d ms", shrink.stdout)
    assert "1 of 1 saved case passed" in mended.stdout


def test_learning(tutti, mosquitto):
    (tutti.folder / "made.jsonl").write_text(worlds.record_people(worlds.draw_world(0), 0, 300))
    changes = {"mqtt://localhost": mosquitto.url, "10m -o traffic": "100ms -o empty", " traffic.jsonl": " made.jsonl"}
    *_, checked = type_out(tutti, "learning", changes)
    assert re.findall(r"\d+  (\w+)/", checked.stdout) == ["weather"]


def test_fitting(tutti):
    _, fitted, _ = type_out(tutti, "fitting")
    shown = next(each.text for each in blocks(ROOT / "docs/fitting.md") if each.text.startswith("walk.log"))
    assert [line for line in shown.splitlines() if line not in [*fitted.stdout.splitlines(), "  ..."]] == []


def test_importing(tutti, tmp_path):
    (tmp_path / "kiosk.xml").symlink_to(ROOT / "tests/data/kiosk.xml")
    assert "Memo" in type_out(tutti, "importing")[-1].stdout
    assert tutti("check", "thesis.ttt").status == 0


def test_asyncapi(tutti, tmp_path):
    *_, dry = type_out(tutti, "asyncapi")
    assert "lamps/lamp-1/dim" in dry.stdout
    shown = next(each.text for each in blocks(ROOT / "docs/asyncapi.md") if each.language == "ttt")
    assert set(shown.splitlines()) <= set((tmp_path / "lamp-tests/lamp.ttt").read_text().splitlines())


def test_design(tutti):
    assert [run.stdout.count("\n") > 3 for run in type_out(tutti, "design")] == [True] * 5


def test_causes_and_the_python_of_hooks(tutti, tmp_path):
    tutti("run", tutti.virtual_suite(MODEL, "name != 'b'"), "--out", "RUN_DIR")
    type_out(tutti, "causes")
    assert len(list(tmp_path.glob("model.cases/*.json"))) == 1
    (tmp_path / "oracles.py").write_text(next(each.text for each in blocks(ROOT / "docs/python.md") if each.file))
    (tmp_path / "ready.ttt").write_text("interaction a -> ready; task Main = a;")
    suite = 'model = "ready.ttt"\napp.it.serve = "app:serve"\nhooks.oracles = ["oracles:never_two_alarms"]'
    (tmp_path / "tutti.toml").write_text(suite)
    assert tutti("run", ".").status == 0


@pytest.mark.slow
def test_soak(tutti):
    *_, report = type_out(tutti, "soak", {"9464": free_port(), "168h": "5s", "--out soak": "--out soak # exits with 3"})
    assert "`trends < 1` inconclusive: the run was too short" in report.stdout


def test_hardware(tutti, tmp_path, mosquitto):
    (tmp_path / "drive.gpx").write_text(ROUTE)
    changes = {"--pty": "--pty --count 1", "mqtt://localhost": f"{mosquitto.url} --count 1"}
    runs = type_out(tutti, "hardware", changes)
    assert [run.stderr.splitlines()[-1].split()[0] for run in runs] == ["1", "500", "1,000", "20"]


@pytest.mark.slow
def test_explorer(tutti):
    needs.program("chromium")
    with website() as site:
        site.pages["/"] = "<button>Press</button>"
        site.pages["/pay"] = "<button onclick='pay()'>Pay</button>"
        runs = type_out(
            tutti, "explorer", {"http://localhost:8000": site.url, "steps 300": "steps 3", "steps 1000": "steps 5"}
        )
    assert ["PASSED" in run.stdout for run in runs] == [True, True, True, False]
    assert len([*(tutti.folder / "pay/tests").glob("test_*.py")]) == 1


def test_verdicts(tutti):
    (run,) = type_out(tutti, "verdicts")
    assert not_shown("docs/verdicts.md", run) == []


def test_finding(tutti):
    _, run, replay, judged, _ = type_out(tutti, "finding")
    assert not_shown("docs/guides/finding.md", run) == []
    assert ("The finding came back" in replay.stdout, "The run found the same" in judged.stdout) == (True, True)


@pytest.mark.slow
def test_ci(tutti, tmp_path):
    type_out(tutti, "ci", {"--scenarios 50": "--scenarios 50 --max-steps 5"})
    assert "<testsuite" in (tmp_path / "results.xml").read_text()
    assert (tmp_path / "comment.md").read_text()


@pytest.mark.parametrize(
    ("page", "said"),
    [("clusters", "PASSED: 50"), ("running", "PASSED: 50"), ("protocol", "/in/control"), ("editor", '"$schema"')],
)
def test_a_pages_one_example(tutti, page, said):
    assert said in type_out(tutti, page)[-1].stdout


def test_model_card(tutti, tmp_path):
    traces.write(tmp_path / "traces.jsonl", 4)
    assert "shipped" in type_out(tutti, "model-card")[0].stdout.lower()


@pytest.mark.slow
def test_performance():
    (line,) = lines(ROOT / "docs/performance.md")
    _, *words = shlex.split(line.replace("100000", "100"), comments=True)
    assert "Steps a second" in subprocess.check_output([sys.executable, *words], cwd=ROOT, text=True)


def test_comparing(tutti):
    *_, run = type_out(tutti, "comparing")
    shown = next(each.text for each in blocks(ROOT / "docs/comparing.md") if each.text.startswith("WORSE"))
    assert [line for line in shown.splitlines() if line not in [*run.stdout.splitlines(), "..."]] == []
