"""Turns a user's acts and streams into commands to send, with the faults that are injected into them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from heapq import heappush
from typing import Any

from tutti_agents.judge import LONGEST_EXCUSE_S, Beside, Judge, Waiting, Watch, waiting
from tutti_agents.program import Event, ModelError, Stream
from tutti_agents.user.injection import CLEAN, ONLINE, Handling, Injector
from tutti_agents.user.making import Unready, defer
from tutti_agents.user.person import Person
from tutti_agents.wire import CONTROL, STOP
from tutti_simulators.catalogue import SIMULATORS
from tutti_simulators.simulator import Block, Sample, Simulator

# What is sent: the event that ends an act, a raw sample before it, a stream's reading, or one that no body makes.
ACT, RAW, READING, NOTICE = "act", "raw", "reading", "notice"
ANSWER = "answer"  # what a `send` statement sends
STAMP = "stamp"  # nothing yet: an event that will arrive late, or never, is numbered and stamped as it sets out
_PLAY = Simulator.play
_MOST_OWED = 1000
_ROUNDS = 10  # or a device that answers a heartbeat could keep its scenario going for ever


@dataclass(slots=True, eq=False)
class Send:
    """If the scenario still `wants` it at `at_s`, publish it, and answer with a `Sent`."""

    kind: str
    role: int
    modality: str
    sample: Sample
    at_s: float
    planned_s: float | None
    turn: int
    handling: Handling = CLEAN
    event: Event | None = None
    block: Block | None = None
    watch: Watch | None = None
    left_s: float | None = None
    then: Callable[[float], None] | None = None


@dataclass(slots=True)
class Play:
    """Run a simulator's own `play`, on an outlet that calls `emit`. Then set `outcome`, and wake the scenario."""

    simulator: Simulator
    block: Block
    end_s: float
    emit: Callable[[Block, float], Send]
    outcome: float | Exception | None = None


