import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings, strategies as st

from tutti_agents.explorer.features import HEURISTIC, describe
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


def test_a_guess_does_not_depend_on_tags():
    views = [View((400, 300), elements) for elements in (FORM, tuple(each._replace(tag="Widget") for each in FORM))]
    one, other = (learned()(view, [Deed(view, Kind.TOUCH, (50, 50), 1)]).where.tolist() for view in views)
    assert one == other


def test_only_a_person_who_has_repeated_an_element_is_expected_to_repeat_one():
    view = View((400, 300), tuple(Element(10, 30 * n, 90, 30 * n + 20, True, "a", True, False) for n in range(8)))

    def after(*targets):
        return learned()(view, [Deed(view, Kind.TOUCH, (50, 30 * n + 10), n) for n in targets]).where.argmax()

    assert after(1, 2, 3) > after(3, 3, 3) == 3


def test_a_control_that_grew_a_border_is_still_the_one_that_was_chosen():
    view = View((400, 300), tuple(Element(30 * n, 10, 30 * n + 20, 30, False, "div", True, False) for n in range(4)))
    grown = View(view.size, (Element(-2, 8, 22, 32, False, "div", True, False), *view.elements[1:]))
    assert describe(grown, [Deed(view, Kind.TOUCH, (10, 20), 0)])[:, HEURISTIC].argsort().tolist() == [0, 3, 2, 1]


def test_the_shipped_weights_are_small_and_need_no_pytorch():
    code = "import sys, tutti_agents.explorer.network as r; r.learned(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert SHIPPED.stat().st_size < 5e6


def test_other_bytes_are_not_taken_for_weights():
    with pytest.raises(ValueError, match="not the weights"):
        Learned(b"anything")


@pytest.mark.parametrize(
    "spoil", [lambda it: it[:-1], lambda it: it * np.nan, lambda it: np.stack([it, it], 1)], ids=range(3)
)
def test_weights_of_another_shape_or_that_are_no_numbers_are_refused(spoil):
    tensors = safetensors.numpy.load_file(SHIPPED)
    with pytest.raises(ValueError, match="not the weights"):
        Learned(safetensors.numpy.save(tensors | {"where": spoil(tensors["where"])}))
