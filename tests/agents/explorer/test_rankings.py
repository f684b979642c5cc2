from random import Random

import numpy as np
import pytest

from tutti_agents.explorer.guesses import Guess
from tutti_agents.explorer.rankings import weigh
from tutti_agents.explorer.screens import BACK, Action
from tutti_agents.explorer.texts import text_for
from tutti_agents.explorer.views import Element, Kind, View

FORM = (
    Element(10, 10, 200, 30, True, "h1", False, False),
    Element(10, 40, 200, 60, False, "input_text", True, True),
    Element(10, 70, 200, 90, False, "input_password", True, True),
    Element(10, 100, 80, 120, True, "button", True, False),
)


def test_a_container_gets_only_the_heat_that_no_smaller_action_takes():
    guess = Guess(np.array([0.1, 0, 0, 0.9]), np.ones((4, 7)))
    actions = [Action(Kind.TOUCH, box=(0, 0, 400, 300)), Action(Kind.TOUCH, box=FORM[3][:4]), BACK]
    assert weigh(guess, View((400, 300), FORM), actions) == pytest.approx([0.1, 0.9, 0], abs=0.02)


@pytest.mark.parametrize(
    ("field", "pattern"),
    [
        ("text userEmail", "@example."),
        ("tel", "555"),
        ("text birth_date", "-1"),
        ("password email", "Quiet"),
        ("url", "https:"),
    ],
)
def test_text_suits_the_field(field, pattern):
    assert pattern in text_for(field, Random(0))
