"""Plays what only a procedural model asks for: ticks, and the CARE checks over them."""

from collections import deque
from dataclasses import replace
from functools import partial

from tutti_agents.judge.checks import Sent, judge, near_the_edge, own_events
from tutti_agents.judge.judge import Judge
from tutti_agents.judge.oracles import GUARD_FLOOR_S, NEAR_THE_EDGE, Watch
from tutti_agents.program.definitions import Form, Program, Timing
from tutti_agents.program.requests import Check
from tutti_agents.program.state import Entry, State
from tutti_agents.runtime.session import Halt, Session
from tutti_agents.user.injection import CLEAN
from tutti_agents.user.person import Person
from tutti_agents.user.script import Tick


class Ticks:
    def __init__(self, program: Program, state: State, person: Person, referee: Judge, session: Session) -> None:
        self._program = program
        self._state = state
        self._person = person
        self._referee = referee
        self._session = session
        self._windows_s = {check.settings.window_s for check in program.checks}
        self._judged = {(event.modality, event.name) for check in program.checks for event in check.events}
        self._recent_s: deque[float] = deque(maxlen=256)  # when events that a check judges were sent
        self._reviewed: dict[int, int] = {}  # by check, how many entries the history had had when it last ran
        self._names: dict[int, set[str] | None] = {}

    async def tick(self, tick: Tick) -> None:
        session = self._session
        judged = any((event.modality, event.name) in self._judged for event in tick.events)
        start_s = self._clear_of_the_edge(session.now()) if judged else session.now()
        if tick.events:
            self._referee.release_claims()
        for event in tick.events:
            block = self._person.render(event)
            if len(block.samples) > 1:  # a raw stream cannot lie in the past, so the tick waits for it
                start_s = session.now() + block.duration_s
            handling = session.outbox.handling(event.role, event.modality)
            if handling is not CLEAN:
                session.misheard = True
                session.set_out_at(start_s, event, block.samples[-1], handling)
            if handling.lost:
                continue
            session.next_act, start_s = (event, None, handling), start_s + handling.hold_s
            start_s = await self._person.simulator(event).play(block, session, start_s)
        if judged:
            self._recent_s.append(start_s)
        await session.pause(start_s + self._program.tick_s)

    def _clear_of_the_edge(self, at_s: float) -> float:
        """Five ticks are exactly one window by default, which would decide nothing, so such a tick waits a little."""
        margin_s = self._program.settings.margin_s
        edges_s = sorted(sent_s + window_s for sent_s in self._recent_s for window_s in self._windows_s)
        for edge_s in edges_s:
            if abs(at_s - edge_s) < margin_s:
                at_s = edge_s + margin_s
        return at_s

    async def review(self, request: Check) -> list[Watch]:
        """Returns the trials that passed."""
        session, number = self._session, request.check
        check = self._program.checks[number]
        check = replace(check, settings=replace(check.settings, window_s=request.window_s))
        if len(self._windows_s) < 16:
            self._windows_s.add(request.window_s)
        if sent := own_events(check, self._unreviewed(number)):
            late = check.timing is Timing.LATE and check.form is not Form.EQUIVALENT
            wait_s = check.settings.deadline_s + request.window_s * late
            guard_s = await session.guard_of(sent[-1][0])
            await session.pause(sent[-1][0] + max(wait_s, request.window_s + max(guard_s, check.settings.margin_s)))
            await self._doubt_gaps(sent, request.window_s)
        while True:
            judgement = judge(check, self._unreviewed(number), self._names.get(number))
            self._referee.violation = judgement.violation
            if judgement.violation is None and (watch := judgement.unanswered()) and (deadline := watch.deadline()):
                if await session.expect(deadline, partial(self._noted_more_than, self._state.noted)):
                    continue
                self._referee.violation = watch.missing()
            if self._referee.violation is not None:
                raise Halt
            self._reviewed[number], self._names[number] = self._state.noted, judgement.names
            return judgement.watches

    def _noted_more_than(self, count: int) -> bool:
        return self._state.noted > count

    def _unreviewed(self, number: int) -> list[Entry]:
        history = self._state.history
        return [
            history[-back]
            for back in range(min(len(history), self._state.noted - self._reviewed.get(number, 0)), 0, -1)
        ]

    async def _doubt_gaps(self, sent: list[Sent], window_s: float) -> None:
        session = self._session
        await session.confirm(session.now())  # silence counts only once whatever was on its way has arrived
        widest_s = max(GUARD_FLOOR_S, await session.guard_of(*(at_s for at_s, _ in sent)))
        for first_s, second_s in near_the_edge(sent, window_s, widest_s):
            if abs(second_s - first_s - window_s) < await session.guard_of(first_s, second_s):
                session.abandon(NEAR_THE_EDGE)
        await session.breathe()
