"""Compiles what an `interaction` sends, and what must follow."""

from dataclasses import replace

from lark import Token

from tutti.errors import did_you_mean
from tutti.language import numbers
from tutti.language.probabilities import check_sum
from tutti.language.scope import Model, Scope
from tutti.language.settings import compile_settings
from tutti.language.source import Node
from tutti.language.statements import Statements
from tutti_agents.program import Event, Form, Interaction, Number, Property, Routine, Timing, fold
from tutti_simulators.catalogue import SIMULATORS

_FORMS = [form for form in Form if form is not Form.PLAIN]
_REDUNDANT_CHANCE = 0.5


class Interactions:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._source = model.source

    def compile(self, name: Token, node: Node) -> Interaction:
        _, sends, answer, *clauses = node.children
        line = self._source.line_of(name)
        overrides = [setting for clause in clauses if clause.data == "overrides" for setting in clause.children]
        task = Interaction(
            name=str(name),
            line=line,
            form=Form.PLAIN,
            events=(self._model.acted_by(None, Event(str(name), line, "task", str(name))),),
            silent=answer is not None and answer.data == "nothing",
            settings=compile_settings(self._model, overrides, self._model.settings),
        )
        if sends is not None and sends.data == "named_event":
            task = replace(task, events=self._events([sends]))
        elif sends is not None:
            task = self._fusion(task, sends)
        task = replace(task, when=self._availability(task, node, [c for c in clauses if c.data == "when"]))
        return self._with_answers(task, answer) if answer is not None and answer.data == "answers" else task

    def _with_answers(self, task: Interaction, node: Node) -> Interaction:
        """The task answers for the first output that must come, and has a copy of itself for each other."""
        demands: dict[str, Interaction] = {}
        for in_order in node.children:
            earlier = None
            for forbidden, output, where in (answer.children for answer in in_order.children):
                role = self._model.role(output.children[0], task.events[0].role if task.events else 0)
                key = self._model.of_role(role, self._model.output(output.children[1]))
                if key in demands:
                    self._source.error(output, "this output is named twice here", "keep one")
                if forbidden and len(in_order.children) > 1:
                    self._source.error(forbidden, "an output that must not come has no place in an order", "use `,`")
                demands[key] = replace(
                    task, output=key, forbidden=bool(forbidden), after=earlier, where=self._where(where)
                )
                earlier = key
        first, *others = sorted(demands.values(), key=lambda demand: demand.forbidden)
        return replace(first, others=tuple(others))

    def _where(self, node: Node | None) -> Routine | None:
        if node is None:
            return None
        routine = self._model.code.new_routine()
        with self._model.code.define(node, routine):
            Statements(Scope(self._model, routine, has_reply=True)).assertion(Property.RESPONSE, node.children[0])
        return routine

    def _events(self, nodes: list[Node], *, or_tasks: bool = False) -> tuple[Event, ...]:
        found = []
        for role, name in (node.children for node in nodes):
            is_task = role is None and not self._model.events.get(name) and self._model.tasks.get(name) is not None
            if is_task and or_tasks:
                found.append(Event(self._model.task(name), self._source.line_of(name), "", self._model.task(name)))
            elif known := self._model.event(name):
                found.append(self._model.acted_by(role, known.event))
            elif is_task:
                self._source.error(name, f"`{name}` is a task, not an event", "only `equivalent` takes tasks")
            else:
                self._model.unknown_event(name)
        return tuple(found)

    def _fusion(self, task: Interaction, node: Node) -> Interaction:
        word, *operands, timing = node.children
        events = self._events([operand.children[1] for operand in operands], or_tasks=fold(word) == Form.EQUIVALENT)
        if fold(word) not in _FORMS:
            fix = did_you_mean(word, _FORMS) or f"the forms are {', '.join(_FORMS)}"
            if fold(word) in SIMULATORS:
                fix = f'declare `event E = {fold(word)}("...");` and use `E` here'
            self._source.error(word, f"unknown form of fusion `{word}`", fix)
            return task
        form = Form(fold(word))
        if timing is not None and form is not Form.REDUNDANT:
            self._source.error(timing, f"`{timing}` applies only to `redundant`", "delete it")
        if len(operands) < 2 and form in (Form.REDUNDANT, Form.COMPLEMENTARY):
            self._source.error(node, f"`{form}` needs two events or more", "for one, write `interaction a = E -> o;`")
        for position, operand in enumerate(operands):
            self._check_operand(form, position, operand)
        if len({event.label for event in events}) < len(events):
            self._source.error(node, "an event is named twice here", "declare a second event, or keep one")
        timing = Timing(fold(timing)) if timing else Timing.ANY
        return replace(
            task,
            form=form,
            events=events,
            weights=self._weights(form, node, operands),
            timing=timing,
            nests=any(not event.modality for event in events),
        )

    def _check_operand(self, form: Form, position: int, operand: Node) -> None:
        negated, name, probability = operand.children
        if negated and form is not Form.ASSIGNED:
            self._source.error(negated, "`not` applies only in `assigned`", "delete it")
        elif form is Form.ASSIGNED and bool(negated) != bool(position):
            self._source.error(operand, "`assigned` names the one event that acts first", "write `assigned(E, not E2)`")
        if probability is not None and form not in (Form.EQUIVALENT, Form.REDUNDANT):
            self._source.error(
                probability,
                "nothing is drawn with this `@`",
                f"`{form}` always sends `{self._source.quote(name)}` the same way",
            )

    def _weights(self, form: Form, node: Node, operands: list[Node]) -> tuple[Number | None, ...]:
        if form not in (Form.EQUIVALENT, Form.REDUNDANT):
            return ()
        default = _REDUNDANT_CHANCE if form is Form.REDUNDANT else None
        given = [operand.children[2] for operand in operands]
        weights = tuple(default if each is None else numbers.probability(self._model, each) for each in given)
        if form is Form.EQUIVALENT:
            check_sum(self._source, node, weights)
        return weights

    def _availability(self, task: Interaction, node: Node, conditions: list[Node]) -> Routine | None:
        """Its `when`, and that at least one of its events can be drawn."""
        routine, expressions = numbers.steering(self._model)
        tests = [expressions.decision(condition.children[0]) for condition in conditions]
        if task.weights and all(isinstance(weight, str) or weight == 0 for weight in task.weights):
            tests.append(f"({' or '.join(f'{w}(s)' if isinstance(w, str) else 'False' for w in task.weights)})")
        if not tests:
            return None
        with self._model.code.define(node, routine):
            self._model.code.write(conditions[0] if conditions else node, f"return {' and '.join(tests)}")
        return routine
