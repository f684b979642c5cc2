"""One simulated user: steps through the model, performs each task, and comes to a verdict."""

from functools import cached_property, partial

from tutti_agents import protocol
from tutti_agents.fusion import Trial
from tutti_agents.histogram import Histogram
from tutti_agents.link import Link
from tutti_agents.machine import Machine
from tutti_agents.messages import Brief, Job, Result, Verdict
from tutti_agents.oracles import GUARD_FLOOR_S, Deadline, Defect, Violation, Watch, in_words
from tutti_agents.person import Person
from tutti_agents.program import ApplicationTask, Interaction, Property, Task, Timing, UserTask
from tutti_agents.referee import Referee
from tutti_agents.requests import Review, Wait
from tutti_agents.routines import MODEL_FAULTS
from tutti_agents.script import Script, Tick
from tutti_agents.session import Halt, Session
from tutti_agents.state import FUEL
from tutti_agents.stepping import Node, awaited
from tutti_agents.switchboard import Switchboard
from tutti_agents.ticks import Ticks


def session_name(group: str, job: Job) -> str:
    return f"{group}-s{job.scenario}-a{job.attempt}"


class Scenario:
    def __init__(
        self, job: Job, brief: Brief, machine: Machine, board: Switchboard, link: Link, lateness: Histogram
    ) -> None:
        self._machine = machine
        self._state = machine.new_state(brief.seed, job.scenario, brief.body, board.scheduler.now)
        self._person = Person(self._state, machine.routines)
        self._referee = Referee(machine, self._state)
        self.session = Session(session_name(brief.group, job), board, link, self._state, self._referee, lateness)
        self._script = Script(machine, self._state, brief.max_steps)
        self._result = Result(job, self.session.name, Verdict.PASSED, self._script.tasks)

    @cached_property
    def _ticks(self) -> Ticks:
        return Ticks(self._machine.program, self._state, self._person, self._referee, self.session)

    async def play(self) -> Result:
        try:
            try:
                await self._walk()
            except Halt:
                pass
            except MODEL_FAULTS as error:
                self._referee.caught(error)
            await self._rule_out_own_faults()
            return self._conclude()
        finally:
            self.session.close()
            self._state.close()

    async def _walk(self) -> None:
        session, referee, state = self.session, self._referee, self._state
        root = referee.task
        self._machine.begin(state)
        state.doing = root.name
        await self._start(root)
        draws = 0  # made before the step in progress
        for action in self._script.actions():
            if isinstance(action, Node):
                await self._wait_until_ready(action)
                draws = -1
                continue
            if isinstance(action, Task):
                await self._perform(action, unavoidable=draws in (-1, len(state.tasks.record)))
            elif action is not None:
                referee.task = root
                await self._serve(action)
            referee.check_invariants()
            await session.breathe()
            draws = len(state.tasks.record)
        self._result.truncated = self._script.truncated
        # One round trip more, in which an output too many can still arrive.
        await session.confirm(session.now())
        referee.count_assertions()
        referee.task = root
        referee.run(self._machine.closing)

    async def _start(self, root: Task) -> None:
        """The handshake can fail a scenario but is not counted as a check: alone, it has tested nothing."""
        referee = self._referee
        sent_s = self.session.send(protocol.CONTROL, protocol.START, {})
        deadline = Deadline(sent_s, sent_s + self._machine.program.settings.deadline_s)
        came = await self.session.expect(deadline, lambda: referee.ready_s is not None)
        self._require_in_time(root, f"`{protocol.READY}` for `{protocol.START}`", deadline, came)

    async def _wait_until_ready(self, node: Node) -> None:
        state, now_s = self._state, self.session.now()

        def ready() -> bool:
            state.fuel = FUEL
            return node.ready(state)

        deadline = Deadline(now_s, now_s + self._machine.program.settings.deadline_s)
        came = await self.session.expect(deadline, ready, poll=True)
        leaves = list(awaited(node))
        names = " or ".join(f"`{leaf.name}`" for leaf in leaves[:5])
        wanted = f"{names or 'an operand'} to become available"
        self._require_in_time(leaves[0] if leaves else self._referee.task, wanted, deadline, came)
        # A condition that draws at random can be true here and false at the step; that must not spin.
        await self.session.breathe(always=True)

    def _require_in_time(self, task: Task, wanted: str, deadline: Deadline, came: bool) -> None:
        came_s = self._referee.last_output_s
        if came and came_s <= deadline.due_s:
            return
        self._referee.violation = Violation(
            Property.RESPONSE,
            task.name,
            task.line,
            Defect.UNANSWERED,
            f"{wanted} within {in_words(deadline.due_s - deadline.since_s)}",
            f"it was {in_words(came_s - deadline.due_s)} late" if came else "that did not happen",
            (deadline, came_s) if came else None,
        )
        raise Halt

    async def _perform(self, task: Task, *, unavoidable: bool) -> None:
        session, referee = self.session, self._referee
        referee.task, self._state.doing = task, task.name
        referee.count_assertions()
        if isinstance(task, Interaction):
            trials = self._person.plan(task)
            await session.pause(session.now() + self._person.planner.think_s(task.settings))
            for trial in trials:
                await self._try(task, trial)
        elif isinstance(task, UserTask):
            await session.pause(session.now() + self._state.timing.uniform(*task.pause_s))
        elif isinstance(task, ApplicationTask):
            # A condition that only opens one way among several could not have failed, so it is no check.
            checked = task.output or (unavoidable and referee.last_output_s != referee.ready_s)
            if checked:
                referee.passed[task.name, Property.RESPONSE] += 1

    async def _serve(self, action: Tick | Wait | Review) -> None:
        referee = self._referee
        if isinstance(action, Tick):
            self._state.doing = action.symbol
            await self._ticks.tick(action)
            self._script.answer, referee.last_output = referee.last_output, ""
        elif isinstance(action, Wait):
            await self.session.pause(self.session.now() + action.seconds)
        else:
            for watch in await self._ticks.review(action):
                referee.passed[watch.task.name, watch.property] += 1
                self._note_lone_event(watch)

    async def _try(self, task: Interaction, trial: Trial) -> None:
        session = self.session
        watch = session.next_watch = Watch(task, trial)
        blocks = [self._person.render(event) for event in trial.events]
        acts = list(zip(blocks, trial.offsets_s, strict=True))
        # The acts may overlap, but none begins before now.
        end_s = session.now() + max(block.duration_s - offset_s for block, offset_s in acts)
        previous_s = 0.0
        for block, offset_s in acts:
            # Each gap runs from when the event before really left, so lateness does not add up.
            end_s = await self._person.simulator(block.modality).play(block, session, end_s + offset_s - previous_s)
            previous_s = offset_s
        await self._collect(watch)
        if task.fused or task.silent:
            await session.pause(watch.quiet_until_s(GUARD_FLOOR_S))
            await session.pause(watch.quiet_until_s(await session.guard_s(watch)))
            if not watch.wanted:  # silence counts only once whatever was on its way has arrived
                await session.confirm(session.now())
        await session.pause(0)
        self._referee.watch = None
        if task.output or task.silent:
            self._referee.passed[task.name, watch.property] += 1

    async def _collect(self, watch: Watch) -> None:
        while deadline := watch.deadline():
            if not await self.session.expect(deadline, partial(watch.has_answers, len(watch.answered_s) + 1)):
                self._referee.violation = watch.missing()
                raise Halt
        self._note_lone_event(watch)

    def _note_lone_event(self, watch: Watch) -> None:
        if watch.task.timing is not Timing.EARLY or watch.property is not Property.EQUIVALENCE or not watch.answered_s:
            return
        window_s, sent_s = watch.task.settings.window_s, watch.sent_s[0]
        early = watch.answered_s[0] < sent_s + window_s - GUARD_FLOOR_S
        if early or self.session.known_delay_s(sent_s) < window_s / 2:
            lone, answered_early = self._result.lone_events.get(watch.task.name, (0, 0))
            self._result.lone_events[watch.task.name] = lone + 1, answered_early + early

    async def _rule_out_own_faults(self) -> None:
        """Put the attempt in doubt if Tutti, the broker or a busy machine could have caused what was seen."""
        session, referee = self.session, self._referee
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
        result, session, referee = self._result, self.session, self._referee
        result.duration_s = session.now() - session.began_s
        if session.doubt:
            result.verdict, result.cause = Verdict.INCONCLUSIVE, session.doubt
            result.lone_events = {}
        else:
            result.passed_checks = dict(referee.passed)
            if referee.error is not None:
                result.verdict, (result.line, result.cause) = Verdict.ERRORED, referee.error
            elif referee.violation is not None:
                result.verdict, result.violation = Verdict.FAILED, referee.violation
        if result.verdict is not Verdict.PASSED:
            result.trace, result.choices = list(session.trace), self._state.recorded()
        return result
