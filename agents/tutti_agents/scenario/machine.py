"""One simulated user, from the first event to a verdict, and the errands that are run around that."""

import contextlib
import math
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace

from tutti_agents.choices import rows as designed
from tutti_agents.choices.playback import Cue, Playback
from tutti_agents.choices.recording import Case, Recording
from tutti_agents.choices.steering import Costs, Steerer
from tutti_agents.choices.streams import Stream, generator
from tutti_agents.explorer.troubles import Troubles
from tutti_agents.judge.judge import Judge
from tutti_agents.judge.oracles import Defect
from tutti_agents.judge.record import Track
from tutti_agents.judge.transcript import consult
from tutti_agents.program.definitions import Property
from tutti_agents.program.requests import Wait
from tutti_agents.program.routines import MODEL_FAULTS
from tutti_agents.program.runnable import Runnable
from tutti_agents.runtime.connections import Connections
from tutti_agents.runtime.link import Link
from tutti_agents.runtime.messages import Brief, Job, Result, Verdict
from tutti_agents.runtime.session import Halt, Session
from tutti_agents.totals import coverage
from tutti_agents.totals.sums import Sums, check_key
from tutti_agents.user.background import Background
from tutti_agents.user.injection import Injector
from tutti_agents.user.person import Person, ideal
from tutti_agents.user.player import Player
from tutti_agents.user.script import TASKS_KEPT, Action, Script
from tutti_agents.user.visitor import Visitor
from tutti_agents.wire import native
from tutti_agents.wire.rules import Errand, Identities

_LASTING_MEMORY = 1000  # rows of `trace`
_LASTING_TASKS_KEPT = 50
_COUNT_EVERY_S = 1.0
_TRACKS = 12  # scenarios whose way is kept for the report


@dataclass(frozen=True, slots=True)
class Shared:
    """What the scenarios of one worker have in common."""

    brief: Brief
    machine: Runnable
    board: Connections
    sums: Sums
    costs: Costs | None  # if they are steered
    troubles: Troubles = field(default_factory=Troubles)


def session_name(group: str, job: Job) -> str:
    return f"{group}-s{job.scenario}-a{job.attempt}"


