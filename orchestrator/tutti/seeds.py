"""The seed of a command."""

from random import Random


def first_seed(*given: int | None) -> int:
    """The first that is given, or else a new one that is short enough to type."""
    return next((seed for seed in given if seed is not None), Random().randrange(1_000_000))
