from collections import Counter
from itertools import combinations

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
        ("A: 1\n{ A } @ -2", "a sub-model looks like"),
        ('A: x\n[A] <> "C:\\dir";', "a backslash is written twice"),
        pytest.param("A: 1\n{ B }\nB: 1", "must come before", marks=pytest.mark.filterwarnings("ignore")),
        ("$Only: 1", "no parameter"),
        ("A: 1\n" + "not " * 3000 + "[A] = 1;", "nested more than"),
        ("P0: 1, 2\n" + "".join(f"P{n + 1}: <P{n}>, <P{n}>\n" for n in range(60)), "100,000 values"),
        (
            "".join(f"P{n}: 1,2,3,4,5,6,7,8,9,10,11\n" for n in range(12))
            + "".join(f"[P{a}] <> [P{b}];\n" for a, b in combinations(range(12), 2)),
            r"too tangled.*\n  model:13: \[P0\] <> \[P1\];",
        ),
        ('A: 1\n[A] = "x";', "holds only numbers"),
        ("A: 1\n[A] = 1", "lacks its `;`"),
        ("A: ~1", "no valid value"),
        ("# nothing", "no parameter"),
        ("".join(f"P{n}: {','.join(map(str, range(300)))}\n" for n in range(30)), "too many"),
    ],
    ids=range(13),
)
def test_a_wrong_model_is_refused_with_the_cause(model, message):
    with pytest.raises(BadInput, match=message):
        pict(model)


def test_a_value_may_be_empty():
    assert rows('Name: a, , b\nX: 1, 2\nIF [Name] = "" THEN [X] = 2;') == {(n, x) for n in "ab" for x in "12"} | {
        ("", "2")
    }
    with pytest.warns(UserWarning, match="model:1: nothing follows the last `,`"):
        assert rows("A: 1,") == {("1",), ("",)}


def test_parameters_with_an_order_are_combined_among_those_that_have_it():
    cases = pict(
        "A @ 3: x, y, z\nB @3: <A>\nC@ 3: <A>\nD: 1, 2\nMail@home @ 1: 1\nE @ 1: "
        + ",".join("abcdefghijklmnopqrstuvwxyz")
    )
    assert list(cases[0].values) == ["A", "B", "C", "D", "Mail@home @ 1", "E"]
    assert len({tuple(case.values.values())[:3] for case in cases}) == len(cases) == 27
    assert len({(case.values["A"], case.values["D"]) for case in cases}) == 6


def test_a_result_is_not_combined_and_is_expected_only_where_constraints_decide_it():
    cases = pict("""A: 1, 2, 3\nB: x, y\n$Result: ok, error, later\n$Code: 200, 404\n$Shown: True, False
        IF [A] = 1 THEN [$Result] = "ok" AND [$Code] = 200;
        IF [A] = 2 THEN [$Result] = "error" AND [$Shown] = "false";""")
    assert [list(case.values) for case in cases] == [["A", "B"]] * 6
    assert {case.values["A"]: case.expected for case in cases} == {
        "1": {"Result": "ok", "Code": 200, "Shown": None},
        "2": {"Result": "error", "Code": None, "Shown": False},
        "3": {"Result": None, "Code": None, "Shown": None},
    }


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        ("IsNegative(E)", {"e": "12", "bad": "1", "worse": "12"}),
        ("ispositive( F )", {"e": "1", "bad": "1", "worse": "12"}),
        ("IsNegative()", {"e": "12", "bad": "1", "worse": "1"}),
        ("IsPositive()", {"e": "1", "bad": "12", "worse": "12"}),
    ],
)
def test_a_constraint_can_ask_whether_values_are_invalid(condition, left):
    found = rows(f"A: 1, 2\nE: e, ~bad\nF: f, ~worse\nIF {condition} THEN [A] = 1;")
    assert {(f if f == "worse" else e, a) for a, e, f in found} == {(key, a) for key in left for a in left[key]}


@pytest.mark.parametrize("line", ["[Sise] = 1;", "{ Sise }", "IF IsNegative(Sise) THEN [Size] = 1;"])
def test_what_names_an_unknown_parameter_is_left_out_with_a_warning(line):
    with pytest.warns(UserWarning, match=r"model:2: .*`Sise` \(did you mean `Size`.*left out"):
        assert rows(f"Size: 1, 2\n{line}") == {("1",), ("2",)}


def test_seed_rows_come_first_and_what_does_not_fit_is_left_out_with_a_warning():
    model = 'A: 1, 2, 3\nB: x, y | why, z\nC: 1, 2, 3, ~0\nIF [A] = 1 THEN [B] <> "z";'
    seeds = "C\tGone\tA\tb\n3\t\t3\tWHY\n\t\t3\tz\n1\t\t1\tz\n9\t\t2\tx\n~0\t\t1\ty\n"
    with pytest.warns(UserWarning, match="seed_rows") as said:
        cases = pict(model, seed_rows=seeds)
    assert [str(each.message).partition(", ")[0] for each in said] == [
        "seed_rows:1: there is no parameter `Gone`",
        "seed_rows:4: this row breaks a constraint",
        "seed_rows:5: C has no value `9`",
    ]
    found = [" ".join(case.values.values()).replace("why", "y") for case in cases]
    assert (found[0], found[1][:3], found[2][:3], "1 y 0" in found) == ("3 y 3", "3 z", "2 x", True)
    assert PictChecker(model).faults(cases) == []


def test_the_last_output_as_seed_rows_is_kept_when_the_model_grows(tutti, tmp_path):
    model = "A: -a, b, c\nB: 1, 2, 3\nC: <B>\nD: <B>"
    (tmp_path / "m.pict").write_text(model)
    (tmp_path / "old.csv").write_text(old := tutti("design", "m.pict", "--csv").stdout)
    (tmp_path / "m.pict").write_text(model + ", 4")
    new = tutti("design", "m.pict", "--csv", "--seed-rows", "old.csv")
    assert (new.stdout.startswith(old), len(new.stdout.splitlines()), new.stderr) == (True, 13, "")
