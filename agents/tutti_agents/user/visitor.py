"""Explores an application that publishes its UI tree, as a part of an ordinary scenario."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import NoReturn

from tutti_agents.choices import Stream, generator
from tutti_agents.explorer import Kind, Move, Screen, Search, ranking_named, read_screen, text_for
from tutti_agents.explorer.acts import ERROR, SCREEN, Act, Exploring, acts_of
from tutti_agents.explorer.first_search import FirstSearch, first_weights
from tutti_agents.explorer.troubles import UNCAUGHT_ERROR, Trouble
from tutti_agents.judge import Deadline, Defect, Troubles, Violation, Waiting, in_words, waiting
from tutti_agents.program import Event, Property, show
from tutti_agents.totals import Sums
from tutti_agents.user.injection import CLEAN
from tutti_agents.user.person import Person
from tutti_agents.user.script import Script
from tutti_agents.user.sending import Sender
from tutti_simulators.mouse import Mouse

_SETTLE_S = 0.05  # for a second screen that follows the first
_SIGHTSEEING = 3  # scenarios whose first screens the report shows


def _searching(search: FirstSearch | Search, random: Random) -> Iterator[Move]:
    while action := search.choose():
        yield Move(action, text_for(action.fills, random) if action.kind is Kind.INPUT_TEXT else "")


def _following(path: Sequence[Move], search: FirstSearch | Search) -> Iterator[Move]:
    return (Move(action, move.text) for move in path if (action := search.screen.find(move.action.key())))


class Visitor:
    """Make it before the first event. Each scenario has a graph of its own, so its seed and the replies repeat it."""

    def __init__(self, how: Exploring, sender: Sender, person: Person, troubles: Troubles, sums: Sums) -> None:
        self._how, self._sender, self._person, self._troubles, self._sums = how, sender, person, troubles, sums
        self._judge, self._state = sender.judge, sender.judge.state
        self._judge.kept |= {SCREEN: None, ERROR: None}
        self.path: list[Move] = []
        self.unanswered_s: float | None = None  # when the latest move ended, if no screen has come since

    def explore(self, script: Script, path: Sequence[Move] = ()) -> Waiting[None]:
        """With a `path`, it makes those moves that the screens still offer, and no others."""
        judge, state, sums, how, settings = self._judge, self._state, self._sums, self._how, self._judge.task_settings()
        since_s, random = judge.sent_s or state.started_s, generator(state.seed, state.index, Stream.EXPLORING)
        yield from waiting.expect(judge, Deadline(since_s, since_s + settings.deadline_s), self._has_news)
        if (screen := (yield from self._next_screen(0))) is None:
            self._look_for_error(None)
            self._fail(Defect.UNANSWERED, f"a first `{SCREEN}` within {in_words(settings.deadline_s)}", "none came")
        searcher, weights = (FirstSearch, how.weights or first_weights()) if how.search == 1 else (Search, how.weights)
        search = searcher(screen, ranking_named(how.ranking, random, weights), random, can_restart=False)
        sums.atlas.arrive(screen, starting=True)
        self._look_for_error(screen)
        moves = _following(path, search) if path else _searching(search, random)
        while not script.out_of_steps() and (move := next(moves, None)):
            if state.index < _SIGHTSEEING and sums.atlas.wants_sight_of(screen):  # which must cost the search no draw
                sums.atlas.see(screen, ranking_named(how.ranking, Random(0), weights)(screen.view, ()).where)
            state.step += 1
            yield from waiting.pause(judge, state.now_s + state.timing.uniform(*settings.think_s))
            for act in acts_of(move, screen.view.size, how.pointer):
                yield from self._perform(act, screen)
            self.path.append(move)
            judge.kept[SCREEN], self.unanswered_s = None, judge.sent_s
            after = yield from self._next_screen(settings.deadline_s)
            self._look_for_error(screen)
            if after is not None:  # silence checks nothing
                judge.count(UNCAUGHT_ERROR, Property.INVARIANT)
            sums.atlas.travel(screen, move, after or screen, answered=after is not None)
            search.observe(move.action, screen := after or screen)

    def _has_news(self) -> bool:
        return self._judge.kept[SCREEN] is not None or self._judge.kept[ERROR] is not None

    def _next_screen(self, deadline_s: float) -> Waiting[Screen | None]:
        """None if the application shows none, which is no failure: a touch may rightly change nothing."""
        judge, state = self._judge, self._state
        yield from waiting.pause(judge, state.now_s + deadline_s, self._has_news)
        if not self._has_news():
            asked_s, delay = state.now_s, (yield from waiting.delay_since(judge, state.now_s - deadline_s))
            yield from waiting.pause(judge, asked_s + delay.excuse_s, self._has_news)
        yield from waiting.pause(judge, state.now_s + _SETTLE_S)
        if (fields := judge.kept[SCREEN]) is None:
            return None
        self.unanswered_s = None
        try:
            return read_screen(fields.get("tree"), title=str(fields.get("title") or ""))
        except ValueError as error:
            self._fail(Defect.MALFORMED, f"a `{SCREEN}` with a `tree` of views", str(error))

    def _perform(self, act: Act, screen: Screen) -> Waiting[float]:
        simulator = self._person.simulator(event := Event(act.name, 0, act.modality, act.name))
        if isinstance(simulator, Mouse):
            simulator.settings = simulator.settings.model_copy(update={"screen": tuple(map(round, screen.view.size))})
        block = simulator.render(act.name, **act.arguments)
        return self._sender.act(event, None, CLEAN, block, self._state.now_s + block.duration_s)

    def _look_for_error(self, screen: Screen | None) -> None:
        if (fields := self._judge.kept[ERROR]) is not None:
            if screen is not None:
                self._sums.atlas.mark(screen)
            text = message[:500] if isinstance(message := fields.get("message"), str) else show(fields, 500)
            self._judge.fail(self._troubles.violation(Trouble(UNCAUGHT_ERROR, text)))

    def _fail(self, defect: Defect, expected: str, got: str) -> NoReturn:
        self._judge.fail(Violation(Property.RESPONSE, SCREEN, 0, defect, expected, got))
