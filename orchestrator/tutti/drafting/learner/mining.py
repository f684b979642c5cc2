"""Finds a task tree with its probabilities in traces, after the inductive miner of Leemans, Fahland and van der Aalst.

The miner looks for a cut of the graph of what directly follows what, splits the traces by it, and goes on in each part.
Where there is no cut, it would allow everything in any order. Here a task that only ever follows, or leads to, another
is first joined to that one, and what never followed in spite of many chances is barred.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import Any

Leaf = Any  # whatever the traces are made of
_DEEPEST = 12
_MOST_ROUNDS = 30  # of a loop, so that scenarios stay short
_MANY_CHANCES = 6
_BY_CHANCE = 0.005
_RARE = 0.05  # of the commonest, below which a number of rounds may come from a session that was cut short


@dataclass(eq=False)
class Tree:
    operator: str  # as TTT writes it, or `leaf`, `option` or `loop`
    children: list["Tree"] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    rounds: tuple[int, int] = (1, 1)
    leaf: Leaf = None
    barred: dict["Tree", list[Leaf]] = field(default_factory=dict)  # for a child, the leaves that it never follows

    def leaves(self) -> list[Leaf]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self.leaf]

    def plainest(self, is_wanted: Callable[[Leaf], bool] | None = None) -> list[Leaf] | None:
        """A short trace that takes the commonest choices, and has a wanted leaf if any is."""
        if self.operator == "leaf":
            return [self.leaf] if is_wanted is None or is_wanted(self.leaf) else None
        if self.operator == "option" and is_wanted is None:
            return []
        ways = [(at, way) for at, child in enumerate(self.children) if (way := child.plainest(is_wanted)) is not None]
        if self.operator in (">>", "|||"):
            rest = [child.plainest() or [] for child in self.children]
            ways = [(at, [leaf for part in (*rest[:at], way, *rest[at + 1 :]) for leaf in part]) for at, way in ways]
        return ways[0][1] if ways else None

    def last_leaves(self) -> list[Leaf]:
        if self.operator == "leaf":
            return [self.leaf]
        children = self.children
        if self.operator == ">>":
            children = children[max((at for at, it in enumerate(children) if it.operator != "option"), default=0) :]
        return [leaf for child in children for leaf in child.last_leaves()]


Log = Counter[tuple[Tree, ...]]


def mine(traces: Iterable[Sequence[Leaf]]) -> Tree:
    """No trace is empty."""
    leaves: dict[Leaf, Tree] = {}
    log = Counter(
        tuple(leaves.get(it) or leaves.setdefault(it, Tree("leaf", leaf=it)) for it in each) for each in traces
    )
    return _mine(log, 0)


class _Graph:
    def __init__(self, log: Log) -> None:
        self.edges, self.starts, self.ends = Counter[tuple[Tree, Tree]](), Counter[Tree](), Counter[Tree]()
        self.counts = Counter[Tree]()
        for trace, count in log.items():
            self.starts[trace[0]] += count
            self.ends[trace[-1]] += count
            for node in trace:
                self.counts[node] += count
            for pair in pairwise(trace):
                self.edges[pair] += count
        self.nodes = list(self.counts)
        self.after = {node: {it for it in self.nodes if self.edges[node, it]} for node in self.nodes}
        self.before = {node: {it for it in self.nodes if self.edges[it, node]} for node in self.nodes}

    def parts(self, are_joined: Callable[[Tree, Tree], object]) -> list[list[Tree]]:
        owner = {node: [node] for node in self.nodes}
        for one, other in combinations(self.nodes, 2):
            if owner[one] is not owner[other] and are_joined(one, other):
                owner[one] += owner[other]
                owner |= dict.fromkeys(owner[other], owner[one])
        return list({id(each): each for each in owner.values()}.values())

    def reach(self, node: Tree) -> set[Tree]:
        found, waiting = set[Tree](), [node]
        while waiting:
            waiting += (new := self.after[waiting.pop()] - found)
            found |= new
        return found

    def absences(self) -> list[tuple[Tree, Tree]]:
        followers = {node: self.counts[node] - self.starts[node] for node in self.nodes}
        chances = {node: (self.counts[node] - self.ends[node]) / (self.edges.total() or 1) for node in self.nodes}
        pairs = ((one, other) for one in self.nodes for other in self.nodes if not self.edges[one, other])
        return [(one, other) for one, other in pairs if chances[one] * followers[other] >= _MANY_CHANCES]


def _mapped(log: Log, change: Callable[[tuple[Tree, ...]], Iterable[tuple[Tree, ...]]]) -> Log:
    changed = Log()
    for trace, count in log.items():
        for each in change(trace):
            changed[each] += count
    return changed


def _only(log: Log, part: Iterable[Tree]) -> Log:
    kept = set(part)
    return _mapped(log, lambda trace: [tuple(each for each in trace if each in kept)])


def _sequence(children: Iterable[Tree]) -> Tree:
    return Tree(">>", [it for child in children for it in (child.children if child.operator == ">>" else [child])])


def _mine(log: Log, depth: int) -> Tree:
    if log[()]:
        rest = Log({trace: count for trace, count in log.items() if trace})
        return Tree("option", [_mine(rest, depth)], [rest.total() / log.total()])
    graph = _Graph(log)
    if len(graph.nodes) == 1:
        return _repeated(graph.nodes[0], log)
    for cut in (_choice, _series, _interleaving, _peeled, _led, _closed, _rounds) if depth < _DEEPEST else ():
        if found := cut(log, graph, depth + 1):
            return found
    return _any_order(log, graph)


def _repeated(body: Tree, log: Log, rounds_of: Callable[[tuple[Tree, ...]], int] = len) -> Tree:
    """A uniform number of rounds, with the mean that was seen."""
    rounds = [(rounds_of(trace), count) for trace, count in log.items()]
    tally = Counter[int]()
    for each, count in rounds:
        tally[each] += count
    least, most = min(each for each in tally if tally[each] >= _RARE * max(tally.values())), max(tally)
    most = min(
        most, max(least + 1, round(2 * sum(each * count for each, count in rounds) / log.total() - least)), _MOST_ROUNDS
    )
    return body if most == 1 else Tree("loop", [body], rounds=(min(least, most), most))


def _choice(log: Log, graph: _Graph, depth: int) -> Tree | None:
    parts = graph.parts(lambda one, other: graph.edges[one, other] or graph.edges[other, one])
    logs = [Log({trace: count for trace, count in log.items() if trace[0] in part}) for part in parts]
    logs.sort(key=lambda each: -each.total())
    return (
        Tree("[]", [_mine(it, depth) for it in logs], [it.total() / log.total() for it in logs])
        if len(parts) > 1
        else None
    )


def _series(log: Log, graph: _Graph, depth: int) -> Tree | None:
    reach = {node: graph.reach(node) for node in graph.nodes}
    parts = graph.parts(lambda one, other: (other in reach[one]) == (one in reach[other]))
    parts.sort(key=lambda part: -len(set(part).union(*(reach[each] for each in part))))
    at = 0
    while at < len(parts) - 1:  # a part that is only there if its optional neighbour is belongs with it
        there = {
            (not one.isdisjoint(trace), not two.isdisjoint(trace))
            for one, two in [map(set, parts[at : at + 2])]
            for trace in log
        }
        if (False, False) in there and not there >= {(True, False), (False, True)}:
            parts[at : at + 2], at = [parts[at] + parts[at + 1]], max(0, at - 1)
        else:
            at += 1
    return _sequence(_mine(_only(log, part), depth) for part in parts) if len(parts) > 1 else None


def _interleaving(log: Log, graph: _Graph, depth: int) -> Tree | None:
    """A choice in a loop has the same graph. It is told apart by how much the parts' lengths vary."""
    parts = graph.parts(lambda one, other: not (graph.edges[one, other] and graph.edges[other, one]))
    logs = [_only(log, part) for part in parts]
    repeating = sum(any(len(set(trace)) < len(trace) for trace in each) for each in logs)
    if len(parts) < 2 or repeating > 1 or sum(bool(each[()]) for each in logs) > 1 - repeating:
        return None
    shares = [sum(graph.starts[node] for node in part) / log.total() for part in parts]
    return Tree("|||", [_mine(each, depth) for each in logs], shares) if all(shares) else None


