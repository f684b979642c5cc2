"""A program made ready to run: its routines loaded and its task tree built. Scenarios share one."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from graphlib import TopologicalSorter
from random import Random
from typing import Any

from tutti_agents.choices import Numbers, Source
from tutti_agents.program import stepping
from tutti_agents.program.definitions import AbstractTask, ApplicationTask, Interaction, Operator, Program, Task, Tree
from tutti_agents.program.routines import Routines
from tutti_agents.program.state import State
from tutti_agents.program.stepping import Amount, Code, Node
from tutti_agents.program.tables import MAX_ROWS, TRACE, Database, Tables
from tutti_simulators.body import Body

LONG_WAIT_S = 3.0  # before one, saving memory is worth some CPU
_MOST_ASKED = 30
_DRAWS: dict[Operator, type[stepping.Draw]] = {
    Operator.CHOICE: stepping.Choice,
    Operator.ANY_ORDER: stepping.AnyOrder,
    Operator.INTERLEAVE: stepping.Interleave,
}


def first_tasks(tree: Tree | str) -> list[str]:
    """The tasks that a tree can enter without taking a step."""
    if isinstance(tree, str):
        return [tree]
    operands = tree.operands[:1] if tree.operator is Operator.SEQUENCE else tree.operands
    return [name for operand in operands for name in first_tasks(operand)]


def _has(value: Any, key: str, *inner: str) -> bool:
    return isinstance(value, dict) and key in value and (not inner or _has(value[key], *inner))


class Runnable:
    """With `offline`, application tasks are always available. `before` may replace what runs as a task starts."""

    def __init__(
        self,
        program: Program,
        *,
        offline: bool = False,
        before: Callable[[Task, Code | None], Code | None] = lambda task, code: code,
    ) -> None:
        self._before, self.program, self.offline = before, program, offline
        self.routines = routines = Routines(program)
        self.handlers = {name: [routines[r] for r in found] for name, found in program.handlers.items()}
        self.invariants = routines.optional(None if offline else program.invariants)
        self.closing = routines.optional(None if offline else program.closing)
        tasks = program.tasks.values()
        self.awaited_outputs = {t.output for t in tasks if isinstance(t, ApplicationTask) and t.output}
        self.answers = {each.output for t in tasks if isinstance(t, Interaction) for each in (t, *t.others)}
        self.timed = frozenset(program.timed_tasks())
        self.rule_outputs = {rule.output for rule in (*program.rules, *program.beats)}
        self.checked_events = {(event.modality, event.name) for check in program.checks for event in check.events}
        interactions = [task for task in tasks if isinstance(task, Interaction)]
        waits_s = (
            *(each.answer_s() for each in (*interactions, *program.checks)),
            *(it.within_s for it in program.rules),
        )
        self.longest_answer_s = max(waits_s, default=0.0)
        leisurely = any(task.settings.think_s[1] > LONG_WAIT_S for task in interactions)
        self._source: Source = Numbers if leisurely else Random
        # Under the native protocol: whether an output between two interactions can only be a failure.
        self.is_still = not leisurely and not (
            any((program.states, program.unsolicited, program.streams, program.rules, program.lookbacks, program.ticks))
            or (program.beats or program.answers)
            or (self.awaited_outputs or program.plans_by_clock or self.handlers.keys() - self.answers - {"ready"})
            or any(each.nests or each.forbidden for task in interactions for each in (task, *task.others))
        )
        self.unseen_fields = set(program.reply_fields)
        self.nodes: dict[str, Node] = {}
        self._first_values: list[object] | None = None  # kept if they are the same for all scenarios
        self._build_tasks()
        self.sites = [self._build(tree) for tree in program.sites]
        self._database = Database(program) if program.queries else None
        self._traced = any(query.table == TRACE for query in program.queries)

    def new_state(self, seed: int, index: int, body: Body, memory: int = MAX_ROWS) -> State:
        state = State(seed, index, Body(body.lat, body.lon, body.heading_deg), self._source, offline=self.offline)
        state.read_events = self.program.read_events
        if self.program.lookbacks:
            state.true_until_s = {}
        if self._database is not None:
            state.tables, state.traced = Tables(self._database, lenient=self.offline), self._traced
            state.memory = memory
        if self.program.roles:
            state.bodies += [replace(body) for _ in self.program.roles[1:]]
        if self.sites:
            state.roots, state.sites = self.sites, [None] * len(self.sites)
        if self.program.checks:
            state.history = deque(maxlen=memory)
        return state

    def begin(self, state: State) -> None:
        """Give the variables their first values."""
        if self._first_values is None:
            self.routines[self.program.setup](state)
            if self.program.setup_varies:
                return
            self._first_values = state.variables
        state.variables = [value[:] if type(value) is list else value for value in self._first_values]

    def note_fields(self, reply: dict[str, Any]) -> None:
        self.unseen_fields = {path for path in self.unseen_fields if not _has(reply, *path.split("."))}

    def _build_tasks(self) -> None:
        calls: dict[str, tuple[stepping.Call, Tree | str]] = {}
        for name, task in self.program.tasks.items():
            when, before = self.routines.optional(task.when), self._before(task, self.routines.optional(task.before))
            if isinstance(task, AbstractTask):
                self.nodes[name] = call = stepping.Call(before)
                calls[name] = call, task.tree
            elif isinstance(task, ApplicationTask):
                waits_for = (None, None) if self.offline else (when, task.output)
                self.nodes[name] = stepping.Leaf(task, waits_for[0], before, waits_for[1])
            else:
                self.nodes[name] = stepping.Leaf(task, when, before, None)
        # A node learns whether it is always ready from the tasks that it enters first, so those come first.
        entered = {name: first_tasks(tree) for name, (_, tree) in calls.items()}
        asked: dict[str, int] = {}  # how many tasks are asked whether they are ready, when this one is
        for name in TopologicalSorter(entered).static_order():
            if name in calls:
                call, tree = calls[name]
                call.body = self._build(tree)
                call.always = call.body.always
                asked[name] = 1 if call.always else sum(asked.get(each, 1) for each in entered[name])
                if asked[name] > _MOST_ASKED:
                    self.nodes[name] = crossing = stepping.Crossing(None)
                    crossing.body, asked[name] = call, 1
                elif call.before is None:
                    self.nodes[name] = call.body

    def _amount(self, number: float | str | None) -> Amount | None:
        return self.routines[number] if isinstance(number, str) else number

    def _build(self, tree: Tree | str) -> Node:
        if isinstance(tree, str):
            return self.nodes[tree]
        nodes = [self._build(operand) for operand in tree.operands]
        amounts = [self._amount(number) for number in tree.numbers]
        if tree.operator in _DRAWS:
            return _DRAWS[tree.operator](tuple(nodes), stepping.Weights(amounts))
        if tree.operator is Operator.SEQUENCE:
            rest = nodes.pop()
            while nodes:
                rest = stepping.Then(nodes.pop(), rest)
            return rest
        if tree.operator is Operator.FOREVER:
            return stepping.Forever(nodes[0])
        assert amounts[0] is not None
        if tree.operator is Operator.VALUE:
            assert callable(amounts[0])
            return stepping.Value(amounts[0])
        if tree.operator is Operator.OPTION:
            return stepping.Option(nodes[0], amounts[0])
        if tree.operator is Operator.REPEAT:
            return stepping.Repeat(nodes[0], amounts[0], amounts[1])
        interruptible = stepping.Disable if tree.operator is Operator.DISABLE else stepping.Suspend
        return interruptible(nodes[0], nodes[1], amounts[0])
