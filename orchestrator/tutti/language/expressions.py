"""Checks an expression's types, and writes it as Python."""

import math
import operator
from collections.abc import Callable

from lark import Token

from tutti.errors import did_you_mean
from tutti.language import calls, decisions, queries
from tutti.language.operands import Operands
from tutti.language.scope import Scope
from tutti.language.source import Node, Place
from tutti.language.value_types import ANY, BOOL, FLOAT, INT, NULL, NUMBERS, STRING, UNKNOWN, VOID, Type, Value, common
from tutti.language.words import seconds, unquote
from tutti_agents.program import MAX_INT, fold

_ORDERINGS = {"<": "less", "<=": "at_most", ">": "greater", ">=": "at_least"}
_FOLDS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_BODY = {"lat": "lat", "lon": "lon", "heading": "heading_deg"}


def _constant(number: float) -> Value:
    return Value(f"({number!r})" if number < 0 else repr(number), INT if isinstance(number, int) else FLOAT, number)


def _reply_path(node: Node) -> list[str] | None:
    """Of `reply.a.b`."""
    if node.data == "field" and (path := _reply_path(node.children[0])) is not None:
        return [*path, str(node.children[1])]
    return [] if node.data == "variable" and fold(node.children[0]) == "reply" else None


class Expressions(Operands):
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._model = scope.model
        self._source = scope.model.source
        self._text_of = scope.model.code.text
        self.reads: dict[str, str] = {}  # the variables and fields met so far: as written, and as Python

    def within(self, scope: Scope) -> "Expressions":
        return Expressions(scope)

    def value(self, node: Node) -> Value:
        value: Value = getattr(self, f"_{node.data}")(node, *node.children)
        return value

    def condition(self, node: Node) -> str:
        value = self.value(node)
        if value.type not in (BOOL, ANY):
            fix = f"compare it, as in `{self._source.quote(node)[:40]} <> 0`" if value.type in NUMBERS else None
            self._source.error(node, f"a condition must be true or false, and this is {value.type}", fix)
        return value.code

    def decision(self, node: Node) -> str:
        return decisions.watched(self, node)

    def numeric(self, node: Node) -> Value:
        return self._as_number(node, self.value(node))

    def converted(self, node: Node, target: Type, holder: str) -> str:
        return self.stored(node, self.value(node), target, holder)

    def stored(self, node: Place, value: Value, target: Type, holder: str) -> str:
        if common(value.type, target) is None:
            self._source.error(node, f"{holder} is {target}, and this is {value.type}")
        elif target.element == INT and value.type.element == FLOAT:
            self._source.warn(node, f"{holder} is {target}, so the fraction is dropped", "use `round(...)`, or a float")
        if target.of_set is not None and target.size is None and not self.check_member(node, value, target):
            members = "".join(f"{code}, " for code in target.of_set.members.values())
            return f"to_member({value.code}, {self._text_of(target.of_set.name)}, ({members}))"
        fits = value.type in (target, NULL) or (target == FLOAT and value.constant is not None)
        if target == ANY or (target.size is None and fits):
            return value.code
        if target.size is None:
            return f"to_{target.name}({value.code})"
        return f"to_array({value.code}, {target.size}, to_{target.name})"

    def check_member(self, place: Place, value: Value, kind: Type) -> bool:
        """Whether the value is known now, and so needs no test when the model runs."""
        known = value.constant if value.literal is None else value.literal
        if kind.of_set is not None and known not in (None, "", 0, *kind.of_set.members):
            members = [str(member) for member in kind.of_set.members]
            fix = did_you_mean(str(known), members) or f"it has {', '.join(members[:10])}"
            self._source.error(place, f"this is not in the set `{kind.of_set.name}`", fix)
        return known is not None

    def position(self, node: Node, array: Type) -> str:
        index = self.numeric(node)
        if array.size is not None and index.constant is not None and index.constant not in range(array.size):
            self._source.error(
                node, f"index {index.constant} is outside the array", f"it goes from 0 to {array.size - 1}"
            )
        return index.code

    def _as_number(self, place: Place, value: Value) -> Value:
        if value.type == ANY:
            return Value(f"number({value.code})", ANY)
        if value.type not in NUMBERS:
            self._source.error(place, f"a number is needed here, and this is {value.type}")
            return UNKNOWN
        return value

    def _read(self, node: Node, value: Value) -> Value:
        self.reads[self._source.quote(node)] = value.code
        return value

    # One method for each kind of node in the grammar.

    def _number(self, node: Node, digits: Token) -> Value:
        if not math.isfinite(float(digits)) or (digits.isdigit() and int(digits.lstrip("0") or 0) > MAX_INT):
            self._source.error(node, "this number is too large")
            return UNKNOWN
        return _constant(int(digits.lstrip("0") or 0) if digits.isdigit() else float(digits))

    def _duration(self, node: Node, duration: Token) -> Value:
        return _constant(min(seconds(duration), float(MAX_INT)))

    def _text(self, node: Node, quoted: Token) -> Value:
        return Value(self._text_of(unquote(quoted)), STRING, literal=unquote(quoted))

    def _true(self, node: Node) -> Value:
        return Value("True", BOOL)

    def _false(self, node: Node) -> Value:
        return Value("False", BOOL)

    def _null(self, node: Node) -> Value:
        return Value("None", NULL)

    def _parenthesised(self, node: Node, inner: Node) -> Value:
        return self.value(inner)

    def _variable(self, node: Node, name: Token) -> Value:
        if self.scope.find(name) is None and (known := self._model.event(name)):
            label = self._text_of(known.event.label)
            return self._read(node, Value(f"({label} if {label} in s.drawn else '')", STRING))
        if fold(name) != "reply":
            variable = self.scope.variable(name)
            return self._read(node, Value(variable.slot, variable.type, is_variable=True))
        if not self.scope.has_reply:
            self._source.error(name, "`reply` exists only in a handler", "copy what you need to a variable in `on ...`")
        return self._read(node, Value("s.reply", ANY))

    def _array(self, node: Node, *elements: Node) -> Value:
        values = [self.value(element) for element in elements]
        kind = self.common_type(node, values)
        if kind.size is not None:
            self._source.error(node, "an array cannot hold arrays")
        code = f"[{', '.join(value.code for value in values)}]"
        return Value(f"within_limit({code})" if kind in (STRING, ANY) else code, Type(kind.name, len(values)))

    def _index(self, node: Node, holder: Node, index: Node) -> Value:
        array = self.value(holder)
        if array.type == ANY:
            return Value(f"member({array.code}, {self.value(index).code})", ANY)
        if array.type.size is None:
            self._source.error(holder, f"only an array can be indexed, and this is {array.type}")
            return UNKNOWN
        position, code = self.position(index, array.type), self._model.code
        if code.has_params or position.startswith("number("):  # a design may give any value, and a reply true for 1
            return Value(f"element({array.code}, {position})", array.type.element)
        code.array_sizes.add(array.type.size)
        return Value(f"{array.code}[in{array.type.size}[{position}]]", array.type.element)

    def _field(self, node: Node, holder: Node, name: Token) -> Value:
        if holder.data == "variable" and fold(holder.children[0]) != "reply":
            return self._read(node, self._sent_field(holder.children[0], name))
        role = holder.children[0] if holder.data == "field" else None
        if role is not None and role.data == "variable" and self._model.roles.get(role.children[0]) is not None:
            return self._read(node, self._sent_field(holder.children[1], name, role.children[0]))
        known = len(self.reads)
        whole = self.value(holder)
        if whole.type != ANY:
            self._source.error(holder, f"only a reply and an event have fields, and this is {whole.type}")
        key = self._text_of(name)
        value = Value(f"s.reply.get({key})" if whole.code == "s.reply" else f"member({whole.code}, {key})", ANY)
        if (path := _reply_path(node)) is not None:
            self._model.code.reply_fields.setdefault(".".join(path), self._source.line_of(node))
        if holder.data not in ("variable", "field"):
            return value
        while len(self.reads) > known:  # a failure shows the field, and not all that holds it
            self.reads.popitem()
        return self._read(node, value)

    def _sent_field(self, owner: Token, name: Token, role: Token | None = None) -> Value:
        self.scope.uses.reads_events = self.scope.uses.varies = True
        known = self._model.event(owner)
        if known is None and fold(owner) != "body":
            self._model.events.unknown(owner, "only `reply`, `body` and events have fields", ("reply", "body"))
            return UNKNOWN
        fields = known.fields if known else dict.fromkeys(_BODY, FLOAT)
        field = name if name in fields else next((each for each in fields if fold(each) == fold(name)), None)
        if field is None:
            fix = did_you_mean(name, fields) or f"it has {', '.join(fields) or 'none'}"
            self._source.error(name, f"`{owner}` has no field `{name}`", fix)
            return UNKNOWN
        if known is None:
            body = "s.body" if role is None else f"s.bodies[{self._model.role(role)}]"
            return Value(f"{body}.{_BODY[field]}", FLOAT)
        label = known.event.label if role is None else self._model.acted_by(role, known.event).label
        self._model.code.read_events.setdefault(label, set()).add(str(field))
        return Value(f"(s.sent.get({self._text_of(label)}) or {{}}).get({self._text_of(field)})", fields[field])

    def _negative(self, node: Node, inner: Node) -> Value:
        value = self.numeric(inner)
        return Value(f"(-{value.code})", value.type) if value.constant is None else _constant(-value.constant)

    def _arithmetic(self, node: Node, left_node: Node, sign_node: Node, right_node: Node) -> Value:
        sign, left, right = str(sign_node.children[0]), self.value(left_node), self.value(right_node)
        if sign == "+" and STRING in (left.type, right.type):
            return Value(f"join({left.code}, {right.code})", STRING)
        if sign == "+" and ANY in (left.type, right.type):
            return Value(f"add({left.code}, {right.code})", ANY)
        left, right = self._as_number(left_node, left), self._as_number(right_node, right)
        if left.constant is not None and right.constant:
            folded = _FOLDS[sign](left.constant, right.constant)
            if abs(folded) <= MAX_INT:
                return _constant(folded)
        kind = FLOAT if sign == "/" else common(left.type, right.type) or ANY
        if sign == "*" and float not in (type(left.constant), type(right.constant)):
            return Value(f"multiply({left.code}, {right.code})", kind)
        return Value(f"({left.code} {sign} {right.code})", kind)

    def _comparison(self, node: Node, left_node: Node, sign_node: Node, right_node: Node) -> Value:
        return self.compared(node, self.value(left_node), self.value(right_node))

    def compared(self, node: Node, left: Value, right: Value) -> Value:
        left_node, sign_node, right_node = node.children
        sign, kind = str(sign_node.children[0]), common(left.type, right.type)
        if sign not in _ORDERINGS:
            self.check_member(right_node, right, left.type)
            self.check_member(left_node, left, right.type)
        if kind is None:
            self._source.error(node, f"{left.type} and {right.type} cannot be compared")
        elif sign in _ORDERINGS and (kind not in (*NUMBERS, STRING, ANY) or NULL in (left.type, right.type)):
            self._source.error(node, f"`{sign}` compares numbers or texts", "use `=` or `<>`")
        if sign in _ORDERINGS and (null := decisions.null_test(self._model.code, left, right)):
            return Value(f"(False if {null} else {left.code} {sign} {right.code})", BOOL)
        if sign in _ORDERINGS:
            return Value(f"{_ORDERINGS[sign]}({left.code}, {right.code})", BOOL)
        # Only `equal` tells true from 1, and neither is null or a text.
        plain = kind != ANY or any(each.code == "None" or each.literal is not None for each in (left, right))
        same = f"({left.code} == {right.code})" if plain else f"equal({left.code}, {right.code})"
        return Value(same if sign in ("=", "==") else f"(not {same})", BOOL)

    def _is_null(self, node: Node, inner: Node, negated: Token | None) -> Value:
        return Value(f"({self.value(inner).code} {'!=' if negated else '=='} None)", BOOL)

    def _select(self, node: Node, *clauses: Node) -> Value:
        return queries.select_value(self, node)

    def _all_rows(self, node: Node, *_: object) -> Value:
        self._source.error(node, "this has a meaning only in a `select`", "write `(select count(*) from ...)`")
        return UNKNOWN

    _distinct = _all_rows

    def _negation(self, node: Node, _: Token, inner: Node) -> Value:
        return Value(f"(not {self.condition(inner)})", BOOL)

    def _conjunction(self, node: Node, *parts: Node) -> Value:
        return Value(f"(True if {' and '.join(map(self.condition, parts))} else False)", BOOL)

    def _expression(self, node: Node, *parts: Node) -> Value:
        return Value(f"(True if {' or '.join(map(self.condition, parts))} else False)", BOOL)

    def _exclusion(self, node: Node, *parts: Node) -> Value:
        return Value(f"({' ^ '.join(f'(not not {self.condition(part)})' for part in parts)})", BOOL)

    def _call(self, node: Node, name: Token, *arguments: Node) -> Value:
        value = calls.call(self, node)
        if value.type == VOID:
            fix = "give it `returns(result: int)` or the like" if self._model.functions.get(name) else None
            self._source.error(node, f"`{name}` returns nothing", fix)
            return UNKNOWN
        return value

    def common_type(self, node: Node, values: list[Value]) -> Type:
        kind = NULL
        for value in values:
            if (wider := common(kind, value.type)) is None:
                self._source.error(node, f"these must be of one type, not {kind} and {value.type}")
                return ANY
            kind = wider
        return kind
