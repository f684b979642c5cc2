"""Counts the checks of which an interaction has one."""

from collections import Counter

from tutti_agents.program import Property

_TRIALS = frozenset(Property) - {Property.EXPECTATION, Property.INVARIANT}


def count_trials(checks: Counter[str]) -> int:
    return sum(count for key, count in checks.items() if key.partition(" ")[0] in _TRIALS)
