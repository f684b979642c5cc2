import pytest

from tutti import BadInput
from tutti.design import boundaries, decision_table, partitions

NOT_A_NUMBER = {"invalid": {"not a number": "x"}}
NEXT_DATE = {
    "year": {"range": "1812..2012", "classes": {"leap": "year % 4 = 0", "common": "year % 4 <> 0"}, **NOT_A_NUMBER},
    "month": {
        "range": "1..12",
        "classes": {"30": [4, 6, 9, 11], "31": [1, 3, 5, 7, 8, 10], "Feb": 2, "Dec": 12},
        **NOT_A_NUMBER,
    },
    "day": {"range": "1..31", "classes": ["1..27", 28, 29, 30, 31], **NOT_A_NUMBER},
}
REAL_DATES = [
    "not (month = 2 and day > 29)",
    "not (month = 2 and day = 29 and year % 4 <> 0)",
    "day < 31 or (month <> 4 and month <> 6 and month <> 9 and month <> 11)",
]
UPDATE = {"update": "(a or b) and digit", "L": "not (a or b)", "M": "not digit"}


def values(cases):
    return [tuple(case.values.values()) for case in cases]


def test_the_textbooks_counts():
    two = {"x": "3..7", "y": "5..9"}
    assert [len(partitions(two, method)) for method in ("one-dimensional", "strong-robust")] == [6, 9]
    methods = "weak-normal", "strong-normal", "weak-robust", "strong-robust"
    assert [len(partitions(NEXT_DATE, method)) for method in methods] == [5, 40, 14, 280]


def test_infeasible_combinations_are_left_out():
    dates = values(partitions(NEXT_DATE, "strong-normal", constraints=REAL_DATES))
    assert len(dates) == 40 - 2 * 2 - 1 - 2
    assert {day for year, month, day in dates if month == 2 and year % 4} == {14, 28}
    assert {day for _, _, day in values(partitions(NEXT_DATE, "weak-normal", constraints=REAL_DATES))} == {
        14,
        28,
        29,
        30,
        31,
    }


def test_a_class_is_feasible_if_any_of_its_values_is():
    ((x, y),) = values(partitions({"x": "0..10", "y": "0..10"}, "weak-normal", constraints=["x + y > 19"]))
    assert (x, y) == (10, 10)
    with pytest.raises(BadInput, match=r"no case can satisfy this constraint:\n  x > 10$"):
        partitions({"x": "0..10", "y": [1, 2]}, constraints=["y = 1", "x > 10"])


def test_texts_arrays_records_and_widgets():
    variables = {
        "code": {"length": "2..4", "alphabet": "01"},
        "marks": {"items": {"range": "1..5", "guarded": True}, "length": "0..2"},
        "address": {"fields": {"country": {"values": ["FR", "VN"], "guarded": True}, "floor": "(0.0..1.0]"}},
    }
    cases = {case.name: case for case in partitions(variables, "one-dimensional")}
    assert {name for name, case in cases.items() if not case.valid} == {
        *("code: too short", "code: too long", "code: illegal character", "marks: too long"),
        *("address.floor: below", "address.floor: above"),
    }
    assert cases["marks: empty"].values == {"code": "010", "marks": [], "address": {"country": "FR", "floor": 0.5}}
    assert cases["address.floor: below"].values["address"]["floor"] == 0


def test_boundaries_of_a_variable_and_of_a_relation():
    cases = boundaries({"x": "1..10"}, expected="x * 2")
    assert [(case.values["x"], case.valid, case.expected) for case in cases] == [
        (x, 1 <= x <= 10, 2 * x) for x in (5, 0, 1, 2, 9, 10, 11)
    ]
    cases = boundaries({"x": "0.0..1.0", "y": {"range": "0.0..1.0", "guarded": True}}, relations=["x + y <= 1.8"])
    assert [round(x + y, 9) for x, y in values(cases[-3:])] == [1.7, 1.8, 1.9]
    assert (cases[-2].name, all(0 <= y <= 1 for _, y in values(cases))) == ("x + y <= 1.8: equal", True)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("5..1", "no value"),
        ("1-5", "a range looks like"),
        ({"range": "1..5", "clases": []}, "`classes`"),
        ({"range": "1..5", "classes": [9]}, "not inside"),
        ([], "at least one"),
    ],
)
def test_a_wrong_domain_is_refused(variable, message):
    with pytest.raises(BadInput, match=f"`x`: .*{message}"):
        partitions({"x": variable})


def test_the_textbooks_file_update():
    full = decision_table(["a", "b", "digit"], UPDATE, exclusive=[["a", "b"]], simplify=False)
    assert (len(full), [sum(case.expected[effect] for case in full) for effect in UPDATE]) == (6, [2, 2, 3])
    for rule in decision_table(["a", "b", "digit"], UPDATE, exclusive=[["a", "b"]]):
        fitting = [
            case for case in full if all(want in ("-", got) for want, got in zip(rule.constraint, case.constraint))
        ]
        assert {str(case.expected) for case in fitting} == {str(rule.expected)}
        assert rule.values in [case.values for case in fitting]


@pytest.mark.parametrize(
    ("kind", "left"),
    [
        ("exclusive", {"ff", "tf", "ft"}),
        ("inclusive", {"tf", "ft", "tt"}),
        ("one", {"tf", "ft"}),
        ("requires", {"ff", "ft", "tt"}),
    ],
)
def test_each_constraint_on_causes(kind, left):
    assert {
        "".join(case.constraint)
        for case in decision_table("ab", {"e": "a or b"}, simplify=False, **{kind: [["a", "b"]]})
    } == left


def test_a_mask_a_cause_that_does_not_matter_and_constraints_that_cannot_hold():
    cases = decision_table("ab", {"stop": "n", "go": "b"}, nodes={"n": "a"}, masks=[["stop", "go"]])
    assert {"".join(case.constraint): list(case.expected.values()) for case in cases} == {
        "t-": [True, False],
        "ft": [False, True],
        "ff": [False, False],
    }
    with pytest.raises(BadInput, match=r"together:\n  one a, b\n  requires a, b\n  requires b, a$"):
        decision_table("abc", {"e": "c"}, inclusive=[["a", "c"]], one=[["a", "b"]], requires=[["a", "b"], ["b", "a"]])
