from collections import Counter

import pytest

from tests.rig import needs
from tests.rig.arrays import PictChecker, uncovered
from tutti import BadInput
from tutti.design import covering_array, load, pict

PICT_ROWS = {"create-volume": 42, "machine": 120, "strncpy": 21, "word-font": 17, "ms-real022": 48, "ms-real039": 325}
pytestmark = pytest.mark.filterwarnings("ignore:.*never allow")


@pytest.mark.parametrize("name", PICT_ROWS)
def test_a_real_model_has_every_feasible_pair_in_no_more_rows_than_pict_gives(name):
    path = needs.shared(f"pict/{name}.pict")
    cases, checker = load(path), PictChecker(path.read_text())
    assert checker.faults(cases) == []
    assert len(cases) <= PICT_ROWS[name]
    assert checker.faults(cases[: len(cases) // 2]) != []


@pytest.mark.parametrize(
    ("sizes", "strength", "pict_rows"),
    [
        ([3] * 4, 2, 12),
        ([3] * 13, 2, 19),
        ([4] + [3] * 39 + [2] * 35, 2, 28),
        ([3] * 6, 3, 47),
        ([2] * 6, 4, 32),
        ([5, 2], 1, 6),
    ],
)
def test_an_array_covers_its_strength_in_fewer_rows_than_pict_gives(sizes, strength, pict_rows):
    cases = covering_array({f"p{n}": list(range(size)) for n, size in enumerate(sizes)}, strength)
    assert uncovered([list(case.values.values()) for case in cases], sizes, strength) == 0
    assert len(cases) < pict_rows


def rows(model, strength=2):
    return {tuple(case.values.values()) for case in pict(model, strength)}


@pytest.mark.parametrize(
    ("constraint", "left"),
    [
        ("[A] < [B];", {("1", "2"), ("1", "10"), ("2", "10")}),
        ("[a] = [b] AND NOT [A] IN {1, 2};", {("10", "10")}),
        ("if [A] > 1 then [B] = 1 else [B] >= 10;", {("1", "10"), ("2", "1"), ("10", "1")}),
        ("[A] = 1 OR [A] = 2 AND [B] = 2;\n[B] <> 1;", {("1", "2"), ("1", "10"), ("2", "2")}),
    ],
)
def test_constraints_on_numbers(constraint, left):
    assert rows(f"A: 1, 2, 10\nB: <A>\n{constraint}") == left


def test_like_ignores_case_and_knows_two_wildcards():
    assert rows('OS: Win2K, WinXP, Linux, [x]\n[OS] LIKE "win?p" OR [OS] LIKE "[*";') == {("WinXP",), ("[x]",)}


def test_aliases_take_turns_weights_fill_free_cells_and_a_submodel_has_its_own_strength():
    assert {row[0] for row in rows("A: x | y\nB: 1, 2, 3")} == {"x", "y"}
    counts = Counter(case.values["C"] for case in pict("A: 1,2,3,4,5,6\nB: <A>\nC: rare, often (50)"))
    assert counts["often"] > 2 * counts["rare"]
    assert len({row[:3] for row in rows("A: 1,2\nB: <A>\nC: <A>\nD: <A>\n{ A, B, C } @ 3")}) == 8


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            "A: 1, 2\nB: 1, 2\n[B] = 1;\n[A] = 1;\n\n[A] > 1;",
            r"together:\n  model:4: \[A\] = 1;\n  model:6: \[A\] > 1;$",
        ),
        ("Size: 1\n[Sise] = 1;", "model:2: .*did you mean `Size`"),
        ('A: 1\n[A] = "x";', "holds only numbers"),
        ("A: 1\n[A] = 1", "lacks its `;`"),
        ("A: ~1", "no valid value"),
        ("# nothing", "no parameter"),
        ("".join(f"P{n}: {','.join(map(str, range(300)))}\n" for n in range(30)), "too many"),
    ],
    ids=range(7),
)
def test_a_wrong_model_is_refused_with_the_cause(model, message):
    with pytest.raises(BadInput, match=message):
        pict(model)
