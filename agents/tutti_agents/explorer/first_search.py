"""The search of 0.1.0, frozen so that a suite's seed gives the scenarios that it gave.

It takes the likeliest untried action here, or else the shortest known way to a screen that has one.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from random import Random

from tutti_agents.explorer.first_forms import Forms
from tutti_agents.explorer.guesses import Ranking
from tutti_agents.explorer.rankings import weigh
from tutti_agents.explorer.screens import RESTART, Action, Screen
from tutti_agents.explorer.search import deed_of
from tutti_agents.explorer.views import HISTORY, MOST_SCREENS, Deed, Kind

_SIBLINGS_TRIED = 2  # to no gain, before the rest of a list is put off
_FAILED_JOURNEYS = 2  # before a screen is given up as a goal
_STALE_STEPS = 40  # with nothing new, before starting afresh
_WHIM = 0.5  # the deviation of a score's logarithm, so that two seeds go different ways
_Wanted = Callable[[str, Action], bool]


@cache
def first_weights() -> bytes:
    return Path(__file__).with_name("first_weights.safetensors").read_bytes()


class FirstSearch:
    """Call `choose`, act, and call `observe` with the screen that followed."""

    def __init__(self, first: Screen, ranking: Ranking, random: Random, *, can_restart: bool) -> None:
        self._ranking, self._random = ranking, random
        self._actions: dict[str, tuple[Action, ...]] = {}  # by screen
        self._edges: dict[str, dict[str, str]] = {}  # by screen and action, where it led last
        self._start = first.key if can_restart else None
        self._marks: set[str] = set()
        self._tries = Counter[str]()  # by action, on any screen
        self._fruitless = Counter[str]()  # those that showed nothing new
        self._idle = Counter[str]()  # those that changed nothing at all
        self._fruitless_places = Counter[tuple[Kind, str]]()
        self._history: deque[Deed] = deque(maxlen=HISTORY)
        self._route: deque[tuple[str, str]] = deque()  # each action, and where it should lead
        self._failures = Counter[str]()  # by goal
        self._forms = Forms()
        self._stale = 0
        self._arrive(first)

    def choose(self) -> Action | None:
        """None if there is nothing to do, and no way to start again."""
        screen = self.screen
        if self._route and (action := self._on_route()):
            return action
        if action := self._forms.next_on(screen):
            return action
        # Controls that were never tried anywhere come first. A screen's key changes far more often than they do.
        for wanted in (self._is_fresh, self._is_untried):
            if wanted == self._is_untried and self._stale >= _STALE_STEPS and self._start:
                self._stale = 0
                return RESTART
            if candidates := [action for action in screen.actions if wanted(screen.key, action)]:
                return self._likeliest(candidates)
            self._route = self._way_to(wanted)
            if self._route and (action := self._on_route()):
                return action
        if screen.actions:  # the application may count, or remember, what no screen shows
            return self._likeliest(list(screen.actions))
        return RESTART if self._start and self._history else None

    def observe(self, action: Action, after: Screen) -> None:
        before, key = self.screen, action.key()
        gained = not after.marks <= self._marks
        self._stale = 0 if gained else self._stale + 1
        if self._route and self._route[0][1] != after.key:
            self._abandon_route()
        elif self._route:
            self._route.popleft()
        if action.kind is Kind.RESTART:
            self._start = after.key
            self._history.clear()
        else:
            self._edges.get(before.key, {})[key] = after.key
            self._history.append(deed_of(before.view, action))
            self._tries[key] += 1
            self._idle[key] += after.content == before.content and after.key == before.key
            self._fruitless[key] += not gained
            self._fruitless_places[action.kind, action.place] += not gained
        self._arrive(after)
        for button in self._forms.note(action, after):
            self._renew(button)

    def _arrive(self, screen: Screen) -> None:
        self.screen = screen
        self._marks |= screen.marks
        if screen.key in self._actions or len(self._actions) < MOST_SCREENS:
            self._actions[screen.key] = screen.actions
            self._edges.setdefault(screen.key, {})

    def _renew(self, action: Action) -> None:
        self._edges.get(self.screen.key, {}).pop(action.key(), None)
        del self._fruitless[action.key()], self._fruitless_places[action.kind, action.place]

    def _is_untried(self, screen: str, action: Action) -> bool:
        key = action.key()
        return key not in self._edges.get(screen, ()) and self._idle[key] < _SIBLINGS_TRIED

    def _is_fresh(self, screen: str, action: Action) -> bool:
        # Siblings with names of their own, as in a menu, each deserve a try.
        is_named = bool(action.label) and not action.nth and not action.label.isdecimal()
        return (
            action.inviting
            and not self._fruitless[action.key()]
            and (is_named or self._fruitless_places[action.kind, action.place] < _SIBLINGS_TRIED)
            and self._is_untried(screen, action)
        )

    def _likeliest(self, candidates: list[Action]) -> Action:
        screen = self.screen
        scores = weigh(self._ranking(screen.view, self._history), screen.view, screen.actions)
        by_key = {action.key(): score for action, score in zip(screen.actions, scores, strict=True)}

        def worth(action: Action) -> float:
            key, siblings = action.key(), self._fruitless_places[action.kind, action.place]
            wear = (1 + self._tries[key]) * (1 + self._idle[key]) ** 2 * (1 + siblings)
            return by_key[key] / wear * self._random.lognormvariate(0, _WHIM)

        return max(candidates, key=worth)

    def _on_route(self) -> Action | None:
        key = self._route[0][0]
        if (action := RESTART if key == RESTART.key() else self.screen.find(key)) is None:
            self._edges.get(self.screen.key, {}).pop(key, None)
            self._abandon_route()
        return action

    def _abandon_route(self) -> None:
        self._failures[self._route[-1][1]] += 1
        self._route.clear()

    def _ways_out(self, screen: str) -> Iterator[tuple[str, str]]:
        # Of two ways that are equally long, the less trodden may leave the application in another state.
        yield from sorted(self._edges.get(screen, {}).items(), key=lambda edge: self._tries[edge[0]])
        if self._start is not None:
            yield RESTART.key(), self._start

    def _way_to(self, wanted: _Wanted) -> deque[tuple[str, str]]:
        """Breadth first. Empty if there is none."""
        ways: dict[str, tuple[tuple[str, str], ...]] = {self.screen.key: ()}
        queue = deque(ways)
        while queue:
            way = ways[screen := queue.popleft()]
            is_goal = way and self._failures[screen] < _FAILED_JOURNEYS
            if is_goal and any(wanted(screen, action) for action in self._actions.get(screen, ())):
                return deque(way)
            for key, target in self._ways_out(screen):
                if target not in ways:
                    ways[target] = (*way, *((field, screen) for field in self._forms.fields_of(key)), (key, target))
                    queue.append(target)
        return deque()
