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

    problem = _Problem(z3, kinds)
    solver, unknowns = problem.solver, problem.unknowns
    for condition in conditions:
        try:
            solver.add(problem.translate(condition))
        except (z3.Z3Exception, TypeError, KeyError):
            raise BadInput(f"`{condition}` mixes numbers, texts and truths, or takes `%` of a fraction") from None
    if solver.check() != z3.sat:
        return None
    model = solver.model()
    for key, value in wishes.items():
        solver.push()
        solver.add(unknowns[key] == problem.literal(value))
        if solver.check() == z3.sat:
            model = solver.model()
        else:
            solver.pop()
    return {key: _plain(z3, model.eval(unknown, model_completion=True)) for key, unknown in unknowns.items()}


class _Problem:
    """Its context takes 17 MB that Python's collector cannot see, so nothing here may be part of a cycle."""

    def __init__(self, z3: Any, kinds: Mapping[str, Kind]) -> None:
        self._z3, self._context = z3, z3.Context()  # a new one, or earlier calls would change the answer
        self.solver = z3.Solver(ctx=self._context)
        self.solver.set("rlimit", _EFFORT)
        self.unknowns = {key: self._unknown(key, kind) for key, kind in kinds.items()}

    def _unknown(self, key: str, kind: Kind) -> Any:
        z3, context = self._z3, self._context
        if not isinstance(kind, Fraction):
            return (z3.Bool if kind is bool else z3.String)(key, context)
        unknown = z3.Int(key, context) if kind else z3.Real(key, context)
        return unknown if kind in (0, 1) else z3.ToReal(unknown) * z3.RealVal(kind, context)

    def literal(self, value: Any) -> Any:
        z3 = self._z3
        if isinstance(value, float):
            return z3.RealVal(Fraction(repr(value)), self._context)
        return {bool: z3.BoolVal, str: z3.StringVal, int: z3.IntVal}[type(value)](value, self._context)

    def translate(self, term: Term) -> Any:
        if term.operator in (CONSTANT, NAME):
            return self.unknowns[term.value] if term.operator == NAME else self.literal(term.value)
        z3, sign, parts = self._z3, term.operator, [self.translate(part) for part in term.parts]
        if sign in ("/", "%"):
            self.solver.add(parts[1] != 0 if sign == "/" else parts[1] > 0)
            parts[0] = z3.ToReal(parts[0]) if sign == "/" and z3.is_int(parts[0]) else parts[0]
        if sign in ("min", "max"):
            return z3.If(parts[0] <= parts[1], *(parts if sign == "min" else parts[::-1]))
        special = {"and": z3.And, "or": z3.Or, "not": z3.Not, "abs": z3.Abs, "xor": lambda *all_: reduce(z3.Xor, all_)}
        return (special.get(sign) or RELATIONS.get(sign) or ARITHMETIC[sign])(*parts)


def _plain(z3: Any, value: Any) -> Any:
    if z3.is_bool(value):
        return z3.is_true(value)
    if z3.is_string_value(value):
        return value.as_string()
    if z3.is_int_value(value):
        return value.as_long()
    return float((value.approx(15) if z3.is_algebraic_value(value) else value).as_fraction())
