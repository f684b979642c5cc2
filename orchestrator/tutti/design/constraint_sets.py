"""Tai's BOR, BRO and BRE sets, with meaningful impact for the parts of a predicate in which a leaf repeats."""

from functools import reduce
from itertools import cycle, islice
from random import Random

from tutti.design.formulas import CONNECTIVES, CONSTANT, RELATIONS, Term
from tutti.design.truth_tables import MOST_VARIABLES, Space, lowest
from tutti.errors import BadInput

CRITERIA = {"bor": (), "bro": ("<", "=", ">"), "bre": ("-ε", "=", "+ε")}
Constraint = dict[Term, str]  # by leaf
Sets = tuple[list[Constraint], list[Constraint]]  # those that make a part true, and false
_MOST_TERMS = 2000


def is_numeric(leaf: Term) -> bool:
    return leaf.operator in RELATIONS and not any(
        type(each.value) in (str, bool) and each.operator == CONSTANT for each in leaf.parts
    )


class Builder:
    def __init__(self, criterion: str, random: Random | None = None, *, generous: bool = False) -> None:
        """With `random`, each call pairs constraints anew. If `generous`, it may add a pair to a true set."""
        self._generous = generous
        self._signs = CRITERIA[criterion]
        self._random = random

    def sets(self, term: Term) -> Sets:
        if term.operator not in CONNECTIVES:
            return self._of_leaf(term)
        if term.operator == "not":
            return self.sets(term.parts[0])[::-1]
        if term.operator == "xor":
            return self._by_impact(term)
        groups = _independent(term.parts)
        parts = [
            self.sets(each[0]) if len(each) == 1 else self._by_impact(Term(term.operator, each)) for each in groups
        ]
        if term.operator == "and":
            return reduce(self._both, parts)
        return reduce(self._both, (part[::-1] for part in parts))[::-1]

    def _of_leaf(self, leaf: Term) -> Sets:
        if leaf.operator == CONSTANT:
            return ([{leaf: "t"}], []) if leaf.value else ([], [{leaf: "f"}])
        if not self._signs or not is_numeric(leaf):
            return [{leaf: "t"}], [{leaf: "f"}]
        holds = {
            sign: RELATIONS[leaf.operator](difference, 0)
            for sign, difference in zip(self._signs, (-1, 0, 1), strict=True)
        }
        return [{leaf: sign} for sign in holds if holds[sign]], [{leaf: sign} for sign in holds if not holds[sign]]

    def _shuffled(self, constraints: list[Constraint]) -> list[Constraint]:
        return self._random.sample(constraints, len(constraints)) if self._random else constraints

    def _both(self, left: Sets, right: Sets) -> Sets:
        true_1, true_2 = self._shuffled(left[0]), self._shuffled(right[0])
        pairs = list(islice(zip(cycle(true_1), cycle(true_2)), max(len(true_1), len(true_2))))
        if self._generous and pairs and (extra := (true_1[-1], true_2[0])) not in pairs:
            pairs.insert(0, extra)
        # Both halves must come from one pair of the true set, or some faulty operators go unseen.
        one, other = pairs[0] if pairs else ((true_1 or left[1])[0], (true_2 or right[1])[0])
        return [a | b for a, b in pairs], [*(each | other for each in left[1]), *(one | each for each in right[1])]

    def _by_impact(self, term: Term) -> Sets:
        """For each term of a minimal DNF, a point that only it makes true, and a false one beside each literal."""
        leaves = list(dict.fromkeys(term.leaves()))
        if len(leaves) > MOST_VARIABLES:
            raise BadInput(f"a part with `xor` or repeats has {len(leaves)} leaves, and the limit is {MOST_VARIABLES}")
        space = Space(len(leaves))
        possible = reduce(
            int.__and__,
            (~(space.of(leaf, {}) ^ space.variables[n]) for n, leaf in enumerate(leaves) if leaf.operator == CONSTANT),
            space.everything,
        )
        true = space.of(term, dict(zip(leaves, space.variables, strict=True)))
        false, cubes = ~true & possible, space.cover(true, true)
        if len(cubes) > _MOST_TERMS:
            raise BadInput(
                f"a part with `xor` or repeats has {len(cubes):,} terms as a DNF, and the limit is {_MOST_TERMS:,}"
            )
        once = twice = 0
        for cube in cubes:
            points = space.of_cube(cube)
            once, twice = once | points, twice | once & points
        unique = [space.of_cube(cube) & ~twice & possible for cube in cubes]
        near = [space.of_cube(cube | {each: not cube[each]}) & false for cube in cubes for each in cube]
        return self._spelled(self._hitting(unique), leaves), self._spelled(self._hitting(near or [false]), leaves)

    def _hitting(self, sets: list[int]) -> list[int]:
        """Few points, with one in each set."""
        shared: list[int] = []
        for points in sorted(filter(None, sets), key=int.bit_count):
            if (place := next((place for place, each in enumerate(shared) if each & points), None)) is None:
                shared.append(points)
            else:
                shared[place] &= points
        skips = (self._random.randrange(points.bit_length()) if self._random else 0 for points in shared)
        return [skip + lowest(points >> skip) for skip, points in zip(skips, shared, strict=True)]

    def _spelled(self, points: list[int], leaves: list[Term]) -> list[Constraint]:
        """A relation may be true, or false, in two ways, and each must be seen."""
        constraints: list[Constraint] = []
        for point in points:
            ways = [self._shuffled(self._of_leaf(leaf)[not point >> place & 1]) for place, leaf in enumerate(leaves)]
            turns = range(max(map(len, ways)))
            constraints += (
                {leaf: sign for each in ways for leaf, sign in each[turn % len(each)].items()} for turn in turns
            )
        return constraints


def _independent(parts: tuple[Term, ...]) -> list[tuple[Term, ...]]:
    """In groups that share no leaf."""
    groups: list[tuple[set[Term], tuple[Term, ...]]] = []
    for part in parts:
        leaves = set(part.leaves())
        touched = [group for group in groups if group[0] & leaves]
        merged = leaves.union(*(each for each, _ in touched)), (*(p for _, some in touched for p in some), part)
        groups = [*(group for group in groups if not group[0] & leaves), merged]
    return [group for _, group in groups]
