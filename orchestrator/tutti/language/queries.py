"""Compiles the statements on tables to SQL. Names become numbers, and all that is not a column becomes a parameter."""

from collections.abc import Iterable, Mapping

from lark import Token

from tutti.errors import did_you_mean
from tutti.language.effects import descendants
from tutti.language.operands import Operands
from tutti.language.scope import KnownTable, Model
from tutti.language.source import Node
from tutti.language.value_types import ANY, FLOAT, INT, STRING, UNKNOWN, Type, Value
from tutti.language.words import unquote
from tutti_agents.program import EVERYONE, RECEIVED, SENT, TRACE, TRACE_COLUMNS, Query, Verb, fold

LoadedTable = tuple[tuple[str, ...], tuple[tuple[object, ...], ...]]  # the columns' names, and the rows

MAX_COLUMNS = 200
_AGGREGATES = ("count", "sum", "avg", "min", "max")
_FUNCTIONS = {"abs": (1,), "round": (1, 2), "distance": (4,), "bearing": (4,), "count": (1,), "sum": (1,), "avg": (1,)}
_TRUTHS = ("comparison", "is_null", "negation", "conjunction", "expression")
_TRACE_TYPES = dict(zip(TRACE_COLUMNS, (INT, FLOAT, STRING, STRING, STRING, STRING), strict=True))


def declare_tables(model: Model, declarations: Iterable[Node], loaded: Mapping[str, LoadedTable]) -> None:
    """A table has every column that a `create` names or, if it is never created, that an `insert` does."""
    model.tables.declare(Token("NAME", "trace"), KnownTable(TRACE, _TRACE_TYPES, False))
    for title, (columns, rows) in loaded.items():
        known = KnownTable(len(model.tables), dict.fromkeys(map(fold, columns), ANY), False, rows)
        model.tables.declare(Token("NAME", title), known)
    nodes = [node for declaration in declarations for node in descendants(declaration)]
    for node in sorted((n for n in nodes if n.data in ("create", "insert")), key=lambda node: node.data):
        name, created = node.children[0], node.data == "create"
        if (table := model.tables.get(name)) is None:
            model.tables.declare(name, table := KnownTable(len(model.tables), {}, created))
        if table.number == TRACE or table.rows is not None or table.created != created:
            continue
        listed = node.children[1].children if node.children[1] else ()
        for column, kind in (each.children for each in node.children[1:]) if created else ((n, None) for n in listed):
            table.columns.setdefault(fold(column), model.named_type(kind) if kind else ANY)
        if len(table.columns) > MAX_COLUMNS:
            model.source.error(name, f"a table has at most {MAX_COLUMNS} columns")


def select_value(expressions: Operands, node: Node) -> Value:
    source, results = expressions.scope.model.source, node.children[0].children
    if len(results) > 1 or node.children[1] or node.children[-1]:
        source.error(node, "a `select` that is used as a value gives one column, and has no `into`")
    code, kinds = _Statement(expressions, node.children[2]).select(node)
    return Value(f"{code}[0]", kinds[0]) if code else UNKNOWN


def statement(expressions: Operands, node: Node) -> list[str]:
    """As lines of Python."""
    if node.data != "select_into":
        return [_Statement(expressions, node.children[0]).change(node)]
    source, select = expressions.scope.model.source, node.children[0]
    code, kinds = _Statement(expressions, select.children[2]).select(select)
    into = select.children[1] or select.children[-1]
    names = into.children[0].children if into else []
    if len(names) != len(kinds):
        source.error(
            into or select, "this `select` needs one variable for each result", "write `select a, b into x, y from ...`"
        )
    lines = [f"row = {code or None}"]
    for position, (name, kind) in enumerate(zip(names, kinds, strict=False)):
        variable = expressions.scope.variable(name)
        lines.append(
            f"{variable.slot} = {expressions.stored(name, Value(f'row[{position}]', kind), variable.type, f'`{name}`')}"
        )
    return lines


