"""Rewrites a task-tree model in procedural style, by the thesis's four rules.

1. An interaction task is an output of the model: a symbol that it sends.
2. An application task is an input of the model: it waits for it.
3. An abstract task is a state variable, true while the step belongs to it.
4. An operator is a function.

What is not a task tree (events, handlers, oracles) is kept as it was written.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tutti.errors import BadInput
from tutti.language.compiler import Compiled
from tutti.language.flow import can_end, reachable, subtrees, task_trees
from tutti.language.operator_calls import DRAWS, INTERRUPTIONS
from tutti.language.parser import parse
from tutti.language.source import Node, span
from tutti_agents.program import AbstractTask, ApplicationTask, Event, Interaction, Number, Operator, Tree, fold

_FUNCTIONS = {operator: name for name, operator in (DRAWS | INTERRUPTIONS).items()}
_FUNCTIONS |= {Operator.OPTION: "option", Operator.SEQUENCE: "enabling"}
_WIDTH = 100
_DEEPEST = 24  # calls inside each other; a task that would go deeper stays a task
_MOST_LEAVES = 3000
_FINISHED = "'.'"


@dataclass(frozen=True, slots=True)
class _Call:
    name: str  # empty for a list
    arguments: list["_Call | str"]


def _layout(call: _Call | str, indent: int) -> str:
    if isinstance(call, str):
        return call
    opening, closing = (f"{call.name}(", ")") if call.name else ("[", "]")
    parts = [_layout(argument, indent + 4) for argument in call.arguments]
    line = f"{opening}{', '.join(parts)}{closing}"
    if "\n" not in line and indent + len(line) <= _WIDTH:
        return line
    return opening + ",".join(f"\n{' ' * (indent + 4)}{part}" for part in parts) + closing


class ProceduralWriter:
    def __init__(self, compiled: Compiled) -> None:
        self._source, self._program = compiled.source, compiled.program
        if self._program.body is not None:
            raise BadInput(f"{self._source.name} is already procedural")
        self._declarations = parse(self._source).declarations
        self._taken = set(map(fold, re.findall(r"\w+", self._source.text)))
        self._step, self._reply = self._fresh("T"), self._fresh("Tout")
        self._states: dict[str, str] = {}  # by abstract task that was written out, innermost first: its variable
        self._kept: set[str] = set()  # abstract tasks that stay tasks
        self._leaves: dict[str, None] = {}
        self._written = 0
        self._functions: list[str] = []

    def text(self) -> str:
        program = self._program
        call = self._call(program.root, ())
        ends = program.root in can_end(task_trees(program.tasks))
        call = _Call("enabling", [call, _FINISHED]) if ends else _Call("iteration", [call])
        needed = self._needed_by_kept()
        symbols = [name for name in self._leaves if name not in needed and self._is_symbol(name)]
        body = [f"{self._step} = {_layout(call, 8)};", *self._state_lines(), *self._acts(symbols)]
        condition = f"{self._step} <> {_FINISHED}" if ends else "true"
        variables = f"VAR {self._step}, {self._reply}: char;"
        if self._states:
            variables += f"\n    {', '.join(reversed(self._states.values()))}: bool;"
        loop = "\n        ".join(["begin\n    do begin", *body]) + f"\n    end while ({condition});\nend;"
        rest = self._without((set(self._states) | set(symbols)) - needed)
        return "\n\n".join(filter(None, (rest, variables, loop, *self._functions))) + "\n"

    def _fresh(self, name: str) -> str:
        while fold(name) in self._taken:
            name += "_"
        self._taken.add(fold(name))
        return name

    def _is_symbol(self, name: str) -> bool:
        """Whether `call_X(name)` does all that the task would."""
        task = self._program.tasks[name]
        if not isinstance(task, Interaction) or task.when or task.before or task.output or task.silent:
            return False
        sent = self._program.event_for(name)
        return task.events == (Event(name, task.line, sent.modality, sent.name),) and not sent.label

    def _call(self, tree: Tree | str, inside: tuple[str, ...]) -> _Call | str:
        if isinstance(tree, str):
            return self._task(tree, inside)
        operands = [self._call(operand, (*inside, "")) for operand in tree.operands]
        if tree.operator in (Operator.FOREVER, Operator.REPEAT):
            return _Call("iteration", [*operands, *(self._amount(n)[0] for n in tree.numbers if n is not None)])
        name, numbers = _FUNCTIONS[tree.operator], tree.numbers
        if name not in DRAWS:
            return _Call(name, [*operands, *(part for number in numbers for part in self._amount(number))])
        if len(operands) == 2 and numbers[1] is None:
            return _Call(name, [*operands, *self._amount(0.5 if numbers[0] is None else numbers[0])])
        chances = [_Call("", [*map(self._one_expression, numbers)])] if any(n is not None for n in numbers) else []
        return _Call(name, [_Call("", operands), *chances])

    def _task(self, name: str, inside: tuple[str, ...]) -> _Call | str:
        task = self._program.tasks[name]
        self._written += 1
        if not isinstance(task, AbstractTask):
            self._leaves[name] = None
            may_wait = task.when is not None or isinstance(task, ApplicationTask)
            return f"task({name})" if may_wait else f"'{name}'"
        # A call cannot refer to itself, nor run a `before` block.
        if task.before or name in inside or len(inside) > _DEEPEST or self._written > _MOST_LEAVES:
            self._kept.add(name)
            return f"task({name})"
        call = self._call(task.tree, (*inside, name))
        if name not in self._states:
            self._states[name] = self._fresh(f"in_{name}")
        return call

    def _amount(self, number: Number | None) -> list[str]:
        """A default, then pairs of a condition and its value."""
        if not isinstance(number, str):
            return ["null" if number is None else repr(number)]
        return list(self._program.written[number])

    def _one_expression(self, number: Number | None) -> str:
        default, *cases = self._amount(number)
        if not cases:
            return default
        name, result = self._fresh(f"chance{len(self._functions) + 1}"), self._fresh("p")
        tests = "".join(f"if {c} {result} = {p};\n    else " for c, p in zip(cases[::2], cases[1::2], strict=True))
        self._taken.discard(fold(result))
        self._functions.append(
            f"function {name}() returns({result}: float);\nbegin\n    {tests}{result} = {default};\nend;"
        )
        return f"{name}()"

    def _needed_by_kept(self) -> set[str]:
        """Tasks that must stay declared: those in a tree that stays, which includes any that the root never reaches."""
        trees, needed = task_trees(self._program.tasks), set()
        nesting = [name for name, task in self._program.tasks.items() if task.nests]
        pending = [
            *self._kept,
            *reachable(self._program.tasks, nesting),
            *(name for name in trees if name not in self._states),
        ]
        while pending:
            if (name := pending.pop()) not in needed:
                needed.add(name)
                if name in trees:
                    pending += [each for each in subtrees(trees[name]) if isinstance(each, str)]
        self._leaves |= dict.fromkeys(name for name in self._program.tasks if name in needed and name not in trees)
        return needed

    def _state_lines(self) -> Iterator[str]:
        trees, done = task_trees(self._program.tasks), set()
        for name, variable in self._states.items():
            inner = dict.fromkeys(each for each in subtrees(trees[name]) if isinstance(each, str))
            tests = [
                self._states[n] if n in done else f"{self._step} = '{n}'" for n in inner if n in done or n not in trees
            ]
            line = f"{variable} = {' or '.join(tests) or 'false'};"
            yield line if len(line) <= _WIDTH else line.replace(" or ", "\n            or ")
            done.add(name)

    def _acts(self, symbols: list[str]) -> Iterator[str]:
        performed = [name for name in self._leaves if name not in set(symbols)]
        # `perform` leaves the step's symbol as it is, so these need no `else`, which would nest them.
        for name in performed:
            yield f"if {self._step} = '{name}' perform {name};"
        if symbols:
            others = ["''", _FINISHED, *(f"'{name}'" for name in performed)]
            tests = [f"{self._step} <> {other}" for other in others]
            condition = " and ".join(tests) if len(tests) < 6 else "\n            and ".join(tests)
            target = self._fresh("call_" + re.sub(r"\W", "_", self._program.name))
            yield f"if {condition}\n            {self._reply} = {target}({self._step});"

    def _without(self, gone: set[str]) -> str:
        """The model's text, less the declarations of those tasks."""
        text, pieces, at = self._source.text, [], 0
        for node in self._declarations:
            if (replacement := self._replacement(node, gone)) is not None:
                start, end = span(node)
                pieces += [text[at:start], replacement or "\0"]
                at = end
        text = "".join([*pieces, text[at:]])
        text = re.sub(r"(?m)^[ \t\0]*\0[ \t]*(//.*)?\n?", "", text).replace("\0", "")
        return re.sub(r"\n{3,}", "\n\n", text).strip()

    def _replacement(self, node: Node, gone: set[str]) -> str | None:
        if node.data == "task":
            return "" if node.children[0] in gone else None
        names = node.children[0].children if node.data == "interaction" else []
        if not gone.intersection(names):
            return None
        staying = [name for name in names if name not in gone]
        return f"interaction {', '.join(staying)};" if staying else ""
