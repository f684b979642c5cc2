"""Goes for the untried control that is worth most for the actions that it takes to get there."""

from collections import Counter, deque
from random import Random

from tutti_agents.explorer.curiosity import Curiosity
from tutti_agents.explorer.forms import Filling, form_of, refused_form
from tutti_agents.explorer.guesses import Ranking
from tutti_agents.explorer.habit import Habit, Taste, is_fresh, place_of
from tutti_agents.explorer.meanings import Meaning
from tutti_agents.explorer.memory import Control, Memory, id_of, keep
from tutti_agents.explorer.rankings import Curious, weigh
from tutti_agents.explorer.screens import RESTART, Action, Screen
from tutti_agents.explorer.views import HISTORY, MOST_ELEMENTS, SCROLLS, Deed, Kind, View, centre
from tutti_agents.explorer.ways import START_AGAIN, Prospect, prospects

_STALE_STEPS = 40  # with nothing new, before starting afresh
_RESTARTS_BEFORE_LEAVING = 2  # with nothing new, before it may log out
_WHIM = 0.3  # the deviation of a worth's logarithm, so that two seeds go different ways
_FLEETING = 1.5  # how much more a control is worth that has just come into view, and will soon be out of it
_PLACE_GAIN, _REQUEST_GAIN, _MOST_MARKS = 4, 10, 10  # in functions run
_DEEPEST = 10  # dialogs or pages over each other


