"""One attempt at a scenario, as the broker sees it: sends, receives, waits, and knows who was late."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

import orjson

from tutti_agents import protocol
from tutti_agents.histogram import Histogram
from tutti_agents.link import Link
from tutti_agents.messages import Message
from tutti_agents.oracles import GUARD_FLOOR_S, Deadline, Watch
from tutti_agents.referee import Referee
from tutti_agents.scheduler import release
from tutti_agents.state import State
from tutti_agents.switchboard import PATIENCE_S, Switchboard
from tutti_simulators.simulator import Block, Sample

TRACE_LENGTH = 500
_TRACED_BYTES = 2000  # of one message
_STEPS_PER_TURN = 64
_POLL_S = 0.025
_ECHO_AGAIN_S = 0.5
_LONGEST_EXCUSE_S = 30.0
_LINGER_S = 2.0  # at most, for a missing output: "late" tells a tester more than "never"


class Halt(Exception):
    """The referee has settled the scenario, or it is in doubt."""


class Session:
    """`doubt`, once set, makes the attempt inconclusive, whatever the referee has found."""

    def __init__(
        self, name: str, board: Switchboard, link: Link, state: State, referee: Referee, lateness: Histogram
    ) -> None:
        self.name = name
        self.now = board.scheduler.now
        self.began_s = self.now()
        self.trace: deque[Message] = deque(maxlen=TRACE_LENGTH)
        self._state = state
        self.doubt: str | None = None
        self.next_watch: Watch | None = None  # armed as the next block's last sample leaves
        self._board = board
        self._link = link
        self._referee = referee
        self._lateness = lateness
        self._seq = 0
        self._stopped = False
        self._block_ended_s: float | None = None
        self._waiter: asyncio.Future[None] | None = None
        board.routes[name] = self._receive

    def send(self, modality: str, name: str, data: dict[str, Any], planned_s: float | None = None) -> float:
        sent_s = self._board.send(self._link, self.name, self._seq, modality, name, data)
        self._seq += 1
        self._stopped = (modality, name) == (protocol.CONTROL, protocol.STOP)
        self._lateness.record(0 if planned_s is None else sent_s - planned_s)
        planned_s = None if planned_s is None else planned_s - self.began_s
        # A copy, as orjson's bytes hold on to 4 kB.
        self._record(sent_s, modality, name, bytes(memoryview(orjson.dumps(data))[:_TRACED_BYTES]), planned_s)
        return sent_s

    async def emit(self, block: Block, start_s: float) -> float:
        self._block_ended_s = None
        for sample in block.samples:
            due_s = start_s + sample.offset_s
            self._board.scheduler.call_at(due_s, self._send_sample, block, sample, due_s)
        while self._block_ended_s is None:
            self._check()
            await self._sleep(None)
        return self._block_ended_s

    def close(self) -> None:
        if not self._stopped:
            self.send(protocol.CONTROL, protocol.STOP, {})
        del self._board.routes[self.name]

    def abandon(self, cause: str) -> None:
        self.doubt = self.doubt or cause
        self._wake()

    async def pause(self, until_s: float, done: Callable[[], object] = bool) -> None:
        self._check()
        while not done() and self.now() < until_s:
            await self._sleep(until_s)
            self._check()

    async def breathe(self, *, always: bool = False) -> None:
        """Halt if the scenario is settled. Steps that never wait must also let the other scenarios run."""
        self._check()
        if always or self._state.step % _STEPS_PER_TURN == 0:
            await self._sleep(self.now())
            self._check()

    async def expect(self, deadline: Deadline, done: Callable[[], object], *, poll: bool = False) -> bool:
        """Wait for `done`. False only if the application, and nothing else, has let the deadline pass."""
        while poll and not done() and self.now() < deadline.due_s:
            await self.pause(min(deadline.due_s, self.now() + _POLL_S), done)
        await self.pause(deadline.due_s, done)
        linger_s = min(deadline.due_s - deadline.since_s, _LINGER_S)
        while not done():
            asked_s = self.now()
            excused_s = deadline.due_s + await self.excuse_s(deadline.since_s)
            self._check()
            if asked_s < excused_s:
                if asked_s > deadline.due_s + _LONGEST_EXCUSE_S:
                    self.abandon("the application, the broker or the worker was starved of CPU")
                await self.pause(max(excused_s, deadline.due_s + linger_s), done)
            elif self._board.heard_s > deadline.due_s:
                return bool(done())
            else:
                self._board.suspect_application()
                await self.pause(self.now() + _POLL_S, done)
        return True

    async def confirm(self, since_s: float) -> None:
        """Wait until the broker is known to have handled all that was sent up to `since_s`."""
        give_up_s = self.now() + 2 * PATIENCE_S
        while self._link.confirmed_s < since_s and not self.doubt:
            if self.now() > give_up_s:
                self.abandon("the broker did not return the worker's echo")
            self._link.on_confirmed(self._wake)
            await self._sleep(self.now() + _ECHO_AGAIN_S)
        if loss := self._board.lost_since(self._link, self.began_s):
            self.abandon(loss)

    async def excuse_s(self, since_s: float) -> float:
        """How much of the time from `since_s` until now may not be the application's doing."""
        asked_s = self.now()
        await self.confirm(asked_s)
        while not self._board.delays.knows_cpu_wait_at(asked_s) and not self.doubt:
            if self.now() > asked_s + 2 * PATIENCE_S:
                self.abandon("the orchestrator stopped reporting on the application")
            await self._sleep(self.now() + _POLL_S)
        return self._board.delays.excuse_s(since_s, self.now())

    async def guard_s(self, watch: Watch) -> float:
        """The guard band for a trial's events. Puts the attempt in doubt if a gap is too near the window's edge."""
        await self.confirm(watch.sent_s[-1])
        if doubt := watch.doubt(self._board.delays.guard_s(*watch.gap_ends_s())):
            self.abandon(doubt)
        return self._board.delays.guard_s(watch.sent_s[-1])

    async def guard_of(self, *sent_s: float) -> float:
        await self.confirm(max(sent_s))
        return self._board.delays.guard_s(*sent_s)

    def known_delay_s(self, since_s: float) -> float:
        return self._board.delays.excuse_s(since_s, self.now())

    def _record(self, at_s: float, modality: str, name: str, content: bytes, planned_s: float | None = None) -> None:
        state, since_s = self._state, at_s - self.began_s
        self.trace.append(Message(since_s, bool(modality), modality, name, content, state.doing, state.step, planned_s))
        try:
            state.note(modality, name, at_s)
        except ValueError as error:  # the tables are full
            self._referee.error = self._referee.task.line, str(error)

    def _check(self) -> None:
        if self.doubt or self._referee.settled():
            raise Halt

    def _sleep(self, until_s: float | None) -> asyncio.Future[None]:
        """Ends at that time, or sooner if anything happens to the session."""
        self._waiter = self._board.scheduler.alarm(until_s)
        return self._waiter

    def _wake(self) -> None:
        release(self._waiter)

    def _send_sample(self, block: Block, sample: Sample, due_s: float) -> None:
        if self.doubt or self._referee.settled():
            return
        sent_s = self.send(block.modality, sample.name, sample.data, due_s)
        if sample is block.samples[-1]:
            self._block_ended_s = sent_s
            if (watch := self.next_watch) is not None:
                self._referee.sent(watch, sample.data, sent_s)
                self.doubt = watch.doubt(GUARD_FLOOR_S)
            if watch is None or watch.task.fused:
                self._link.cover(sent_s)
            self._wake()

    def _receive(self, payload: bytes, at_s: float) -> None:
        if self._referee.settled():  # the trace ends with what broke, however much follows
            return
        try:
            name, fields = protocol.decode_output(payload)
        except protocol.MalformedOutput as error:
            self._referee.malformed(str(error))
        else:
            self._record(at_s, "", name[:_TRACED_BYTES], payload[:_TRACED_BYTES])
            self._referee.output(name, fields, at_s)
        self._wake()
