"""One attempt at a scenario, as the broker sees it: sends, receives, waits, and knows who was late."""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from tutti_agents.judge.judge import Judge
from tutti_agents.judge.oracles import GUARD_FLOOR_S, Deadline, Watch
from tutti_agents.judge.record import Message, Track
from tutti_agents.program.definitions import Event
from tutti_agents.program.state import State
from tutti_agents.runtime.connections import PATIENCE_S, Connections
from tutti_agents.runtime.link import Link
from tutti_agents.runtime.outbox import Outbox
from tutti_agents.runtime.scheduler import release
from tutti_agents.totals.sums import Sums
from tutti_agents.user.injection import CLEAN, Handling, Injector
from tutti_agents.wire import native
from tutti_agents.wire.rules import Identities
from tutti_simulators.simulator import Block, Sample

TRACE_LENGTH = 500
_LASTING_TRACE_LENGTH = 40
_TRACED_BYTES = 2000  # of one message
_STEPS_PER_TURN = 64
_POLL_S = 0.025
_ECHO_AGAIN_S = 0.5
_LONGEST_EXCUSE_S = 30.0
_LINGER_S = 2.0  # at most, for a missing output: "late" tells a tester more than "never"
_STARVED = "the application, the broker or the worker was starved of CPU"
_Release = Callable[[int, Event, Sample, float | None, Handling], None]


class Halt(Exception):
    """The referee has settled the scenario, or it is in doubt."""


