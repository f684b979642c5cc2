from random import Random

import pytest

from tests.rig.needs import ROOT
from tutti.editing.completion import complete
from tutti.editing.document import Document
from tutti.editing.hover import hover
from tutti.editing.renaming import rename, target
from tutti.errors import BadInput
from tutti.language.compiler import compile_text
from tutti.language.generation import Generator

MODELS = ["memo/memo.ttt", "memo-procedural/memo.ttt", "two-people/notes.ttt", "cockpit/cockpit.ttt"]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_is_cut_off_anywhere_can_be_asked_about_anywhere(name):
    text, random, answered = (ROOT / "examples" / name).read_text(), Random(1), 0
    for end in random.sample(range(len(text)), 12):
        document = Document(text[:end] + text[end + random.choice([1, 30, len(text)]) :])
        for offset in (0, end, *random.choices(range(end + 1), k=20)):
            answered += bool(complete(document, offset)) + bool(hover(document, offset))
    assert answered > 50


@pytest.mark.parametrize("name", MODELS)
def test_a_renamed_model_takes_the_same_steps(name):
    def steps(text):
        generator = Generator(compile_text(text).program)
        return [[each.replace("fresh", old) for each in generator.walk(1, index, 30).tasks] for index in range(3)]

    document, renamed = Document((ROOT / "examples" / name).read_text()), 0
    for (start, _), symbol in Random(1).sample(list(document.mentions.items()), 10):
        try:
            target(document, start)
        except BadInput:
            continue
        text, old = document.text, symbol.name
        for first, last in reversed(rename(document, start, "fresh")[0]):
            text = f"{text[:first]}fresh{text[last:]}"
        assert steps(text) == steps(document.text)
        renamed += 1
    assert renamed


@pytest.mark.parametrize("start", ["interaction a -> b with ", 'event E = gps("a", ', "function f(", "task T = a @("])
@pytest.mark.parametrize("piece", ["a, ", "(", "-> ", " ", "a: (b), "])
def test_a_long_unfinished_line_gets_an_answer(start, piece):
    text = f"{start}{piece * 300}x y "
    assert isinstance(complete(Document(text), len(text)), list)


def test_a_text_past_the_limit_is_not_compiled():
    assert [each.message for each in Document("task;" * 2**20).source.errors] == [
        "this file is larger than the limit of 4 MiB"
    ]
