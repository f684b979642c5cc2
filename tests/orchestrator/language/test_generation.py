from tutti.language.compiler import compile_text
from tutti.language.generation import Generator


def test_a_probe_does_not_end_a_walk_whose_events_are_sent():
    model = "probe 0.9; interaction x = redundant(Speech_a, Mouse_a) -> done; task T = x(10);"
    generator = Generator(compile_text(model).program, send=lambda state, send: None)
    assert [generator.walk(1, index, 50).tasks for index in range(5)] == [["x"] * 10] * 5
