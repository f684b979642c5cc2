"""Which task can follow which, by the task tree alone. Conditions may rule out some of these."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import permutations, product
from typing import NamedTuple

from tutti.language import flow
from tutti_agents.program import AbstractTask, Interaction, Operator, Program, Tree

Names = frozenset[str]


class _Part(NamedTuple):
    first: Names = frozenset()
    last: Names = frozenset()
    every: Names = frozenset()
    inner: Names = frozenset()  # after which it can take another step
    empty: bool = False  # whether it can end with no task done


def _either(parts: Sequence[_Part]) -> _Part:
    fields = "first", "last", "every", "inner"
    first, last, every, inner = (Names().union(*(getattr(part, field) for part in parts)) for field in fields)
    return _Part(first, last, every, inner, not parts or any(part.empty for part in parts))


class Successions:
    def __init__(self, program: Program, reached: set[str]) -> None:
        self.pairs: set[tuple[str, str]] = set()
        self._parts = dict.fromkeys(program.tasks, _Part())
        tasks, before = [task for name, task in program.tasks.items() if name in reached], None
        while before != self._parts:  # tasks may refer to each other in a ring
            before = dict(self._parts)
            for task in (*tasks, *reversed(tasks)):
                alone = Names([task.name])
                part = self._of(task.tree) if isinstance(task, AbstractTask) else _Part(alone, alone, alone)
                if isinstance(task, Interaction) and task.nests:
                    operands = [_either([]) if each.modality else self._of(each.name) for each in task.events]
                    part = self._then(part, _either(operands))
                self._parts[task.name] = part
        self._link([""], self._parts[program.root].first)

    def _link(self, earlier: Iterable[str], later: Iterable[str]) -> None:
        self.pairs.update(product(earlier, later))

    def _then(self, one: _Part, other: _Part) -> _Part:
        self._link(one.last, other.first)
        first = one.first | other.first if one.empty else one.first
        last = other.last | one.last if other.empty else other.last
        return _Part(first, last, one.every | other.every, one.every | other.inner, one.empty and other.empty)

    def _of(self, tree: Tree | str) -> _Part:
        if isinstance(tree, str):
            return self._parts[tree]
        operator, numbers = tree.operator, tree.numbers
        whole = _either(parts := [self._of(operand) for operand in flow.possible_operands(tree)])
        if operator is Operator.SEQUENCE:
            return reduce(self._then, parts)
        if operator in (Operator.ANY_ORDER, Operator.INTERLEAVE):
            for one, other in permutations(parts, 2):
                self._link(*(one.last, other.first) if operator is Operator.ANY_ORDER else (one.every, other.every))
            return whole._replace(inner=whole.every, empty=all(part.empty for part in parts))
        if operator in (Operator.DISABLE, Operator.SUSPEND) and len(parts) == 2:
            main, other = parts
            self._link(main.inner, other.first)
            if operator is Operator.DISABLE:
                return whole._replace(last=whole.last | main.inner) if other.empty else whole
            self._link(other.last, main.every)
            return whole._replace(last=main.last, inner=main.inner | other.every, empty=main.empty)
        if operator is Operator.FOREVER:
            self._link(whole.last, whole.first)
            return whole._replace(last=Names(), inner=whole.every, empty=False)
        if operator is Operator.REPEAT:
            if (numbers[0] if numbers[-1] is None else numbers[-1]) not in (0, 1):
                self._link(whole.last, whole.first)
                whole = whole._replace(inner=whole.every)
            return whole._replace(empty=whole.empty or isinstance(numbers[0], str) or not numbers[0])
        return whole._replace(empty=True) if operator is Operator.OPTION and numbers[0] != 1 else whole
