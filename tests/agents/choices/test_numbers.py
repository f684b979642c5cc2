from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from tutti_agents.choices.numbers import Numbers

DRAWS = {
    "random": lambda it: it.random(),
    "uniform": lambda it: it.uniform(-3, 8),
    "gauss": lambda it: it.gauss(1, 2),
    "betavariate": lambda it: it.betavariate(8, 0.7),
    "expovariate": lambda it: it.expovariate(0.3),
    "triangular": lambda it: it.triangular(0, 5, 1),
    "randint": lambda it: it.randint(-2, 1000),
    "randint of many bits": lambda it: it.randint(0, 10**30),
    "choice": lambda it: it.choice("abcde"),
    "choices": lambda it: it.choices("abc", (1, 5, 2), k=3),
    "getrandbits": lambda it: [it.getrandbits(bits) for bits in (0, 1, 31, 32, 33, 64, 100)],
    "one word": lambda it: it.getrandbits(32),  # after which the two of a float may lie in different refills
}


@settings(max_examples=60)
@given(st.integers(0, 2**135), st.lists(st.tuples(st.sampled_from(list(DRAWS)), st.integers(1, 300), st.booleans())))
def test_any_mix_of_draws_and_shedding_gives_the_numbers_of_random(key, runs):
    ours, theirs = Numbers(key), Random(key)
    for name, count, sheds in runs:
        assert [DRAWS[name](ours) for _ in range(count)] == [DRAWS[name](theirs) for _ in range(count)]
        if sheds:
            ours.shed()


@pytest.mark.parametrize("name", DRAWS)
def test_they_stay_the_same_past_the_point_where_it_keeps_a_generator(name):
    ours, theirs = Numbers(7), Random(7)
    for count in range(5000):
        assert DRAWS[name](ours) == DRAWS[name](theirs)
        if count % 97 == 0:
            ours.shed()