class Sender:
    owed: tuple[Send, ...] = ()  # answers that have yet to leave
    unmade = 0  # answers that wait for a simulator's slow work

    def __init__(self, judge: Judge, person: Person, injector: Injector | None) -> None:
        self.judge, self._person, self.injector = judge, person, injector
        self.turn = 0  # what was planned in an earlier one is not sent
        self.agenda: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []  # a heap
        self.open_roles: tuple[int, ...] = ()  # whose sessions have had `start`, and not `stop`
        self.is_closed = False  # if so, not even a notice is sent
        self._planned = 0
        self._acted = False  # whether the latest act has had its last event
        self._overtaken: dict[tuple[int, str], Send] = {}  # by device

    def wants(self, send: Send) -> bool:
        if (judge := self.judge).violation or judge.error or judge.doubt:
            is_wanted = send.turn == self.turn and send.kind in (READING, STAMP)
        else:
            is_wanted = send.turn == self.turn
        return is_wanted or (send.kind in (NOTICE, ANSWER) and not self.is_closed)

    def sent(self, send: Send, at_s: float) -> None:
        judge, event, send.left_s = self.judge, send.event, at_s
        if send.kind is STAMP:
            if send.handling.disconnects and self.injector:
                judge.allow_for_error()
                back_s = at_s + self.injector.faults[send.modality].offline_s
                self.notify(send.role, ONLINE, {"modality": send.modality}, back_s)
            return
        judge.sent_s = at_s
        if event is None:  # a raw sample that comes after the event that ends its act may undo that event
            judge.allow_for_error(self._acted and send.handling != CLEAN)
            return
        if (block := send.block) is not None:
            self._acted |= send.kind is ACT
            if block.misrecognised:
                judge.allow_for_error()
        if send.modality == CONTROL and send.sample.name == STOP:
            self.open_roles = tuple(role for role in self.open_roles if role != send.role)
        judge.state.remember(event, send.sample.data, block.truth if block else None)
        if send.watch is not None:
            judge.arm(send.watch, at_s, at_s - send.at_s)
        if judge.observes:
            judge.observe(at_s)
        if send.then is not None:
            send.then(at_s)

    def notify(self, role: int, name: str, data: dict[str, Any], at_s: float = -math.inf) -> Send:
        at_s = max(at_s, self.judge.state.now_s)
        self.judge.commands.append(send := Send(NOTICE, role, CONTROL, Sample(0, name, data), at_s, None, self.turn))
        return send

    def handling(self, event: Event) -> Handling:
        return self.injector.handling(event.role, event.modality, self.judge.state.now_s) if self.injector else CLEAN

    def stamp(self, event: Event, sample: Sample, handling: Handling, at_s: float) -> None:
        self.judge.commands.append(Send(STAMP, event.role, event.modality, sample, at_s, None, self.turn, handling))

    def lead_in(self, event: Event, block: Block, end_s: float) -> Block:
        """Plan all samples but the last, which is returned. So acts can overlap, and their ends keep the gaps."""
        if block.way:
            self._person.set_out(event.role, end_s - block.duration_s, block.way)
        for sample in block.samples[:-1]:
            due_s = end_s - block.duration_s + sample.offset_s
            send = Send(RAW, event.role, event.modality, sample, due_s, due_s, self.turn)
            if self.injector is None:
                self.judge.commands.append(send)
            else:  # its faults are drawn when it is due, and it must still come before what was planned after it
                send.at_s = math.nextafter(due_s, -math.inf)
                self._at(send.at_s, self._read, event, send)
        return block.ending()

    def act(self, event: Event, watch: Watch | None, handling: Handling, block: Block, end_s: float) -> Waiting[float]:
        """Returns when it really ended."""
        judge = self.judge
        if SIMULATORS[event.modality].play is _PLAY or judge.state.offline:
            send = self._emit(self.turn, event, watch, handling, block, end_s)
            while send.left_s is None:
                judge.check()
                yield math.inf
            return send.left_s
        emit = partial(self._emit, self.turn, event, watch, handling)
        judge.commands.append(play := Play(self._person.simulator(event), block, end_s, emit))
        while play.outcome is None:
            judge.check()
            yield math.inf
        if isinstance(play.outcome, Exception):
            raise play.outcome
        return play.outcome

    def _emit(
        self, turn: int, event: Event, watch: Watch | None, handling: Handling, block: Block, end_s: float
    ) -> Send:
        if len(block.samples) > 1 or block.way:
            self.lead_in(event, block, end_s)
        send = Send(
            ACT, event.role, block.modality, block.samples[-1], end_s, end_s, turn, handling, event, block, watch
        )
        self.judge.commands.append(send)
        self._acted = False
        return send

    def answer(self, number: int, after_s: float) -> None:
        """A device goes on answering whatever becomes of the scenario's tasks."""
        judge, event, now_s = self.judge, self.judge.program.answers[number], self.judge.state.now_s
        if len(self.owed) + self.unmade >= _MOST_OWED:
            raise ModelError(event.line, f"more than {_MOST_OWED:,} events are waiting to be sent")
        try:
            self._answer(event, now_s + after_s, self._person.render(event))
        except Unready as unready:  # that time is not the application's
            beside = judge.beside = judge.beside or Beside()
            self.unmade, stretch_s = self.unmade + 1, beside.note_answer(now_s, now_s + LONGEST_EXCUSE_S)
            defer(judge, unready, partial(self._answer_late, event, now_s + after_s, stretch_s))

    def _answer_late(self, event: Event, start_s: float, stretch_s: list[float], block: Block) -> None:
        self.unmade, stretch_s[1] = self.unmade - 1, self.judge.state.now_s
        if (beside := self.judge.beside) is not None:
            beside.late_s = max(beside.late_s, stretch_s[1] - start_s)
        self._answer(event, max(start_s, stretch_s[1]), block)

    def _answer(self, event: Event, start_s: float, block: Block) -> None:
        judge, now_s, handling = self.judge, self.judge.state.now_s, self.handling(event)
        end_s = start_s + block.duration_s
        sample = self.lead_in(event, block, end_s).samples[-1]
        if handling is not CLEAN:
            judge.allow_for_error()
            self.stamp(event, sample, handling, end_s)
        if not handling.lost:
            end_s += handling.hold_s
            send = Send(ANSWER, event.role, event.modality, sample, end_s, end_s, self.turn, handling, event, block)
            beside = judge.beside = judge.beside or Beside()
            send.then, self.owed = partial(self._answered, beside, beside.note_answer(now_s, end_s)), (*self.owed, send)
            judge.commands.append(send)

    def _answered(self, beside: Beside, stretch_s: list[float], left_s: float) -> None:
        beside.note_left(stretch_s, left_s)
        self.owed = tuple(each for each in self.owed if each.left_s is None)

    def await_answers(self) -> Waiting[None]:
        """Those that are owed, and those that they bring about, for a few rounds."""
        for _ in range(_ROUNDS):
            while self.unmade:
                self.judge.check()
                yield math.inf
            if not (owed := self.owed):
                return
            while any(each.left_s is None for each in owed):
                self.judge.check()
                yield math.inf
            if not self.judge.state.offline:
                yield from waiting.confirm(self.judge)

    def stream(self, stream: Stream, began_s: float, count: int = 0) -> None:
        """Times come from the count, so that lateness does not add up."""
        self._at(began_s + count * stream.every_s, self._sample, stream, began_s, count)

    def fall_silent(self) -> None:
        """End the streams."""
        self.agenda = sorted(each for each in self.agenda if each[2] != self._sample)

    def _at(self, due_s: float, call: Callable[..., None], *arguments: Any) -> None:
        self._planned += 1
        heappush(self.agenda, (due_s, self._planned, call, arguments))

    def _sample(self, stream: Stream, began_s: float, count: int) -> None:
        judge, event, due_s = self.judge, stream.event, began_s + count * stream.every_s
        if not judge.listens() or (judge.doubt and not judge.follows):
            return
        with judge:
            try:
                self._take(event, due_s, self.turn, self._person.sample(stream))
            except Unready as unready:
                defer(judge, unready, partial(self._take, event, due_s, self.turn))
        self.stream(stream, began_s, count + 1)

    def _take(self, event: Event, due_s: float, turn: int, sample: Sample | None) -> None:
        if sample is not None:
            self._read(event, Send(READING, event.role, event.modality, sample, due_s, due_s, turn, CLEAN, event))

    def _read(self, event: Event, send: Send) -> None:
        """A reading leaves when its delay has passed, or right after the device's next one."""
        if not self.wants(send):
            return
        if (handling := self.handling(event)) is not CLEAN:
            self.stamp(event, send.sample, handling, send.at_s)
            send.handling, send.at_s = handling, send.at_s + handling.hold_s
            send.planned_s = None if handling.overtaken else send.at_s
        earlier = self._overtaken.pop(device := (event.role, event.modality), None)
        if handling.overtaken and earlier is None:
            self._overtaken[device] = send
        elif not handling.lost:
            self.judge.commands.append(send)
        if earlier is not None:
            earlier.at_s = self.judge.state.now_s
            self.judge.commands.append(earlier)
