import subprocess
import sys

import pytest
from hypothesis import given, settings, strategies as st

from tutti_agents.explorer.network import SHIPPED, Learned, learned
from tutti_agents.explorer.views import Deed, Element, Kind, View

FORM = (
    Element(10, 10, 200, 30, True, "h1", False, False),
    Element(10, 40, 200, 60, False, "input_text", True, True),
    Element(10, 70, 200, 90, False, "input_password", True, True),
    Element(10, 100, 80, 120, True, "button", True, False),
)
PLACE = st.floats(-1e4, 1e4)
ELEMENTS = st.builds(
    Element, PLACE, PLACE, PLACE, PLACE, st.booleans(), st.text(max_size=5), st.booleans(), st.booleans()
)


def test_the_shipped_network_fills_a_form_from_the_top_and_then_sends_it():
    view, history = View((400, 300), FORM), []
    for _ in range(3):
        target = learned()(view, history).where.argmax()
        history.append(Deed(view, Kind.INPUT_TEXT, (50, FORM[target].y0 + 10), target))
    assert [deed.target for deed in history] == [1, 2, 3]


def test_a_guess_does_not_depend_on_the_screens_resolution():
    dense = View((1200, 900), tuple(Element(*(3 * each for each in element[:4]), *element[4:]) for element in FORM))
    assert learned()(dense, ()).where == pytest.approx(learned()(View((400, 300), FORM), ()).where)


@settings(max_examples=50)
@given(st.lists(ELEMENTS, min_size=1, max_size=8))
def test_any_screen_gets_probabilities(elements):
    view = View((400, 300), tuple(elements))
    guess = learned()(view, [Deed(view, Kind.TOUCH, (1, 1), 0), Deed(view, Kind.BACK, None, -1)])
    assert (guess.where.sum(), *guess.how.sum(1)) == pytest.approx([1] * (1 + len(elements)))


def test_the_shipped_weights_are_small_and_need_no_pytorch():
    code = "import sys, tutti_agents.explorer.network as r; r.learned(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert SHIPPED.stat().st_size < 5e6


def test_other_bytes_are_not_taken_for_weights():
    with pytest.raises(ValueError, match="not the weights"):
        Learned(b"anything")
