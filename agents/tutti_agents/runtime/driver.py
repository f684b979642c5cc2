"""Drives scenarios on a clock and a broker: feeds each its entries, and carries out its commands."""

import asyncio
import contextlib
import math
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from tutti_agents.judge import (
    ABANDONED,
    CLEARED,
    DEAF,
    DOUBTED,
    HEARING,
    LOST,
    MALFORMED,
    UNDECODABLE,
    UNHEARD,
    UNSENDABLE,
    Defect,
    Result,
    Stored,
)
from tutti_agents.judge.commands import Consult, Fetch, Knock, Latency, Measure, Rejoin, Release, Waiting
from tutti_agents.program import Form
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.devices import Crew, Device, Devices
from tutti_agents.runtime.link import DROPS, Link
from tutti_agents.runtime.plug_ins import run_play
from tutti_agents.runtime.pulse import Pulse
from tutti_agents.runtime.user_code import Function, consult
from tutti_agents.runtime.vigil import Vigil
from tutti_agents.scenario import Course, Scenario
from tutti_agents.totals import Sums, Track
from tutti_agents.transport import TransportError
from tutti_agents.user import ACT, OFFLINE, RAW, STAMP, Make, Play, Send
from tutti_agents.wire import CONTROL, DROP, Identities, Mapped, MappedLine, Message, Outgoing, to_json

_PLAIN = Form.PLAIN
_TRACKS = 12  # scenarios whose way is kept for the report
T = TypeVar("T")
Work = Generator["Session", Result, T]  # yields sessions one after another, and is sent the result of each


class Driver:
    def __init__(
        self, wires: Connections, vigil: Vigil, sums: Sums, oracles: Sequence[Function], tell: Callable[[Result], None]
    ) -> None:
        """`tell` gets each failure after which a scenario goes on."""
        self.wires, self.vigil, self.sums, self.oracles, self.tell = wires, vigil, sums, oracles, tell
        self.answered: tuple[int, int] | None = None  # a scenario, and the step at which it had its first reply
        self.notes_answers = True  # only a scenario that its seed gives can be played again
        self.lingering: dict[Session, None] = {}
        self.now, self.call_at = wires.scheduler.now, wires.scheduler.call_at
        self.sessions: dict[Session, tuple[Work[Any], Callable[[Any], None]]] = {}
        self.tasks: dict[asyncio.Task[None], None] = {}  # of connections that one scenario has, and of plug-ins
        self.awaiting_cpu: deque[tuple[float, Session, Measure]] = deque()
        self.making = asyncio.Lock()  # each further thread would take more of the interpreter from the loop
        self._mishaps: dict[str, str] = {}  # that befall every scenario from now on
        self.pulse = Pulse(dialect := wires.dialect)
        self.devices = Devices(wires, dialect) if isinstance(dialect, Mapped) and dialect.formats.presence else None

    def advance(self, work: Work[T], then: Callable[[T], None], outcome: Any = None) -> None:
        """Start its next session or, if it has none, pass on what it returns or raises."""
        try:
            session = work.throw(outcome) if isinstance(outcome, Exception) else work.send(outcome)
        except Exception as end:
            self.call_at(self.now(), then, end.value if isinstance(end, StopIteration) else end)
            return
        self.sessions[session] = work, then
        if self.wires.wiring.per_scenario or self.devices or self.wires.subscriptions:
            self.spawn(self._connect(session))
        else:
            self.call_at(self.now(), self._begin, session, self.wires.pooled_link(session.scenario.course.job.scenario))

    def end(self, session: "Session", outcome: Result | Exception) -> None:
        if self.lingering.pop(session, True):
            self._disconnect(session)
        if self.wires.subscriptions:
            self.wires.subscriptions.leave(session)
        self.advance(*self.sessions.pop(session), outcome)

    def release(self, session: "Session") -> None:
        self.lingering[session] = None
        if not self.devices:
            self._disconnect(session)
            spread = self.wires.subscriptions
            session.link = spread.link_of(session) if spread else self.wires.pooled_link(0)

    def befall(self, kind: str, cause: str = "") -> None:
        if kind not in self._mishaps:
            self._mishaps[kind] = cause
            for session in [each for each in self.sessions if each.link is not None]:
                self.call_at(self.now(), session.mishap, kind, cause)

    def playing(self) -> int:
        return len(self.sessions) - len(self.lingering)

    def is_abandoned(self) -> bool:
        return ABANDONED in self._mishaps

    def note_cpu_wait(self, total_s: float) -> None:
        self.wires.delays.note_cpu_wait(now_s := self.now(), total_s)
        while self.awaiting_cpu and self.wires.delays.knows_cpu_wait_at(self.awaiting_cpu[0][0]):
            _, session, asked = self.awaiting_cpu.popleft()
            self.call_at(now_s, session.answer, asked)

    def spawn(self, work: Any) -> asyncio.Task[None]:
        self.tasks[task := asyncio.create_task(work)] = None
        task.add_done_callback(self.tasks.pop)
        return task

    async def cancel(self) -> None:
        """Every session ends with no verdict."""
        self._mishaps.clear()
        for session, (work, _) in self.sessions.items():
            session.cancel()
            work.close()
        self.sessions.clear()
        self.lingering.clear()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    def _disconnect(self, session: "Session") -> None:
        if isinstance(session.link, Link) and self.wires.wiring.per_scenario:
            self.spawn(self.wires.give_back(session.link))

    async def _connect(self, session: "Session") -> None:
        try:
            course, wires = session.scenario.course, self.wires
            pooled = await wires.listen(session, course.name, session.identities, course.job.scenario)
            link: Link | Crew
            if self.devices:
                self.devices.make_way(course.name, session.identities, course.state)
                link = await self.devices.crew(session.identities, pooled)
            else:
                link = pooled if pooled and not wires.wiring.per_scenario else await wires.new_link()
        except TransportError as error:
            if session in self.sessions:
                self.end(session, error)
        else:
            self.call_at(self.now(), self._begin, session, link)

    def _begin(self, session: "Session", link: Link | Crew) -> None:
        session.begin(link)
        for kind, cause in self._mishaps.items():
            session.mishap(kind, cause)


