"""Chooses test values from requirements. Each technique returns a list of cases, and raises `tutti.BadInput`."""

from tutti.design.boundaries import boundaries
from tutti.design.cases import Case
from tutti.design.cause_effect import decision_table
from tutti.design.files import load
from tutti.design.partitions import covering_array, partitions
from tutti.design.pict import pict
from tutti.design.predicates import predicate_tests
from tutti.design.tsl import frames, scripts

__all__ = [
    "Case",
    "boundaries",
    "covering_array",
    "decision_table",
    "frames",
    "load",
    "partitions",
    "pict",
    "predicate_tests",
    "scripts",
]
