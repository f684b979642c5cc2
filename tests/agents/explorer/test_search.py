from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tutti_agents.explorer.memory import Memory
from tutti_agents.explorer.rankings import largest_interactive, ranking_named
from tutti_agents.explorer.screens import RESTART, Action, make_screen
from tutti_agents.explorer.search import Search
from tutti_agents.explorer.views import Element, Kind, View


def screen(title, labels, texts=()):
    boxes = [(0, 50 * row, 100, 50 * row + 40) for row in range(len(labels))]
    view = View((400, 800), tuple(Element(*box, True, "button", True, False) for box in boxes))
    return make_screen(view, [Action(Kind.TOUCH, "b", *each) for each in zip(labels, boxes)], "", [title], list(texts))


def walk(doors, steps, ranking=largest_interactive, *, seed=0, can_restart=True):
    """`doors` gives for each screen its buttons, and where each leads. Yields each screen left, and the button."""
    here = first = next(iter(doors))
    search = Search(screen(here, doors[here]), ranking, Random(seed), can_restart=can_restart)
    for _ in range(steps):
        if (action := search.choose()) is None:
            return
        yield here, action.label
        here = first if action is RESTART else doors[here][action.label]
        search.observe(action, screen(here, doors[here]))


@settings(max_examples=30)
@given(st.randoms(use_true_random=True), st.sampled_from(["learned", "heuristic", "random"]))
def test_every_button_that_can_be_reached_is_pressed(random, name):
    doors = {
        here: {here + way: random.choice("abcdefgh") for way in "xyz"[: random.randint(0, 3)]} for here in "abcdefgh"
    }
    for here in (reachable := ["a"]):
        reachable += set(doors[here].values()) - set(reachable)
    pressed = {label for _, label in walk(doors, 120, ranking_named(name, random))}
    assert pressed - {""} == {label for here in reachable for label in doors[here]}


@pytest.mark.parametrize("seed", range(5))
def test_a_corridor_that_chance_would_never_get_through_is_walked(seed):
    rooms = ["x" * length for length in range(1, 13)]
    doors = {room: {"on": room + "x", "out": "x", "exit": "x"} for room in rooms} | {"x" * 13: {"end": "x"}}
    assert ("x" * 13, "end") in walk(doors, 300, seed=seed, can_restart=False)


def test_a_way_that_has_changed_is_planned_again():
    doors = {"hall": {"lift": "cellar", "ladder": "attic"}, "attic": {"stairs": "cellar"}}
    doors["cellar"] = dict.fromkeys("abcd", "hall")
    pressed = set()
    for _, label in walk(doors, 30, can_restart=False):
        pressed.add(label)
        if label == "a":
            doors["hall"]["lift"] = "hall"
    assert pressed >= set("abcd")


def test_a_dead_end_ends_the_search_only_if_it_cannot_start_again():
    doors = {"hall": {"trap": "pit"}, "pit": {}}
    assert list(walk(doors, 9, can_restart=False)) == [("hall", "trap")]
    assert list(walk(doors, 3)) == [("hall", "trap"), ("pit", ""), ("hall", "trap")]


def test_counters_and_typed_text_make_no_new_screen():
    assert screen("List", ["3 left", "Remove Buy milk"]).key == screen("List", ["12 left", "Remove Café at noon"]).key
    assert screen("List", ["Open"]).key != screen("List", ["Close"]).key


@pytest.mark.parametrize("seed", range(5))
def test_a_form_is_filled_whole_and_again_each_time_that_the_way_leads_through_it(seed):
    form = screen("Form", ["Cancel", "name", "street", "Send"])
    kinds = [Kind.TOUCH, Kind.INPUT_TEXT, Kind.INPUT_TEXT, Kind.TOUCH]
    actions = [replace(a, kind=kind, fills="text" * (kind is Kind.INPUT_TEXT)) for a, kind in zip(form.actions, kinds)]
    form, beyond = replace(form, actions=tuple(actions)), screen("Beyond", list("abcd"))
    search, filled, pressed = Search(form, largest_interactive, Random(seed), can_restart=False), set(), set()
    for _ in range(20):
        pressed.add(label := search.choose().label)
        is_through = label == "Send" and len(filled) == 2
        filled = filled | {label} if label in ("name", "street") else set()
        search.observe(next(a for a in search.screen.actions if a.label == label), beyond if is_through else form)
    assert pressed >= set("abcd")


@pytest.mark.parametrize("name", ["learned", "heuristic", "random"])
@pytest.mark.parametrize("seed", range(3))
def test_it_logs_out_only_when_it_has_seen_all_else(name, seed):
    rooms = {"hall": "ab", "a": "cd", "b": "ef"} | dict.fromkeys("cdef", "")
    doors = {here: {"Log out": "gate", "up": "hall"} | {to: to for to in more} for here, more in rooms.items()}
    pressed = [label for _, label in walk(doors | {"gate": {}}, 200, ranking_named(name, Random(seed)), seed=seed)]
    assert set(pressed[: pressed.index("Log out")]) >= {*"abcdef", "up"}


def test_a_menu_is_opened_again_from_a_screen_that_was_never_seen():
    """Each item changes the page for good, so no known screen comes back."""
    done, items = [], ["cut", "paste", "rotate", "mirror"]
    search = Search(screen("", ["menu"]), largest_interactive, Random(0), can_restart=False)
    for _ in range(8):
        done += [label := search.choose().label] * (label in items)
        after = screen(" ".join(done), ["menu", *items * (label == "menu")])
        search.observe(next(each for each in search.screen.actions if each.label == label), after)
    assert sorted(done) == sorted(items)


def test_searches_that_share_a_memory_go_for_different_controls():
    page, memory = screen("Page", list("abcd")), Memory()
    searches = [Search(page, largest_interactive, Random(0), can_restart=False, memory=memory) for _ in range(4)]
    assert {search.choose().label for search in searches} == set("abcd")


def test_a_control_that_has_ended_everything_is_left_alone():
    doors = {"hall": {"trap": "pit", "door": "room"}, "room": {"trap": "pit", "back": "hall"}, "pit": {}}
    assert [label for _, label in walk(doors, 60)].count("trap") == 1
