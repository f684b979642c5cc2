from dataclasses import replace
from itertools import count
from random import Random

import pytest
from pydantic import TypeAdapter

from tutti_agents.explorer import Action, Element, Kind, Memory, Search, View, make_screen, ranking_named

NAMES = ["".join(Random(number).choices("bcdfghjklm", k=6)) for number in range(80)]


def screen(controls):
    boxes = [(0, 10 * row, 100, 10 * row + 8) for row in range(len(controls))]
    view = View((400, 800), tuple(Element(*box, True, "button", True, False) for box in boxes))
    actions = [Action(Kind.TOUCH, place, label, box) for (place, label), box in zip(controls, boxes)]
    return make_screen(view, actions, "", [], [])


def presses(ranking, seed, rich, memory=None, steps=30):
    """Of two bars with nonsense on their buttons, one runs new code at each press."""
    page = screen([(f"{'left' if row % 2 else 'right'}>button", name) for row, name in enumerate(NAMES)])
    search, numbers = (
        Search(page, ranking_named(ranking, Random(seed)), Random(seed), can_restart=False, memory=memory),
        count(),
    )
    for _ in range(steps):
        yield (action := search.choose())
        ran = frozenset(f"{action.label} {next(numbers)}" for _ in range(20) if action.place.startswith(rich))
        search.observe(action, replace(page, functions=ran, content=action.label))


@pytest.mark.parametrize("rich", ["left", "right"])
def test_it_learns_which_kind_of_control_leads_somewhere_new(rich):
    places = [action.place for seed in range(5) for action in presses("learned", seed, rich)]
    assert places.count(f"{rich}>button") / len(places) > 0.85


def test_what_was_learned_outlasts_being_stored():
    before, stored = list(presses("learned", 1, "left", memory := Memory(), steps=15)), TypeAdapter(Memory)
    after = list(presses("learned", 2, "left", stored.validate_json(stored.dump_json(memory)), steps=10))
    assert {action.label for action in before}.isdisjoint(action.label for action in after)
    assert sum(action.place == "left>button" for action in after) >= 9


def test_words_decide_between_controls_that_look_alike():
    def first(seed):
        page = screen([("bar>button", label) for label in Random(seed).sample(["Cancel", "New note"], 2)])
        return Search(page, ranking_named("learned", Random(seed)), Random(seed), can_restart=False).choose().label

    assert [first(seed) for seed in range(40)].count("New note") >= 32
