"""Other people's software, unmodified. Each example's `install.sh` fetches it."""

import shutil

import pytest

from tests.rig import needs

pytestmark = pytest.mark.slow


def installed(example, mark):
    folder = needs.ROOT / "examples" / example
    if not (folder / mark).exists():
        needs.lacking(f"examples/{example}/install.sh has not been run")
    return folder


@pytest.fixture
def rhasspy():
    return installed("rhasspy", "graph.pickle.gz")


@pytest.fixture
def node_red(tmp_path):
    source = installed("node-red", "node_modules/node-red")
    shutil.copytree(source, tmp_path / "flow", ignore=shutil.ignore_patterns("node_modules"))
    (tmp_path / "flow/node_modules").symlink_to(source / "node_modules")
    return tmp_path / "flow"


def test_rhasspy_passes_200_scenarios_over_20_sites(tutti, rhasspy):
    summary = tutti("run", rhasspy, "--seed", 1, "--json").json
    assert (summary["verdict"], summary["setup"]["scenarios"], summary["setup"]["concurrency"]) == ("passed", 200, 20)
    assert {each["task"] for each in summary["checks"]} == {"wake", "light", "time", "nonsense", "mumble", "close"}


def test_rhasspys_negation_defect_is_reported_with_its_transcript(tutti, rhasspy):
    (finding,) = tutti("run", rhasspy / "negation.toml", "--local", "--no-shrink", "--json").json["findings"]
    *_, said, understood = finding["trace"]
    assert (finding["task"], said["data"]["text"][:14]) == ("forbid", "do not turn on")
    assert (understood["name"], understood["data"]["state"]) == ("intent", "on")


def test_node_red_passes(tutti, node_red):
    summary = tutti("run", node_red, "--local", "--no-shrink", "--seed", 1, "--json").json
    assert (summary["findings"], summary["errors"]) == ([], [])
    assert len(summary["checks"]) == 3
    assert summary["scenarios"]["passed"] >= 36


@pytest.mark.parametrize(
    ("right", "wrong", "task"),
    [
        ('"timeout": "1"', '"timeout": "0.75"', "switch"),
        ('"timeout": "1"', '"timeout": "1.25"', "switch"),
        ('"rad": 100', '"rad": 75', "whenever d() > 80"),
        ('"rad": 100', '"rad": 125', "whenever d() > 102"),
    ],
)
def test_node_red_fails_when_its_flow_is_changed_by_a_quarter(tutti, node_red, right, wrong, task):
    flows = node_red / "flows.json"
    flows.write_text(flows.read_text().replace(right, wrong))
    run = tutti("run", node_red, "--local", "--no-shrink", "--seed", 1, "--json")
    assert (run.status, {finding["task"][: len(task)] for finding in run.json["findings"]}) == (1, {task})
