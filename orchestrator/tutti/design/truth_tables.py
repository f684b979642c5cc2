"""A Boolean function as one large integer, with a bit for each point. Variable `v` is bit `v` of a point."""

import operator
from collections.abc import Iterator, Mapping
from functools import reduce

from tutti.design.formulas import CONNECTIVES, CONSTANT, Term

MOST_VARIABLES = 20
Cube = dict[int, bool]  # the variables that matter, and their values
_JOINS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


def lowest(points: int) -> int:
    return (points & -points).bit_length() - 1


def members(points: int) -> Iterator[int]:
    return (point for point, bit in enumerate(reversed(bin(points))) if bit == "1")


class Space:
    def __init__(self, variables: int) -> None:
        size = 1 << variables
        self.everything, self.variables = (1 << size) - 1, list[int]()
        for half in (1 << variable for variable in range(variables)):
            points, width = ((1 << half) - 1) << half, 2 * half
            while width < size:
                points, width = points | points << width, 2 * width
            self.variables.append(points)

    def of(self, term: Term, leaves: Mapping[Term, int]) -> int:
        if term.operator == CONSTANT:
            return self.everything * bool(term.value)
        if term.operator not in CONNECTIVES:
            return leaves[term]
        parts = [self.of(part, leaves) for part in term.parts]
        return self.everything ^ parts[0] if term.operator == "not" else reduce(_JOINS[term.operator], parts)

    def of_cube(self, cube: Cube) -> int:
        literals = (self.variables[each] if value else ~self.variables[each] for each, value in cube.items())
        return reduce(operator.and_, literals, self.everything)

    def cover(self, needed: int, allowed: int) -> list[Cube]:
        """Prime cubes, none of them spare, that hold all of `needed` and nothing outside `allowed`."""
        return _cover(needed, allowed, len(self.variables))[0]


def _cover(needed: int, allowed: int, variables: int) -> tuple[list[Cube], int]:
    """Minato and Morreale's method. Also returns the points that the cubes hold."""
    if not needed:
        return [], 0
    if allowed == (everything := (1 << (1 << variables)) - 1):
        return [{}], everything
    half = 1 << (variables := variables - 1)
    (need_1, need_0), (allow_1, allow_0) = ((each >> half, each & (1 << half) - 1) for each in (needed, allowed))
    cubes_0, held_0 = _cover(need_0 & ~allow_1, allow_0, variables)
    cubes_1, held_1 = _cover(need_1 & ~allow_0, allow_1, variables)
    cubes, held = _cover(need_0 & ~held_0 | need_1 & ~held_1, allow_0 & allow_1, variables)
    cubes += [cube | {variables: value} for value, some in ((False, cubes_0), (True, cubes_1)) for cube in some]
    return cubes, (held_0 | held) | (held_1 | held) << half
