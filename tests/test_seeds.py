"""A seed gives the scenarios that it gave in the first release."""

import json

import pytest

from tests.rig.needs import ROOT
from tests.rig.seeds import RUNS, outcome

RELEASED = json.loads((ROOT / "tests/data/released/0.1.0/seeds.json").read_text())
ECHO_MS = 5  # a wait for the broker ends with whichever echo comes next, and they leave 4 ms apart


@pytest.mark.parametrize("name", RUNS)
def test_a_seed_gives_the_same_tasks_events_and_verdicts(name):
    assert outcome(name) == [each | {"span_ms": pytest.approx(each["span_ms"], abs=ECHO_MS)} for each in RELEASED[name]]
