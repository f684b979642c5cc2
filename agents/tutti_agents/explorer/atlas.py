"""What exploring has found: screens, and the moves between them. Those of many scenarios add up."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tutti_agents.explorer.screens import Action, Screen
from tutti_agents.explorer.views import MOST_SCREENS, Box, Kind

_MOST_ROADS = 10_000
MOST_SIGHTS = 6
_MOST_SPOTS = 300
_VERBS = {Kind.INPUT_TEXT: "fill", Kind.BACK: "go back", Kind.KEY: "press", Kind.UPLOAD: "fill"}


@dataclass(frozen=True, slots=True)
class Move:
    """An action as it was taken."""

    action: Action
    text: str = ""  # that was typed; or a file's name, or the way of a drag

    def __str__(self) -> str:
        action = self.action
        what = f'"{action.label}"' if action.label else action.place.rpartition(">")[2]
        how = self.text if action.kind is Kind.DRAG else self.text and f'with "{self.text}"'
        parts = _VERBS.get(action.kind, action.kind.replace("_", " ")), what, how
        return " ".join(filter(None, parts)) + f" ({action.nth + 1})" * bool(action.nth)


@dataclass(slots=True)
class Road:
    source: str
    target: str
    move: Move
    count: int = 1
    answered: bool = True  # whether the application showed a screen after it, every time


@dataclass(slots=True)
class Site:
    title: str
    size: tuple[float, float]
    visits: int = 0
    starts: int = 0
    failures: int = 0  # of moves made there


@dataclass(frozen=True, slots=True)
class Sight:
    """A screen when it was first seen."""

    spots: tuple[tuple[Box, bool, float], ...]  # each element's box, whether it is text, and its heat
    picture: str | None = None  # a file of the run's folder


@dataclass(slots=True)
class Atlas:
    sites: dict[str, Site] = field(default_factory=dict)  # by screen, in the order of their discovery
    roads: dict[str, Road] = field(default_factory=dict)
    sights: dict[str, Sight] = field(default_factory=dict)
    refused: dict[str, int] = field(default_factory=dict)  # requests, by host and port
    actions: int = 0

    def arrive(self, screen: Screen, *, starting: bool = False) -> None:
        self._add_site(screen.key, Site(screen.title, screen.view.size, 1, int(starting)))

    def travel(self, source: Screen, move: Move, target: Screen, *, answered: bool = True) -> None:
        self.actions += 1
        self.arrive(target, starting=move.action.kind is Kind.RESTART)
        if move.action.kind is not Kind.RESTART:
            road = Road(source.key, target.key, move, answered=answered)
            self._add_road(f"{source.key} {target.key} {move.action.key()}", road)

    def mark(self, screen: Screen) -> None:
        self._add_site(screen.key, Site(screen.title, screen.view.size, failures=1))

    def wants_sight_of(self, screen: Screen) -> bool:
        return len(self.sights) < MOST_SIGHTS and screen.key not in self.sights and bool(screen.view.elements)

    def see(self, screen: Screen, heat: Iterable[float], picture: str | None = None) -> None:
        spots = [(e[:4], e.is_text, round(float(p), 4)) for e, p in zip(screen.view.elements, heat, strict=True)]
        self.sights[screen.key] = Sight(tuple(sorted(spots, key=lambda spot: -spot[2])[:_MOST_SPOTS]), picture)

    def merge(self, other: "Atlas") -> None:
        self.actions += other.actions
        self.refused |= other.refused
        for key, site in other.sites.items():
            self._add_site(key, replace(site))
        for key, road in other.roads.items():
            self._add_road(key, replace(road))
        for key, sight in other.sights.items():
            if len(self.sights) < MOST_SIGHTS:
                self.sights.setdefault(key, sight)

    def _add_site(self, key: str, site: Site) -> None:
        if known := self.sites.get(key):
            known.visits, known.starts = known.visits + site.visits, known.starts + site.starts
            known.failures += site.failures
        elif len(self.sites) < MOST_SCREENS:
            self.sites[key] = site

    def _add_road(self, key: str, road: Road) -> None:
        if known := self.roads.get(key):
            known.count, known.answered = known.count + road.count, known.answered and road.answered
        elif len(self.roads) < _MOST_ROADS:
            self.roads[key] = road
