import pytest

from tests.rig.examples import FAULTS, play_example
from tests.rig.seeds import RUNS
from tests.rig.virtual import judge_again
from tutti.runs.rejudging import shared_of
from tutti_agents.judge import Received, Sent

SEEDED = [name for name, each in FAULTS.items() if "breaks" in each and "crash" not in name and name != "hang"]
KINDS = {
    "steered": RUNS["memo steered"] | {"fault": "double-fire", "concurrency": 5, "scenarios": 15},
    "injected": RUNS["memo injected"] | {"scenarios": 20},
    "injected into devices": RUNS["memo device injected"] | {"scenarios": 4},
    "lasting": RUNS["memo lasting"] | {"fault": "double-fire", "scenario_duration_s": 10, "duration_s": 15},
    "explored": RUNS["kiosk group"] | {"scenarios": 4},
    "designed, in its own formats": RUNS["thermostat"],
    "with roles": RUNS["two-people share-nothing"],
    "procedural": RUNS["memo-procedural double-fire"] | {"scenarios": 6},
}


def judged_again(**run):
    """Each result that has a record, with what that gives. The two must agree."""
    played = play_example(**run)
    shared = shared_of(played.plan.loaded, played.plan.setup)
    pairs = [(result, judge_again(shared, result)) for result in played.results if result.record]
    for result, again in pairs:
        for field in ("verdict", "violation", "cause", "excused", "duration_s", "trace"):
            assert getattr(again.result, field) == getattr(result, field)
    return pairs


@pytest.mark.parametrize("fault", SEEDED)
def test_every_seeded_fault_is_found_again_and_the_entries_end_with_what_broke(fault):
    pairs = judged_again(suite="memo", fault=fault, scenarios=80 if fault == "stall" else 40)
    failed = [(result, again) for result, again in pairs if result.violation]
    assert {result.violation.property for result, _ in failed} & set(FAULTS[fault]["breaks"])
    for result, again in failed:
        names = [each.name for each in again.deciding if isinstance(each, Sent | Received)]
        assert names
        assert "start" not in names or not result.tasks
        assert names == [each.name for each in result.trace][-len(names) :]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_run_is_judged_again_alike(kind):
    assert len(judged_again(**KINDS[kind])) >= 3
