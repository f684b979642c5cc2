"""Checks of a whole task tree: recursion without a step, tasks after one that never ends, idle tasks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from tutti.language.source import Node, Place, Source
from tutti_agents.choices import shares
from tutti_agents.program import AbstractTask, ApplicationTask, Interaction, Operator, Task, Tree, first_tasks

_Key = int | str  # the id of a subtree, or the name of a task


def subtrees(tree: Tree | str) -> Iterator[Tree | str]:
    yield tree
    for operand in () if isinstance(tree, str) else tree.operands:
        yield from subtrees(operand)


def task_trees(tasks: Mapping[str, Task]) -> dict[str, Tree | str]:
    return {name: task.tree for name, task in tasks.items() if isinstance(task, AbstractTask)}


def _operand_tasks(task: Task | None) -> list[str]:
    return [event.name for event in task.events if not event.modality] if isinstance(task, Interaction) else []


def check_recursion(source: Source, tasks: Mapping[str, Task], places: Mapping[str, Place]) -> None:
    entered = {name: first_tasks(tree) for name, tree in task_trees(tasks).items()}
    entered |= {name: _operand_tasks(task) for name, task in tasks.items() if task.nests}
    while True:
        try:
            TopologicalSorter(entered).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
        path = " -> ".join(cycle if len(cycle) < 8 else (*cycle[:3], "...", *cycle[-3:]))
        fix = f"put a step before it, as in `a >> {cycle[0]}`"
        source.error(places[cycle[0]], f"`{cycle[0]}` can start itself again without taking a step ({path})", fix)
        del entered[cycle[0]]


def check_endings(
    source: Source, tasks: Mapping[str, Task], sites: Iterable[Tree], sequences: Mapping[int, list[Node]]
) -> None:
    trees = task_trees(tasks) | {f"call {number}": site for number, site in enumerate(sites)}
    ending = can_end(trees)
    for tree in (each for whole in trees.values() for each in subtrees(whole)):
        if isinstance(tree, Tree) and tree.operator is Operator.SEQUENCE:
            for operand, node in zip(tree.operands[:-1], sequences[id(tree)], strict=False):
                if key(operand) not in ending:
                    fix = "give it a way out, as in `(A* [> stop) >> B`, or a count, as in `A(1..3)`"
                    source.error(node, "this never ends, so what follows it is unreachable", fix)
                    break


def key(tree: Tree | str) -> _Key:
    return tree if isinstance(tree, str) else id(tree)


def possible_operands(tree: Tree) -> list[Tree | str]:
    """Those that no constant rules out."""
    operands, numbers = tree.operands, tree.numbers
    if tree.operator is Operator.CHOICE:
        weights = shares([0.0 if isinstance(number, str) else number for number in numbers])
        return [o for o, weight, n in zip(operands, weights, numbers, strict=True) if weight or isinstance(n, str)]
    if tree.operator in (Operator.DISABLE, Operator.SUSPEND) and numbers[0] == 0:
        return [operands[0]]
    if tree.operator is Operator.DISABLE and numbers[0] == 1:
        return [operands[1]]
    if tree.operator in (Operator.OPTION, Operator.REPEAT) and numbers[0] == 0 and not numbers[-1]:
        return []
    return list(operands)


def _needs(tree: Tree) -> tuple[Iterable[Tree | str], int]:
    """The tree can end if this many of these operands can."""
    if tree.operator is Operator.FOREVER:
        return (), 1
    if tree.operator in (Operator.CHOICE, Operator.DISABLE):
        return possible_operands(tree), 1
    if tree.operator is Operator.SUSPEND:
        return tree.operands[:1], 1
    if tree.operator is Operator.OPTION:
        return tree.operands, int(tree.numbers[0] == 1)
    if tree.operator is Operator.REPEAT:
        return tree.operands, int(not isinstance(tree.numbers[0], str) and tree.numbers[0] != 0)
    return tree.operands, len(tree.operands)


def can_end(trees: Mapping[str, Tree | str]) -> set[_Key]:
    """All that can end. Each fact is passed up once, so the time is linear in the size of the model."""
    lacking: dict[_Key, int] = dict.fromkeys(trees, 1)
    users: defaultdict[_Key, list[_Key]] = defaultdict(list)
    for name, whole in trees.items():
        users[key(whole)].append(name)
        for tree in subtrees(whole):
            if isinstance(tree, str):
                lacking.setdefault(tree, 0)
            else:
                operands, lacking[id(tree)] = _needs(tree)
                for operand in operands:
                    users[key(operand)].append(id(tree))
    pending = [key for key, count in lacking.items() if count == 0]
    while pending:
        for user in users[pending.pop()]:
            lacking[user] -= 1
            if lacking[user] == 0:
                pending.append(user)
    return {key for key, count in lacking.items() if count <= 0}


def reachable(tasks: Mapping[str, Task], roots: Iterable[Tree | str]) -> set[str]:
    trees, reached = task_trees(tasks), set()
    pending: list[Tree | str] = list(roots)
    while pending:
        tree = pending.pop()
        if isinstance(tree, Tree):
            pending += possible_operands(tree)
        elif tree not in reached:
            reached.add(tree)
            pending += [trees[tree]] if tree in trees else _operand_tasks(tasks.get(tree))
    return reached


def never_awaited(tasks: Mapping[str, Task]) -> set[str]:
    """Application tasks whose output cannot be missed, as a `[>` takes its way out whenever they would wait."""
    trees = task_trees(tasks)
    entered = {name: first_tasks(tree) for name, tree in trees.items()}
    is_open = {name: task.when is None and not isinstance(task, ApplicationTask) for name, task in tasks.items()}
    for name in filter(entered.__contains__, TopologicalSorter(entered).static_order()):
        is_open[name] = any(map(is_open.get, entered[name]))
    disabled = (
        tree.operands[0]
        for whole in trees.values()
        for tree in subtrees(whole)
        if isinstance(tree, Tree) and tree.operator is Operator.DISABLE
        if isinstance(chance := tree.numbers[0], float | int) and chance > 0
        if any(map(is_open.get, first_tasks(tree.operands[1])))
    )
    return {name for name in reachable(tasks, disabled) if isinstance(it := tasks[name], ApplicationTask) and it.output}