def _led(log: Log, graph: _Graph, depth: int) -> Tree | None:
    """Joins a task and all that can only be reached through it."""
    return _joined(log, graph, graph.before, graph.starts, depth, 1)


def _closed(log: Log, graph: _Graph, depth: int) -> Tree | None:
    """Joins a task and all that can only be left through it."""
    return _joined(log, graph, graph.after, graph.ends, depth, -1)


def _joined(
    log: Log, graph: _Graph, sources: dict[Tree, set[Tree]], firsts: Counter[Tree], depth: int, way: int
) -> Tree | None:
    best: tuple[set[Tree], Tree] = set(), next(iter(sources))
    for head in sources:
        owned = {node for node in sources if node is not head and not firsts[node]}
        while loose := {node for node in owned if not sources[node] <= owned | {head}}:
            owned -= loose
        rarest = min((graph.counts[each] for each in owned), default=0)
        if len(owned) > 1 or (graph.counts[head] / graph.counts.total()) ** rarest < _BY_CHANCE or len(sources) == 2:
            best = max(best, (owned, head), key=lambda each: len(each[0]))
    (owned, head), whole, tails = best, Tree(">>"), Log()
    if not owned:
        return None

    def fold(trace: tuple[Tree, ...]) -> list[tuple[Tree, ...]]:
        folded, parts = list[Tree](), list[list[Tree]]()
        for node in trace[::way]:
            if node in owned:
                parts[-1].append(node)
            else:
                folded.append(whole if node is head else node)
                parts += [[]] * (node is head)
        for part in parts:
            tails[tuple(part[::way])] += log[trace]
        return [tuple(folded[::way])]

    folded = _mapped(log, fold)
    whole.children = _sequence([head, _mine(tails, depth)][::way]).children
    return _mine(folded, depth - 1)


