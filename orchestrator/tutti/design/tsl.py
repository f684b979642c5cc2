"""Test frames from a category-partition specification, and scripts from frames."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tutti.design.cases import Case, require_listable, warn
from tutti.design.covering import column_sets, cover
from tutti.design.feasibility import Row, Rule
from tutti.design.formulas import NAME, Term
from tutti.design.pict_constraints import Test, joined_test, negated_test, value_test
from tutti.design.tsl_reading import Category, Choice, read_tsl
from tutti.errors import BadInput, did_you_mean

Properties = frozenset[str]
_MOST_STATES = 20_000


def frames(specification: str, strength: int | None = None, *, where: str = "specification") -> list[Case]:
    """Those marked single or error come first. With a strength, only enough normal frames to cover it follow."""
    categories = read_tsl(specification, where)
    count, states = _count(categories)
    if strength is None:
        if count is None:
            raise BadInput(f"{where} has too many frames to count or list; `--strength 2` covers every pair in few")
        require_listable(count, "frames")
    rows = _all_rows(categories) if strength is None else _covering_rows(categories, strength)
    return [*_marked(categories, states, where), *(_frame(categories, row) for row in rows)]


def count_frames(specification: str, where: str) -> int | None:
    categories = read_tsl(specification, where)
    count, states = _count(categories)
    return count and count + len(list(_marked(categories, states, where)))


def environment_of(specification: str, where: str) -> list[str]:
    """The categories under a heading such as `Environments:`."""
    return [each.name for each in read_tsl(specification, where) if each.heading.casefold().startswith("environment")]


def scripts(cases: Sequence[Case], environment: Sequence[str]) -> list[tuple[dict[str, Any], list[Case]]]:
    """Cases in groups that have the same values for these names, so that each set-up runs once."""
    groups: dict[str, tuple[dict[str, Any], list[Case]]] = {}
    for case, values in ((case, case.values) for case in cases if case.values is not None):
        for unknown in (name for name in environment if name not in values):
            raise BadInput(f"there is no category `{unknown}`; {did_you_mean(unknown, values) or 'see the table'}")
        shared = {name: values[name] for name in environment}
        groups.setdefault(repr(shared), (shared, []))[1].append(case)
    return list(groups.values())


def _holds(choice: Choice, properties: Properties) -> bool:
    return not choice.condition or bool(choice.condition.evaluate(defaultdict(bool, dict.fromkeys(properties, True))))


def _options(category: Category, properties: Properties) -> list[tuple[int, Properties]]:
    """Each choice by its number, from 1, and the properties after it. With none eligible, it is 0."""
    offers = ((number, each.offer(_holds(each, properties))) for number, each in enumerate(category.choices, 1))
    return [(number, properties | more) for number, more in offers if more is not None] or [(0, properties)]


def _count(categories: list[Category]) -> tuple[int | None, list[set[Properties]]]:
    """Frames that differ only in what no later category asks about are counted together."""
    ways, states = Counter([Properties()]), []
    for place, category in enumerate(categories):
        states.append(set(ways))
        asked = {
            name
            for later in categories[place + 1 :]
            for each in later.choices
            if each.condition
            for name in each.condition.names()
        }
        earlier, ways = ways, Counter()
        for properties, count in earlier.items():
            for _, after in _options(category, properties):
                ways[after & asked] += count
        if len(ways) > _MOST_STATES:
            return None, states
    return ways.total(), states


def _marked(categories: list[Category], states: list[set[Properties]], where: str) -> Iterator[Case]:
    for place, category in enumerate(categories):
        for choice in category.choices:
            branches = [choice.always] if choice.always.marker else [choice.then, choice.otherwise]
            for branch in (each for each in branches if each and each.marker):
                if (
                    branch is not choice.otherwise
                    and place < len(states)
                    and not any(_holds(choice, each) for each in states[place])
                ):
                    warn(f"{where}:{choice.line}: no frame meets the [if] of `{choice.text}`")
                values = {each.name: choice.text if each is category else None for each in categories}
                yield Case(f"{branch.marker}, {category.name}: {choice.text}", values, branch.marker != "error")


def _all_rows(categories: list[Category]) -> Iterator[Row]:
    known: dict[tuple[int, Properties], list[tuple[int, Properties]]] = {}
    pending = [(list[int](), Properties())]
    while pending:
        row, properties = pending.pop()
        if len(row) == len(categories):
            yield row
            continue
        if (key := (len(row), properties)) not in known:
            known[key] = _options(categories[len(row)], properties)[::-1]
        pending += [([*row, number], after) for number, after in known[key]]


def _frame(categories: list[Category], row: Row) -> Case:
    values = {each.name: each.choices[n - 1].text if n else None for each, n in zip(categories, row, strict=True)}
    return Case(f"frame {'.'.join(map(str, row))}", values)


def _covering_rows(categories: list[Category], strength: int) -> list[Row]:
    setters: defaultdict[str, list[tuple[Test, set[int]]]] = defaultdict(list)  # by property: when, and by what columns
    rules, choices = [], []

    def test_of(term: Term) -> Test:
        if term.operator == NAME:
            return joined_test((test for test, _ in setters[term.value]), True)
        return (
            negated_test(test_of(term.parts[0]))
            if term.operator == "not"
            else joined_test(map(test_of, term.parts), term.operator == "or")
        )

    for column, category in enumerate(categories):
        numbers = range(len(category.choices) + 1)
        asked = {name for each in category.choices if each.condition for name in each.condition.names()}
        columns = {column}.union(*(some for name in asked for _, some in setters[name]))
        offered, sets = [], []
        for number, choice in enumerate(category.choices, 1):
            holds = test_of(choice.condition) if choice.condition else joined_test((), False)
            branches = [(test, choice.offer(truth)) for test, truth in ((holds, True), (negated_test(holds), False))]
            offered.append(joined_test((test for test, more in branches if more is not None), True))
            chosen = value_test(column, (each == number for each in numbers))
            sets += [(name, joined_test((chosen, test), False)) for test, more in branches for name in more or ()]
        for name, test in sets:
            setters[name].append((test, columns))
        tests = [negated_test(joined_test(offered, True)), *offered]
        choices.append([number for number in numbers if asked or tests[number]([])])
        if asked:
            cases = (
                joined_test((value_test(column, (each != n for each in numbers)), tests[n]), True) for n in numbers
            )
            rules.append(Rule(category.name, tuple(columns), joined_test(cases, False)))
    return cover(choices, column_sets(range(len(categories)), strength), rules)
