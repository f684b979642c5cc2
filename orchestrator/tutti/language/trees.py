"""Compiles task trees: resolves their names, and gives each `@` to the operator that draws with it."""

from tutti.language import numbers
from tutti.language.probabilities import INTERRUPTION_CHANCE, OPTION_CHANCE, check_count, check_sum
from tutti.language.scope import Model
from tutti.language.source import Node
from tutti_agents.program import Number, Operator, Tree

_DRAWS = {
    "choice": Operator.CHOICE,
    "any_order": Operator.ANY_ORDER,
    "interleave": Operator.INTERLEAVE,
    "synchronise": Operator.INTERLEAVE,
}
_INTERRUPTIONS = {"disable": Operator.DISABLE, "suspend": Operator.SUSPEND}
_SEQUENCES = ("tree", "enabling")


class Trees:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._source = model.source

    def compile(self, node: Node) -> Tree | str:
        tree, stray = self._operand(node)
        self._refuse(stray)
        return tree

    def _refuse(self, probability: Node | None, fix: str | None = None) -> None:
        if probability is not None:
            fix = (
                fix
                or "put it right after an operand of `[]`, `|=|` or `|||`, after `A [> B` or `A |> B`, or inside `[A]`"
            )
            self._source.error(probability, "nothing is drawn with this `@`", fix)

    def _operand(self, node: Node) -> tuple[Tree | str, Node | None]:
        """The tree, and the `@` at its end that it has no use for."""
        kind, children = node.data, node.children
        if kind == "reference":
            return self._model.task(children[0]), None
        if kind == "weighted":
            return self.compile(children[0]), children[1]
        if kind == "bracketed":
            tree, probability = self._operand(children[0])
            if children[0].data in _SEQUENCES:
                self._refuse(probability, "move it after the `)`")
                return tree, None
            return tree, probability
        if kind in _SEQUENCES:
            last, probability = self._operand(children[-1])
            tree = Tree(Operator.SEQUENCE, (*map(self.compile, children[:-1]), last))
            self._model.sequences[id(tree)] = children
            return tree, probability
        return self._operator(node), None

    def _operator(self, node: Node) -> Tree:
        kind, children = node.data, node.children
        if kind in _DRAWS:
            operands, weights = zip(*(self._weighted(child, None) for child in children), strict=True)
            check_sum(self._source, node, weights)
            return Tree(_DRAWS[kind], operands, weights)
        if kind in _INTERRUPTIONS:
            main, stray = self._operand(children[0])
            self._refuse(stray, f"the probability goes last: `A {_INTERRUPTIONS[kind]} B @p`")
            other, chance = self._weighted(children[1], INTERRUPTION_CHANCE)
            self._warn_of_capture(children[1], _INTERRUPTIONS[kind], "A {} (B [] C) @p")
            return Tree(_INTERRUPTIONS[kind], (main, other), (chance,))
        if kind == "option":
            body, chance = self._weighted(children[0], OPTION_CHANCE)
            self._warn_of_capture(children[0], Operator.OPTION, "[(B [] C) @p]")
            return Tree(Operator.OPTION, (body,), (chance,))
        if kind == "forever":
            return Tree(Operator.FOREVER, (self.compile(children[0]),))
        least, most = (child and numbers.count(self._model, child) for child in children[1:])
        check_count(self._source, children[1], least, most)
        return Tree(Operator.REPEAT, (self.compile(children[0]),), (least, most))

    def _weighted(self, node: Node, default: float | None) -> tuple[Tree | str, Number | None]:
        tree, probability = self._operand(node)
        return tree, default if probability is None else numbers.probability(self._model, probability)

    def _warn_of_capture(self, operand: Node, operator: Operator, example: str) -> None:
        """In `a [> b [] c @0.2` the choice takes the 0.2, which is seldom what was meant."""
        last = operand
        while last.data in _DRAWS:
            others, last = last.children[:-1], last.children[-1]
            if last.data == "weighted" and not any(other.data == "weighted" for other in others):
                problem = f"this `@` belongs to the draw around it, not to `{operator}`"
                self._source.warn(last.children[1], problem, f"use brackets, as in `{example.format(operator)}`")