def _peeled(log: Log, graph: _Graph, depth: int) -> Tree | None:
    """A task that opens every trace and comes again, but not as the start of another round. Or the same at the end."""
    for only, others, neighbours, way in (
        (graph.starts, graph.ends, graph.before, 1),
        (graph.ends, graph.starts, graph.after, -1),
    ):
        node = next(iter(only))
        if len(only) == 1 and log.total() >= 5 and sum(others[each] for each in neighbours[node]) < log.total() / 2:
            rest = _mapped(log, lambda trace: [trace[1:] if way > 0 else trace[:-1]])  # noqa: B023
            return _sequence([node, _mine(rest, depth)][::way])
    return None


def _rounds(log: Log, graph: _Graph, depth: int) -> Tree | None:
    """A loop, whose rounds meet where a task that ends traces is followed by one that begins them."""

    def split(trace: tuple[Tree, ...]) -> list[tuple[Tree, ...]]:
        cuts = [at for at, (one, other) in enumerate(pairwise(trace), 1) if graph.ends[one] and graph.starts[other]]
        return [trace[start:end] for start, end in pairwise([0, *cuts, len(trace)])]

    rounds = _mapped(log, split)
    if not graph.absences() or rounds.total() == log.total() or any(len(set(each)) < len(each) for each in rounds):
        return None
    if any(graph.ends[one] and graph.starts[other] for one, other in graph.absences()):
        return None
    return _repeated(_mine(rounds, depth), log, lambda trace: len(split(trace)))


def _any_order(log: Log, graph: _Graph) -> Tree:
    nodes = [node for node, _ in graph.counts.most_common()]
    choice = Tree("[]", nodes, [graph.counts[node] / graph.counts.total() for node in nodes])
    ends, barred = (
        Counter(leaf for node in nodes for leaf in set(node.last_leaves())),
        defaultdict[Tree, list[Leaf]](list),
    )
    for one, other in graph.absences():
        barred[other] += (leaf for leaf in dict.fromkeys(one.last_leaves()) if ends[leaf] == 1)
    choice.barred = {node: leaves for node, leaves in barred.items() if leaves}
    return _repeated(choice, log)
