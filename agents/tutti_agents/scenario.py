"""One simulated user, from the first event to a verdict, and the errands that are run around that."""

import contextlib
from collections.abc import Awaitable

from tutti_agents.background import Background
from tutti_agents.histogram import Histogram
from tutti_agents.link import Link
from tutti_agents.machine import Machine
from tutti_agents.messages import Brief, Job, Result, Verdict
from tutti_agents.oracles import Defect
from tutti_agents.performer import Performer
from tutti_agents.person import Person
from tutti_agents.referee import Referee
from tutti_agents.routines import MODEL_FAULTS
from tutti_agents.script import Script
from tutti_agents.session import Halt, Session
from tutti_agents.switchboard import Switchboard
from tutti_agents.wire import native
from tutti_agents.wire.rules import Errand, Seat


def session_name(group: str, job: Job) -> str:
    return f"{group}-s{job.scenario}-a{job.attempt}"


class Scenario:
    """Call `play` or `run_errand`, then any more errands, then `close`."""

    def __init__(
        self, job: Job, seat: Seat, brief: Brief, machine: Machine, board: Switchboard, link: Link, lateness: Histogram
    ) -> None:
        self._job = job
        self._seat = seat
        self._machine = machine
        self._board = board
        self._state = state = machine.new_state(brief.seed, job.scenario, brief.body, board.scheduler.now)
        self._person = Person(state, machine.routines, brief.simulators)
        referee = Referee(machine, state, strict=board.dialect.handshakes)
        self.session = Session(session_name(brief.group, job), seat, board, link, state, referee, lateness)
        self._script = Script(machine, state, brief.max_steps)
        self._performer = Performer(machine, state, self._person, self.session, self._script)
        self._background: Background | None = None
        self._unsure_until_s = 0.0  # until when a reply to this scenario may still come
        state.doing = referee.task.name
        referee.run(machine.begin)

    async def play(self) -> Result:
        await self._attempt(self._walk())
        if self._background is not None:
            self._background.close()
        await self._rule_out_own_faults()
        result = self._conclude()
        if (
            result.verdict is not Verdict.PASSED
            or result.excused
            or not self._performer.all_answered
            or self._background
        ):
            self._unsure_until_s = self.session.now() + self._machine.program.settings.deadline_s
        return result

    async def run_errand(self, errand: Errand) -> Result:
        """With the variables as the scenario has left them. Each task is tried, even if one before it failed."""
        session, first = self.session, None
        if session.referee.error is not None and not self._state.variables:
            return self._conclude()
        session.patient, session.doubt = False, None
        for name in errand.send:
            for role in range(len(self._seat)):
                session.send(role, native.CONTROL, name, {})
        for task in errand.tasks:
            session.referee = Referee(self._machine, self._state, strict=False)
            self._performer = Performer(self._machine, self._state, self._person, session, self._script)
            await self._attempt(self._performer.follow(self._script.errand([task])))
            if (result := self._conclude()).verdict is not Verdict.PASSED:
                first = first or result
        await session.confirm(session.now())
        if first is not None:
            self._unsure_until_s = session.now() + self._machine.program.settings.deadline_s
        return first or Result(self._job, session.name, Verdict.PASSED)

    async def rest(self) -> None:
        """Before the identity goes to another scenario, which must not get this one's late replies."""
        self.session.referee = Referee(self._machine, self._state, strict=False)
        self.session.referee.error = 0, "resting"  # so it ignores what comes
        await self._board.scheduler.alarm(self._unsure_until_s)

    def close(self) -> None:
        self.session.close()
        self._state.close()

    async def _attempt(self, work: Awaitable[None]) -> None:
        try:
            with contextlib.suppress(Halt):
                await work
        except MODEL_FAULTS as error:
            self.session.referee.caught(error)

    async def _walk(self) -> None:
        session, referee, program = self.session, self.session.referee, self._machine.program
        root = referee.task
        await session.pause(0)
        await self._performer.greet()
        if program.streams or program.rules:
            self._background = Background(program, self._person, referee, session, self._board.scheduler)
        await self._performer.follow(self._script.actions())
        if self._background is not None:
            await self._background.finish()
        # One round trip more, in which an output too many can still arrive.
        await session.confirm(session.now())
        referee.count_assertions()
        referee.task = root
        referee.run(self._machine.closing)

    async def _rule_out_own_faults(self) -> None:
        """Put the attempt in doubt if Tutti, the broker or a busy machine could have caused what was seen."""
        session, referee = self.session, self.session.referee
        if session.doubt or referee.violation is None:
            return
        await session.confirm(session.now())
        if referee.watch is not None:
            await session.guard_s(referee.watch)
        if referee.violation.late is not None:
            deadline, came_s = referee.violation.late
            if came_s - deadline.due_s < await session.excuse_s(deadline.since_s):
                session.abandon("a reply was late, but by less than the measured delays")

    def _conclude(self) -> Result:
        session, referee, performer = self.session, self.session.referee, self._performer
        result = Result(self._job, session.name, Verdict.PASSED, self._script.tasks, self._script.truncated)
        result.duration_s = session.now() - session.began_s
        if session.doubt:
            result.verdict, result.cause = Verdict.INCONCLUSIVE, session.doubt
        else:
            # Silence proves nothing of an application that never spoke.
            heard = referee.outputs or self._board.dialect.handshakes
            result.passed_checks = dict(referee.passed + performer.silences if heard else referee.passed)
            result.lone_events = performer.lone_events
            if referee.error is not None:
                result.verdict, (result.line, result.cause) = Verdict.ERRORED, referee.error
            elif referee.violation is not None and session.misheard:
                result.excused = True
            elif referee.violation is not None:
                result.verdict, result.violation = Verdict.FAILED, referee.violation
                result.nearby = self._nearby() if referee.violation.defect is Defect.UNANSWERED else []
        if result.verdict is not Verdict.PASSED:
            result.trace, result.choices = list(session.trace), self._state.recorded()
        return result

    def _nearby(self) -> list[str]:
        if (formats := self._board.wiring.formats) is None:
            return []
        topics = [rule.topic.text for rule in formats.receives]
        return self._board.traffic.nearest(self.session.began_s, topics, [identity.name for identity in self._seat])
