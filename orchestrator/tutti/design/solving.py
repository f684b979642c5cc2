"""Finds values that satisfy conditions, with z3."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

from tutti.design.formulas import ARITHMETIC, CONSTANT, NAME, RELATIONS, Term
from tutti.errors import BadInput, needing

Kind = type[bool] | type[str] | Fraction  # a number is a multiple of its fraction, or any real if that is 0
_EFFORT = 2_000_000  # z3's own steps, so that the outcome does not depend on the machine


def solve(conditions: Sequence[Term], kinds: Mapping[str, Kind], wishes: Mapping[str, Any]) -> dict[str, Any] | None:
    """Grants as many wishes as it can, the first ones first. None if it finds no values."""
    with needing("design", "choosing values for conditions"):
        import z3

    context = z3.Context()  # a new one, or earlier calls would change the answer
    solver, unknowns = z3.Solver(ctx=context), dict[str, Any]()
    solver.set("rlimit", _EFFORT)
    for key, kind in kinds.items():
        if not isinstance(kind, Fraction):
            unknowns[key] = (z3.Bool if kind is bool else z3.String)(key, context)
        else:
            unknowns[key] = z3.Int(key, context) if kind else z3.Real(key, context)
            unknowns[key] = (
                z3.ToReal(unknowns[key]) * z3.RealVal(kind, context) if kind not in (0, 1) else unknowns[key]
            )

    def literal(value: Any) -> Any:
        makers = {
            bool: z3.BoolVal,
            str: z3.StringVal,
            int: z3.IntVal,
            float: lambda it, ctx: z3.RealVal(Fraction(repr(it)), ctx),
        }
        return makers[type(value)](value, context)

    def translate(term: Term) -> Any:
        if term.operator in (CONSTANT, NAME):
            return unknowns[term.value] if term.operator == NAME else literal(term.value)
        sign, parts = term.operator, [translate(part) for part in term.parts]
        if sign in ("/", "%"):
            solver.add(parts[1] != 0 if sign == "/" else parts[1] > 0)
            parts[0] = z3.ToReal(parts[0]) if sign == "/" and z3.is_int(parts[0]) else parts[0]
        if sign in ("min", "max"):
            return z3.If(parts[0] <= parts[1], *(parts if sign == "min" else parts[::-1]))
        special = {"and": z3.And, "or": z3.Or, "not": z3.Not, "abs": z3.Abs, "xor": lambda *all_: reduce(z3.Xor, all_)}
        return (special.get(sign) or RELATIONS.get(sign) or ARITHMETIC[sign])(*parts)

    for condition in conditions:
        try:
            solver.add(translate(condition))
        except (z3.Z3Exception, TypeError, KeyError):
            raise BadInput(f"`{condition}` mixes numbers, texts and truths, or takes `%` of a fraction") from None
    if solver.check() != z3.sat:
        return None
    model = solver.model()
    for key, value in wishes.items():
        solver.push()
        solver.add(unknowns[key] == literal(value))
        if solver.check() == z3.sat:
            model = solver.model()
        else:
            solver.pop()
    return {key: _plain(z3, model.eval(unknown, model_completion=True)) for key, unknown in unknowns.items()}


def _plain(z3: Any, value: Any) -> Any:
    if z3.is_bool(value):
        return z3.is_true(value)
    if z3.is_string_value(value):
        return value.as_string()
    if z3.is_int_value(value):
        return value.as_long()
    return float((value.approx(15) if z3.is_algebraic_value(value) else value).as_fraction())
