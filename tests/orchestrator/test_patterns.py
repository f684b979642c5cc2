import math
import re

import pytest
from hypothesis import given, strategies as st
from rstr.xeger import Xeger

from tutti.patterns import written_out


@pytest.mark.parametrize(
    ("pattern", "least", "most"),
    [
        ("ab{3}", 5, 5),
        ("(ab){3}(c){5}", 14, 14),
        ("(a{10}b){10}", 132, 132),
        ("((a{10}){0,1}){10}", 121, 121),
        ("(a{2,5}){3,}", 12, 40),
        ("(a+?b*)+", 6, 128),
        (r"[]{9}(]{2}\({3}\p{L}{4}\u{1000}", 13, 13),
        ("a{2}{3}", 12, 12),
        ("(a{2}", 3, 3),
        pytest.param("(){" + "9" * 5000 + "}a{" + "9" * 5000 + "}", math.inf, math.inf, id="vast"),
    ],
)
def test_nested_repeats_multiply_and_those_in_a_row_add(pattern, least, most):
    assert (written_out(pattern), written_out(pattern, endless=8)) == (least, most)


REPEATS = st.sampled_from(["", "?", "*", "+?", "{0}", "{3}", "{0,2}", "{2,}"])
PATTERNS = st.recursive(
    st.sampled_from(["a", r"\)", "[(*]", "b|c"]),
    lambda inner: st.tuples(inner, inner, REPEATS).map("({0[0]}{0[1]}){0[2]}".format),
    max_leaves=6,
)


@given(PATTERNS, st.randoms(use_true_random=False))
def test_no_text_that_is_drawn_from_a_pattern_is_longer(pattern, random):
    text = Xeger(random, star_plus_limit=3).xeger(re.compile(pattern))
    assert len(text) <= written_out(pattern, endless=3)
