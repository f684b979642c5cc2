"""PICT's own tests, as far as they use only options that Tutti has."""

import re
import warnings

import pytest

from tests.rig import needs
from tutti import BadInput
from tutti.design import load


def outcomes(folder):
    for line in (folder / ".tests").read_text().splitlines():
        if found := re.fullmatch(r"(?i)(\w+\.txt)((?:\s+[/-](?:o:\d|e:\S+|r))*)\s+-> (\w+).*", line):
            options = dict(re.findall(r"[/-]([oe]):(?:%curdir%)?(\S+)", found[2].lower()))
            yield found[1], int(options.get("o", 2)), "e" in options and folder / options["e"], found[3] == "SUCCESS"


@pytest.mark.parametrize(("name", "counts"), [("func", (21, 0)), ("seed", (19, 0)), ("clus", (81, 12))])
def test_a_model_is_accepted_or_refused_as_pict_does_but_an_order_that_is_too_high_is_lowered(name, counts):
    folder = needs.shared(f"pict/tests/{name}")
    tests, lowered = list(outcomes(folder)), 0
    for model, strength, seed_rows, is_good in tests:
        with warnings.catch_warnings(record=True, action="always") as said:
            try:
                is_taken = bool(load(folder / model, strength=strength, form="pict", seed_rows=seed_rows or None))
            except BadInput:
                is_taken = False
        if is_taken != is_good:  # 0.1.0 took such an order, so it is still taken
            assert (model, is_taken, any("cannot be" in str(each.message) for each in said)) == (model, True, True)
            lowered += 1
    assert (len(tests), lowered) == counts
