"""Writes CTTE's tasks as a model in task-tree style."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import regex

from tutti.language.importing.ctte import OPERATORS, CtteTask
from tutti_agents.program import fold

_WIDTH = 110
_SEQUENCES = (">>", "[]>>")
_COUNTED = "(1..3)"


@dataclass(slots=True)
class _Use:
    """A place where a task is named."""

    name: str
    suffix: str = ""  # `*`, or a count
    optional: bool = False


@dataclass(slots=True)
class _Group:
    sign: str
    operands: list["_Group | _Use"]


@dataclass(slots=True)
class _Declaration:
    kind: str
    identifier: str
    tree: _Group | _Use | None = None
    preconditions: dict[str, None] = field(default_factory=dict)


def _word(identifier: str) -> str:
    word = regex.sub(r"\P{XID_Continue}+", "_", unicodedata.normalize("NFC", identifier)).strip("_") or "unnamed"
    return word if regex.match(r"\p{XID_Start}", word) else f"_{word}"


def _all(tasks: Sequence[CtteTask]) -> Iterator[CtteTask]:
    for task in tasks:
        yield task
        yield from _all(task.children)


class TaskTreeWriter:
    def __init__(self, tops: Sequence[CtteTask]) -> None:
        self.warnings: dict[str, None] = {}
        self._declarations: dict[str, _Declaration] = {}
        self._names: dict[object, str] = {}
        self._uses: Counter[str] = Counter()  # of each word, folded
        self._settled: dict[tuple[str, bool], bool | None] = {}
        self._guarded: set[str] = set()
        self._defined: dict[str, CtteTask] = {}  # by identifier, the first task that has children
        for task in _all(tops):
            if task.children:
                self._defined.setdefault(task.identifier, task)
        root = tops[0]
        if len(tops) > 1 or not root.children or root.iterative or root.optional:
            root = CtteTask("Main", "abstract", False, False, "", "", tuple(tops))
        self._pending: list[tuple[str, CtteTask]] = []
        self._root = self._declare(root)
        for name, task in self._pending:
            self._declarations[name].tree = self._group(task, task.children, list(OPERATORS.values()))
        for name, declaration in list(self._declarations.items()):
            if declaration.tree is not None:
                self._mend(name, declaration.tree)

    def _warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def _declare(self, task: CtteTask) -> str:
        """Real files repeat identifiers. Equal tasks become one, and different ones get a number."""
        if not task.children and task.category in ("abstract", "") and task.identifier in self._defined:
            task = self._defined[task.identifier]
        kind = "task" if task.children else task.category if task.category in ("application", "user") else "interaction"
        key = (kind, task.identifier, task.children)
        if key not in self._names:
            name = word = _word(task.identifier)
            while self._uses[fold(name)]:
                self._uses[fold(word)] += 1
                name = f"{word}_{self._uses[fold(word)]}"
            self._uses[fold(name)] = 1
            if name != word:
                self._warn(f"several different tasks would be called `{word}`, so one is now `{name}`")
            if not task.children and task.category != kind:
                self._warn(f"`{name}` has no subtasks and is not a leaf by its category, so it is now an interaction")
            self._names[key], self._declarations[name] = name, _Declaration(kind, task.identifier)
            self._pending += [(name, task)] * bool(task.children)
        if task.precondition:
            self._declarations[self._names[key]].preconditions[task.precondition] = None
        return self._names[key]

    def _group(self, parent: CtteTask, tasks: Sequence[CtteTask], signs: list[str]) -> _Group | _Use:
        """Each operator stands on the left one of its two siblings, in one flat list."""
        if len(tasks) == 1:
            return _Use(self._declare(tasks[0]), "*" * tasks[0].iterative, tasks[0].optional)
        parts: list[list[CtteTask]] = [[tasks[0]]]
        for left, task in pairwise(tasks):
            if not left.operator:
                self._warn(f'no operator follows "{left.identifier}" in "{parent.identifier}", so `>>` is assumed')
            if (left.operator or ">>") == signs[0]:
                parts.append([])
            parts[-1].append(task)
        operands = [self._group(parent, part, signs[1:]) for part in parts]
        return _Group(signs[0], operands) if len(operands) > 1 else operands[0]

    def _mend(self, name: str, tree: _Group | _Use) -> None:
        """CTTE lets a task that never ends come before `>>`, and a task begin with itself. TTT does not."""
        self._guard(tree, {name})
        pending = [tree]
        while pending:
            if isinstance(group := pending.pop(), _Group):
                pending += group.operands
                for operand in group.operands[:-1] if group.sign in _SEQUENCES else ():
                    if not self._ends(operand, mend=False):
                        self._ends(operand, mend=True)

    def _guard(self, tree: _Group | _Use, open_tasks: set[str]) -> None:
        if isinstance(tree, _Group):
            for operand in tree.operands[: 1 if tree.sign in _SEQUENCES else None]:
                self._guard(operand, open_tasks)
        elif tree.name in open_tasks:
            identifier = self._declarations[tree.name].identifier
            self._warn(f"`{tree.name}` would start itself without a step, so there it is now an interaction")
            tree.name = self._declare(replace(self._defined[identifier], category="interaction", children=()))
        elif (inner := self._declarations[tree.name].tree) and tree.name not in self._guarded:
            self._guard(inner, open_tasks | {tree.name})
            self._guarded.add(tree.name)

    def _ends(self, tree: _Group | _Use, *, mend: bool) -> bool:
        """Whether it can end. With `mend` it is changed until it can."""
        if isinstance(tree, _Group):
            if tree.sign in ("[]", "[>"):
                return any(self._ends(each, mend=False) for each in tree.operands) or self._ends(
                    tree.operands[-1], mend=mend
                )
            return all(self._ends(each, mend=mend) for each in tree.operands[: 1 if tree.sign == "|>" else None])
        if tree.suffix == "*" and mend:
            self._warn(
                f"`{tree.name}*` never ends, so what follows it could not run: it is now `{tree.name}{_COUNTED}`"
            )
            tree.suffix = _COUNTED
        inner, key = self._declarations[tree.name].tree, (tree.name, mend)
        if inner is not None and key not in self._settled:
            self._settled[key] = None
            self._settled[key] = self._ends(inner, mend=mend)
        ends = tree.suffix != "*" and (
            inner is None or bool(self._settled[key] or self._settled.get((tree.name, True)))
        )
        if mend and not ends:
            self._warn(f"`{tree.name}` repeats itself without end, so the repeat is now optional")
            tree.optional = True
        return ends or (tree.optional and tree.suffix != "*") or mend

    def text(self) -> str:
        lines = [f"testctt {self._root};"]
        for kind in ("task", "interaction", "application", "user"):
            declarations = {name: each for name, each in self._declarations.items() if each.kind == kind}
            lines += [""] * bool(declarations)
            for name, declaration in declarations.items():
                lines += [f"// Precondition of {name}: {prose}" for prose in declaration.preconditions]
                line = f"{kind} {name};" if declaration.tree is None else _definition(name, declaration.tree)
                renamed = declaration.identifier.replace(" ", "_") != name and declaration.identifier
                lines.append(f"{line}  // {declaration.identifier}" if renamed else line)
        return "\n".join(lines) + "\n"


def _write(tree: _Group | _Use) -> str:
    if isinstance(tree, _Use):
        return f"[{tree.name}{tree.suffix}]" if tree.optional else f"{tree.name}{tree.suffix}"
    return f"({f' {tree.sign} '.join(map(_write, tree.operands))})"


def _definition(name: str, tree: _Group | _Use) -> str:
    sign, parts = (tree.sign, list(map(_write, tree.operands))) if isinstance(tree, _Group) else ("", [_write(tree)])
    line = f"task {name} = {f' {sign} '.join(parts)};"
    return line if len(line) <= _WIDTH else f"task {name} = " + f"\n    {sign} ".join(parts) + ";"
