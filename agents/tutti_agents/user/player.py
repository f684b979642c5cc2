"""Performs what a script asks for, on a session."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial

from tutti_agents.choices.recording import Recording
from tutti_agents.judge.oracles import GUARD_FLOOR_S, Answer, Deadline, Defect, Violation, Watch, in_words
from tutti_agents.program.definitions import ApplicationTask, Interaction, Property, Task, Timing, UserTask
from tutti_agents.program.requests import Check, Wait
from tutti_agents.program.runnable import Runnable
from tutti_agents.program.state import FUEL, State
from tutti_agents.program.stepping import Node, awaited
from tutti_agents.runtime.session import Halt, Session
from tutti_agents.user.fusion import Shape, Trial
from tutti_agents.user.injection import disturb
from tutti_agents.user.person import Person
from tutti_agents.user.script import Action, Bracket, Script, Tick
from tutti_agents.user.ticks import Ticks
from tutti_agents.wire import native


class Player:
    def __init__(
        self, machine: Runnable, state: State, person: Person, session: Session, script: Script, tape: Recording
    ) -> None:
        self._tape = tape
        self._program = machine.program
        self._state = state
        self._person = person
        self._session = session
        self._referee = session.referee
        self._script = script
        self._brackets: list[Watch | None] = []  # None for one that a doubt or a failure has cut short
        self.silences: Counter[tuple[str, Property]] = Counter()  # checks that passed because nothing came
        self.lone_events: dict[str, tuple[int, int]] = {}
        self.all_answered = True  # whether the latest event has had every reply that it can be expected to get

    @cached_property
    def _ticks(self) -> Ticks:
        return Ticks(self._program, self._state, self._person, self._referee, self._session)

    async def greet(self) -> None:
        """The handshake can fail a scenario but is not counted as a check: alone, it has tested nothing."""
        session, referee, roles = self._session, self._referee, self._program.roles
        for role in sorted(referee.unready):
            sent_s = session.greet(role, {"role": roles[role], "scenario": session.name} if roles else {})
        if referee.unready:
            deadline = Deadline(sent_s, sent_s + self._program.settings.deadline_s)
            came = await session.expect(deadline, lambda: not referee.unready)
            self._require_in_time(referee.task, f"`{native.READY}` for `{native.START}`", deadline, came)

    async def follow(self, actions: Iterator[Action]) -> None:
        referee, state, root = self._referee, self._state, self._referee.task
        draws = len(state.tasks.record)  # made before the step in progress
        for action in actions:
            if isinstance(action, Node):
                await self._wait_until_ready(action)
                draws = -1
                continue
            if not self._tape.begin():
                self._script.truncated = True
                return
            if isinstance(action, Task):
                await self._perform(action, unavoidable=draws in (-1, len(state.tasks.record)))
            elif isinstance(action, Bracket):
                await self._bracket(action)
            elif action is not None:
                referee.task = root
                await self._serve(action)
            referee.check_invariants()
            await self._session.breathe()
            self._tape.end()
            draws = len(state.tasks.record)

    def start_afresh(self) -> None:
        self._brackets = [None] * len(self._brackets)

    async def _wait_until_ready(self, node: Node) -> None:
        state, now_s = self._state, self._session.now()

        def ready() -> bool:
            state.fuel = FUEL
            return node.ready(state)

        deadline = Deadline(now_s, now_s + self._program.settings.deadline_s)
        came = await self._session.expect(deadline, ready, poll=True)
        leaves = list(awaited(node))
        wanted = f"{' or '.join(f'`{leaf.name}`' for leaf in leaves[:5]) or 'an operand'} to become available"
        self._require_in_time(leaves[0] if leaves else self._referee.task, wanted, deadline, came)
        # A condition that draws at random can be true here and false at the step; that must not spin.
        await self._session.breathe(always=True)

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
        session, referee = self._session, self._referee
        referee.task, self._state.doing = task, task.name
        referee.count_assertions()
        if isinstance(task, Interaction):
            think_s = self._person.planner.think_s(task.settings)
            await session.pause(session.now() + (task.settings.think_s[0] if self._tape.hurried else think_s))
            task, trials = self._person.plan(task)
            for trial in trials:
                await self._try(task, self._tape.adjust(trial))
        elif isinstance(task, UserTask):
            await session.pause(session.now() + self._state.timing.uniform(*task.pause_s))
        elif isinstance(task, ApplicationTask):
            # A condition that only opens one way among several could not have failed, so it is no check.
            checked = task.output or (unavoidable and referee.outputs)
            if checked:
                referee.passed[task.name, Property.RESPONSE] += 1

    async def _serve(self, action: Tick | Wait | Check) -> None:
        referee = self._referee
        if isinstance(action, Tick):
            self._state.doing, self.all_answered = action.symbol, False
            await self._ticks.tick(action)
            self._script.answer, referee.last_output = referee.last_output, ""
        elif isinstance(action, Wait):
            await self._session.pause(self._session.now() + action.seconds)
        else:
            for watch in await self._ticks.review(action):
                (referee.passed if watch.wanted else self.silences)[watch.task.name, watch.property] += 1
                self._note_lone_event(watch)
                self._session.count_latency(watch)
                self._session.unsure &= not watch.wanted

    async def _bracket(self, bracket: Bracket) -> None:
        """The output may come at any point of the operand's steps, and its deadline runs from their last event."""
        task, session = bracket.task, self._session
        if bracket.opens:
            owed = [Answer(0, 1)] if task.output and not task.forbidden else []
            self._brackets.append(Watch(task, Trial(Shape.PROPER, task.events * 2), owed))
        if (watch := self._brackets[-1] if bracket.opens else self._brackets.pop()) is None:
            return
        watch.sent_s.append(session.now() if bracket.opens else max(session.sent_s, watch.sent_s[0]))
        self._referee.arm(watch)
        if not bracket.opens:
            self._referee.task = task
            await self._conclude(watch, was_misheard=session.misheard)

    async def _try(self, task: Interaction, trial: Trial) -> None:
        session, was_misheard = self._session, self._session.misheard
        blocks = [self._person.render(event) for event in trial.events]
        # The acts may overlap, but none begins before now.
        end_s = session.now() + max(b.duration_s - at_s for b, at_s in zip(blocks, trial.offsets_s, strict=True))
        handlings = [session.outbox.handling(event.role, event.modality) for event in trial.events]
        disturbed = disturb(task, trial, handlings)
        self._tape.note(task, trial, disturbed.watch)
        for place, (event, offset_s, handling) in enumerate(zip(trial.events, trial.offsets_s, handlings, strict=True)):
            blocks[place] = session.lead_in(event, blocks[place], end_s + offset_s)
            if handling.lost or handling.hold_s:
                session.set_out_at(end_s + offset_s, event, blocks[place].samples[-1], handling)
        watch, previous_s, acted_s = disturbed.watch, 0.0, end_s + trial.offsets_s[-1]
        session.misheard |= disturbed.excusable
        self.all_answered = False
        for place, offset_s in zip(disturbed.order, watch.trial.offsets_s, strict=True):
            # Each gap runs from when the event before really left, so lateness does not add up.
            session.next_act = trial.events[place], watch, handlings[place]
            simulator = self._person.simulator(trial.events[place])
            end_s = await simulator.play(blocks[place], session, end_s + offset_s - previous_s)
            previous_s = offset_s
        if len(disturbed.order) < len(trial.events):
            await session.pause(acted_s + GUARD_FLOOR_S)
        if disturbed.order:
            await self._conclude(watch, was_misheard=was_misheard, judged=disturbed.judged)
        session.misheard |= disturbed.derailing

    async def _conclude(self, watch: Watch, *, was_misheard: bool, judged: bool = True) -> None:
        session, task = self._session, watch.task
        for each in watch.everything():
            while deadline := each.deadline():
                if not await session.expect(deadline, partial(each.has_answers, len(each.answered_s) + 1)):
                    self._referee.violation = each.missing()
                    raise Halt
        self._note_lone_event(watch)
        if task.fused or watch.needs_silence() or watch.allowed:
            await session.pause(watch.quiet_until_s(GUARD_FLOOR_S))
            await session.pause(watch.quiet_until_s(await session.guard_s(watch)))
            if watch.needs_silence():  # silence counts only once whatever was on its way has arrived
                await session.confirm(session.now())
        await session.pause(0)
        self._referee.watch = None
        if judged and (task.output or task.silent):
            answered = any(each.wanted for each in watch.everything())
            (self._referee.passed if answered else self.silences)[task.name, watch.property] += 1
            self.all_answered = True
            # The application has done the right thing in spite of the error, so what follows can be judged again.
            if answered:
                session.misheard, session.unsure = was_misheard and not self._referee.follows, False

    def _note_lone_event(self, watch: Watch) -> None:
        if watch.task.timing is not Timing.EARLY or watch.property is not Property.EQUIVALENCE or not watch.answered_s:
            return
        window_s, sent_s = watch.task.settings.window_s, watch.sent_s[0]
        early = watch.answered_s[0] < sent_s + window_s - GUARD_FLOOR_S
        if early or self._session.known_delay_s(sent_s) < window_s / 2:
            lone, answered_early = self.lone_events.get(watch.task.name, (0, 0))
            self.lone_events[watch.task.name] = lone + 1, answered_early + early
