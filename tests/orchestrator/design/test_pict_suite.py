"""PICT's own tests, as far as they use only options that Tutti has."""

import re

import pytest

from tests.rig import needs
from tutti import BadInput
from tutti.design import load

# PICT refuses an order above the number of things to combine. 0.1.0 lowered it, so that stays, with a warning.
LOWERED = "cannot be"


def outcomes(folder):
    for line in (folder / ".tests").read_text().splitlines():
        if found := re.fullmatch(r"(?i)(\w+\.txt)((?:\s+[/-](?:o:\d|e:\S+|r))*)\s+-> (\w+).*", line):
            options = dict(re.findall(r"[/-]([oe]):(?:%curdir%)?(\S+)", found[2].lower()))
            yield found[1], int(options.get("o", 2)), "e" in options and folder / options["e"], found[3] == "SUCCESS"


@pytest.mark.parametrize(
    ("name", "count"), [("func", 21), ("seed", 19), pytest.param("clus", 82, marks=pytest.mark.slow)]
)
def test_a_model_is_accepted_or_refused_as_pict_does(name, count, recwarn):
    folder = needs.shared(f"pict/tests/{name}")
    tests, different = list(outcomes(folder)), []
    for model, strength, seed_rows, is_good in tests:
        recwarn.clear()
        try:
            load(folder / model, strength=strength, form="pict", seed_rows=seed_rows or None)
            is_taken = is_good or not any(LOWERED in str(each.message) for each in recwarn)
        except BadInput:
            is_taken = False
        different += [(model, strength)] * (is_taken != is_good)
    assert (len(tests), different) == (count, [])
