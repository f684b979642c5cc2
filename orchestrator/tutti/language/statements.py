"""Checks statements, and writes them as Python."""

from lark import Token

from tutti.language import calls, procedural, queries
from tutti.language.expressions import Expressions
from tutti.language.scope import Scope, Variable
from tutti.language.settings import period_s
from tutti.language.source import Node
from tutti.language.value_types import ANY, STRING, first_value
from tutti_agents.program import Assertion, Property

_SHOWN_READS = 12


class Statements:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._source = scope.model.source
        self._code = scope.model.code
        self._expressions = Expressions(scope)

    def write(self, node: Node) -> None:
        getattr(self, f"_{node.data}")(node, *node.children)

    def initialise(self, name: Token, variable: Variable, value: Node | None) -> None:
        self._code.write(name, f"{variable.slot} = {first_value(variable.type)}")
        if value is not None:
            self._code.write(
                value, f"{variable.slot} = {self._expressions.converted(value, variable.type, f'`{name}`')}"
            )

    def assertion(self, kind: Property, condition: Node, message: Node | None = None) -> None:
        self._scope.uses.varies = True
        expressions = Expressions(self._scope)
        with self._code.suite(condition, f"if {expressions.condition(condition)}"):
            self._code.write(condition, "s.held += 1")
        reads = dict(list(expressions.reads.items())[:_SHOWN_READS])
        text = "None" if message is None else self._expressions.value(message).code
        values = "".join(f"{code}, " for code in reads.values())
        with self._code.suite(condition, "else"):
            self._code.write(condition, f"s.broke({len(self._code.assertions)}, {text}, ({values}))")
        line = self._source.line_of(condition)
        self._code.assertions.append(Assertion(kind, line, self._source.quote(condition), tuple(reads)))

    def _nested(self, node: Node, header: str, body: Node, *, looping: bool = False) -> None:
        with self._code.suite(node, header), self._scope.block():
            if looping:
                self._code.burn(node)
            self.write(body)

    # One method for each kind of node in the grammar.

    def _block(self, node: Node, *statements: Node) -> None:
        with self._scope.block():
            for statement in statements:
                self.write(statement)

    _body = _block

    def _variables(self, node: Node, group: Node, value: Node | None) -> None:
        for name, kind in self._scope.model.typed_names(group):
            self.initialise(name, self._scope.declare(name, kind), value)

    def _init(self, node: Node, *assignments: Node) -> None:
        for assignment in assignments:
            self.write(assignment)

    def _assignment(self, node: Node, name: Token, index: Node | None, value: Node) -> None:
        variable = self._scope.variable(name)
        target, kind, holder = variable.slot, variable.type, f"`{name}`"
        if index is not None:
            if kind.size is None and kind != ANY:
                self._source.error(name, f"only an array can be indexed, and this is {kind}")
            place, kind, holder = self._expressions.position(index, kind), kind.element, f"an element of `{name}`"
            if kind == STRING:
                text = self._expressions.converted(value, kind, holder)
                return self._code.write(node, f"store_text({text}, {target}, {place})")
            target = f"{target}[position({target}, {place})]"
        return self._code.write(node, f"{target} = {self._expressions.converted(value, kind, holder)}")

    def _evaluate(self, node: Node, call: Node) -> None:
        self._code.write(node, calls.call(self._expressions, call).code)

    def _if(self, node: Node, condition: Node, then: Node, otherwise: Node | None) -> None:
        self._nested(condition, f"if {self._expressions.decision(condition)}", then)
        while otherwise is not None and otherwise.data == "if":
            condition, then, otherwise = otherwise.children
            self._nested(condition, f"elif {self._expressions.decision(condition)}", then)
        if otherwise is not None:
            self._nested(otherwise, "else", otherwise)

    def _while(self, node: Node, condition: Node, body: Node) -> None:
        self._nested(node, f"while {self._expressions.condition(condition)}", body, looping=True)

    def _do(self, node: Node, body: Node, condition: Node) -> None:
        with self._code.suite(node, "while True"):
            self._code.burn(node)
            with self._scope.block():
                self.write(body)
            self._code.write(condition, f"if not {self._expressions.condition(condition)}: break")

    def _invar(self, node: Node, *conditions: Node) -> None:
        for condition in conditions:
            self.assertion(Property.INVARIANT, condition)

    def _wait(self, node: Node, duration: Node) -> None:
        length = procedural.length_s(self._expressions, duration)
        self._code.write(node, procedural.request(self._scope, node, "`wait`", f"Wait({length.code})"))

    def _perform(self, node: Node, name: Token) -> None:
        self._scope.model.performed.add(task := self._scope.model.task(name))
        self._code.write(node, procedural.request(self._scope, node, "`perform`", f"Perform({self._code.text(task)})"))

    def _send(self, node: Node, named: Node, period: Node | None) -> None:
        model, (role, name) = self._scope.model, named.children
        if (known := model.event(name)) is None:
            return model.unknown_event(name)
        number = model.answers.setdefault(model.acted_by(role, known.event), len(model.answers))
        least_s, most_s = (0.0, 0.0) if period is None else period_s(model, period)
        self._scope.uses.varies = True
        self._scope.uses.calls.update(filter(None, [known.event.arguments]))
        return self._code.write(node, f"s.answer({number}, {least_s!r}, {most_s!r})")

    def _create(self, node: Node, *_: object) -> None:
        for line in queries.statement(self._expressions, node):
            self._code.write(node, line)

    _drop = _insert = _update = _delete = _select_into = _create

    def _expect(self, node: Node, condition: Node, message: Node | None) -> None:
        self.assertion(Property.EXPECTATION, condition, message)
