"""Explores an application that publishes its UI tree, as a part of an ordinary scenario."""

from typing import NoReturn

from tutti_agents.choices.streams import Stream, generator
from tutti_agents.explorer.acts import ERROR, SCREEN, Act, Exploring, acts_of
from tutti_agents.explorer.atlas import Move
from tutti_agents.explorer.rankings import ranking_named
from tutti_agents.explorer.screens import Screen
from tutti_agents.explorer.search import Search
from tutti_agents.explorer.texts import text_for
from tutti_agents.explorer.troubles import UNCAUGHT_ERROR, Trouble, Troubles
from tutti_agents.explorer.ui_trees import read_screen
from tutti_agents.explorer.views import Kind
from tutti_agents.judge.oracles import Deadline, Defect, Violation, in_words
from tutti_agents.program.definitions import Event, Property
from tutti_agents.program.operations import show
from tutti_agents.program.state import State
from tutti_agents.runtime.session import Halt, Session
from tutti_agents.totals.sums import Sums
from tutti_agents.user.injection import CLEAN
from tutti_agents.user.person import Person
from tutti_agents.user.script import Script
from tutti_simulators.mouse import Mouse

_SETTLE_S = 0.05  # for a second screen that follows the first
_SIGHTSEEING = 3  # scenarios whose first screens the report shows


class Visitor:
    """Make it before the first event. Each scenario has a graph of its own, so its seed and the replies repeat it."""

    def __init__(
        self, how: Exploring, session: Session, state: State, person: Person, troubles: Troubles, sums: Sums
    ) -> None:
        self._sums = sums
        self._pointer = how.pointer
        self._session = session
        self._referee = session.referee
        self._state = state
        self._person = person
        self._troubles = troubles
        self._random = generator(state.seed, state.index, Stream.EXPLORING)
        self._ranking = ranking_named(how.ranking, self._random, how.weights)
        self._referee.kept |= {SCREEN: None, ERROR: None}
        self.path: list[Move] = []
        self.unanswered_s: float | None = None  # when the latest move ended, if no screen has come since

    async def explore(self, script: Script) -> None:
        session, state, sums, settings = self._session, self._state, self._sums, self._referee.task_settings()
        screen = await self._first_screen(settings.deadline_s)
        search = Search(screen, self._ranking, self._random, can_restart=False)
        sums.atlas.arrive(screen, starting=True)
        self._judge(screen)
        while not script.out_of_steps() and (action := search.choose()):
            if state.index < _SIGHTSEEING and sums.atlas.wants_sight_of(screen):
                sums.atlas.see(screen, self._ranking(screen.view, ()).where)
            move = Move(action, text_for(action.fills, self._random) if action.kind is Kind.INPUT_TEXT else "")
            state.step += 1
            await session.pause(session.now() + self._person.planner.think_s(settings))
            for act in acts_of(move, screen.view.size, self._pointer):
                await self._perform(act, screen)
            self.path.append(move)
            self._referee.kept[SCREEN], self.unanswered_s = None, session.sent_s
            after = await self._next_screen(settings.deadline_s)
            self._judge(screen)
            if after is not None:  # silence checks nothing
                self._referee.passed[UNCAUGHT_ERROR, Property.INVARIANT] += 1
            sums.atlas.travel(screen, move, after or screen, answered=after is not None)
            search.observe(action, screen := after or screen)

    def _has_news(self) -> bool:
        return self._referee.kept[SCREEN] is not None or self._referee.kept[ERROR] is not None

    async def _first_screen(self, deadline_s: float) -> Screen:
        since_s = max(self._session.sent_s, self._session.began_s)
        await self._session.expect(Deadline(since_s, since_s + deadline_s), self._has_news)
        if (screen := await self._next_screen(0)) is None:
            self._judge(None)
            self._fail(Defect.UNANSWERED, f"a first `{SCREEN}` within {in_words(deadline_s)}", "none came")
        return screen

    async def _next_screen(self, deadline_s: float) -> Screen | None:
        """None if the application shows none, which is no failure: a touch may rightly change nothing."""
        session = self._session
        await session.pause(session.now() + deadline_s, self._has_news)
        if not self._has_news():
            await session.pause(session.now() + await session.excuse_s(session.now() - deadline_s), self._has_news)
        await session.pause(session.now() + _SETTLE_S)
        if (fields := self._referee.kept[SCREEN]) is None:
            return None
        self.unanswered_s = None
        try:
            return read_screen(fields.get("tree"), title=str(fields.get("title") or ""))
        except ValueError as error:
            self._fail(Defect.MALFORMED, f"a `{SCREEN}` with a `tree` of views", str(error))

    async def _perform(self, act: Act, screen: Screen) -> None:
        session, event = self._session, Event(act.name, 0, act.modality, act.name)
        simulator = self._person.simulator(event)
        if isinstance(simulator, Mouse):
            simulator.settings = simulator.settings.model_copy(update={"screen": tuple(map(round, screen.view.size))})
        block = simulator.render(act.name, **act.arguments)
        session.next_act = event, None, CLEAN
        await simulator.play(block, session, session.now() + block.duration_s)

    def _judge(self, screen: Screen | None) -> None:
        if (fields := self._referee.kept[ERROR]) is None:
            return
        message = fields.get("message")
        trouble = Trouble(UNCAUGHT_ERROR, message[:500] if isinstance(message, str) else show(fields, 500))
        self._referee.violation = self._troubles.violation(trouble)
        if screen is not None:
            self._sums.atlas.mark(screen)
        raise Halt

    def _fail(self, defect: Defect, expected: str, got: str) -> NoReturn:
        self._referee.violation = Violation(Property.RESPONSE, SCREEN, 0, defect, expected, got)
        raise Halt
