"""From a cause-effect graph to a decision table, with a case for each of its rules."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from tutti.design.cases import Case, require_listable, warn
from tutti.design.formulas import NAME, Term, formula, name
from tutti.design.truth_tables import MOST_VARIABLES, Cube, Space, lowest, members
from tutti.errors import BadInput, did_you_mean
from tutti.language.analysis.drawing import Drawing

Groups = Sequence[Sequence[str]]
LETTERS = {"exclusive": "E", "inclusive": "I", "one": "O", "requires": "R", "masks": "M"}
_MOST_RULES = 5000


def decision_table(
    causes: Sequence[str],
    effects: Mapping[str, str],
    *,
    nodes: Mapping[str, str] | None = None,
    exclusive: Groups = (),
    inclusive: Groups = (),
    one: Groups = (),
    requires: Groups = (),
    masks: Groups = (),
    simplify: bool = True,
) -> list[Case]:
    """A case's `constraint` is its rule: for each cause `t`, `f`, or `-` if it does not matter."""
    groups = {"exclusive": exclusive, "inclusive": inclusive, "one": one, "requires": requires, "masks": masks}
    return Graph(list(causes), effects, nodes or {}, groups).cases(simplify=simplify)


@dataclass(slots=True)
class Graph:
    causes: list[str]
    effects: Mapping[str, str]
    nodes: Mapping[str, str]
    groups: Mapping[str, Groups]
    terms: dict[str, Term] = field(init=False)

    def __post_init__(self) -> None:
        names = [*self.causes, *self.nodes, *self.effects]
        if not 0 < len(self.causes) <= MOST_VARIABLES or not self.effects or len(set(names)) < len(names):
            raise BadInput(
                f"a graph has 1 to {MOST_VARIABLES} causes and at least one effect, each with a name of its own"
            )
        self.terms = {key: formula(text, key) for key, text in {**self.nodes, **self.effects}.items()}
        for key, term in self.terms.items():
            for leaf in term.leaves():
                _require_known(leaf.value if leaf.operator == NAME else str(leaf), names, f"`{key}`")
        for kind, groups in self.groups.items():
            for group in groups:
                if isinstance(group, str) or len(group) < 2:
                    raise BadInput(f'`{kind}` is a list of lists of two or more names, such as [["a", "b"]]')
                for each in group:
                    _require_known(each, list(self.effects) if kind == "masks" else self.causes, f"`{kind}`")

    def cases(self, *, simplify: bool) -> list[Case]:
        space = Space(len(self.causes))
        feasible, outcomes = self._feasible(space), self._outcomes(space)
        regions = [feasible]  # in each, the same effects fire
        for effect, fires in outcomes.items():
            regions = [part for region in regions for part in (region & fires, region & ~fires) if part]
            if not fires & feasible:
                warn(f"the effect `{effect}` can never fire")
            if len(regions) > _MOST_RULES:
                raise BadInput(f"the decision table has over {_MOST_RULES:,} rules; split the graph")
        if not simplify:
            require_listable(feasible.bit_count(), "feasible combinations")
        cases: list[Case] = []
        for region in regions:
            expected = {effect: bool(fires & region) for effect, fires in outcomes.items()}
            for cube, point in self._rules(space, region, feasible, simplify):
                rule = tuple("ft"[cube[place]] if place in cube else "-" for place in range(len(self.causes)))
                values = {cause: bool(point >> place & 1) for place, cause in enumerate(self.causes)}
                said = [("" if cube[n] else "not ") + cause for n, cause in enumerate(self.causes) if n in cube]
                cases.append(
                    Case(f"rule {len(cases) + 1}: {', '.join(said) or 'always'}", values, True, expected, rule)
                )
        return cases

    def _rules(self, space: Space, region: int, feasible: int, simplify: bool) -> Iterator[tuple[Cube, int]]:
        if not simplify:
            yield from (
                ({n: bool(point >> n & 1) for n in range(len(self.causes))}, point) for point in members(region)
            )
            return
        cubes = space.cover(region, region | space.everything & ~feasible)
        if len(cubes) > _MOST_RULES:
            raise BadInput(f"the decision table has over {_MOST_RULES:,} rules; split the graph")
        once = twice = 0
        for points in map(space.of_cube, cubes):
            once, twice = once | points, twice | once & points
        # Each rule's case is one that no other rule explains.
        yield from ((cube, lowest(space.of_cube(cube) & region & ~twice)) for cube in cubes)

    def _feasible(self, space: Space) -> int:
        rules = {}
        for kind in ("exclusive", "inclusive", "one", "requires"):
            for group in self.groups[kind]:
                first, *rest = points = [space.variables[self.causes.index(cause)] for cause in group]
                some, at_most_one = (
                    reduce(operator.or_, points),
                    ~reduce(operator.or_, (a & b for a, b in combinations(points, 2))),
                )
                allowed = {"exclusive": at_most_one, "inclusive": some, "one": some & at_most_one}
                rules[f"{kind} {', '.join(group)}"] = allowed.get(kind, ~first | reduce(operator.and_, rest))
        if feasible := reduce(operator.and_, rules.values(), space.everything):
            return feasible
        for text in list(rules):
            if not reduce(
                operator.and_, (points for other, points in rules.items() if other != text), space.everything
            ):
                del rules[text]
        raise BadInput("\n  ".join(["no case can satisfy these constraints together:", *rules]))

    def _outcomes(self, space: Space) -> dict[str, int]:
        points = dict(zip(map(name, self.causes), space.variables, strict=True))
        maskers = {key: [group[0] for group in self.groups["masks"] if key in group[1:]] for key in self.terms}
        try:
            order = TopologicalSorter(
                {key: [*term.names(), *maskers[key]] for key, term in self.terms.items()}
            ).static_order()
            for key in (key for key in order if key in self.terms):
                masked = reduce(operator.or_, (points[name(each)] for each in maskers[key]), 0)
                points[name(key)] = space.of(self.terms[key], points) & ~masked
        except CycleError as error:
            raise BadInput(f"the graph goes round in a circle: {' -> '.join(error.args[1])}") from None
        return {effect: points[name(effect)] for effect in self.effects}

    def drawing(self) -> Drawing:
        drawing = Drawing("LR")
        kinds = (
            dict.fromkeys(self.causes, "interaction")
            | dict.fromkeys(self.nodes, "abstract")
            | dict.fromkeys(self.effects, "application")
        )
        places = {key: drawing.add(key, kind) for key, kind in kinds.items()}

        def feed(term: Term, target: int, label: str = "") -> None:
            if term.operator == "not":
                feed(term.parts[0], target, "" if label else "not")
                return
            source = places[term.value] if term.operator == NAME else drawing.add(term.operator, "operator")
            drawing.edges.append((source, target, label))
            for part in term.parts:
                feed(part, source)

        for key, term in self.terms.items():
            feed(term, places[key])
        for kind, groups in self.groups.items():
            for group in groups:
                directed = kind in ("requires", "masks")
                source = places[group[0]] if directed else drawing.add(LETTERS[kind], "user")
                drawing.edges += [(source, places[each], LETTERS[kind] * directed) for each in group[directed:]]
        return drawing


def _require_known(word: str, known: Sequence[str], where: str) -> None:
    if word not in known:
        raise BadInput(f"{where} has `{word}`; {did_you_mean(word, known) or 'it may have ' + ', '.join(known)}")
