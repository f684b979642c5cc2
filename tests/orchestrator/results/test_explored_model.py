from collections import Counter

from hypothesis import given, settings, strategies as st

from tutti.language.compiler import compile_text
from tutti.language.generation import Generator
from tutti.results.explored_model import export_model
from tutti_agents.explorer.atlas import Atlas, Move
from tutti_agents.explorer.screens import RESTART, Action, make_screen
from tutti_agents.explorer.views import Kind, View


def screen(title):
    return make_screen(View((800, 600), ()), (), "", [title], [])


def touch(label):
    return Move(Action(Kind.TOUCH, "button", label, (0, 0, 50, 20)))


def test_walks_of_the_model_have_the_probabilities_that_were_observed():
    atlas, home = Atlas(), screen("Home")
    atlas.arrive(home, starting=True)
    for label in ("Often", "Often", "Often", "Seldom"):
        atlas.travel(home, touch(label), screen("End"))
    generator = Generator(compile_text(export_model(atlas, "mouse")).program)
    walks = Counter(generator.walk(0, index, 10).tasks[-1] for index in range(4000))
    assert set(walks) == {"touch_often", "touch_seldom"}
    assert 900 < walks["touch_seldom"] < 1100


TEXT = st.one_of(st.text(max_size=12), st.sampled_from(["Main", "screen", "task", "É", "é", '"; end', "*/", "\\", "²"]))
MOVES = st.tuples(st.sampled_from(Kind), TEXT, TEXT, st.one_of(TEXT, st.just("")))


@settings(max_examples=60)
@given(st.lists(MOVES, max_size=12), st.sampled_from(["mouse", "gesture"]))
def test_whatever_the_screens_say_the_model_compiles_without_a_warning(moves, pointer):
    atlas, here = Atlas(), screen("")
    atlas.arrive(here, starting=True)
    for kind, label, title, text in [(Kind.TOUCH, "", "", ""), *moves]:
        action = RESTART if kind is Kind.RESTART else Action(kind, "", label, (0, 0, 9, 9))
        atlas.travel(here, Move(action, text), here := screen(title))
    assert compile_text(export_model(atlas, pointer)).source.report() == ""
