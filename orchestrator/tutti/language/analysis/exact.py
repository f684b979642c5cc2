"""Follows every outcome of every draw, on the stepping machine itself."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from tutti.language.analysis.chain import END, START, Chain, Transition
from tutti_agents.choices import Choices
from tutti_agents.program import AbstractTask, Code, Node, Numbering, Program, Runnable, State, Task
from tutti_simulators.body import Body

MAX_STATES = 5_000
MAX_TRANSITIONS = 30_000
_MAX_WORK = 3_000_000  # transitions followed, in one calculation
_NEGLIGIBLE = 1e-18


class TooLarge(Exception):
    pass


class _EveryChoice(Choices):
    """Goes through the outcomes of one step's draws, a path for each time that the step is taken."""

    __slots__ = ("_depth", "_path", "probability")

    def __init__(self) -> None:
        self._path: list[list[int]] = []  # for each draw, the outcome taken and how many there are

    def paths(self) -> Iterator[None]:
        while True:
            self._depth, self.probability = 0, 1.0
            yield
            while self._path and self._path[-1][0] + 1 == self._path[-1][1]:
                self._path.pop()
            if not self._path:
                return
            self._path[-1][0] += 1

    def _take(self, count: int) -> int:
        if self._depth == len(self._path):
            self._path.append([0, count])
        self._depth += 1
        return self._path[self._depth - 1][0]

    def chance(self, probability: float) -> bool:
        return self.pick_by_totals([probability, 1.0]) == 0

    def pick_by_totals(self, totals: Sequence[float]) -> int:
        possible = [(index, high - low) for index, (low, high) in enumerate(pairwise([0, *totals])) if high > low]
        index, weight = possible[self._take(len(possible))]
        self.probability *= weight / totals[-1]
        return index

    def integer(self, low: int, high: int) -> int:
        self.probability /= high - low + 1
        return low + self._take(high - low + 1)


class _Graph:
    """With `watch_tasks`, states also tell whether each abstract task has started, so that those can be counted."""

    def __init__(self, program: Program, max_steps: int, *, watch_tasks: bool) -> None:
        self._entered: list[str] = []
        runnable = Runnable(program, offline=True, before=self._watcher if watch_tasks else lambda task, code: None)
        self._state = runnable.new_state(0, 0, Body())
        self._state.tasks = self._choices = _EveryChoice()
        self._numbering = Numbering(runnable)
        self._numbers: dict[int | None, int] = {None: END, self._numbering.of(runnable.nodes[program.root]): START}
        self._outcomes = 0
        self.leaving: dict[int, defaultdict[Transition, float]] = {}
        self.starts: dict[int, defaultdict[str, float]] = {}  # by state, the tasks that its step is expected to start
        self._max_steps = max_steps
        frontier = [(START, runnable.nodes[program.root])]
        for _ in range(max_steps):
            if not (frontier := [found for number, node in frontier for found in self._explore(number, node)]):
                break

    def _watcher(self, task: Task, code: Code | None) -> Callable[[State], None] | None:
        return (lambda state: self._entered.append(task.name)) if isinstance(task, AbstractTask) else None

    def _explore(self, source: int, node: Node) -> Iterator[tuple[int, Node]]:
        """Yields the states that it finds for the first time."""
        state, leaving, starts = self._state, defaultdict[Transition, float](float), defaultdict[str, float](float)
        self.leaving[source], self.starts[source] = leaving, starts
        for _ in self._choices.paths():
            state.leaf = None
            self._entered.clear()
            remains = node.step(state)
            leaf: Task | None = state.leaf
            shape, known = self._numbering.of(remains), len(self._numbers)
            target = self._numbers.setdefault(shape, known - 1)
            self._outcomes += 1
            if known > MAX_STATES or self._outcomes > MAX_TRANSITIONS:
                raise TooLarge
            leaving[Transition(source, leaf.name if leaf else "", target)] += self._choices.probability
            for name in (*self._entered, *([leaf.name] if leaf else ())):
                starts[name] += self._choices.probability
            if remains is not None and len(self._numbers) > known:
                yield target, remains

    def flow(self, without: Transition | None = None) -> Iterator[dict[int, float]]:
        """Where a scenario is before each step, and after the last. One that takes `without` drops out."""
        shares, work = {START: 1.0}, 0
        for _ in range(self._max_steps):
            yield shares
            following: defaultdict[int, float] = defaultdict(float)
            for state, share in shares.items():
                work += len(self.leaving[state])
                for transition, probability in self.leaving[state].items():
                    if transition.target != END and transition != without:
                        following[transition.target] += share * probability
            if work > _MAX_WORK:
                raise TooLarge
            # Rare states are followed until all have been reached; after that, what is negligible can go.
            if not (shares := following) or (work > len(self.leaving) * 100 and max(shares.values()) < _NEGLIGIBLE):
                yield {}
                return
        yield shares

    def visits(
        self, without: Transition | None = None
    ) -> tuple[defaultdict[int, float], defaultdict[int, float], float]:
        """By state, the expected visits and the likeliest single one; and the share that the limit ends."""
        visits, peaks = defaultdict[int, float](float), defaultdict[int, float](float)
        after: dict[int, float] = {}
        for before, after in pairwise(self.flow(without)):  # noqa: B007
            for state, share in before.items():
                visits[state] += share
                peaks[state] = max(peaks[state], share)
        return visits, peaks, sum(after.values())


def solve(program: Program, max_steps: int) -> Chain:
    """Raises TooLarge."""
    graph = _Graph(program, max_steps, watch_tasks=False)
    visits, peaks, truncated = graph.visits()
    chain = Chain({t: p for leaving in graph.leaving.values() for t, p in leaving.items()}, steps=sum(visits.values()))
    chain.truncated = truncated
    watched = _Graph(program, max_steps, watch_tasks=True)
    for state, count in watched.visits()[0].items():
        for name, starts in watched.starts[state].items():
            chain.expected[name] += count * starts
    _find_rarest(chain, graph, visits, peaks)
    return chain


def _find_rarest(chain: Chain, graph: _Graph, visits: defaultdict[int, float], peaks: defaultdict[int, float]) -> None:
    """The share of scenarios that take a transition lies between its likeliest single step and its expected count."""
    taken = sorted((visits[t.source] * p, peaks[t.source] * p, t) for t, p in chain.probabilities.items())
    try:
        TopologicalSorter({state: [t.target for t in leaving] for state, leaving in graph.leaving.items()}).prepare()
    except CycleError:
        pass
    else:  # none can be taken twice
        chain.rarest = taken[0][2], taken[0][0]
        return
    calculations = max(1, _MAX_WORK // (len(taken) * min(round(20 * chain.steps), 1000)))
    for expected, least, transition in taken:
        if chain.rarest is None or least < chain.rarest[1]:
            calculations -= 1
            share = least
            if calculations >= 0 and least < expected:
                share = graph.visits(transition)[0][transition.source] * chain.probabilities[transition]
            if chain.rarest is None or share < chain.rarest[1]:
                chain.rarest, chain.rarest_is_bound = (transition, share), calculations < 0 and least < expected
