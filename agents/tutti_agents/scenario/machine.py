"""A scenario as a state machine, with no I/O and no clock: entries go in, and commands come out.

A driver calls `begin`, and then a method for each entry. After each it carries out `commands` and empties them, and
sees that `woke` is called at `wake_s`. A `Result` among the commands is a verdict, and the last before `ended`.
A `Release` before it says that the scenario now only listens for late outputs.
"""

from collections.abc import Callable, Sequence
from heapq import heappop
from math import inf
from typing import Any

from tutti_agents.choices import Cue
from tutti_agents.judge import Consult, Fetch, Job, Measure, Waiting
from tutti_agents.judge.record import (
    CLEARED,
    DEAF,
    DISRUPTIONS,
    DOUBTED,
    HEARING,
    KINDS,
    MALFORMED,
    TIME_UP,
    UNDECODABLE,
    UNHEARD,
    Delay,
    Message,
    Opinion,
    Stored,
)
from tutti_agents.program import LONG_WAIT_S
from tutti_agents.scenario.course import Course, Recorder
from tutti_agents.scenario.terms import Shared
from tutti_agents.user import NOTICE, RAW, READING, STAMP, Make, Send
from tutti_agents.wire import STOP


class Scenario:
    def __init__(self, shared: Shared, job: Job, name: str, cue: Cue | None = None, record: Recorder = None) -> None:
        self.course = course = Course(shared, job, name, cue, record)
        self._state, self.commands, self.wants = course.state, course.judge.commands, course.sender.wants
        self._record, self._sender = course.record, course.sender
        self._is_followed = bool(cue) or course.state.traced or course.state.history is not None
        self._work: Any = None
        self.wake_s, self.ended = inf, False

    def begin(self, at_s: float, work: Callable[[Course], Waiting[Any]] = Course.play, lag_s: float = 0.0) -> None:
        self._record.add(("B", at_s, lag_s, self.course.calm_s))
        self.course.note_lag(lag_s)
        self._state.started_s, self._work = at_s, self.course.around(work)
        self._go(at_s)

    def woke(self, at_s: float) -> None:
        self._record.add(("W", at_s))
        self._go(at_s)

    def sent(self, send: Send, at_s: float, content: bytes) -> None:
        state, kind, sender = self._state, send.kind, self._sender
        judge, state.now_s = sender.judge, at_s
        if kind is RAW or kind is STAMP:
            self._record.add(("S", at_s, send.modality, send.sample.name, b"", None, 0, send.planned_s, False))
        else:
            task = None if judge.violation or judge.error else state.doing  # a trace ends with what broke
            name = send.sample.name
            entry = "S", at_s, send.modality, name, content, task, state.step, send.planned_s, kind is READING
            self._record.add(entry)
            if self._is_followed:
                self._follow(entry)
        sender.sent(send, at_s)
        until_s = send.watch.waits_until_s() if send.watch else 0.0
        if until_s <= at_s or sender.agenda or sender.injector or self.course.rules or judge.halted():
            self._go(at_s)
        else:  # going on would only come to that wait
            self.wake_s = until_s

    def received(
        self, role: int, name: str, fields: dict[str, Any], content: bytes, at_s: float, topic: str, is_change: bool
    ) -> None:
        """Nothing that comes before the first event is an answer, though a device hears what it is told."""
        judge, state = self._sender.judge, self._state
        if (judge.sent_s is not None or (judge.beside and name in judge.beside.early)) and (
            (judge.retells(role, name) | judge.listens()) if judge.violation else not judge.error
        ):
            if at_s > state.now_s:
                state.now_s = at_s
            task = state.doing if is_change and judge.violation is None else None
            self._record.add(entry := ("R", at_s, role, name, content, task, state.step, topic, is_change))
            if self._is_followed and is_change:
                self._follow(entry)
            if judge.beside is not None:
                judge.beside.note_value((role, name, topic), fields)
            if judge.error is None and (judge.violation is None or judge.follows):
                judge.output(role, name, fields, at_s, is_change)
            self._go(at_s)

    def measured(self, asked: Measure, delay: Delay) -> None:
        self._record.add(("D", *delay))
        asked.answer = delay
        self.course.note_lag(delay.lag_s)
        self._go(delay.at_s)

    def fetched(self, asked: Fetch, stored: Stored) -> None:
        self._record.add(("K", *stored))
        asked.answer = stored
        self._go(stored.at_s)

    def consulted(self, asked: Consult, opinions: Sequence[Opinion]) -> None:
        for opinion in opinions:
            self._record.add(("O", *opinion))
        asked.answers += opinions
        self._go(opinions[0].at_s)

    def made(self, asked: Make, at_s: float) -> None:
        self._state.now_s = max(at_s, self._state.now_s)
        asked.then()
        self._go(at_s)

    def mishap(self, at_s: float, kind: str, cause: str = "") -> None:
        course = self.course
        self._record.add(("M", at_s, kind, cause))
        if kind in DISRUPTIONS:
            course.judge.disrupt(cause)
            course.disruptions += (kind,)
        elif kind == TIME_UP:
            course.stop()
        elif kind == MALFORMED:
            course.judge.malformed(cause)
        elif kind == UNDECODABLE:
            course.judge.came_in_vain(cause, "it came, but could not be decoded")
        elif kind == DOUBTED:
            course.judge.doubt = course.judge.doubt or cause
        elif kind not in (CLEARED, UNHEARD, DEAF, HEARING):
            course.judge.blame_model(cause)
        elif (beside := course.judge.beside) is not None and kind == CLEARED:
            beside.forget(cause)
        elif beside is not None and kind == UNHEARD:
            beside.unheard |= {cause}
        elif beside is not None:
            beside.deaf_until_s, self._state.now_s = inf if kind == DEAF else at_s, max(at_s, self._state.now_s)
            course.judge.await_beats()
        self._go(at_s)

    def cancel(self) -> None:
        """End at once, with no verdict. The commands that are left close its sessions."""
        self.ended = True
        if self._work is not None:
            self._work.close()
        notices = (each for each in self.commands if type(each) is Send and each.kind is NOTICE)
        self.commands[:] = [each for each in notices if each.sample.name == STOP]

    def _follow(self, entry: tuple[Any, ...]) -> None:
        message, cue = Message.of(KINDS[entry[0]](*entry[1:]), self._state.started_s), self.course.cue
        if entry[5] is not None and cue and cue.on_message:
            cue.on_message(message)
        try:
            self._state.note(message.modality, entry[3], entry[1])
        except ValueError as error:  # the tables are full
            self.course.judge.blame_model(str(error))

    def _go(self, at_s: float) -> None:
        sender, rules = self._sender, self.course.rules
        if at_s > self._state.now_s:
            self._state.now_s = at_s
        while sender.agenda and sender.agenda[0][0] <= at_s:
            _, _, call, arguments = heappop(sender.agenda)
            call(*arguments)
        wake_s = next(self._work, None) if rules is None else _sooner(next(rules), next(self._work, None))
        if wake_s is None:
            self.wake_s, self.ended = inf, True
        elif sender.agenda:
            self.wake_s = min(wake_s, sender.agenda[0][0])
        else:
            self.wake_s = wake_s
            if at_s + LONG_WAIT_S < wake_s < inf:
                self.course.stow()


def _sooner(rules_s: float, tasks_s: float | None) -> float | None:
    return tasks_s and min(rules_s, tasks_s)