class Session:
    """`doubt`, once set, makes the attempt inconclusive, whatever the referee has found."""

    def __init__(
        self,
        name: str,
        seat: Identities,
        board: Connections,
        link: Link,
        state: State,
        referee: Judge,
        sums: Sums,
        injector: Injector | None = None,
    ) -> None:
        self.name = name
        self.now = board.scheduler.now
        self.began_s = self.now()
        self.behind_s = 0.0  # by how much it began later than planned, which its first reply's latency includes
        self.sent_s = -math.inf  # when the latest event left
        self.trace: deque[Message] = deque(maxlen=_LASTING_TRACE_LENGTH if referee.follows else TRACE_LENGTH)
        self.track: Track | None = None
        self.on_message: Callable[[Message], None] | None = None
        self.doubt: str | None = None
        self.disrupted = False  # whether messages may have been lost, so that it cannot go on
        self.referee = referee
        self.patient = True  # whether a missed deadline is worth making sure of
        self.misheard = False  # whether an error has been injected, and not yet shown to be harmless
        self.unsure = False  # whether no check has passed since an inconclusive one
        self.next_act: tuple[Event, Watch | None, Handling] | None = None  # whose block is to be emitted
        self._state = state
        self._board = board
        self._link = link
        self._sums = sums
        self._turn = 0  # what was scheduled in an earlier one is not sent
        self._closed = False
        self._open_roles: set[int] = set()
        self._block_ended_s: float | None = None
        self._waiters: list[asyncio.Future[None]] = []
        self.outbox = Outbox(board, link, board.dialect.attach(name, seat, state, self), injector)

    def hand_over(self, referee: Judge) -> None:
        self.referee, self._turn = referee, self._turn + 1

    def greet(self, role: int, data: dict[str, Any]) -> float:
        self._open_roles.add(role)
        return self.send(role, native.CONTROL, native.START, data)

    def send(
        self,
        role: int,
        modality: str,
        name: str,
        data: dict[str, Any],
        planned_s: float | None = None,
        handling: Handling = CLEAN,
    ) -> float:
        sent_s = self._publish(role, modality, name, data, planned_s, handling)
        if (modality, name) == (native.CONTROL, native.STOP):
            self._open_roles.discard(role)
        # A copy, as orjson's bytes hold on to 4 kB.
        self._record(sent_s, modality, name, bytes(memoryview(native.to_json(data))[:_TRACED_BYTES]), planned_s)
        return sent_s

    def send_in_stream(self, event: Event, sample: Sample, due_s: float) -> None:
        self._send_reading(self._release_in_stream, self._turn, event, sample, due_s)

    def lead_in(self, event: Event, block: Block, end_s: float) -> Block:
        """Schedule all samples but the last, which is returned. So acts can overlap, and their ends keep the gaps."""
        for sample in block.samples[:-1]:
            due_s = end_s - block.duration_s + sample.offset_s
            self._board.scheduler.call_at(due_s, self._send_raw, self._turn, event, sample, due_s)
        return block.ending()

    def set_out_at(self, at_s: float, event: Event, sample: Sample, handling: Handling) -> None:
        """For an event that is lost or delayed on its way."""
        self._board.scheduler.call_at(at_s, self._set_out, self._turn, event, sample, handling)

    async def emit(self, block: Block, start_s: float) -> float:
        assert self.next_act is not None
        self._block_ended_s, end_s = None, start_s + block.duration_s
        self.lead_in(self.next_act[0], block, end_s)
        self._board.scheduler.call_at(end_s, self._end_act, self._turn, *self.next_act, block, end_s)
        while self._block_ended_s is None:
            self._check()
            await self._sleep(math.inf)
        return self._block_ended_s

    async def come_to_rest(self, quiet_s: float) -> bool:
        """Wait until all that was sent has had every reply that it will get. False if that cannot be known."""
        since_s, self._turn = self.now(), self._turn + 1
        until_s = since_s + quiet_s
        while self.now() < until_s:
            while self.now() < until_s and not self.disrupted:
                await self._sleep(until_s)
            self.doubt = self.doubt if self.disrupted else None
            until_s = since_s + quiet_s + await self.excuse_s(since_s - quiet_s)
            if self.disrupted or until_s > since_s + quiet_s + _LONGEST_EXCUSE_S:
                self.doubt = self.doubt or _STARVED
                return False
        self.doubt = None
        self.referee.start_afresh()
        return True

    def count_latency(self, watch: Watch) -> None:
        for since_s, until_s, late_s in watch.waits:
            taken_s = until_s - since_s
            self._sums.latency.record(taken_s + late_s + self.behind_s)
            self._sums.net_latency.record(taken_s - self._board.delays.measured_s(min(since_s, until_s), until_s))
            self.behind_s = 0.0
        watch.waits.clear()

    def close(self) -> None:
        self._turn, self._closed = self._turn + 1, True
        self.outbox.discard_held()
        for role in sorted(self._open_roles):
            self.send(role, native.CONTROL, native.STOP, {})
        self.outbox.line.close()

    def abandon(self, cause: str) -> None:
        self.doubt = self.doubt or cause
        self.wake()

    def disrupt(self, cause: str) -> None:
        self.doubt, self.disrupted = self.doubt if self.disrupted else cause, True
        self.wake()

    def wake(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            release(waiter)

    async def pause(self, until_s: float, done: Callable[[], object] = bool) -> None:
        self._check()
        while not done() and self.now() < until_s:
            await self._sleep(until_s)
            self._check()

    async def breathe(self, *, always: bool = False) -> None:
        """Halt if the scenario is settled. Steps that never wait must also let the other scenarios run."""
        self._check()
        self.outbox.line.refresh()
        if always or self._state.step % _STEPS_PER_TURN == 0:
            await self._sleep(self.now())
            self._check()

    async def expect(self, deadline: Deadline, done: Callable[[], object], *, poll: bool = False) -> bool:
        """Wait for `done`. False only if the application, and nothing else, has let the deadline pass."""
        while poll and not done() and self.now() < deadline.due_s:
            await self.pause(min(deadline.due_s, self.now() + _POLL_S), done)
        await self.pause(deadline.due_s, done)
        linger_s = min(deadline.due_s - deadline.since_s, _LINGER_S)
        while not done() and self.patient:
            asked_s = self.now()
            excused_s = deadline.due_s + await self.excuse_s(deadline.since_s)
            self._check()
            if asked_s < excused_s:
                if asked_s >= (give_up_s := deadline.due_s + _LONGEST_EXCUSE_S):
                    self.abandon(_STARVED)
                await self.pause(min(max(excused_s, deadline.due_s + linger_s), give_up_s), done)
            elif self._board.heard_s > deadline.due_s or not self._board.dialect.handshakes:
                break
            else:
                self._board.suspect_application()
                await self.pause(self.now() + _POLL_S, done)
        return bool(done())

    async def confirm(self, since_s: float) -> None:
        """Wait until the broker is known to have handled all that was sent up to `since_s`."""
        give_up_s = self.now() + 2 * PATIENCE_S
        while self._link.confirmed_s < since_s and not self.doubt:
            if self.now() > give_up_s:
                self.disrupt("the broker did not return the worker's echo")
            self._link.on_confirmed(self.wake)
            await self._sleep(self.now() + _ECHO_AGAIN_S)
        if loss := self._board.lost_since(self._link, self.began_s):
            self.disrupt(loss)

    async def excuse_s(self, since_s: float) -> float:
        """How much of the time from `since_s` until now may not be the application's doing."""
        asked_s = self.now()
        await self.confirm(asked_s)
        while not self._board.delays.knows_cpu_wait_at(asked_s) and not self.doubt:
            if self.now() > asked_s + 2 * PATIENCE_S:
                self.disrupt("the orchestrator stopped reporting on the application")
            await self._sleep(self.now() + _POLL_S)
        return self.known_delay_s(since_s)

    async def guard_s(self, watch: Watch) -> float:
        """The guard band for a trial's events. Puts the attempt in doubt if a gap is too near the window's edge."""
        guard_s = await self.guard_of(watch.sent_s[-1])
        if doubt := watch.doubt(self._board.delays.guard_s(*watch.gap_ends_s())):
            self.abandon(doubt)
        return guard_s

    async def allow_for_cpu_wait(self, watch: Watch) -> None:
        """An application that times a gap on arrival sees it changed by as long as it waited for a CPU."""
        if watch.trial.measuring or not (ends_s := watch.gap_ends_s()):
            return
        beyond_s, delays = ends_s[1] - ends_s[0] - watch.task.settings.window_s, self._board.delays
        sent_s = ends_s[beyond_s <= 0]  # of the event whose delay would take the gap over the edge
        await self.excuse_s(sent_s)
        if delays.guard_s(*ends_s) + delays.cpu_wait_s(sent_s, sent_s + abs(beyond_s)) > abs(beyond_s):
            self.abandon("the application waited for a CPU long enough to see a gap on the other side of its window")

    async def guard_of(self, *sent_s: float) -> float:
        await self.confirm(max(sent_s))
        return self._board.delays.guard_s(*sent_s)

    def known_delay_s(self, since_s: float) -> float:
        return self._board.delays.excuse_s(since_s, self.now())

    def output(self, role: int, name: str, fields: dict[str, Any], payload: bytes, at_s: float) -> None:
        referee = self.referee
        if self.sent_s > -math.inf and referee.listens():  # nothing that comes before the first event is an answer
            self._record(at_s, "", name[:_TRACED_BYTES], bytes(memoryview(payload)[:_TRACED_BYTES]))
            referee.output(role, name, fields, at_s)
            if referee.timed is not None:
                self.count_latency(referee.timed)
            try:
                self.outbox.line.refresh()
            except ValueError as error:
                self._blame_model(error)
            self.wake()

    def restated(self, role: int, name: str, fields: dict[str, Any], at_s: float) -> None:
        if self.sent_s > -math.inf and self.referee.listens():
            self.referee.output(role, name, fields, at_s, is_change=False)
            self.wake()

    def malformed(self, problem: str) -> None:
        if not self.referee.settled():
            self.referee.malformed(problem)
            self.wake()

    def _blame_model(self, error: ValueError) -> None:
        self.referee.error = self.referee.task.line, str(error)
        self.wake()

    def _publish(
        self, role: int, modality: str, name: str, data: dict[str, Any], planned_s: float | None, handling: Handling
    ) -> float:
        sent_s, outbox = self.now(), self.outbox
        self.sent_s = sent_s
        if self.track is not None and modality == "gps":
            self.track.add(data)
        try:
            outbox.put(handling.encoded or outbox.encode(role, modality, name, data, sent_s, handling), handling.copies)
        except ValueError as error:
            self._blame_model(error)
        self._sums.lateness.record(0 if planned_s is None else sent_s - planned_s)
        return sent_s

    def _record(self, at_s: float, modality: str, name: str, content: bytes, planned_s: float | None = None) -> None:
        state, since_s = self._state, at_s - self.began_s
        planned_s = None if planned_s is None else planned_s - self.began_s
        if not self.referee.settled():  # the trace ends with what broke
            self.trace.append(
                Message(since_s, bool(modality), modality, name, content, state.doing, state.step, planned_s)
            )
            if self.on_message is not None:
                self.on_message(self.trace[-1])
        try:
            state.note(modality, name, at_s)
        except ValueError as error:  # the tables are full
            self._blame_model(error)

    def _check(self) -> None:
        if self.doubt or self.referee.settled():
            raise Halt

    def _sleep(self, until_s: float) -> asyncio.Future[None]:
        """Ends at that time, or sooner if anything happens to the session."""
        waiter = self._board.scheduler.alarm(until_s if until_s < math.inf else None)
        self._waiters = [*(each for each in self._waiters if not each.done()), waiter]
        return waiter

    def _may_send(self, turn: int) -> bool:
        return turn == self._turn and not self.doubt and not self.referee.settled()

    def _set_out(self, turn: int, event: Event, sample: Sample, handling: Handling) -> None:
        if turn != self._turn:
            return
        try:
            self.outbox.set_out(event.role, event.modality, sample, handling)
            if handling.disconnects:
                self.misheard = True
                self.outbox.disconnect(event.role, event.modality, self._announce)
        except ValueError as error:
            self._blame_model(error)

    def _announce(self, role: int, modality: str, name: str, data: dict[str, Any]) -> None:
        if not self._closed:
            self.send(role, modality, name, data)

    def _send_raw(self, turn: int, event: Event, sample: Sample, due_s: float) -> None:
        if self._may_send(turn):
            self._send_reading(self._release_raw, turn, event, sample, due_s)

    def _send_reading(self, release: _Release, turn: int, event: Event, sample: Sample, due_s: float) -> None:
        if self.outbox.injector is None:
            release(turn, event, sample, due_s, CLEAN)
            return
        if (handling := self.outbox.handling(event.role, event.modality)) is not CLEAN:
            self._set_out(turn, event, sample, handling)
        planned_s = None if handling.overtaken else due_s + handling.hold_s
        later = partial(release, turn, event, sample, planned_s, handling)
        self.outbox.release_later(event.role, event.modality, handling, later)

    def _release_raw(self, turn: int, event: Event, sample: Sample, due_s: float | None, handling: Handling) -> None:
        if self._may_send(turn):
            # One that comes after the event that ends its act may undo that event.
            self.misheard |= self._block_ended_s is not None and handling != CLEAN
            self._publish(event.role, event.modality, sample.name, sample.data, due_s, handling)

    def _release_in_stream(
        self, turn: int, event: Event, sample: Sample, due_s: float | None, handling: Handling
    ) -> None:
        if turn != self._turn:
            return
        if self.trace and (self.trace[-1].modality, self.trace[-1].name) == (event.modality, sample.name):
            self.trace.pop()  # of a run of them, the trace keeps the last
        sent_s = self.send(event.role, event.modality, sample.name, sample.data, due_s, handling)
        self._state.remember(event, sample.data)
        self.referee.observe(sent_s)
        if self.referee.owed or self.referee.settled():
            self.wake()

    def _end_act(
        self, turn: int, event: Event, watch: Watch | None, handling: Handling, block: Block, due_s: float
    ) -> None:
        if not self._may_send(turn):
            return
        sample, referee = block.samples[-1], self.referee
        sent_s = self._block_ended_s = self.send(event.role, block.modality, sample.name, sample.data, due_s, handling)
        self.misheard |= block.misrecognised
        self._state.remember(event, sample.data, block.truth)
        if watch is not None:
            watch.sent_s.append(sent_s)
            watch.late_s.append(sent_s - due_s)
            referee.arm(watch)
            self.doubt = watch.doubt(GUARD_FLOOR_S)
        if watch is None or watch.task.fused:
            self._link.cover(sent_s)
        referee.observe(sent_s)
        self.wake()