class Search:
    """Call `choose`, act, and call `observe` with the screen that followed."""

    def __init__(
        self, first: Screen, ranking: Ranking, random: Random, *, can_restart: bool, memory: Memory | None = None
    ) -> None:
        self._ranking, self._random = ranking, random
        self._memory = memory = memory or Memory()
        self._taste: Taste = Curiosity(memory) if isinstance(ranking, Curious) else Habit(memory)
        self._start = first.key if can_restart else None
        self._history: deque[Deed] = deque(maxlen=HISTORY)
        self._route: deque[str] = deque()  # which ends with the goal
        self._claim = ""
        self._filling: Filling | None = None
        self._last: Control | None = None
        self._fleeting: set[str] = set()
        self._covered: deque[tuple[str, set[str]]] = deque(maxlen=_DEEPEST)  # screens, with the controls that went
        self._stale = self._stale_at_start = 0
        self.screen, self._here = first, memory.arrive(first)
        self._gain(first)

    def choose(self) -> Action | None:
        """None if there is nothing to do, and no way to start again."""
        if self._filling and (name := self._filling.next_on(self._here)):
            return self._here[name]
        self._filling = None
        self._route = self._route or self._plan()
        if not self._route:
            return RESTART if self._start and self._history else None
        if (name := self._route[0]) == START_AGAIN:
            return RESTART
        if fields := self._control(name).fields:
            self._filling = Filling(fields, name)
            name = self._filling.next_on(self._here) or name
        return self._here[name]

    def observe(self, action: Action, after: Screen) -> None:
        memory, before, was_here, name = self._memory, self.screen, self._here, id_of(action)
        control = None if action.kind is Kind.RESTART else self._control(name)
        if control is not None:
            self._taste.learn(control, self._last, gain := self._gain(after))
            self._count(control, gain, is_idle=(after.content, after.key) == (before.content, before.key))
            control.is_dead_end = not after.actions
            self._history.append(deed_of(before.view, action))
            memory.edges.get(before.key, {})[name] = after.key
        else:
            self._start, self._filling, gain = after.key, None, self._gain(after)
            self._history.clear()
            self._covered.clear()
        self._stale = 0 if gain else self._stale + 1
        self._stale_at_start = min(self._stale_at_start, self._stale) if control else self._stale
        self.screen, self._here = after, memory.arrive(after, name if control else "")
        if control is not None:
            self._note_changes(control, before, was_here)
        self._advance(name, control)
        self._last = control
        if control is not None and action.fills:
            self._note_field(name, control)
        elif control and control.tries == 1 and not self._filling and name in self._here:
            self._filling = Filling(fields, name) if (fields := refused_form(name, self._here)) else None

    def _control(self, name: str) -> Control:
        """Of this screen, which another browser may have crowded out of the memory."""
        if name not in (controls := self._memory.controls):
            controls[name] = Control(self._here[name])
        return controls[name]

    def _gain(self, screen: Screen) -> float:
        count_new, places = self._memory.count_new, {place_of(each) for each in screen.actions if each.inviting}
        shown = _PLACE_GAIN * min(count_new(places), _MOST_MARKS) + min(count_new(screen.marks), _MOST_MARKS)
        return shown + count_new(screen.functions) + _REQUEST_GAIN * count_new(screen.requests)

    def _count(self, control: Control, gain: float, *, is_idle: bool) -> None:
        places, place = self._memory.fruitless_places, place_of(control.action)
        control.tries += 1
        control.idle += is_idle and not gain and not control.action.is_surface()
        control.fruitless += not gain
        keep(places, place, places.get(place, 0) + (not gain))

    def _note_changes(self, control: Control, before: Screen, was_here: dict[str, Action]) -> None:
        here, action = self._here, control.action
        came, went = [each for each in here if each not in was_here], was_here.keys() - here.keys()
        self._fleeting = {each for each in self._fleeting if each in here} if not came else set(came)
        depth = len(self._covered)
        while self._covered and 2 * len(self._covered[-1][1] & here.keys()) > len(self._covered[-1][1]):
            self._covered.pop()
        if len(self._covered) < depth:
            self._fleeting.clear()
        elif went and came and action.kind not in SCROLLS:
            self._covered.append((before.key, went))
        if not action.is_exit():  # which leads to wherever one came from
            revealed = list(here) if before.address != self.screen.address else came
            control.reveals = list(dict.fromkeys([*revealed, *control.reveals]))[:MOST_ELEMENTS]
        if action.kind is Kind.TOUCH and control.tries == 1:  # it may have picked a tool
            edges = self._memory.edges.get(self.screen.key, {})
            for name in (name for name, each in here.items() if each.is_surface()):
                edges.pop(name, None)

    def _advance(self, name: str, control: Control | None) -> None:
        route = self._route
        if route and route[0] == name:
            route.popleft()
            if route and route[0] not in self._here and control is not None:
                control.letdowns += 1
                control.reveals = [each for each in control.reveals if each in self._here]
        if not route or route[0] not in self._here:
            if route and (goal := self._memory.controls.get(route[-1])):
                goal.missed += 1
            route.clear()
            self._memory.claimed.discard(self._claim)

    def _note_field(self, name: str, control: Control) -> None:
        if name not in self._here:  # filling it has sent its form
            control.fields = [each for each in self._filling.needed if each != name] if self._filling else []
            return
        fields, buttons = form_of(name, self._here)
        if self._filling is None and not self._route and control.action.kind is not Kind.TOUCH:
            self._filling = Filling(fields, next(iter(buttons), None), filled=name)
        if self._filling and (button := self._filling.button) in self._here:
            sender = self._control(button)
            sender.fields = list(dict.fromkeys([*sender.fields, *self._filling.needed]))
        for button in buttons[:1] if control.tries == 1 else ():  # which may now do what it did not
            self._memory.edges.get(self.screen.key, {}).pop(button, None)
            self._control(button).fruitless = self._control(button).idle = 0

    def _plan(self) -> deque[str]:
        memory, here = self._memory, self._here
        exits = {name: self._covered[-1][0] for name, each in here.items() if self._covered and each.is_exit()}
        found = prospects(memory, self.screen.key, self._start, exits)
        staying = _harmless(found)
        has_more = any(is_fresh(each.control, memory) and not each.control.tries for each in staying)
        if not has_more and self._start and self._stale - self._stale_at_start >= _STALE_STEPS:
            return deque([START_AGAIN])
        if staying and (has_more or self._stale < _STALE_STEPS * _RESTARTS_BEFORE_LEAVING):
            found = staying
        if not (found := found or self._again()):
            return deque()
        self._look()
        worths = self._taste.worths([each.control for each in found], self._last)
        rates = [
            worth * self._random.lognormvariate(0, _WHIM) * self._urgency(each) / (1 + each.cost)
            for worth, each in zip(worths.tolist(), found, strict=True)
        ]
        best = found[rates.index(max(rates))]
        memory.claimed.add(best.name)
        self._claim = best.name
        return deque([*best.way, best.name])

    def _again(self) -> list[Prospect]:
        """With nothing untried it goes on, as the application may count, or remember, what no screen shows."""
        again = [Prospect(name, self._control(name), (), 0) for name in self._here]
        return _harmless(again) or again

    def _urgency(self, prospect: Prospect) -> float:
        return _FLEETING if prospect.name in self._fleeting else 1

    def _look(self) -> None:
        screen = self.screen
        scores = weigh(self._ranking(screen.view, self._history), screen.view, screen.actions)
        peers, total = Counter(map(place_of, screen.actions)), sum(scores)
        for action, score in zip(screen.actions, scores, strict=True):
            control = self._control(id_of(action))
            control.appeal, control.peers = float(score * len(scores) / total), peers[place_of(action)]


def _harmless(some: list[Prospect]) -> list[Prospect]:
    return [it for it in some if it.control.action.meaning() is not Meaning.LEAVE and not it.control.is_dead_end]


def deed_of(view: View, action: Action) -> Deed:
    """Its target is the element with the action's box, or else the first inside that."""
    if action.kind in (*SCROLLS, Kind.BACK, Kind.KEY):
        return Deed(view, action.kind, None, -1)
    x0, y0, x1, y1 = action.box
    inside = [n for n, e in enumerate(view.elements) if x0 <= e.x0 and y0 <= e.y0 and e.x1 <= x1 and e.y1 <= y1]
    target = min(inside, key=lambda number: view.elements[number][:4] != action.box, default=-1)
    return Deed(view, action.kind, centre(action.box), target)
