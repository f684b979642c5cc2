"""The defaults of the operators, and the rules that constant probabilities and counts must keep."""

from collections.abc import Sequence

from tutti.language.source import Node, Source
from tutti_agents.program import Number

INTERRUPTION_CHANCE = 0.1
OPTION_CHANCE = 0.5
_ROUNDING = 1e-6


def check_sum(source: Source, node: Node, weights: Sequence[Number | None]) -> None:
    """For a draw of exactly one operand."""
    total = sum(weight for weight in weights if isinstance(weight, float))
    if total > 1 + _ROUNDING:
        source.error(node, f"these probabilities add up to {total:g}, which is more than 1", "lower one")
    elif total < 1 - _ROUNDING and all(isinstance(weight, float) for weight in weights):
        fix = "raise one, or leave one out for its operand to take the rest"
        source.error(node, f"these probabilities add up to only {total:g}", fix)


def check_count(source: Source, node: Node, least: Number | None, most: Number | None) -> None:
    known = [count for count in (least, most) if isinstance(count, int | float)]
    if any(count < 0 or count % 1 for count in known):
        source.error(node, "a task is repeated a whole number of times, 0 or more")
    elif known != sorted(known):
        source.error(node, "the smaller count comes first", f"swap {known[0]:g} and {known[1]:g}")
