"""All that a search has learned, as plain data. The searches of several browsers share one, and a run stores it."""

from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from pydantic import Field

from tutti_agents.explorer.screens import Action, Screen, fingerprint
from tutti_agents.explorer.views import MOST_SCREENS

T = TypeVar("T")
_MOST_CONTROLS = 20_000
_MOST_YIELDS = 50_000
_MOST_SEEN = 200_000
_ID_LENGTH = 10


@dataclass(slots=True)
class Control:
    """An action, on whichever screen it is offered."""

    action: Action
    opener: str = ""  # the control after which it was first seen
    appeal: float = 1.0  # to the ranking when it was last in view, where 1 is the mean
    peers: int = 1  # in its place, when it was last in view
    tries: int = 0
    fruitless: int = 0  # tries that brought nothing new
    idle: int = 0  # tries that changed nothing at all
    is_dead_end: bool = False  # as when it has crashed the page
    letdowns: int = 0  # times that it did not lead where it had before
    missed: int = 0  # journeys to it that failed
    reveals: list[str] = field(default_factory=list)  # the controls that it has brought into view
    fields: list[str] = field(default_factory=list)  # of the form that it sends


@dataclass(slots=True)
class Memory:
    controls: dict[str, Control] = field(default_factory=dict)
    screens: dict[str, list[str]] = field(default_factory=dict)  # the controls of each
    edges: dict[str, dict[str, str]] = field(default_factory=dict)  # by screen and control, where it led last
    seen: set[str] = field(default_factory=set)  # marks and effects
    fruitless_places: dict[str, int] = field(default_factory=dict)
    yields: dict[str, tuple[int, float]] = field(default_factory=dict)  # by kind of control: tries, and their gain
    weights: list[float] = field(default_factory=list)  # of the curious ranking, once it has learned here
    claimed: Annotated[set[str], Field(exclude=True)] = field(default_factory=set)  # by a search that is on its way

    def arrive(self, screen: Screen, opener: str = "") -> dict[str, Action]:
        """Returns its actions, by their controls' ids."""
        here = {id_of(action): action for action in screen.actions}
        for name, action in here.items():
            control = self.controls.get(name) or Control(action, opener)
            control.action = action
            keep(self.controls, name, control, _MOST_CONTROLS)
        keep(self.screens, screen.key, list(here), MOST_SCREENS)
        keep(self.edges, screen.key, self.edges.get(screen.key, {}), MOST_SCREENS)
        return here

    def count_new(self, things: frozenset[str] | set[str]) -> int:
        """And remembers them. When it is full, nothing is new."""
        before = len(self.seen)
        if before < _MOST_SEEN:
            self.seen.update(fingerprint([each])[:_ID_LENGTH] for each in things)
        return len(self.seen) - before

    def note_yield(self, kind: str, tries: int, gain: float) -> None:
        keep(self.yields, kind, (tries, gain), _MOST_YIELDS)


def id_of(action: Action) -> str:
    return fingerprint([action.key(), action.link])[:_ID_LENGTH]


def keep(table: dict[str, T], key: str, value: T, most: int = _MOST_CONTROLS) -> None:
    """A full table forgets what it has not heard of for longest."""
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]
