"""From a model's text to a program, or to every error in it."""

import contextlib
import gc
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from lark import Token

from tutti.errors import BadInput, did_you_mean
from tutti.files import read_text
from tutti.language import background, events, flow, numbers, procedural, queries
from tutti.language.effects import Needs, find_needs
from tutti.language.expressions import Expressions
from tutti.language.interactions import Interactions
from tutti.language.parser import parse
from tutti.language.queries import LoadedTable
from tutti.language.scope import Function, Model, Scope, Variable
from tutti.language.settings import compile_settings, compile_tick, period_s
from tutti.language.source import MAX_REPORTED, Node, Source
from tutti.language.statements import Statements
from tutti.language.trees import Trees
from tutti_agents.program import (
    AbstractTask,
    ApplicationTask,
    Interaction,
    Program,
    Property,
    Routine,
    Settings,
    Table,
    Task,
    Tree,
    UserTask,
    fold,
)

_TASK_KINDS = ("task", "interaction", "application", "user")
_FILE_START = (0, 0)


@dataclass(frozen=True, slots=True)
class Compiled:
    program: Program
    source: Source  # with any warnings


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What a suite adds to its model."""

    tables: Mapping[str, LoadedTable] = field(default_factory=dict)
    errands: tuple[str, ...] = ()  # tasks that it runs around the scenarios


def compile_file(path: Path, surroundings: Surroundings | None = None) -> Compiled:
    return compile_text(read_text(path), str(path), surroundings)


def compile_text(text: str, name: str = "model.ttt", surroundings: Surroundings | None = None) -> Compiled:
    source = Source(text, name)
    collecting = gc.isenabled()
    gc.disable()  # it would walk the growing parse tree again and again, for a third of the time
    try:
        return Compiled(_Compiler(source, surroundings or Surroundings()).compile(), source)
    finally:
        if collecting:
            gc.enable()


def examine(text: str, surroundings: Surroundings) -> Source:
    """For an editor: with its errors and warnings, and what each name in it stands for."""
    source = Source(text, "model.ttt")
    source.mentions = {}
    with contextlib.suppress(BadInput):
        _Compiler(source, surroundings).compile()
    return source


def _hoisted(declarations: list[Node]) -> list[Node]:
    """The `init` and `invar` that open a body hold from the start, as they do when written before it."""
    moved = []
    for body in (node.children[0] for node in declarations if node.data == "main"):
        while body.children and body.children[0].data in ("init", "invar", "variables"):
            moved.append(body.children.pop(0))
    return [*declarations, *moved]


class _Compiler:
    def __init__(self, source: Source, surroundings: Surroundings) -> None:
        self._surroundings = surroundings
        parsed = parse(source)
        self._source = source
        self._whole = not parsed.unread
        self._declarations = _hoisted(parsed.declarations)
        self._model = Model(source, parsed.unread)
        self._code = self._model.code
        settings = [node.children[0] for node in self._all("setting")]
        self._model.settings = compile_settings(self._model, settings, Settings())
        self._model.tick_s = compile_tick(self._model, self._all("tick"))
        self._interactions = Interactions(self._model)
        self._needs = find_needs(
            {fold(n.children[0]) if n.data == "function" else "": n for n in self._all("function", "main")}
        )
        self._trees = Trees(self._model)
        self._params: dict[str, str] = {}

    def compile(self) -> Program:
        self._declare()
        setup = self._setup()
        for node in self._all("function"):
            self._function(node)
        for node in self._all("event", "stream"):
            events.compile_arguments(self._model, node)
        tasks = self._tasks()
        rules = tuple(background.compile_rule(self._model, node) for node in self._all("whenever"))
        streams = tuple(filter(None, (background.compile_stream(self._model, node) for node in self._all("stream"))))
        kinds = background.output_kinds(self._model, self._all("output_kinds"))
        handlers, invariants, closing = self._handlers(), self._invariants(), self._closing()
        body = self._body()
        beats = tuple(background.heartbeats(self._model, self._all("output_kinds")))
        stands_in = bool(streams or self._model.answers) and self._whole and not self._all("main", *_TASK_KINDS)
        if stands_in:  # it only waits, and its handlers and streams do the rest
            root = self._name()
            tasks[root] = UserTask(name=root, line=1, pause_s=(1.0, 1.0))
        else:
            root = self._check_flow(tasks)
        self._source.raise_errors()
        model, needs = self._model, self._needs.get("", Needs.NOTHING)
        return Program(
            name=self._name(),
            root=root,
            tasks=tasks,
            settings=model.settings,
            code=self._checked_code(),
            code_lines=tuple(self._code.model_lines),
            constants=tuple(self._code.constants),
            assertions=tuple(self._code.assertions),
            decisions=tuple(self._code.decisions),
            params=self._params,
            array_sizes=frozenset(self._code.array_sizes),
            plans_by_clock=self._plans_by_clock(tasks),
            written=self._code.written,
            setup=setup,
            setup_varies=any(uses.varies for uses in self._code.reached_from([setup])),
            handlers=handlers,
            invariants=invariants,
            closing=closing,
            steered_by_events=self._code.steered_by_events(),
            read_events=self._code.read_events,
            reply_fields=self._code.reply_fields,
            tables=tuple(
                Table(str(name), len(table.columns), table.created, table.rows or ()) for name, table in model.tables
            ),
            queries=tuple(self._code.queries),
            variables={fold(name): slot for slot, (name, _) in enumerate(model.variables)},
            variable_types={fold(name): str(variable.type) for name, variable in model.variables},
            outputs=frozenset(model.outputs.values()) | model.quoted_outputs,
            roles=tuple(str(name) for name, _ in model.roles),
            states=kinds["state"],
            unsolicited=kinds["unsolicited"],
            streams=streams,
            rules=tuple(background.follows_clock(model, rule) for rule in rules),
            beats=beats,
            answers=tuple(model.answers),
            stands_in=stands_in,
            lookbacks=tuple(model.lookbacks),
            body=body,
            acts=bool(needs & (Needs.TASKS | Needs.TICKS)),
            ticks=bool(needs & Needs.TICKS),
            tick_s=model.tick_s,
            performed=tuple(sorted(model.performed)),
            sites=tuple(self._code.sites),
            checks=tuple(replace(check, line=line) for check, (_, line) in self._code.checks.items()),
            events={fold(name): known.event for name, known in model.events},
            drawable=model.drawable,
            event_aliases=model.event_aliases,
            output_aliases={output: symbol for symbol, output in model.output_aliases.items()},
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
        for node in (each for sets in self._all("sets") for each in sets.children):
            procedural.declare_set(Expressions(Scope(model, self._code.new_routine())), node)
        queries.declare_tables(
            model, self._all("function", "main", "handler", "before", "closing"), self._surroundings.tables
        )
        self._code.has_params = any(True for _ in self._all("param"))
        declared = [pair for node in self._all("variables", "param") for pair in model.typed_names(node.children[0])]
        for slot, (name, kind) in enumerate(declared):
            model.variables.declare(name, Variable(f"v[{slot}]", kind))
        for node in self._all("function"):
            name, groups, result, _ = node.children
            parameters = tuple(pair for group in groups.children for pair in model.typed_names(group))
            results = model.typed_names(result) if result else []
            if len(results) > 1:
                self._source.error(result, "a function returns one value")
            model.functions.declare(
                name, Function(self._code.new_routine(), parameters, next(iter(results), None), self._needs[fold(name)])
            )
        for name in (name for node in self._all("roles") for name in node.children[0].children):
            model.roles.declare(name, len(model.roles))
        for node in self._all("event", "stream"):
            events.declare_event(model, node)
        for node in (each for aliases in self._all("aliases") for each in aliases.children):
            procedural.declare_alias(model, node)
        for node in self._all(*_TASK_KINDS):
            for name in node.children[:1] if node.data == "task" else node.children[0].children:
                model.tasks.declare(name, node)

    def _setup(self) -> Routine:
        routine = self._code.new_routine(steers=True)
        statements = Statements(Scope(self._model, routine))
        with self._code.define(_FILE_START, routine):
            self._code.write(_FILE_START, f"v += [None] * {len(self._model.variables)}")
            for name, variable in self._model.variables:
                statements.initialise(name, variable, None)
            for node in self._all("variables", "param", "init"):
                if node.data == "init":
                    statements.write(node)
                    continue
                for name in node.children[0].children[0].children:
                    variable = Scope(self._model, routine).variable(name)
                    if node.children[1] is not None:
                        statements.initialise(name, variable, node.children[1])
                    if node.data == "param":
                        self._params[fold(name)], self._code.uses[routine].varies = str(variable.type), True
                        self._code.write(
                            name, f"{variable.slot} = s.param({self._code.text(fold(name))}, {variable.slot})"
                        )
        return routine

    def _function(self, node: Node) -> None:
        function = self._model.functions.get(node.children[0])
        assert function is not None
        scope = Scope(self._model, function.routine, has_reply=True, yields=bool(function.needs))
        statements = Statements(scope)
        slots = tuple(scope.declare(name, kind).slot for name, kind in function.parameters)
        with self._code.define(node, function.routine, slots):
            self._code.burn(node)
            result = function.result and scope.declare(*function.result)
            if function.result and result:
                statements.initialise(function.result[0], result, None)
            statements.write(node.children[-1])
            self._code.write(node, f"return {result.slot if result else None}")
            if function.needs:
                self._code.write(node, "yield")  # never reached, but it makes a generator of the routine

    def _body(self) -> Routine | None:
        bodies = self._all("main")
        for extra in bodies[1:]:
            self._source.error(extra, "a model has one body", "join the two, or make this one a function")
        if not bodies:
            return None
        routine = self._code.new_routine(steers=True)
        with self._code.define(bodies[0], routine):
            Statements(Scope(self._model, routine, yields=True)).write(bodies[0].children[0])
            self._code.write(bodies[0], "return")
            self._code.write(bodies[0], "yield")
        return routine

    def _plans_by_clock(self, tasks: dict[str, Task]) -> bool:
        interactions = [task for task in tasks.values() if isinstance(task, Interaction)]
        asked = (each for task in interactions for each in (*task.weights, *(e.arguments for e in task.events)))
        return any(uses.reads_clock for uses in self._code.reached_from(it for it in asked if isinstance(it, str)))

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
            pause_s = self._model.settings.think_s if detail is None else period_s(self._model, detail)
            return UserTask(name=str(name), line=line, pause_s=pause_s)
        if detail is None:
            return ApplicationTask(name=str(name), line=line, output=self._model.of_role(0, self._model.output(name)))
        routine, expressions = numbers.steering(self._model)
        condition = expressions.decision(detail.children[0])
        with self._code.define(detail, routine):
            self._code.write(detail, f"return {condition}")
        return ApplicationTask(name=str(name), line=line, output=None, when=routine)

    def _handlers(self) -> dict[str, tuple[Routine, ...]]:
        named, strangers = dict(self._model.outputs), count()
        handlers: dict[str, tuple[Routine, ...]] = {}
        for node in self._all("handler"):
            routine = self._routine([node.children[1]], has_reply=True)
            outputs = [output.children for output in node.children[0].children]
            for _, name in outputs:
                unnamed = name.type == "NAME" and fold(name) not in named and next(strangers) < MAX_REPORTED
                if unnamed and (fix := did_you_mean(name, named.values())):
                    self._source.warn(name, f"no task names the output `{name}`", fix)
            for output in dict.fromkeys(self._handled(*each) for each in outputs):
                handlers[output] = (*handlers.get(output, ()), routine)
        return handlers

    def _handled(self, role: Token | None, name: Token) -> str:
        """Without a role, a handler runs for everyone's output."""
        model = self._model
        return model.output(name) if role is None else model.of_role(model.role(role), model.output(name))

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
        flow.check_endings(self._source, tasks, self._code.sites, self._model.sequences)
        root = next((name for name, task in tasks.items() if isinstance(task, AbstractTask)), "")
        used_in = f"`{root}`, the first task"
        roots: list[Tree | str] = [root]
        if bodies := self._all("main"):
            # The body stands for the root, under the model's name, so that its failures have a task.
            root, used_in, roots = self._name(), "the body", [*self._model.performed, *self._code.sites]
            tasks.setdefault(root, Task(name=root, line=self._source.line_of(bodies[0])))
        if not root and self._whole and not self._all("task"):
            self._source.error(_FILE_START, "this model has no task to run", "add one, as in `task Main = a >> b;`")
        if not self._source.errors:
            errands = [self._model.tasks.spelling(n) for n in self._surroundings.errands if self._model.tasks.get(n)]
            reached = flow.reachable(tasks, [*roots, *errands])
            for name in (name for name in places if name not in reached):
                fix = f"use it in {used_in}, with a probability above 0"
                self._source.warn(places[name], f"task `{name}` is unreachable", fix)
            for name in filter((flow.never_awaited(tasks) & reached).__contains__, places):
                problem = f"`{name}` is never waited for: if it has not come yet, `[>` takes its way out at once"
                self._source.warn(places[name], problem, f"have an interaction wait for it, as in `-> {name}`")
        return root

    def _checked_code(self) -> str:
        """Python has limits of its own, such as twenty loops inside each other."""
        code = self._code.source()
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
