import runpy

import pytest

from tests.rig.examples import EXAMPLES

COCKPIT = EXAMPLES / "cockpit"
# The task of each fault's finding, and the tasks of its simplest scenario.
FOUND = {
    "unretained": ("retained windows", ["open"]),
    "flatline": ("output beat", []),
    "hidden-jam": ("open", ["open"]),
    "impatient": ("open", ["open"]),
    "double-command": ("choose", ["close", "choose"]),
    "mirrored": ("open", ["open"]),
    "lost-will": ("lose_link", ["lose_link"]),
    "wide-window": ("open", ["open"]),
}


def with_fault(tutti, fault):
    assert tutti("init", "it", "--example", "cockpit").status == 0
    suite = tutti.folder / "it/tutti.toml"
    text = suite.read_text().replace('{broker.port}"', f'{{broker.port}} --fault {fault}"')
    suite.write_text(text.replace("[wire]", f'arguments.fault = "{fault}"\n[wire]'))
    return "it"


def test_every_fault_is_here():
    assert FOUND.keys() == runpy.run_path(str(COCKPIT / "cockpit.py"))["FAULTS"].keys()


@pytest.mark.parametrize("fault", FOUND)
def test_a_fault_gives_one_shrunk_finding_that_replays(tutti, fault):
    run = tutti("run", with_fault(tutti, fault), "--virtual", "--seed", 1, "--scenarios", 60, "--out", "out", "--json")
    (finding,) = run.json["findings"]
    assert (run.status, finding["task"], finding["shrunk"]["tasks"]) == (1, *FOUND[fault])
    assert tutti("replay", "out", finding["first_index"]).status == 1
    assert tutti("judge", "out").status == 1


def test_a_dead_heartbeat_is_found_and_replays_though_no_scenario_lasts_for_its_period(tutti):
    model = tutti.folder / with_fault(tutti, "flatline") / "cockpit.ttt"
    model.write_text(model.read_text().replace("every 3s", "every 300s"))
    run = tutti("run", "it", "--virtual", "--seed", 1, "--scenarios", 200, "--concurrency", 2, "--out", "out", "--json")
    (finding,) = run.json["findings"]
    assert (run.status, finding["task"], finding["shrunk"]["tasks"]) == (1, *FOUND["flatline"])
    assert tutti("replay", "out", finding["first_index"]).status == 1


def test_a_dry_run_shows_the_will_and_each_answer(tutti):
    shown = tutti("run", COCKPIT, "--dry-run", "--seed", 1).stdout
    assert ("offline" in shown, '"jammed"' in shown, '"position"' in shown) == (True, True, True)


@pytest.mark.slow
def test_it_passes_with_500_cars_at_once(tutti):
    summary = tutti("run", COCKPIT, "--seed", 1, "--scenarios", 600, "--json").json
    assert (summary["verdict"], summary["peak_concurrency"]) == ("passed", 500)
