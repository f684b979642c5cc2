"""A design's variables together, with the constraints among them and the result that is expected."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from tutti.design.cases import Case
from tutti.design.domains import Part, nested, read_domains
from tutti.design.formulas import Term, constant, formula, joined, name
from tutti.design.solving import Kind, solve
from tutti.errors import BadInput, did_you_mean

Expected = str | Mapping[str, str] | None


class Variables:
    def __init__(self, variables: Mapping[str, Any], constraints: Sequence[str], expected: Expected) -> None:
        self.domains = read_domains(variables)
        self.constraints = {text: self.read(text) for text in constraints}
        results = {"": expected} if isinstance(expected, str) else expected or {}
        self.results = {key: self.read(text, "valid") for key, text in results.items()}

    def read(self, text: str, *also: str) -> Term:
        term = formula(text)
        for unknown in (each for each in term.names() if each not in self.domains and each not in also):
            fix = did_you_mean(unknown, self.domains) or "put a text in quotes"
            raise BadInput(f"`{text}` names `{unknown}`, which is not a variable; {fix}")
        return term

    def settle(self, parts: Mapping[str, Part], conditions: Sequence[Term]) -> dict[str, Any] | None:
        """Values from these parts that meet the conditions. Those on an invalid value do not count."""
        values = {key: part.value for key, part in parts.items()}
        conditions = [each for each in conditions if all(parts[key].valid for key in each.names())]
        if all(_holds(each, values) for each in conditions):
            return values
        named = {key: parts[key] for each in conditions for key in each.names()}
        if not any(part.members for part in named.values()):
            return None
        kinds: dict[str, Kind] = {}
        for key, part in named.items():
            step = self.domains[key].step
            kinds[key] = step if step is not None else bool if isinstance(part.value, bool) else str
        within = [part.members or joined("=", name(key), constant(part.value)) for key, part in named.items()]
        found = solve([*within, *conditions], kinds, {key: part.value for key, part in named.items()})
        return found and values | found

    def case(self, title: str, values: dict[str, Any], *, valid: bool) -> Case:
        results: dict[str, Any] = dict.fromkeys(self.results)
        for key, term in self.results.items():
            with suppress(TypeError, ArithmeticError):  # an invalid value may leave it open
                results[key] = term.evaluate({"valid": valid} | values)
        return Case(title, nested(values), valid, results.get("", results or None))


def _holds(condition: Term, values: Mapping[str, Any]) -> bool:
    try:
        return bool(condition.evaluate(values))
    except ArithmeticError:
        return False
    except TypeError:
        raise BadInput(f"`{condition}` mixes numbers and texts") from None
