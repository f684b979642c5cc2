from itertools import combinations

import pytest

from tests.rig import needs
from tutti import BadInput
from tutti.design import frames, load


def pairs(cases):
    return {pair for case in cases if case.name.startswith("frame") for pair in combinations(case.values.items(), 2)}


@pytest.mark.parametrize(
    ("name", "total"), [("split", 46), ("grep2-const", 1696), ("grep3-error", 562), ("grep4-single", 35)]
)
def test_the_frames_are_the_references_in_its_order_and_a_strength_keeps_their_pairs(name, total):
    path = needs.shared(f"tsl/{name}.tsl")
    cases, keys = load(path), path.with_suffix(".keys").read_text().split()
    assert [f"{case.name.removeprefix('frame ')}." for case in cases[-len(keys) :]] == keys
    assert len(cases) == total
    few = load(path, strength=2)
    assert pairs(few) == pairs(cases)
    assert {case.name for case in few} <= {case.name for case in cases}


def test_what_the_reference_gets_wrong():
    with pytest.warns(UserWarning, match="no frame meets the .if. of `e`"):
        cases = frames("""A:
        version 1.5.  [property A]
        other.        [property B, C]
        Next:
        x. [if A&&(B||C||A)&&A] [property P] [else] [property Q]
        Last:
        p. [if P]
        q. [if Q] # a comment
        e. [if !P&&!Q] [error]""")
    assert [(case.valid, *case.values.values()) for case in cases] == [
        (False, None, None, "e"),
        (True, "version 1.5", "x", "p"),
        (True, "other", "x", "q"),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x. [Error]", "did you mean `error`"),
        ("x", "a choice with `.`"),
        ("x. [if P]", "no earlier choice sets `P`"),
        ("x. [property P] [if (P]", "not well formed"),
    ],
)
def test_a_wrong_line_is_refused(line, message):
    with pytest.raises(BadInput, match=f":2: error: .*{message}"):
        frames(f"A:\n{line}")


def test_a_comment_is_no_part_of_a_category_or_a_choice():
    cases = frames("Size:\n  C# file. # see: [it].\nMode:  # how it runs.\n  fast.  [property F] # [error]")
    assert [case.values for case in cases] == [{"Size": "C# file", "Mode": "fast"}]


def test_a_property_before_a_selector_is_never_set_and_words_may_join_properties():
    with pytest.warns(UserWarning, match=r":4: a .property. before an .if. is never set"):
        cases = frames("""A:
            u. [property U]
            B:
            b. [property Long] [if U] [property Zero]
            C:
            long. [if Long]
            zero. [if Zero and !Long or Long]""")
    assert [case.values["C"] for case in cases] == ["zero"]