class _Statement:
    def __init__(self, expressions: Operands, name: Token) -> None:
        self._expressions = expressions
        self._model = expressions.scope.model
        self._source = self._model.source
        self._name = name
        self._table = self._model.tables.get(name)
        self._columns = list(self._table.columns) if self._table else []
        self._values: list[str] = []
        self._stores: list[tuple[int, int]] = []
        self._copies: list[tuple[int | None, int]] = []
        self._aggregates = False  # whether one may stand where the statement has got to
        expressions.scope.uses.varies = True
        if self._table is None:
            self._model.tables.unknown(name, "create it or insert into it, or load it in the suite's [tables]")
        elif self._table.number == TRACE:
            expressions.scope.uses.reads_events = True

    def select(self, node: Node) -> tuple[str, list[Type]]:
        results, _, _, where, order, limit, _ = node.children
        if self._table is None:
            return "", [ANY] * len(results.children)
        self._aggregates = True
        columns = ", ".join(map(self._sql, results.children))
        totals = self._has_aggregate(results)
        self._aggregates = False
        keys = (
            [(self._sql(each.children[0]), (each.children[1] or "asc").upper()) for each in order.children]
            if order
            else []
        )
        # Rows that tie keep the order of their insertion, reversed if the first key is.
        ordering = ", ".join(f"{key} {way}" for key, way in (*keys, ("n", keys[0][1] if keys else "ASC")))
        rows = f"FROM t{self._table.number} {self._where(where)}"
        most = self._parameter(f"times({self._expressions.numeric(limit.children[0]).code})") if limit else None
        if not totals:
            sql = f"SELECT {columns} {rows} ORDER BY {ordering} LIMIT {f'min({most}, 1)' if most else 1}"
        elif most:  # a total over the first so many rows, which is what someone who writes both must mean
            sql = f"SELECT {columns} FROM (SELECT * {rows} ORDER BY {ordering} LIMIT {most})"
        else:
            sql = f"SELECT {columns} {rows} {f'ORDER BY {ordering}' * bool(keys)}"
        gives = tuple(map(self._source_column, results.children))
        return self._finish(Verb.SELECT, sql, gives), list(map(self._type, results.children))

    def change(self, node: Node) -> str:
        if self._table is None:
            return "pass"
        verb, table = Verb(node.data), f"t{self._table.number}"
        if self._table.number == TRACE:
            self._source.error(self._name, "`trace` is the built-in table, and can only be read", "choose another name")
        elif self._table.rows is not None:
            self._source.error(
                self._name, f"`{self._name}` comes from the suite, and can only be read", "choose another name"
            )
        if verb is Verb.CREATE:
            return self._finish(verb, "")
        if verb is Verb.INSERT:
            return self._finish(verb, self._insert(node, table))
        if verb is Verb.UPDATE:
            changes = ", ".join(" = ".join(self._store(*change.children)) for change in node.children[1].children)
            return self._finish(verb, f"UPDATE {table} SET {changes} {self._where(node.children[2])}")
        return self._finish(
            verb, f"DELETE FROM {table} {self._where(node.children[1] if verb is Verb.DELETE else None)}"
        )

    def _finish(self, verb: Verb, sql: str, gives: tuple[int | None, ...] = ()) -> str:
        assert self._table is not None
        queries = self._model.code.queries
        queries.append(Query(verb, self._table.number, sql, tuple(self._stores), gives, tuple(self._copies)))
        return f"s.query({', '.join((str(len(queries) - 1), *self._values))})"

    def _insert(self, node: Node, table: str) -> str:
        name, listed, values = node.children
        names = listed.children if listed else [name.update(value=column) for column in self._columns]
        if len(names) != len(values.children):
            problem = f"the columns are {len(names)}, and the values {len(values.children)}"
            self._source.error(
                values, problem, "give a value for each" if listed else f"name the columns: `insert into {name}(a, b)`"
            )
        if len(set(map(fold, names))) < len(names):
            self._source.error(listed, "a column is named twice here", "keep one")
        pairs = [self._store(*pair, sees_row=False) for pair in zip(names, values.children, strict=False)]
        columns, parameters = (", ".join(pair[part] for pair in pairs) for part in range(2))
        return f"INSERT INTO {table} (owner, {columns}, n) VALUES (?1, {parameters}, ?{len(self._values) + 2})"

    def _store(self, name: Token, value: Node, *, sees_row: bool = True) -> tuple[str, str]:
        assert self._table is not None
        if fold(name) not in self._columns:
            self._unknown_column(name)
            return "n", "0"
        column = self._columns.index(fold(name))
        if sees_row and self._reads_row(value):
            self._copies.append((self._source_column(value), column))
            return f"c{column}", self._sql(value)
        self._stores.append((len(self._values), column))
        return f"c{column}", self._parameter(
            self._expressions.converted(value, self._table.columns[fold(name)], f"`{name}`")
        )

    def _unknown_column(self, name: Token) -> None:
        fix = did_you_mean(name, self._columns) or f"it has {', '.join(self._columns[:12])}"
        self._source.error(name, f"table `{self._name}` has no column `{name}`", fix)

    def _where(self, clause: Node | None) -> str:
        shared = self._table is not None and self._table.rows is not None
        return f"WHERE owner = {f'min(?1, {EVERYONE})' if shared else '?1'}" + (
            f" AND {self._sql(clause.children[0])}" if clause else ""
        )

    def _parameter(self, code: str) -> str:
        self._values.append(code)
        return f"?{len(self._values) + 1}"

    def _column(self, node: Node) -> int | None:
        is_column = node.data == "variable" and fold(node.children[0]) in self._columns
        return self._columns.index(fold(node.children[0])) if is_column else None

    def _is_aggregate(self, node: Node) -> bool:
        one_argument = node.data == "call" and len(node.children) == 2
        return node.data in ("all_rows", "distinct") or (one_argument and fold(node.children[0]) in _AGGREGATES)

    def _inside(self, node: Node) -> list[Node]:
        """A `select` within is a query of its own, and the name before a `.` is no column."""
        return [] if node.data in ("select", "field") else [c for c in node.children if isinstance(c, Node)]

    def _has_aggregate(self, node: Node) -> bool:
        return self._is_aggregate(node) or any(map(self._has_aggregate, self._inside(node)))

    def _reads_row(self, node: Node) -> bool:
        return (
            self._column(node) is not None or self._is_aggregate(node) or any(map(self._reads_row, self._inside(node)))
        )

    def _source_column(self, node: Node) -> int | None:
        if node.data in _TRUTHS:
            return Query.TRUTH
        picks = node.data == "parenthesised" or (self._is_aggregate(node) and fold(node.children[0]) in ("min", "max"))
        return self._source_column(node.children[-1]) if picks else self._column(node)

    def _type(self, node: Node) -> Type:
        assert self._table is not None
        if self._is_aggregate(node) and fold(node.children[0]) == "count":
            return INT
        return STRING if node.data == "text" or self._declared(node) == STRING else ANY

    def _declared(self, node: Node) -> Type | None:
        column = self._column(node)
        return None if column is None or self._table is None else self._table.columns[self._columns[column]]

    def _sql(self, node: Node) -> str:
        kind, children = node.data, node.children
        if (column := self._column(node)) is not None:
            return f"c{column}"
        if not self._reads_row(node):
            return self._outside(node)
        if kind in ("conjunction", "expression"):
            return f"({(' AND ' if kind == 'conjunction' else ' OR ').join(map(self._sql, children))})"
        if kind in ("parenthesised", "negative", "negation"):
            return {"parenthesised": "{}", "negative": "(- {})", "negation": "(NOT coalesce({}, 0))"}[kind].format(
                self._sql(children[-1])
            )
        if kind == "is_null":
            return f"({self._sql(children[0])} IS {'NOT ' * bool(children[1])}NULL)"
        if kind in ("comparison", "arithmetic"):
            return self._binary(*children)
        if kind in ("call", "all_rows", "distinct"):
            return self._function(node)
        self._source.error(node, "this cannot be worked out from a column", "select the column into a variable first")
        return "NULL"

    def _outside(self, node: Node) -> str:
        name = node.children[0] if node.data == "variable" else None
        if name is not None and not (self._expressions.scope.find(name) or self._model.event(name)):
            self._unknown_column(name)
            return "NULL"
        return self._parameter(self._expressions.value(node).code)

    def _binary(self, left_node: Node, sign_node: Node, right_node: Node) -> str:
        sign, left, right = str(sign_node.children[0]), self._sql(left_node), self._sql(right_node)
        for column, other in ((left_node, right_node), (right_node, left_node)):
            self._check_direction(column, other)
        if sign == "+":  # as in the rest of TTT, it joins texts
            return f"plus({left}, {right})"
        if sign in ("=", "==", "<>", "!="):
            return f"({left} {'IS' if sign in ('=', '==') else 'IS NOT'} {right})"
        if sign in ("<", "<=", ">", ">="):
            return f"coalesce({left} {sign} {right}, 0)"
        return f"({'1.0 * ' * (sign == '/')}{left} {sign} {right})"

    def _check_direction(self, column: Node, other: Node) -> None:
        is_trace = self._table is not None and self._table.number == TRACE
        is_direction = is_trace and self._column(column) == TRACE_COLUMNS.index("direction")
        if is_direction and other.data == "text" and unquote(other.children[0]) not in (SENT, RECEIVED):
            self._source.error(other, "this is never a direction", f"events are '{SENT}', and outputs '{RECEIVED}'")

    def _function(self, node: Node) -> str:
        name, arguments = fold(node.children[0]), node.children[1:]
        aggregate, allowed = self._is_aggregate(node), self._aggregates
        if aggregate and not allowed:
            self._source.error(node, f"`{name}` over rows can only be selected", "give it a `(select ...)` of its own")
        fits = len(arguments) in _FUNCTIONS.get(name, range(1, 100) if name in ("min", "max") else ())
        if not (name == "count" if node.data == "all_rows" else fits and (node.data == "call" or name in _AGGREGATES)):
            known = ", ".join(dict.fromkeys((*_AGGREGATES, *_FUNCTIONS)))
            self._source.error(node, f"`{name}` cannot be applied to columns like this", f"a query has {known}")
            return "NULL"
        self._aggregates = allowed and not aggregate
        inner = ", ".join(map(self._sql, arguments)) or "*"
        self._aggregates = allowed
        return f"{name}({'DISTINCT ' * (node.data == 'distinct')}{inner})"
