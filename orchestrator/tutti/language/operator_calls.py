"""Compiles `choice(...)`, `deact(...)` and the other operators as functions to the trees that they stand for."""

from tutti.language import procedural
from tutti.language.effects import OPERATORS
from tutti.language.operands import Operands
from tutti.language.probabilities import INTERRUPTION_CHANCE, OPTION_CHANCE, check_count, check_sum
from tutti.language.source import Node
from tutti.language.value_types import ANY, NULL, STRING, Value, common
from tutti_agents.program import Number, Operator, Routine, Tree, fold

DRAWS = {"choice": Operator.CHOICE, "concur": Operator.INTERLEAVE, "indepen": Operator.ANY_ORDER}
INTERRUPTIONS = {"deact": Operator.DISABLE, "suspend": Operator.SUSPEND}
_PAIRS = "with any number of `, condition, p` at the end"
_USAGE = {
    **{name: f"`{name}(A, B, p)` or `{name}([A, B, C], [p1, p2, p3])`, {_PAIRS}" for name in DRAWS},
    **{name: f"`{name}(A, B, p)`, {_PAIRS}" for name in INTERRUPTIONS},
    "option": f"`option(A, p)`, {_PAIRS}",
    "enabling": "`enabling(A, B)`",
    "iteration": "`iteration(A)`, `iteration(A, n)` or `iteration(A, m, n)`",
}


def compile_call(expressions: Operands, node: Node) -> Value:
    scope, site = expressions.scope, _Site(expressions)
    with scope.without_yielding():
        tree = site.tree(node)
    assert isinstance(tree, Tree)
    scope.uses.varies = True
    scope.model.code.sites.append(tree)
    code = f"Operate({len(scope.model.code.sites) - 1}, ({''.join(f'lambda: {part}, ' for part in site.parts)}))"
    if site.names_tasks:
        procedural.require_time(scope, node, "an operator with `task(...)` in it")
    code = f"(yield {code})" if scope.yields else f"at_once(s, ask({code}))"
    # A silent step gives '', or null among numbers.
    return Value(f"otherwise({code}, '')" if site.type in (STRING, ANY) else code, site.type)


class _Site:
    """An operator call, with those inside it."""

    def __init__(self, expressions: Operands) -> None:
        self._expressions = expressions
        self._model = expressions.scope.model
        self.parts: list[str] = []  # expressions that the tree's routines will ask the caller for
        self.type = NULL
        self.names_tasks = False

    def tree(self, node: Node) -> Tree | str:
        while node.data == "parenthesised":
            node = node.children[0]
        name = fold(node.children[0]) if node.data == "call" and not self._model.functions.get(node.children[0]) else ""
        arguments = node.children[1:]
        if name == "task" and len(arguments) == 1 and arguments[0].data == "variable":
            self.names_tasks, self.type = True, common(self.type, STRING) or ANY
            return self._model.task(arguments[0].children[0])
        if name not in OPERATORS:
            value = self._expressions.value(node)
            self.type = common(self.type, value.type) or ANY
            return Tree(
                Operator.VALUE,
                (),
                (self._routine(node, value.code, value.literal is not None),),
                self._model.source.quote(node),
            )
        if (tree := self._operator(node, name, arguments)) is None:
            self._model.source.error(node, f"these arguments do not fit `{name}`", f"write {_USAGE[name]}")
            self.type = ANY
        return tree or Tree(Operator.VALUE, (), (self._routine(node, "None", True),))

    def _operator(self, node: Node, name: str, arguments: list[Node]) -> Tree | None:
        if name in DRAWS and arguments and arguments[0].data == "array":
            return self._listed_draw(node, DRAWS[name], arguments[0].children, arguments[1:])
        if name == "enabling" and len(arguments) >= 2:
            tree = Tree(Operator.SEQUENCE, tuple(map(self.tree, arguments)))
            self._model.sequences[id(tree)] = arguments
            return tree
        if name == "iteration" and 1 <= len(arguments) <= 3:
            return self._iteration(self.tree(arguments[0]), arguments[1:])
        count = 1 if name == "option" else 2
        rest = arguments[count:]
        if name in ("enabling", "iteration") or len(arguments) < count or (rest and len(rest) % 2 == 0):
            return None
        operands = tuple(map(self.tree, arguments[:count]))
        chance = self._chance(node, rest[::2], rest[1::2]) if rest else None
        if name in DRAWS:
            return Tree(DRAWS[name], operands, (chance, None))
        default = OPTION_CHANCE if name == "option" else INTERRUPTION_CHANCE
        return Tree(INTERRUPTIONS.get(name, Operator.OPTION), operands, (default if chance is None else chance,))

    def _listed_draw(self, node: Node, operator: Operator, operands: list[Node], rest: list[Node]) -> Tree | None:
        rows, conditions = rest[::2], rest[1::2]
        if (rest and len(rest) % 2 == 0) or any(r.data != "array" or len(r.children) != len(operands) for r in rows):
            return None
        columns = [[row.children[position] for row in rows] for position in range(len(operands))]
        weights = tuple(
            None if all(each.data == "null" for each in column) else self._chance(node, column, conditions)
            for column in columns
        )
        check_sum(self._model.source, node, weights)
        return Tree(operator, tuple(map(self.tree, operands)), weights)

    def _iteration(self, body: Tree | str, counts: list[Node]) -> Tree:
        if not counts:
            return Tree(Operator.FOREVER, (body,))
        numbers: list[Number | None] = []
        for count in counts:
            value = self._expressions.numeric(count)
            known = value.constant is not None
            numbers.append(value.constant if known else self._routine(count, f"times({value.code})", False))
        least, most = (*numbers, None)[:2]
        check_count(self._model.source, counts[0], least, most)
        return Tree(Operator.REPEAT, (body,), (least, most))

    def _chance(self, node: Node, amounts: list[Node], conditions: list[Node]) -> Number:
        default, *others = (procedural.chance(self._expressions, amount) for amount in amounts)
        if default.constant is not None and not others:
            return default.constant
        cases = [(self._expressions.decision(c), p.code) for c, p in zip(conditions, others, strict=True)]
        return self._routine(node, procedural.first_true(default.code, cases), False)

    def _routine(self, node: Node, code: str, is_constant: bool) -> Routine:
        if not is_constant:
            self.parts.append(code)
            code = f"s.parts[{len(self.parts) - 1}]()"
        return self._model.code.define_later(node, code)
