"""The explorer on real Ray, and the model that it exports."""

import pytest


def kiosk(tutti, fault=""):
    tutti("init", "kiosk", "--example", "kiosk")
    suite = tutti.folder / "kiosk/tutti.toml"
    text = suite.read_text().replace("max_steps = 60", 'max_steps = 40, ready_timeout = "120s"')
    suite.write_text(text.replace("kiosk.py", f"kiosk.py {fault}"))
    return suite


@pytest.mark.slow
def test_an_error_is_found_on_ray_and_replays_and_the_exported_model_runs(tutti):
    suite = kiosk(tutti, "--fault group")
    run = tutti("run", suite, "--seed", 1, "--out", "out", "--json")
    [finding] = run.json["findings"]
    assert (run.status, run.json["setup"]["executor"], finding["got"]) == (1, "ray", "no template for a group's ticket")
    assert tutti(*finding["replay"].split()[1:], "--json").json["came_back"]
    text = suite.read_text().replace('[explore]\npointer = "gesture"', "").replace("--fault group", "")
    suite.write_text(f'model = "../out/explored.ttt"\n{text}')
    assert tutti("run", suite, "--local", "--max-steps", 8).status == 0


def test_an_application_that_ends_is_a_crash_with_the_path_that_ended_it(tutti):
    run = tutti("run", kiosk(tutti, "--fault crash"), "--local", "--seed", 1, "--scenarios", 3, "--json")
    [finding] = run.json["findings"]
    assert (run.status, finding["task"], finding["path"][-1]["action"]["label"]) == (1, "crash", "Cancel")
    assert tutti(*finding["replay"].split()[1:]).status == 1


def test_a_finding_replays_by_its_path_though_the_search_has_changed(tutti):
    run = tutti(
        "run", kiosk(tutti, "--fault group"), "--local", "--seed", 1, "--scenarios", 3, "--out", "out", "--json"
    )
    [finding], copy = run.json["findings"], tutti.folder / "out/tutti.toml"
    copy.write_text(copy.read_text().replace("[explore]", "[explore]\nsearch = 2"))
    replay = tutti(*finding["replay"].split()[1:], "--json").json
    assert (replay["came_back"], len(replay["tasks"])) == (True, len(finding["path"]))
