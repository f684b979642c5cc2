"""The keys under which a worker counts what scenarios did. Tabs separate their parts."""

from enum import StrEnum
from functools import lru_cache
from operator import attrgetter

from tutti_agents.program import EDGE_MARGINS, Interaction, Trial

TRANSITION, TRIAL, ROW = "next", "trial", "row"
MOST_KEYS = 200_000
MOST_ORDERED = 3  # the order of more events than this is not told apart
_label = attrgetter("label")


class Zone(StrEnum):
    """Where a gap lies. Near the window's edge is within four margins of it."""

    INSIDE = "inside"
    JUST_INSIDE = "just inside"
    JUST_OUTSIDE = "just outside"
    OUTSIDE = "outside"


@lru_cache(MOST_KEYS)
def transition(before: str, task: str) -> str:
    """`before` is empty at a scenario's start."""
    return f"{TRANSITION}\t{before}\t{task}"


def row(name: str) -> str:
    return f"{ROW}\t{name}"


def trial(task: Interaction, trial: Trial) -> str:
    zone = ""
    if trial.gap is not None:
        beyond_s = trial.offsets_s[trial.gap[1]] - trial.offsets_s[trial.gap[0]] - task.settings.window_s
        near = abs(beyond_s) <= EDGE_MARGINS * task.settings.margin_s
        zone = ((Zone.INSIDE, Zone.JUST_INSIDE), (Zone.OUTSIDE, Zone.JUST_OUTSIDE))[beyond_s > 0][near]
    return _trial(task.name, trial.shape, zone, *map(_label, trial.events))


@lru_cache(MOST_KEYS)
def _trial(task: str, shape: str, zone: str, *labels: str) -> str:
    return "\t".join((TRIAL, task, shape, zone, *(labels if len(labels) <= MOST_ORDERED else sorted(labels))))
