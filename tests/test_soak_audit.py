"""A soak takes hours, so what would fail one is tried here."""

import pytest

from tests.rig.soak_audit import NOTICES, Evidence, Sample, objections, table

CRASH = {"defect": "crash", "count": 1, "task": "Drive", "message": "it crashed"}


def sound():
    summary = {
        "scenarios": {"passed": 199, "failed": 0, "inconclusive": 1, "errored": 0, "retried": 9},
        "incidents": [{"message": each} for each in NOTICES.values()],
        "findings": [CRASH],
        "errors": [],
        "workers_lost": 2,
        "reason": None,
        "unfinished": 0,
        "wall_s": 600,
        "events_sent": 2000,
    }
    stored = [(0, "inconclusive"), *((index, "passed") for index in range(1, 50))]
    return Evidence(summary, set(range(200)), stored, {"orchestrator": [Sample(1e8, 40)] * 60}, 10**6, 5)


def lose_one(evidence):
    evidence.witnessed.remove(100)
    evidence.summary["scenarios"]["passed"] -= 1


def test_a_sound_soak_passes():
    assert objections(sound()) == []
    assert "| Orchestrator, early and late | 100.0 and 100.0 MB (+0.0%), 40 and 40 descriptors |" in table(sound())


@pytest.mark.parametrize(
    ("spoil", "objection"),
    [
        (lambda it: it.summary["scenarios"].update(passed=200), "the summary has 200 passes, and the witness 199"),
        (lambda it: it.summary["scenarios"].update(failed=1), "the summary has 1 failed, and the store 0"),
        (lambda it: it.stored.append((7, "passed")), "scenarios have two verdicts in the store: [7]"),
        (lose_one, "scenarios have no verdict: [100]"),
        (lambda it: it.summary["incidents"].pop(), "the failure of the orchestrator was not noticed"),
        (lambda it: it.summary.update(workers_lost=3), "3 workers were lost, and not 2"),
        (lambda it: it.summary["findings"].clear(), "0 crashes were found, and not 1"),
        (
            lambda it: it.summary["findings"].append(CRASH | {"defect": "hang", "message": "it hung"}),
            "a finding at `Drive`, 1 times: it hung",
        ),
        (
            lambda it: it.samples["orchestrator"].extend([Sample(1.06e8, 40)] * 12),
            "the memory of the orchestrator grew by 6.0%",
        ),
        (
            lambda it: it.samples["orchestrator"].extend([Sample(1e8, 60)] * 12),
            "the descriptors of the orchestrator grew from 40 to 60",
        ),
        (lambda it: it.samples["orchestrator"].clear(), "0 samples of the orchestrator are too few"),
    ],
)
def test_each_flaw_is_named(spoil, objection):
    spoil(evidence := sound())
    assert objections(evidence) == [objection]