class Session:
    """One scenario's place on the clock and on the wire."""

    def __init__(
        self,
        driver: Driver,
        scenario: Scenario,
        identities: Identities,
        what: Callable[[Course], Waiting[Result]],
        behind_s: float = 0.0,
        released: Callable[[], object] = bool,
    ) -> None:
        """`behind_s` is by how much it begins later than planned, which its first reply's latency includes.

        `released` is called if it goes on to linger.
        """
        self._driver, self.scenario, self.identities, self._what = driver, scenario, identities, what
        self._behind_s, self._wake_s, self._released = behind_s, math.inf, released
        self._track = Track() if scenario.course.job.scenario < _TRACKS else None
        self._playing: asyncio.Task[None] | None = None
        self.link: Link | Crew | None = None

    def begin(self, link: Link | Crew) -> None:
        if not self.scenario.ended:
            self.link, course, wires = link, self.scenario.course, self._driver.wires
            self._line = wires.dialect.attach(course.name, self.identities, course.state, self)
            self.feed(self.scenario.begin, now_s := self._driver.now(), self._what, wires.delays.lag_s(now_s))
            if (program := course.judge.program).beats and self._what is Course.play:
                for output in self._driver.pulse.unheard(program, course.cue, now_s):
                    self.mishap(UNHEARD, output)

    def output(
        self, role: int, name: str, fields: dict[str, Any], content: bytes, at_s: float, topic: str, is_change: bool
    ) -> None:
        self.feed(self.scenario.received, role, name, fields, content, at_s, topic, is_change)

    def malformed(self, problem: str) -> None:
        self.mishap(MALFORMED, problem)

    def undecodable(self, name: str) -> None:
        self.mishap(UNDECODABLE, name)

    def cleared(self, topic: str) -> None:
        self.mishap(CLEARED, topic)

    def mishap(self, kind: str, cause: str) -> None:
        if kind != ABANDONED or self._what is not Course.tear_down:
            self.feed(self.scenario.mishap, self._driver.now(), kind, cause)

    def answer(self, asked: Measure) -> None:
        assert self.link is not None
        wires, now_s = self._driver.wires, max(self._driver.now(), asked.not_before_s)
        started_s, broken = self.scenario.course.state.started_s, self.scenario.course.judge.violation
        loss = wires.lost_since(self.link, started_s) or (wires.dropping_since(started_s) if broken else None)
        if loss and not (loss is DROPS and broken and broken.is_repeat):
            self.mishap(LOST, loss)
        elif broken and not broken.is_repeat and (refusal := wires.refusal_since(started_s)):
            self.mishap(DOUBTED, refusal)
        delay = wires.delays.measure(asked, now_s, wires.heard_s)
        if isinstance(self.link, Crew) and asked.since_s is not None:
            delay = delay._replace(excuse_s=delay.excuse_s + self.link.joining_s(asked.since_s))
        self.feed(self.scenario.measured, asked, delay)

    def cancel(self) -> None:
        self.scenario.cancel()
        if self.link is not None:
            for send in self.scenario.commands:
                self._publish(send, self._driver.now(), None)
            self._leave()

    def feed(self, entry: Callable[..., None], *arguments: Any) -> None:
        scenario, driver = self.scenario, self._driver
        if scenario.ended:
            return
        try:
            entry(*arguments)
            if driver.wires.mapped and not scenario.ended:
                try:
                    self._line.refresh()
                except ValueError as error:
                    scenario.mishap(driver.now(), UNSENDABLE, str(error))
            for command in scenario.commands:
                if type(command) is Send:
                    driver.call_at(command.at_s, self._send, command)
                elif type(command) is Latency:
                    self._count(command)
                elif type(command) is not Result or command.interim:
                    self._carry_out(command)
        except Exception as error:  # a defect of Tutti's must cost one scenario, not the results of all the others
            self.cancel()
            driver.end(self, error)
            return
        if scenario.ended:
            self._leave()
            driver.end(self, self._completed(scenario.commands[-1]))
        elif scenario.wake_s < self._wake_s:  # a later time waits for the entry that is in the heap already
            self._wake_s = scenario.wake_s
            driver.call_at(scenario.wake_s, self._wake, scenario.wake_s)
        scenario.commands.clear()

    def _wake(self, due_s: float) -> None:
        if due_s == self._wake_s:
            self._wake_s = wake_s = self.scenario.wake_s
            if wake_s <= due_s:
                self._wake_s = math.inf
                self.feed(self.scenario.woke, max(due_s, self._driver.now()))
            elif wake_s < math.inf:
                self._driver.call_at(wake_s, self._wake, wake_s)

    def _send(self, send: Send) -> None:
        scenario = self.scenario
        if not scenario.ended and scenario.wants(send):
            self.feed(self._sent, send)

    def _sent(self, send: Send) -> None:
        scenario, now_s = self.scenario, self._driver.now()
        content = None if send.kind is RAW or send.kind is STAMP else to_json(send.sample.data)
        try:
            self._publish(send, now_s, content)
        except ValueError as error:  # the event cannot be put in the format
            scenario.mishap(now_s, UNSENDABLE, str(error))
            if scenario.ended or not scenario.wants(send):
                return
        scenario.sent(send, now_s, content or b"")

    def _publish(self, send: Send, now_s: float, content: bytes | None) -> None:
        driver, link, sample, handling = self._driver, self.link, send.sample, send.handling
        wires, stamp_s = driver.wires, now_s + driver.wires.unix_offset_s + handling.skew_s + sample.clock_s
        messages = handling.encoded or self._line.encode(
            send.role, send.modality, sample.name, sample.data, stamp_s, content
        )
        if send.kind is STAMP:
            self._hold(send, messages, now_s + wires.unix_offset_s)
            return
        assert link is not None
        for message in messages if handling.copies == 1 else [*messages] * handling.copies:
            if wires.mapped:
                wires.traffic.published(message[0])
            if isinstance(link, Link):
                link.publish(*message)
            else:
                link.devices[send.role].publish(message)
            wires.published += 1
        if not messages and isinstance(link, Crew):
            self._cut(link.devices[send.role], send)
        driver.sums.lateness.record(0 if send.planned_s is None else now_s - send.planned_s)
        if send.kind is ACT and (send.watch is None or send.watch.task.form is not _PLAIN):
            link.cover(now_s)
        if self._track is not None and send.modality == "gps":
            self._track.add(sample.data)

    def _hold(self, send: Send, messages: Sequence[Outgoing], unix_s: float) -> None:
        send.handling.encoded = messages
        if send.handling.disconnects:
            for will in self._line.encode(send.role, CONTROL, OFFLINE, {"modality": send.modality}, unix_s):
                self._driver.spawn(self._driver.wires.leave_will(will))

    def _cut(self, device: Device, send: Send) -> None:
        formats, is_drop = self._driver.wires.wiring.formats, send.sample.name == DROP
        if formats is not None and formats.cuts(send.modality, send.sample.name):
            device.drop() if is_drop else device.join(is_back=True)
            if formats.logs_in():
                self._driver.call_at(self._driver.now(), self.mishap, DEAF if is_drop else HEARING, "")

    def _rejoin(self) -> None:
        if isinstance(self.link, Crew):
            for device in self.link.devices:
                device.join()
            self._driver.call_at(self._driver.now(), self.mishap, HEARING, "")

    async def _fetch(self, asked: Fetch) -> None:
        assert isinstance(self._line, MappedLine)
        driver, filters, found = self._driver, self._line.retained_filters(), list[Message]()
        try:
            if isinstance(self.link, Crew) and driver.wires.wiring.formats and driver.wires.wiring.formats.logs_in():
                for role in dict(filters):
                    found += await self.link.devices[role].fetch()
            elif filters:
                found = await driver.wires.fetcher.fetch([each for _, each in filters])
        except TransportError as error:
            driver.call_at(driver.now(), self.mishap, LOST, str(error))
        else:
            stored = Stored(driver.now(), self._line.stored(found))
            driver.call_at(driver.now(), self.feed, self.scenario.fetched, asked, stored)

    async def _make(self, asked: Make) -> None:
        async with self._driver.making:
            if not self.scenario.ended:
                with contextlib.suppress(Exception):  # the scenario meets it again, and knows whose fault it is
                    await asyncio.to_thread(asked.work)
        self._driver.call_at(now_s := self._driver.now(), self.feed, self.scenario.made, asked, now_s)

    def _count(self, wait: Latency) -> None:
        driver, since_s, until_s = self._driver, wait.since_s, wait.until_s
        driver.sums.latency.record(latency_s := until_s - since_s + wait.late_s + self._behind_s)
        driver.sums.net_latency.record(net_s := until_s - since_s - driver.wires.delays.about(since_s, until_s))
        if wait.task in self.scenario.course.judge.runnable.timed:
            driver.sums.task_latency.record(wait.task, latency_s, net_s)
        driver.vigil.stalls.note(since_s, until_s, net_s, wait.overdue)
        self._behind_s = 0.0
        if driver.answered is None and driver.notes_answers and self._what is Course.play:
            course = self.scenario.course
            driver.answered = None if course.result or course.cue else (course.job.scenario, course.state.step)

    def _carry_out(self, command: Measure | Fetch | Knock | Consult | Make | Play | Rejoin | Release | Result) -> None:
        driver, now_s = self._driver, self._driver.now()
        if isinstance(command, Measure) and self.scenario.course.judge.violation is not None:
            driver.call_at(max(now_s, command.not_before_s), driver.wires.after_probe, self._ask, command, now_s)
        elif isinstance(command, Measure):
            driver.call_at(max(now_s, command.not_before_s), self._ask, command, now_s)
        elif isinstance(command, Release):
            if not self.scenario.ended:
                self._line.linger()
                driver.release(self)
                self._released()
        elif isinstance(command, Rejoin):
            self._rejoin()
        elif isinstance(command, Fetch):
            driver.spawn(self._fetch(command))
        elif isinstance(command, Knock):
            driver.vigil.suspect()
        elif isinstance(command, Consult):
            driver.call_at(now_s, self.feed, self._consult, command)
        elif isinstance(command, Make):
            self.scenario.course.record.whole = False  # on another day it may be at hand, and not waited for
            driver.spawn(self._make(command))
        elif isinstance(command, Play):
            self.scenario.course.record.whole = False  # what a plug-in does cannot be worked out again
            if self._playing is not None:  # a failure has cut it short
                self._playing.cancel()
            self._playing = driver.spawn(run_play(command, lambda: self.feed(self.scenario.woke, driver.now())))
        else:
            driver.tell(self._completed(command))

    def _ask(self, asked: Measure, asked_s: float) -> None:
        assert self.link is not None
        if self.link.confirmed_s >= asked.through_s:
            self._confirmed(asked, asked_s)
        elif not self.scenario.ended:
            self.link.when_confirmed(asked.through_s, self._confirmed, asked, asked_s)

    def _consult(self, asked: Consult) -> None:
        self.scenario.consulted(asked, consult(self._driver.oracles, asked.transcript, self._driver.now))

    def _confirmed(self, asked: Measure, asked_s: float) -> None:
        if asked.thorough and not self._driver.wires.delays.knows_cpu_wait_at(asked_s):
            self._driver.awaiting_cpu.append((asked_s, self, asked))
        else:
            self.answer(asked)

    def _completed(self, result: Result) -> Result:
        wires, started_s = self._driver.wires, self.scenario.course.state.started_s
        result.track = self._track.points if self._track else []
        if (formats := wires.wiring.formats) and result.violation and result.violation.defect is Defect.UNANSWERED:
            topics, names = [rule.topic.text for rule in formats.receives], [each.name for each in self.identities]
            result.nearby = wires.traffic.nearest(started_s, topics, names)
        return result

    def _leave(self) -> None:
        self._line.close()
        if self._playing is not None:
            self._playing.cancel()
