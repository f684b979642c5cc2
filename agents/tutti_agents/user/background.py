"""What runs beside a scenario's tasks: its streams, and the deadlines of its `whenever` rules."""

import asyncio

from tutti_agents.judge.judge import Judge
from tutti_agents.judge.oracles import Violation
from tutti_agents.program.definitions import Program, Stream
from tutti_agents.program.routines import MODEL_FAULTS
from tutti_agents.runtime.scheduler import Scheduler
from tutti_agents.runtime.session import Halt, Session
from tutti_agents.user.person import Person


class Background:
    def __init__(
        self, program: Program, person: Person, referee: Judge, session: Session, scheduler: Scheduler
    ) -> None:
        self._person = person
        self._referee = referee
        self._session = session
        self._scheduler = scheduler
        self._streaming = True
        self._began_s = scheduler.now()
        for stream in program.streams:
            scheduler.call_at(self._began_s, self._send, stream, 0)
        self._has_rules = bool(program.rules)
        self._watching: asyncio.Task[None] | None = None
        self.watch_rules()

    def watch_rules(self) -> None:
        if self._has_rules and (self._watching is None or self._watching.done()):
            self._watching = asyncio.create_task(self._watch())

    async def finish(self) -> None:
        """The tasks are done. What is owed is still waited for, with the streams running, but nothing new is owed."""
        self._referee.arming = False
        await self._session.pause(float("inf"), lambda: not self._referee.owed)

    def close(self) -> None:
        self._streaming = False
        self._referee.owed.clear()
        self._session.wake()

    def _send(self, stream: Stream, count: int) -> None:
        if not self._streaming or not self._referee.listens() or (self._session.doubt and not self._referee.follows):
            return
        # Times come from the count, so that lateness does not add up.
        due_s = self._began_s + count * stream.every_s
        try:
            if (sample := self._person.sample(stream)) is not None:
                self._session.send_in_stream(stream.event, sample, due_s)
        except MODEL_FAULTS as error:
            self._referee.caught(error)
            self._session.wake()
        self._scheduler.call_at(due_s + stream.every_s, self._send, stream, count + 1)

    async def _watch(self) -> None:
        session, referee = self._session, self._referee
        try:
            while self._streaming:
                await session.pause(float("inf"), lambda: referee.owed or not self._streaming)
                if referee.owed:
                    await self._await_earliest()
        except Halt:
            pass
        session.wake()

    async def _await_earliest(self) -> None:
        owed = self._referee.owed
        rule, deadline = earliest = min(owed, key=lambda each: each[1].due_s)
        if not await self._session.expect(
            deadline, lambda: min(owed, key=lambda each: each[1].due_s, default=None) is not earliest
        ):
            self._referee.violation = Violation.of_rule(rule, "that did not happen")
            raise Halt
