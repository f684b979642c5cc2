"""A seed gives the scenarios that it gave in the first release."""

import json

import pytest

from tests.rig.needs import ROOT
from tests.rig.seeds import RUNS, outcome

RELEASED = json.loads((ROOT / "tests/data/released/0.1.0/seeds.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_a_seed_gives_the_same_tasks_events_and_verdicts(name):
    assert outcome(name) == [each | {"span_ms": pytest.approx(each["span_ms"], abs=2)} for each in RELEASED[name]]