class Scenario:
    """Call `play` or `run_errand`, then any more errands, then `close`."""

    def __init__(self, job: Job, seat: Identities, link: Link, shared: Shared, cue: Cue | None = None) -> None:
        brief, machine, board, sums = shared.brief, shared.machine, shared.board, shared.sums
        case = Case(brief.seed, job.scenario) if cue is None else cue.case
        self._job = job
        self._cue = cue
        self._row = row = case.row or (brief.rows[job.scenario % len(brief.rows)] if brief.rows else None)
        simulators = row.simulators(brief.simulators) if row else brief.simulators
        self._seat = seat
        self._brief = brief
        self._machine = machine
        self._board = board
        self._sums = sums
        self._lasts = brief.lasting_s is not None
        self._state = state = machine.new_state(case.seed, job.scenario, brief.body, board.scheduler.now)
        if self._lasts:
            state.memory = _LASTING_MEMORY
        self._script = script = Script(
            machine,
            state,
            max(brief.max_steps, len(case.steps) - 1),
            _LASTING_TASKS_KEPT if self._lasts else TASKS_KEPT,
        )
        if cue is not None:
            self._tape: Recording = Playback(state, script, cue)
        else:
            self._tape = Recording(state, script) if shared.costs is None else Steerer(state, script, shared.costs)
        self._person = Person(state, machine.routines, simulators if case.noise else ideal(simulators))
        referee = Judge(machine, state, strict=board.dialect.handshakes, follows=self._lasts)
        if row is not None:
            state.params, referee.kept = row.params, dict.fromkeys(each.output for each in row.expectations)
            self._tape.covered[coverage.row(row.name)] += 1
        faults = case.faults and brief.faults
        injector = Injector(faults, generator(case.seed, job.scenario, Stream.FAULTS), sums) if faults else None
        self.session = Session(session_name(brief.group, job), seat, board, link, state, referee, sums, injector)
        self.session.track = Track() if job.scenario < _TRACKS else None
        self.session.on_message = cue.on_message if cue else None
        self._performer = Player(machine, state, self._person, self.session, script, self._tape)
        self._visitor: Visitor | None = None
        if brief.exploring:
            self._visitor = Visitor(brief.exploring, self.session, state, self._person, shared.troubles, sums)
        self._background: Background | None = None
        self._unsure_until_s = 0.0  # until when a reply to this scenario may still come
        self._playing = self._cut_short = self._has_failed = False
        state.doing = referee.task.name
        referee.run(machine.begin)

    async def play(self, tell: Callable[[Result], None]) -> Result:
        """`tell` gets each failure after which the scenario goes on."""
        self._playing = True
        await self._attempt(self._walk(tell))
        self._playing = False
        if self._background is not None:
            self._background.close()
        await self._rule_out_own_faults()
        result = self._conclude()
        if self._has_failed and result.verdict is not Verdict.FAILED:
            result.verdict, result.disrupted, result.excused = Verdict.FAILED, False, False
        if self._lasts or result.verdict is not Verdict.INCONCLUSIVE:
            self._count_checks()
        answered = result.verdict is Verdict.PASSED and not result.excused and self._performer.all_answered
        if not answered or self._background:
            self._unsure_until_s = self.session.now() + self._machine.program.settings.deadline_s
        return result

    def stop(self) -> None:
        """The run's time is up."""
        if self._playing:
            self._script.stop()
            self._cut_short = not self._lasts

    async def run_errand(self, errand: Errand) -> Result:
        """With the variables as the scenario has left them. Each task is tried, even if one before it failed."""
        session, first = self.session, None
        if session.referee.error is not None and not self._state.variables:
            return self._conclude()
        session.patient, session.doubt, session.outbox.injector = False, None, None
        session.misheard = session.unsure = session.disrupted = False
        for name in errand.send:
            for role in range(len(self._seat)):
                session.send(role, native.CONTROL, name, {})
        for task in errand.tasks:
            session.hand_over(Judge(self._machine, self._state, strict=False))
            tape = Recording(self._state, self._script)
            self._performer = Player(self._machine, self._state, self._person, session, self._script, tape)
            await self._attempt(self._performer.follow(self._script.errand([task])))
            if (result := self._conclude()).verdict is not Verdict.PASSED:
                first = first or result
        await session.confirm(session.now())
        if first is not None:
            self._unsure_until_s = session.now() + self._machine.program.settings.deadline_s
        return first or Result(self._job, session.name, Verdict.PASSED)

    async def rest(self) -> None:
        """Before the identity goes to another scenario, which must not get this one's late replies."""
        self.session.hand_over(Judge(self._machine, self._state, strict=False))
        self.session.referee.error = 0, "resting"  # so it ignores what comes
        await self._board.scheduler.alarm(self._unsure_until_s)

    def close(self) -> None:
        self._tape.close()
        self.session.close()
        self._state.close()

    async def _attempt(self, work: Awaitable[None]) -> None:
        try:
            with contextlib.suppress(Halt):
                await work
        except MODEL_FAULTS as error:
            self.session.referee.caught(error)

    async def _walk(self, tell: Callable[[Result], None]) -> None:
        session, referee, program = self.session, self.session.referee, self._machine.program
        root = referee.task
        await session.pause(0)
        await self._performer.greet()
        self._tape.end()
        if program.streams or program.rules:
            self._background = Background(program, self._person, referee, session, self._board.scheduler)
        if self._lasts:
            await self._last(tell)
        else:
            await self._performer.follow(self._script.actions())
        if self._visitor is not None:
            await self._visitor.explore(self._script)
        if self._background is not None:
            await self._background.finish()
        # One round trip more, in which an output too many can still arrive.
        await session.confirm(session.now())
        referee.count_assertions()
        referee.task = root
        # A case that stops half-way is no whole scenario, and owes nothing that only a whole one does.
        halfway = self._cue is not None and self._script.truncated and self._state.step < self._brief.max_steps
        if not self._cut_short and not halfway:
            referee.run(self._machine.closing)
            await self._judge_row()
            if self._brief.oracles and not session.doubt:
                consult(self._brief.oracles, referee, self._job.scenario, self._script.tasks, session.trace)

    async def _judge_row(self) -> None:
        """An output that no interaction waits for still has the model's deadline, counted from the last event."""
        session, referee, row = self.session, self.session.referee, self._row
        if row is None or not row.expectations or self._script.truncated:
            return
        if any(each.output not in self._machine.answers for each in row.expectations):
            await session.pause(session.sent_s + self._machine.program.settings.deadline_s)
            await session.pause(session.now() + await session.excuse_s(session.sent_s))
        if not referee.settled():
            referee.violation = row.judge({name: fields for name, fields in referee.kept.items() if fields is not None})
            referee.passed[designed.TASK, Property.EXPECTATION] += referee.violation is None

    async def _last(self, tell: Callable[[Result], None]) -> None:
        actions = self._again_and_again()
        while True:
            with contextlib.suppress(Halt):
                await self._performer.follow(actions)
                return
            await self._get_over_it(tell)

    def _again_and_again(self) -> Iterator[Action]:
        session, script, state = self.session, self._script, self._state
        until_s, count_s = session.began_s + (self._brief.lasting_s or math.inf), session.began_s + _COUNT_EVERY_S
        while not script.truncated and session.now() < until_s:
            first_step = state.step
            for action in script.actions():
                yield action
                if (now_s := session.now()) >= until_s:
                    script.stop()
                if now_s >= count_s:
                    count_s = now_s + _COUNT_EVERY_S
                    self._count_checks()
                    self._tape.forget()
            if state.step == first_step and not script.truncated:  # only its streams do anything
                yield Wait(1.0)
                script.truncated = script.out_of_steps()
        script.truncated = False

    async def _get_over_it(self, tell: Callable[[Result], None]) -> None:
        """Raises Halt if the scenario cannot go on."""
        session, settings = self.session, self.session.referee.task_settings()
        await self._rule_out_own_faults()
        result = self._conclude()
        if session.disrupted or result.verdict is Verdict.ERRORED:
            raise Halt
        if result.verdict is Verdict.INCONCLUSIVE:
            self._sums.doubted_checks[result.cause] += 1
        elif result.excused:
            self._sums.counts["excused checks"] += 1
        elif self._brief.keep_going:
            result.interim = self._has_failed = True
            tell(result)
        else:
            raise Halt
        if not await session.come_to_rest(settings.window_s + settings.deadline_s):
            raise Halt
        session.unsure = result.verdict is Verdict.INCONCLUSIVE
        self._performer.start_afresh()
        if self._background is not None:
            self._background.watch_rules()

    async def _rule_out_own_faults(self) -> None:
        """Put the attempt in doubt if Tutti, the broker or a busy machine could have caused what was seen."""
        session, referee = self.session, self.session.referee
        if session.doubt or referee.violation is None:
            return
        await session.confirm(session.now())
        if referee.watch is not None:
            await session.guard_s(referee.watch)
            if not self._board.dialect.handshakes:  # the native envelope says when each event left
                await session.allow_for_cpu_wait(referee.watch)
        if referee.violation.late is not None:
            deadline, came_s = referee.violation.late
            if came_s - deadline.due_s < await session.excuse_s(deadline.since_s):
                session.abandon("a reply was late, but by less than the measured delays")
        if session.unsure and not session.misheard:
            session.abandon("a check failed right after an inconclusive one, which may have put the model out of step")

    def _count_checks(self) -> None:
        referee, performer, sums = self.session.referee, self._performer, self._sums
        # Silence proves nothing of an application that never spoke.
        heard = referee.outputs or self._board.dialect.handshakes
        for checks in (referee.passed, performer.silences) if heard else (referee.passed,):
            for (task, kind), count in checks.items():
                sums.passed_checks[check_key(task, kind)] += count
            checks.clear()
        for task, (sent, early) in performer.lone_events.items():
            sums.add_lone_events(task, self._job.scenario, sent, early)
        performer.lone_events.clear()
        sums.covered.update(self._tape.covered)
        self._tape.covered.clear()

    def _conclude(self) -> Result:
        session, referee = self.session, self.session.referee
        truncated = self._script.truncated and not self._cut_short
        result = Result(self._job, session.name, Verdict.PASSED, self._script.tasks, truncated)
        result.duration_s = session.now() - session.began_s
        if session.doubt:
            result.verdict, result.cause, result.disrupted = Verdict.INCONCLUSIVE, session.doubt, session.disrupted
        elif referee.error is not None:
            result.verdict, (result.line, result.cause) = Verdict.ERRORED, referee.error
        elif referee.violation is not None and session.misheard:
            result.excused = True
        elif referee.violation is not None:
            sketch = referee.violation.sketch and referee.violation.sketch.since(session.began_s)
            result.verdict, result.violation = Verdict.FAILED, replace(referee.violation, sketch=sketch)
            result.nearby = self._nearby() if referee.violation.defect is Defect.UNANSWERED else []
        if result.verdict is not Verdict.PASSED:
            result.trace = list(session.trace)
        if (result.verdict is not Verdict.PASSED or self._cue) and not self._lasts and not self._visitor:
            result.steps = self._tape.steps(self._machine)
        if self._visitor is not None:
            result.tasks, since_s = list(map(str, self._visitor.path[:TASKS_KEPT])), self._visitor.unanswered_s
            result.path = self._visitor.path if result.verdict is not Verdict.PASSED else None
            result.unanswered_s = since_s and session.now() - since_s
        result.row = self._row if result.verdict is not Verdict.PASSED else None
        result.track = session.track.points if session.track else []
        return result

    def _nearby(self) -> list[str]:
        if (formats := self._board.wiring.formats) is None:
            return []
        topics = [rule.topic.text for rule in formats.receives]
        return self._board.traffic.nearest(self.session.began_s, topics, [identity.name for identity in self._seat])
