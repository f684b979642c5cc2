"""Writes a condition so that it also tells how each leaf came out, for the report of BRO constraints."""

from tutti.language.effects import descendants
from tutti.language.operands import Operands
from tutti.language.source import Node
from tutti.language.value_types import NUMBERS
from tutti_agents.program import HOLDS, Decision, Logic

_JOINS = {"expression": "or", "conjunction": "and"}
_MOST_LEAVES = 10
_MOST_DECISIONS = 500


def watched(expressions: Operands, node: Node) -> str:
    code, source = expressions.scope.model.code, expressions.scope.model.source
    joins = sum(len(each.children) - 1 for each in descendants(node) if each.data in _JOINS)
    if joins >= _MOST_LEAVES or len(code.decisions) >= _MOST_DECISIONS:
        return expressions.condition(node)
    number, leaves = len(code.decisions), list[str]()
    code.decisions.append(Decision(0, "", "", ()))  # one inside it takes the next number

    def write(part: Node) -> tuple[str, Logic]:
        if part.data == "parenthesised":
            return write(part.children[0])
        if part.data == "negation":
            inner, logic = write(part.children[1])
            return f"(not {inner})", ("not", logic)
        if part.data in _JOINS:
            written, logics = zip(*map(write, part.children), strict=True)
            return f"({f' {_JOINS[part.data]} '.join(written)})", (_JOINS[part.data], *logics)
        leaves.append(source.quote(part))
        noting = f"d{number}, {len(leaves) - 1}"
        if part.data != "comparison":
            return f"note_truth({noting}, {expressions.condition(part)})", ""
        left, right = expressions.value(part.children[0]), expressions.value(part.children[2])
        plain, sign = expressions.compared(part, left, right), str(part.children[1].children[0])
        sign = {"==": "=", "!=": "<>"}.get(sign, sign)
        # Two numbers that are both null are equal, though they have no order.
        if sign in ("=", "<>") and not (
            {left.type, right.type} <= set(NUMBERS) and {left.constant, right.constant} != {None}
        ):
            return f"note_truth({noting}, {plain.code})", ""
        return f"(note_order({noting}, {left.code}, {right.code}) in {HOLDS[sign]})", sign

    written, logic = write(node)
    code.decisions[number] = Decision(source.line_of(node), source.quote(node), logic, tuple(leaves))
    return f"decided(d{number} := [{number}], {written})"
