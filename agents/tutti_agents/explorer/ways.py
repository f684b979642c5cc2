"""The cheapest known ways to the controls that are left to try.

A screen is seldom the same twice, so a way may also rest on what a control has brought into view on any screen.
"""

from collections.abc import Iterator, Mapping
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from tutti_agents.explorer.meanings import Meaning
from tutti_agents.explorer.memory import Control, Memory, id_of
from tutti_agents.explorer.screens import RESTART

START_AGAIN = id_of(RESTART)
_ENOUGH_STOPS = 120  # to look at, once there is something to try
_MOST_IDLE = 2  # tries that changed nothing, before a control is given up
_MOST_MISSED = 3
_RESTART_COST = 2  # as it loses what has been built up
_DESTROYING_COST = 3


class Prospect(NamedTuple):
    name: str
    control: Control
    way: tuple[str, ...]  # the controls to use first
    cost: float  # of the way, in actions


def prospects(memory: Memory, screen: str, start: str | None, exits: Mapping[str, str]) -> list[Prospect]:
    """Each control at the nearest stop where it is untried. `exits` guesses where some of this screen's lead."""
    found: dict[str, Prospect] = {}
    order, reached = count(), set[str]()
    queue: list[tuple[float, int, str, tuple[str, ...]]] = [(0, next(order), screen, ())]
    if start is not None:
        heappush(queue, (_RESTART_COST, next(order), start, (START_AGAIN,)))
    costs = {stop: cost for cost, _, stop, _ in reversed(queue)}
    while queue and not (found and len(reached) >= _ENOUGH_STOPS):
        cost, _, stop, way = heappop(queue)
        if stop in reached:
            continue
        reached.add(stop)
        for name, control, target, is_untried in _offers(memory, stop):
            if control.is_dead_end:
                continue
            if is_untried and control.idle < _MOST_IDLE and not (way and control.missed >= _MOST_MISSED):
                found[name] = found.get(name) or Prospect(name, control, way, cost)
            target = target or (None if way else exits.get(name))
            if target is None or target in reached or control.action.meaning() is Meaning.LEAVE:
                continue
            if (further := cost + _cost(control)) < costs.get(target, further + 1):
                costs[target] = further
                heappush(queue, (further, next(order), target, (*way, name)))
    return [each for name, each in found.items() if name not in memory.claimed]


def _offers(memory: Memory, stop: str) -> Iterator[tuple[str, Control, str | None, bool]]:
    """With where each leads, and whether it is untried. A stop is a screen, or a control that has just been used."""
    names, edges, opener = memory.screens.get(stop), memory.edges.get(stop, {}), memory.controls.get(stop)
    for name in names or (opener.reveals if opener else ()):
        if control := memory.controls.get(name):
            target = edges.get(name) or (name if control.reveals else None)
            yield name, control, target, name not in edges if names else not control.tries


def _cost(control: Control) -> float:
    # Of two ways that are equally long, the less trodden may leave the application in another state.
    cost = 1 + len(control.fields) + control.letdowns + min(control.tries, 100) / 1000
    return cost + _DESTROYING_COST * (control.action.meaning() is Meaning.DESTROY)
