"""From a model's text to a program, or to every error in it."""

import warnings
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from lark import Token

from tutti.errors import did_you_mean
from tutti.files import read_text
from tutti.language import events, flow, numbers
from tutti.language.interactions import Interactions
from tutti.language.parser import parse
from tutti.language.scope import Function, Model, Scope, Variable
from tutti.language.settings import compile_settings, period_s
from tutti.language.source import Node, Source
from tutti.language.statements import Statements
from tutti.language.trees import Trees
from tutti.language.words import fold
from tutti_agents.program import AbstractTask, ApplicationTask, Program, Property, Routine, Settings, Task, UserTask

_TASK_KINDS = ("task", "interaction", "application", "user")
_FILE_START = (0, 0)


@dataclass(frozen=True, slots=True)
class Compiled:
    program: Program
    source: Source  # with any warnings


def compile_file(path: Path) -> Compiled:
    return compile_text(read_text(path), str(path))


def compile_text(text: str, name: str = "model.ttt") -> Compiled:
    source = Source(text, name)
    return Compiled(_Compiler(source).compile(), source)


class _Compiler:
    def __init__(self, source: Source) -> None:
        parsed = parse(source)
        self._source = source
        self._whole = not parsed.unread
        self._declarations = parsed.declarations
        self._model = Model(source, parsed.unread)
        self._code = self._model.code
        settings = [node.children[0] for node in self._all("setting")]
        self._settings = compile_settings(self._model, settings, Settings())
        self._interactions = Interactions(self._model, self._settings)
        self._trees = Trees(self._model)

    def compile(self) -> Program:
        self._declare()
        setup = self._setup()
        for node in self._all("function"):
            self._function(node)
        for node in self._all("event"):
            events.compile_arguments(self._model, node)
        tasks = self._tasks()
        handlers, invariants, closing = self._handlers(), self._invariants(), self._closing()
        root = self._check_flow(tasks)
        self._source.raise_errors()
        return Program(
            name=self._name(),
            root=root,
            tasks=tasks,
            settings=self._settings,
            code=self._checked_code(),
            code_lines=tuple(self._code.model_lines),
            constants=tuple(self._code.constants),
            assertions=tuple(self._code.assertions),
            setup=setup,
            setup_varies=any(uses.varies for uses in self._code.reached_from([setup])),
            handlers=handlers,
            invariants=invariants,
            closing=closing,
            steered_by_events=self._code.steered_by_events(),
        )

    def _all(self, *kinds: str) -> list[Node]:
        return [node for node in self._declarations if node.data in kinds]

    def _name(self) -> str:
        headers = self._all("header")
        return str(headers[0].children[0]) if headers else Path(self._source.name).stem

    def _declare(self) -> None:
        model = self._model
        for header in self._all("header")[1:]:
            self._source.error(header, "a model has one `testctt`", "put each model in a file of its own")
        declared = [pair for node in self._all("variables") for pair in model.typed_names(node.children[0])]
        for slot, (name, kind) in enumerate(declared):
            model.variables.declare(name, Variable(f"v[{slot}]", kind))
        for node in self._all("function"):
            name, groups, result, _ = node.children
            parameters = tuple(pair for group in groups.children for pair in model.typed_names(group))
            results = model.typed_names(result) if result else []
            if len(results) > 1:
                self._source.error(result, "a function returns one value")
            model.functions.declare(name, Function(self._code.new_routine(), parameters, next(iter(results), None)))
        for node in self._all("event"):
            events.declare_event(model, node)
        for node in self._all(*_TASK_KINDS):
            for name in node.children[:1] if node.data == "task" else node.children[0].children:
                model.tasks.declare(name, node)

    def _setup(self) -> Routine:
        routine = self._code.new_routine(steers=True)
        statements = Statements(Scope(self._model, routine))
        with self._code.define(_FILE_START, routine):
            self._code.write(_FILE_START, f"v += [None] * {len(list(self._model.variables))}")
            for name, variable in self._model.variables:
                statements.initialise(name, variable, None)
            for node in self._all("variables", "init"):
                if node.data == "init":
                    statements.write(node)
                elif (value := node.children[1]) is not None:
                    for name in node.children[0].children[0].children:
                        statements.initialise(name, Scope(self._model, routine).variable(name), value)
        return routine

    def _function(self, node: Node) -> None:
        function = self._model.functions.get(node.children[0])
        assert function is not None
        scope = Scope(self._model, function.routine, has_reply=True)
        statements = Statements(scope)
        slots = tuple(scope.declare(name, kind).slot for name, kind in function.parameters)
        with self._code.define(node, function.routine, slots):
            self._code.write(node, "s.burn()")
            result = function.result and scope.declare(*function.result)
            if function.result and result:
                statements.initialise(function.result[0], result, None)
            statements.write(node.children[-1])
            self._code.write(node, f"return {result.slot if result else None}")

    def _routine(self, bodies: list[Node], *, steers: bool = False, has_reply: bool = False) -> Routine:
        routine = self._code.new_routine(steers=steers)
        statements = Statements(Scope(self._model, routine, has_reply=has_reply))
        with self._code.define(bodies[0], routine):
            for body in bodies:
                statements.write(body)
        return routine

    def _tasks(self) -> dict[str, Task]:
        tasks = {str(name): self._task(name, node) for name, node in self._model.tasks}
        befores: defaultdict[str, list[Node]] = defaultdict(list)
        for node in self._all("before"):
            for name in node.children[0].children:
                if self._model.tasks.get(name) is None:
                    self._model.tasks.unknown(name)
                    self._routine([node.children[1]])
                else:
                    befores[self._model.tasks.spelling(name)].append(node.children[1])
        for name, bodies in befores.items():
            tasks[name] = replace(tasks[name], before=self._routine(bodies, steers=True))
        return tasks

    def _task(self, name: Token, node: Node) -> Task:
        line, detail = self._source.line_of(name), node.children[1]
        if node.data == "interaction":
            return self._interactions.compile(name, node)
        if node.data == "task":
            return AbstractTask(name=str(name), line=line, tree=self._trees.compile(detail))
        if node.data == "user":
            pause_s = self._settings.think_s if detail is None else period_s(self._model, detail)
            return UserTask(name=str(name), line=line, pause_s=pause_s)
        if detail is None:
            return ApplicationTask(name=str(name), line=line, output=self._interactions.output(name))
        routine, expressions = numbers.steering(self._model)
        condition = expressions.condition(detail.children[0])
        with self._code.define(detail, routine):
            self._code.write(detail, f"return {condition}")
        return ApplicationTask(name=str(name), line=line, output=None, when=routine)

    def _handlers(self) -> dict[str, tuple[Routine, ...]]:
        named = dict(self._interactions.outputs)
        handlers: dict[str, tuple[Routine, ...]] = {}
        for node in self._all("handler"):
            routine = self._routine([node.children[1]], has_reply=True)
            names = [output.children[0] for output in node.children[0].children]
            for name in names:
                if name.type == "NAME" and fold(name) not in named and (fix := did_you_mean(name, named.values())):
                    self._source.warn(name, f"no task names the output `{name}`", fix)
            for output in dict.fromkeys(map(self._interactions.output, names)):
                handlers[output] = (*handlers.get(output, ()), routine)
        return handlers

    def _invariants(self) -> Routine | None:
        conditions = [condition for node in self._all("invar") for condition in node.children]
        if not conditions:
            return None
        routine = self._code.new_routine()
        statements = Statements(Scope(self._model, routine))
        with self._code.define(conditions[0], routine):
            for condition in conditions:
                statements.assertion(Property.INVARIANT, condition)
        return routine

    def _closing(self) -> Routine | None:
        bodies = [node.children[0] for node in self._all("closing")]
        return self._routine(bodies) if bodies else None

    def _check_flow(self, tasks: dict[str, Task]) -> str:
        """Returns the root."""
        places = {str(name): name for name, _ in self._model.tasks}
        flow.check_recursion(self._source, tasks, places)
        flow.check_endings(self._source, tasks, self._trees.places)
        root = next((name for name, task in tasks.items() if isinstance(task, AbstractTask)), "")
        if not root and self._whole and not self._all("task"):
            self._source.error(_FILE_START, "this model has no task to run", "add one, as in `task Main = a >> b;`")
        if not self._source.errors:
            reached = flow.reachable(tasks, [root])
            for name in (name for name in tasks if name not in reached):
                fix = f"use it in `{root}`, the first task, with a probability above 0"
                self._source.warn(places[name], f"task `{name}` is unreachable", fix)
        return root

    def _checked_code(self) -> str:
        """Python has limits of its own, such as twenty loops inside each other."""
        code = "\n".join(self._code.lines)
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(code, self._source.name, "exec")
        except (SyntaxError, RecursionError, MemoryError) as error:
            line = self._code.model_lines[(getattr(error, "lineno", None) or 1) - 1]
            self._source.error(
                self._source.whole_line(line), "this code is nested too deeply", "move a part into a function"
            )
            self._source.raise_errors()
        return code
