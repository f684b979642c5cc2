"""PICT's own tests, as far as they use only options that Tutti has."""

import re

import pytest

from tests.rig import needs
from tutti import BadInput
from tutti.design import load

pytestmark = pytest.mark.filterwarnings("ignore::tutti.design.cases.DesignWarning")


def outcomes(folder):
    for line in (folder / ".tests").read_text().splitlines():
        if found := re.fullmatch(r"(?i)(\w+\.txt)((?:\s+[/-](?:o:\d|e:\S+|r))*)\s+-> (\w+).*", line):
            options = dict(re.findall(r"[/-]([oe]):(?:%curdir%)?(\S+)", found[2].lower()))
            strength = int(options["o"]) if "o" in options else None
            seed_rows = folder / options["e"] if "e" in options else None
            yield found[1], strength, seed_rows, found[3] == "SUCCESS"


def is_taken(path, **options):
    try:
        return bool(load(path, form="pict", **options))
    except BadInput:
        return False


@pytest.mark.parametrize(("name", "count"), [("func", 21), ("seed", 19), ("clus", 81)])
def test_a_strict_reading_accepts_and_refuses_as_pict_does(name, count):
    folder = needs.shared(f"pict/tests/{name}")
    tests = list(outcomes(folder))
    for model, strength, seed_rows, is_good in tests:
        assert is_taken(folder / model, strength=strength, seed_rows=seed_rows, strict=True) == is_good, model
    assert len(tests) == count


@pytest.mark.parametrize(("name", "count"), [("func", 0), ("seed", 0), ("clus", 11)])
def test_by_default_the_only_difference_is_that_a_high_order_is_lowered_with_a_warning(name, count):
    folder, lowered = needs.shared(f"pict/tests/{name}"), 0
    for model, strength, seed_rows, is_good in outcomes(folder):
        if is_taken(folder / model, strength=strength, seed_rows=seed_rows) != is_good:
            with pytest.warns(UserWarning, match="cannot be"):
                load(folder / model, strength=strength, form="pict", seed_rows=seed_rows)
            lowered += 1
    assert lowered == count
