import pytest

from tutti import BadInput
from tutti.design import load, pict

pytestmark = pytest.mark.filterwarnings("ignore::tutti.design.cases.DesignWarning")
FOUR = "Disk: ssd, tape\nBus: usb, sata\nCores: 1, 2\nFans: 0, 1\n"


@pytest.mark.parametrize(
    ("more", "strength", "rows", "message"),
    [
        ("", 5, 16, "model: .*a strength of 5.*at most 4, the number of parameters"),
        ("{ Disk, Bus }", 4, 16, "a strength of 4.*at most 3, the number of sub-models"),
        ("{ Disk, Bus } @ 3", 2, 8, "model:5: .*an order of 3.*lower it to 2"),
        ("{ Disk }\nCase: tower", 1, 2, "model:6: .*after a sub-model; move `Case`"),
        ("{ Typo }\nCase: tower", 1, 2, "model:6: .*after a sub-model"),
        ("Iface: eth[0]", 1, 2, "model:5: .*begins like a constraint"),
        ("NOT [Fans] = 0;", 4, 8, "model:5: .*start of the constraints; begin the line"),
        ("(\n[Fans] = 0);", 4, 8, "model:5: .*start of the constraints"),
        ("[Disk] = “ssd”;", 4, 8, "model:5: .*curved quotes"),
        ("[Fans] <= [fans];", 4, 16, "model:5: .*compared with itself"),
        ("{ Disk, Bus } @ 0", 2, 8, "model:5: .*an order of 0"),
    ],
)
def test_what_is_clear_but_fails_in_pict_is_refused_only_if_strict(more, strength, rows, message):
    assert len(pict(FOUR + more, strength)) == rows
    with pytest.raises(BadInput, match=message):
        pict(FOUR + more, strength, strict=True)


@pytest.mark.parametrize(
    "more",
    [
        "{ Disk, Bus, Cores, Fans }",
        "{ Disk, Bus } @ 2\n{ Cores }",
        "Iface: eth0, eth1",
        "(NOT [Fans] = 0);",
        "[Cores] = 1;\nNOT [Fans] = 0;",
        "IF\n[Fans] = 0 THEN [Cores] = 1;",
        "IF NOT IsNegative(Fans)\nTHEN [Cores] = 1;",
        "[Typo] = 1;",
    ],
)
def test_strictness_changes_no_case_of_a_model_that_pict_takes(more):
    assert pict(FOUR + more, strict=True) == pict(FOUR + more)


@pytest.mark.parametrize(
    ("submodels", "strength", "message"),
    [
        ("{ Disk, Bus } @ 1\n{ Cores, Fans } @ 1", 3, "cannot be 3.* only 2 parameters.*at most 2"),
        ("{ Disk, Bus, Cores } @ 2", 9, "cannot be 9.* only 3 parameters.*at most 2"),
    ],
)
def test_a_strength_that_the_orders_of_the_submodels_rule_out_is_refused(submodels, strength, message):
    with pytest.raises(BadInput, match=message):
        pict(FOUR + submodels, strength)


@pytest.mark.parametrize(
    ("more", "strength"),
    [
        ("{ Disk, Bus, Cores } @ 2", 3),
        ("{ Disk, Bus, Cores, Fans } @ 2", 3),
        ("Case: tower\n{ Disk, Bus, Cores, Fans } @ 2", 4),
        ("{ Disk, Bus, Cores, Fans } @ 2\n{ Disk, Bus } @ 1", 4),
    ],
)
def test_a_strength_that_loses_no_combination_is_lowered_with_a_warning(more, strength):
    with pytest.warns(UserWarning, match=f"the strength cannot be {strength}, and is"):
        assert pict(FOUR + more, strength)


@pytest.mark.parametrize(
    ("more", "message"), [("[Fans] = [Fans];", "compared with itself"), ("{ Disk, Bus } @ 0", "cannot be 0")]
)
def test_a_likely_slip_is_taken_with_a_warning(more, message):
    with pytest.warns(UserWarning, match=f"model:5: .*{message}"):
        assert pict(FOUR + more)


def test_one_parameter_is_too_few_for_pairs_only_if_they_are_asked_for(tutti, tmp_path):
    (tmp_path / "m.pict").write_text("Disk: ssd, tape")
    for options in (["--strict"], ["--strength", 2], ["--strict", "--strength", 1]):
        taken = tutti("design", "m.pict", "--count", *options)
        assert (taken.stdout, taken.stderr) == ("2\n", "")
    refused = tutti("design", "m.pict", "--strict", "--strength", 2)
    assert (refused.status, "at most 1" in refused.stderr) == (2, True)


def test_strict_is_an_error_where_it_would_do_nothing(tutti, tmp_path):
    (tmp_path / "s.tsl").write_text("Size:\n1.\n2.\n")
    for arguments in (["s.tsl"], ["s.tsl", "--count"], ["--predicate", "a or b"]):
        refused = tutti("design", *arguments, "--strict")
        assert (refused.status, "--strict is for a PICT model" in refused.stderr) == (2, True)
    with pytest.raises(BadInput, match="is for a PICT model"):
        load(tmp_path / "s.tsl", strict=True)
