import pytest

from tests.rig.arrays import uncovered
from tutti.design import covering_array
from tutti.design.constructions import construct


@pytest.mark.parametrize(
    ("columns", "values", "strength", "rows"),
    [
        (6, 5, 3, 125),
        (10, 9, 2, 81),  # a field that is not of a prime
        (10, 8, 3, 512),  # with the column that an even order adds
        (5, 4, 4, 256),
        (4, 6, 3, 216),
        (126, 2, 2, 10),
        (56, 7, 2, 91),
        (100, 5, 2, 65),
        (12, 10, 2, 121),
    ],
)
def test_a_construction_covers_in_the_rows_that_theory_gives(columns, values, strength, rows):
    made = construct(columns, values, strength, rows + 1) % values
    assert (made.shape, uncovered(made.tolist(), [values] * columns, strength)) == ((rows, columns), 0)


@pytest.mark.parametrize(
    ("sizes", "strength", "most"),
    [([5] * 6, 3, 125), ([10] * 20, 2, 170), ([7, 7, 6, 1, 7, 5, 7, 7, 7], 2, 49)],
    ids=str,
)
def test_an_array_starts_from_a_construction_where_that_is_smaller(sizes, strength, most):
    cases = covering_array({f"p{n}": list(range(size)) for n, size in enumerate(sizes)}, strength)
    assert uncovered([list(case.values.values()) for case in cases], sizes, strength) == 0
    assert len(cases) <= most
