"""Writes a condition so that it also tells how each leaf came out, for the report of BRO constraints.

`tutti_agents.program.decisions` says how the outcomes make one integer. Neither that integer nor what `seen`
gives for it is ever false, so the code can note an outcome in the place of `True`, or under `not` of `False`.
"""

from tutti.language.code import Code
from tutti.language.effects import descendants
from tutti.language.operands import Operands
from tutti.language.source import Node
from tutti.language.value_types import NUMBERS, Value
from tutti_agents.program import MOST_DECISIONS, PER_LEAF, SIGNS, Decision, Logic

_JOINS = {"expression": "or", "conjunction": "and"}
_MOST_LEAVES = 10
_DIGITS = {sign: digit for digit, sign in enumerate(SIGNS, 1)}
_HOLDS_FOR = {"<": "<", "<=": "<=", "=": "=", ">=": "=>", ">": ">", "<>": "<>?"}  # by relation, the signs


def watched(expressions: Operands, node: Node) -> str:
    code, source = expressions.scope.model.code, expressions.scope.model.source
    joins = sum(len(each.children) - 1 for each in descendants(node) if each.data in _JOINS)
    if joins >= _MOST_LEAVES or len(code.decisions) >= MOST_DECISIONS:
        return expressions.condition(node)
    number, leaves = len(code.decisions), list[str]()
    code.decisions.append(Decision(0, "", "", ()))  # one inside it takes the next number
    total = f"d{number}"

    def write(part: Node) -> tuple[str, Logic]:
        if part.data == "parenthesised":
            return write(part.children[0])
        if part.data == "negation":
            inner, logic = write(part.children[1])
            return f"(not {inner})", ("not", logic)
        if part.data in _JOINS:
            written, logics = zip(*map(write, part.children), strict=True)
            return f"({f' {_JOINS[part.data]} '.join(written)})", (_JOINS[part.data], *logics)
        adding, weight = f"{total} := {total if leaves else number} +", MOST_DECISIONS * PER_LEAF ** len(leaves)
        leaves.append(source.quote(part))
        if part.data != "comparison":
            return _truth(adding, weight, expressions.condition(part)), ""
        left, right = expressions.value(part.children[0]), expressions.value(part.children[2])
        plain, sign = expressions.compared(part, left, right), str(part.children[1].children[0])
        sign = {"==": "=", "!=": "<>"}.get(sign, sign)
        # Two numbers that are both null are equal, though they have no order.
        if sign in ("=", "<>") and not (
            {left.type, right.type} <= set(NUMBERS) and {left.constant, right.constant} != {None}
        ):
            return _truth(adding, weight, plain.code), ""
        if null := null_test(code, left, right):
            noted = {
                each: f"{'not ' * (each not in _HOLDS_FOR[sign])}({adding} {_DIGITS[each] * weight})" for each in "<=>?"
            }
            tests = (f"{noted[each]} if {left.code} {each.replace('=', '==')} {right.code} else" for each in "<>=")
            return f"({noted['?']} if {null} else {' '.join(tests)} {noted['?']})", sign
        digits = [_DIGITS[each] for each in _HOLDS_FOR[sign]]
        holds = f"in {tuple(digits)}" if digits[1:] else f"== {digits[0]}"
        return f"(({adding} order({left.code}, {right.code}) * {weight}) // {weight} {holds})", sign

    written, logic = write(node)
    code.decisions[number] = Decision(source.line_of(node), source.quote(node), logic, tuple(leaves))
    return f"(not not seen[{total}] if {written} else not seen[{total}])"


def null_test(code: Code, *values: Value) -> str | None:
    """If they can only be numbers or null, and may be written again, they are compared with no call after this test."""
    if code.has_params or not all(each.type in NUMBERS and each.can_repeat for each in values):
        return None
    return " or ".join(f"{each.code} is None" for each in values if each.is_variable)


def _truth(adding: str, weight: int, condition: str) -> str:
    return f"(({adding} {_DIGITS['t'] * weight}) if {condition} else not ({adding} {_DIGITS['f'] * weight}))"
