"""The demo, on a real clock and a real broker."""

import tomllib

import pytest

from tests.rig.needs import ROOT

ALL_FAULTS = tomllib.loads((ROOT / "examples/memo/faults.toml").read_text())
FAULTS = {name: fault for name, fault in ALL_FAULTS.items() if "breaks" in fault}


@pytest.mark.slow
def test_the_correct_memo_fails_nothing_on_ray(tutti):
    summary = tutti("demo", "--scenarios", 300, "--seed", 1, "--json").json
    assert (summary["findings"], summary["errors"]) == ([], [])
    assert summary["scenarios"]["passed"] >= 270
    assert len({each["property"] for each in summary["checks"]}) == 7


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.slow
def test_each_seeded_fault_is_found_within_300_scenarios(tutti, fault):
    run = tutti("demo", "--fault", fault, "--scenarios", 300, "--seed", 1, "--local", "--no-shrink", "--json")
    assert run.status == 1
    assert {finding["property"] for finding in run.json["findings"]} & set(FAULTS[fault]["breaks"])


@pytest.mark.parametrize(("flags", "properties"), [("", set()), (" --fault blind", {"expectation"})])
@pytest.mark.slow
def test_with_gps_and_compass_at_device_level(tutti, tmp_path, flags, properties):
    assert tutti("init", "it").status == 0
    suite = tmp_path / "it/device.toml"
    suite.write_text(suite.read_text().replace("memo.py", f"memo.py{flags}"))
    summary = tutti("run", suite, "--scenarios", 60, "--seed", 1, "--local", "--no-shrink", "--json").json
    assert ({finding["property"] for finding in summary["findings"]}, summary["errors"]) == (properties, [])
    assert flags or (summary["scenarios"]["passed"] >= 54 and summary["events_sent"] > 60 * 40)


@pytest.mark.parametrize(("fault", "found"), [(None, []), ("leak", ["app_memory"]), ("slowdown", ["latency"])])
@pytest.mark.slow
def test_a_short_soak_reports_the_trend_of_a_seeded_fault_and_none_without_one(tutti, tmp_path, fault, found):
    assert tutti("init", "it").status == 0
    suite = tmp_path / "it/soak.toml"
    suite.write_text(suite.read_text().replace("memo.py", f"memo.py --fault {fault}" if fault else "memo.py"))
    with (tmp_path / "it/soak.ttt").open("a") as model:
        model.write("margin 100ms;")  # so that a busy machine does not make admission change the load
    summary = tutti(
        "run", suite, "--duration", "45s", "--local", "--no-shrink", "--threshold", "trends < 1", "--json"
    ).json
    assert [trend["metric"] for trend in summary["trends"]] == found
    assert [finding["property"] for finding in summary["findings"]] == ["threshold"] * len(found)
