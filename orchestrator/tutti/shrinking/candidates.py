"""Cases that may be simpler than one that fails. Hundreds are played at once, so most may be useless."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations, pairwise
from random import Random

from tutti_agents.choices import Case, Step
from tutti_simulators.faults import KINDS

Steps = tuple[Step, ...]
Ways = defaultdict[str | None, list[list[float] | None]]  # by task, draws that have been seen to lead to it
EXTRAS = ("pauses", "noise", "faults")
FRESH = 200  # cases with new draws, for each number of tasks
_MOST_WAYS = 20
_WAYS_DRAWN = 30
_MOST_LOOPS = 20  # more are taken together
_MOST_KINDS = 8  # of loop
_PLACES = 2
_MOST_REPEATS = 4
_MOST_JOINED = 10  # steps of a case
_ANY_STEP = Step(None, {"tasks": None, "values": None})


def candidates(case: Case, ways: Ways, random: Random, fresh: Iterable[int]) -> Iterator[Case]:
    """The most promising first. The last step is the one that failed. It draws a new case for each of `fresh`."""
    (start, *body), calm = case.steps, calmed(case)
    steps = tuple(body)
    shorter = sorted(_shorter(steps), key=len) if steps else []
    shorter += _alone(steps[-1], ways) if len(steps) > 1 else []
    others = _plainer(steps, random), _fresh(steps, ways, random, fresh), _repeating(steps, ways), _joining(steps, ways)
    yield calm
    for changed in chain(shorter, *others) if steps else ():
        yield replace(calm, steps=(start, *changed))
        if calm != case:
            yield replace(case, steps=(start, *changed))
    yield from (replace(case, **{extra: False}) for extra in EXTRAS)  # type: ignore[arg-type]
    left = [kind for kind in KINDS if case.faults and kind not in case.spared]
    yield from (
        replace(case, spared=tuple(it for it in KINDS if it != kept)) for kept in (None, *left) if len(left) > 1
    )
    yield from (replace(case, spared=(*case.spared, kind)) for kind in left)


def calmed(case: Case) -> Case:
    return replace(case, pauses=False, noise=False, faults=False)


def plain(steps: Steps) -> Steps:
    return tuple(_drawing(step, fusion=[], timing=[]) for step in steps)


def note_ways(ways: Ways, steps: Steps) -> None:
    for step in steps:
        if (way := step.draws.get("tasks")) not in (known := ways[step.task]) and len(known) < _MOST_WAYS:
            known.append(way)


def _loops(steps: Steps, place: int) -> tuple[Steps, list[Steps], Steps]:
    """Between two visits to one place, steps can be left out and the rest still fits the task tree."""
    visits = [position for position, step in enumerate(steps) if step.place == place]
    visits = [*visits[: -1 : -(-len(visits) // _MOST_LOOPS)], visits[-1]]
    return steps[: visits[0]], [steps[a:b] for a, b in pairwise(visits)], steps[visits[-1] :]


def _all_loops(steps: Steps) -> Iterator[tuple[Steps, list[Steps], Steps]]:
    usual = Counter(step.place for step in steps).most_common(_PLACES)
    return (_loops(steps, place) for place, visits in usual if visits > 1)


def _names(steps: Steps) -> tuple[str | None, ...]:
    return tuple(step.task for step in steps)


def _shorter(steps: Steps) -> Iterator[Steps]:
    for head, loops, tail in _all_loops(steps):
        count, kinds = len(loops), [kind for kind, _ in Counter(map(_names, loops)).most_common(_MOST_KINDS)]
        kept: list[Sequence[int]] = [(), *combinations(range(count), 1), *combinations(range(count)[-10:], 2)]
        kept += [range(first, count) for first in range(1, count)]
        kept += [[*range(a), *range(b, count)] for a, b in combinations(range(count + 1), 2) if b - a in (1, 2, 4, 8)]
        for size in (1, 2, 3, len(kinds) - 1):
            kept += [[n for n in range(count) if _names(loops[n]) in some] for some in combinations(kinds, size)]
        yield from (sum((loops[n] for n in some), head) + tail for some in kept if len(some) < count)
    for position in range(len(steps) - 1)[:_MOST_LOOPS]:  # an option may be skipped, or a count be lower
        yield (*steps[:position], Step(None), *steps[position + 1 :])
        for rest in range(position + 1, len(steps))[-_MOST_LOOPS:] if position < 2 else [position + 1]:
            yield steps[:position] + steps[rest:]
            yield (*steps[:position], _drawing(steps[position], tasks=[]), *steps[rest + 1 :][:-1], steps[-1])


def _drawing(step: Step, **draws: list[float] | None) -> Step:
    return replace(step, draws=step.draws | draws)


def _plainer(steps: Steps, random: Random) -> Iterator[Steps]:
    """As many tasks, with fewer modalities or events."""
    plainest = plain(steps)
    yield from (plainest, (*plainest[:-1], steps[-1]))
    if len(steps) > _MOST_LOOPS:
        return
    for position, step in enumerate(steps):
        yield (*steps[:position], plainest[position], *steps[position + 1 :])
        for _ in range(12 * bool(step.draws.get("fusion"))):
            changed = _drawing(step, fusion=None, timing=random.choice([None, step.draws.get("timing", [])]))
            yield (*steps[:position], changed, *steps[position + 1 :])
    for head, loops, tail in _all_loops(steps):
        for other in (*loops, tail):
            yield head + other * len(loops) + tail
            yield from (sum([*loops[:n], other, *loops[n + 1 :]], head) + tail for n in range(len(loops)))


def _alone(step: Step, ways: Ways) -> list[Steps]:
    """Other draws lead to a task at the start than later on."""
    return [(_drawing(step, tasks=way),) for way in (*ways[step.task], *[None] * _WAYS_DRAWN)]


def _fresh(steps: Steps, ways: Ways, random: Random, fresh: Iterable[int]) -> Iterator[Steps]:
    """New steps in place of some, since a shorter way need not be a part of this one."""
    for _ in fresh:
        rest = random.choice([len(steps) - 1, random.randrange(len(steps))])
        first = random.choice([0, random.randint(0, rest)])
        following = steps[rest]
        if random.random() < 0.4:
            following = _drawing(following, tasks=random.choice([None, *ways[following.task]]))
        elif first == rest:
            continue
        count = random.randint(0, min(rest - first, 4))
        yield (*steps[:first], *[_ANY_STEP] * count, following, *steps[rest + 1 :])


def _repeating(steps: Steps, ways: Ways) -> Iterator[Steps]:
    """One task that has been seen, again and again in place of all that came before the failure."""
    for task, known in list(ways.items()) if 1 < len(steps) <= _MOST_REPEATS + 1 else ():
        yield from ((*[Step(task, {"tasks": way, "values": None})] * (len(steps) - 1), steps[-1]) for way in known[:2])


def _joining(steps: Steps, ways: Ways) -> Iterator[Steps]:
    """One task that has been seen, in place of two that end where they began in the task tree."""
    for first in range(len(steps) - 2) if len(steps) <= _MOST_JOINED else ():
        for task, known in list(ways.items()) if steps[first].place == steps[first + 2].place else ():
            for way in known[:3]:
                yield (*steps[:first], Step(task, {"tasks": way, "values": None}), *steps[first + 2 :])
