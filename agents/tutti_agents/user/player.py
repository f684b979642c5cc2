"""Plays what a script asks for, and tells the judge what each step is meant to bring about."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from math import inf

from tutti_agents.choices import Recording
from tutti_agents.judge import GUARD_FLOOR_S, Answer, Checker, Waiting, Watch, waiting
from tutti_agents.program import FUEL, Node, Shape, Trial, Wait, awaited
from tutti_agents.program.definitions import ApplicationTask, Interaction, Property, Settings, Task, UserTask
from tutti_agents.totals import coverage
from tutti_agents.user.injection import CLEAN, disturb
from tutti_agents.user.making import when_ready
from tutti_agents.user.person import Person
from tutti_agents.user.script import Action, Bracket, Script, Tick
from tutti_agents.user.sending import Sender

_INVARIANT = Property.INVARIANT


class Player:
    """Without `acts` it only takes the script's steps, which is enough where nothing rests on what is sent."""

    # What only some models use has its first value here, where it costs a scenario nothing.
    waits_for: tuple[str, ...] = ()  # with no application, what only a reply could have brought about
    measured: Watch | None = None  # the trial whose gap was forced
    is_stuck = False  # whether its latest wait for a task to become available was in vain
    _derailed: frozenset[str] = frozenset()  # of a lasting scenario, tasks that an injected error may keep unavailable
    _erred_s = -inf  # of the latest error that `_derailed` allows for
    _brackets: tuple[Watch, ...] = ()
    _loose = 0  # how many of those a doubt or a failure has cut short
    _checker: Checker | None = None
    _ticked_s: deque[float] | None = None  # when events that a check judges were sent
    _windows_s: frozenset[float] = frozenset()  # of the checks that have run

    def __init__(self, sender: Sender, person: Person, script: Script, recording: Recording, acts: bool = True) -> None:
        self._sender, self._person, self._script, self._recording, self._acts = sender, person, script, recording, acts
        self._judge, self._state = sender.judge, sender.judge.state
        # If nothing can happen while the user thinks, there is no need to wake up at the end of that.
        self._plans_ahead = self._judge.runnable.is_still and self._judge.strict and not sender.injector
        self.unfinished: str | None = ""  # the task in progress; None between two
        self.covered: list[str] = []
        self.all_answered = True  # whether the latest event has had every reply that it can be expected to get

    def follow(self, actions: Iterator[Action]) -> Waiting[None]:
        judge, state, script, recording = self._judge, self._state, self._script, self._recording
        root, listed, latest = judge.task, state.listed, state.latest_task
        draws = len(state.tasks.record)  # made before the step in progress
        self.unfinished = None
        for action in actions:
            if isinstance(action, Node):
                if state.offline:
                    self.waits_for = tuple(task.name for task in awaited(action)) or ("a probability above 0",)
                    return
                yield from self._wait_until_ready(action)
                draws = -1
                continue
            if not self._acts:
                recording.end("", None)
                continue
            if not recording.allows(task := state.latest_task if state.listed > listed else ""):
                script.truncated = True
                break
            if task:
                self.covered.append(coverage.transition(latest, task))
            self.unfinished = task
            if isinstance(action, Interaction):
                yield from self._interact(action)
            elif action is not None:
                yield from self._serve(action, root, unavoidable=draws in (-1, len(state.tasks.record)))
            judge.run(judge.runnable.invariants, _INVARIANT)
            judge.check()
            if not state.step % 64 and not state.offline:  # steps that never wait must let other scenarios run
                yield state.now_s
                judge.check()
            if judge.follows and (judge.misheard or self._derailed):
                self._note_derailed(task, is_pause=isinstance(action, UserTask))
            recording.end(task, script.node)
            if recording.is_over:
                script.stop()
            self.unfinished, listed, latest, draws = None, state.listed, state.latest_task, len(state.tasks.record)
        self.unfinished = ""

    def begin_again(self) -> None:
        self._brackets, self._loose, self._derailed = (), 0, frozenset()

    def loosen_brackets(self) -> None:
        """After a doubt or a failure, the output of each that is open may come, and need not."""
        self._brackets = tuple(Watch(each.task, each.trial, [], [0]) for each in self._brackets)
        self._loose = len(self._brackets)
        for watch in self._brackets:
            self._judge.arm(watch, self._state.now_s)

    def _note_derailed(self, done: str, *, is_pause: bool) -> None:
        """Other checks may pass before the wait for one of them, which the judge takes as the end of the error."""
        is_next = self._judge.erred_s > self._erred_s or (is_pause and done in self._derailed)
        self._derailed, self._erred_s = self._derailed - {done}, self._judge.erred_s
        if is_next and self._script.node is not None:
            self._derailed |= {task.name for task in awaited(self._script.node)}

    def _wait_until_ready(self, node: Node) -> Waiting[None]:
        def ready() -> bool:
            state.fuel = FUEL
            return node.ready(state)

        state, leaves = self._state, list(awaited(node))
        wanted = f"{' or '.join(f'`{leaf.name}`' for leaf in leaves[:5]) or 'an operand'} to become available"
        self._judge.misheard |= any(leaf.name in self._derailed for leaf in leaves)
        self.is_stuck = True
        yield from waiting.require(self._judge, leaves[0] if leaves else self._judge.task, wanted, ready, poll=True)
        self.is_stuck = False
        yield state.now_s  # a condition that draws at random can be true here and false at the step; that must not spin
        self._judge.check()

    def _interact(self, task: Interaction) -> Waiting[None]:
        judge, state, sender = self._judge, self._state, self._sender
        judge.task, state.doing = task, task.name
        if state.held:
            judge.count_assertions()
        think_s = state.timing.uniform(*task.settings.think_s)
        start_s = state.now_s + (task.settings.think_s[0] if self._recording.hurried else think_s)
        if not self._plans_ahead:
            yield from waiting.pause(judge, start_s)
            start_s = state.now_s
        task, trials = self._person.plan(task)
        for trial in trials:
            self.all_answered = False
            if len(trial.events) > 1 or sender.injector:
                yield from self._try(task, self._with_gap(trial, task.settings), start_s)
            else:
                if self._person.defers:
                    [block] = yield from when_ready(judge, self._person.render, trial.events[0])
                    start_s = max(start_s, state.now_s)
                else:
                    block = self._person.render(trial.events[0])
                watch, was_misheard = Watch(task, trial), judge.misheard
                self.covered.append(coverage.trial(task, trial))
                yield from sender.act(trial.events[0], watch, CLEAN, block, start_s + block.samples[-1].offset_s)
                self.all_answered = state.offline or (yield from waiting.conclude(judge, watch, was_misheard))
            start_s = state.now_s

    def _try(self, task: Interaction, trial: Trial, start_s: float) -> Waiting[None]:
        judge, sender, events, offsets_s = self._judge, self._sender, trial.events, trial.offsets_s
        if self._person.defers:
            blocks = yield from when_ready(judge, self._person.render, *events)
            start_s = max(start_s, self._state.now_s)
        else:
            blocks = [*map(self._person.render, events)]
        handlings = [*map(sender.handling, events)]
        # The acts may overlap, but none begins before the start.
        end_s = start_s + max([block.duration_s - at_s for block, at_s in zip(blocks, offsets_s, strict=True)])
        disturbed, was_misheard = disturb(task, trial, handlings), judge.misheard
        watch, previous_s, acted_s = disturbed.watch, 0.0, end_s + offsets_s[-1]
        self.covered.append(coverage.trial(task, trial))
        self.measured = watch if trial.measuring else self.measured
        for place, (event, handling) in enumerate(zip(events, handlings, strict=True)):
            blocks[place] = sender.lead_in(event, blocks[place], end_s + offsets_s[place])
            if handling.lost or handling.hold_s:
                sender.stamp(event, blocks[place].samples[-1], handling, end_s + offsets_s[place])
        judge.allow_for_error(disturbed.excusable or (len(blocks) > 1 and any(it.samples[-1].clock_s for it in blocks)))
        for place, offset_s in zip(disturbed.order, watch.trial.offsets_s, strict=True):
            # Each gap runs from when the event before really left, so lateness does not add up.
            due_s, previous_s = end_s + offset_s - previous_s, offset_s
            end_s = yield from sender.act(events[place], watch, handlings[place], blocks[place], due_s)
        if len(disturbed.order) < len(events):
            yield from waiting.pause(judge, acted_s + GUARD_FLOOR_S)
        if disturbed.order and not self._state.offline:
            self.all_answered = yield from waiting.conclude(judge, watch, was_misheard, judged=disturbed.judged)
        judge.allow_for_error(disturbed.derailing)

    def _with_gap(self, trial: Trial, settings: Settings) -> Trial:
        """The one that is being measured, or else one that keeps as far from the window's edge as the worker lags."""
        forced_s, lag_s = self._recording.forced_gap_s(trial.shape), min(self._judge.lag_s, settings.window_s / 2)
        if not trial.gap or (forced_s is None and lag_s <= settings.margin_s):
            return trial
        (first, second), offsets_s = trial.gap, trial.offsets_s
        drawn_s = gap_s = offsets_s[second] - offsets_s[first]
        if forced_s is not None:
            gap_s = forced_s
        elif trial.shape is not Shape.APART:
            gap_s = min(gap_s, settings.window_s - lag_s)
        elif not self._judge.stamped:  # else lag can only lengthen it
            gap_s = max(gap_s, settings.window_s + lag_s)
        moved_s = [at_s + gap_s - drawn_s if place >= second else at_s for place, at_s in enumerate(offsets_s)]
        offsets_s = tuple(min(at_s, moved_s[-1]) for at_s in moved_s)
        return replace(trial, offsets_s=offsets_s, measuring=forced_s is not None)

    def _serve(self, action: Action, root: Task, *, unavoidable: bool) -> Waiting[None]:
        judge, state = self._judge, self._state
        if isinstance(action, Task):
            judge.task, state.doing = action, action.name
            judge.count_assertions()
            if isinstance(action, UserTask):
                yield from waiting.pause(judge, state.now_s + state.timing.uniform(*action.pause_s))
            # A condition that only opens one way among several could not have failed, so it is no check.
            elif isinstance(action, ApplicationTask) and (action.output or (unavoidable and judge.outputs)):
                judge.count(action.name, Property.RESPONSE)
        elif isinstance(action, Bracket):
            yield from () if state.offline else self._bracket(action)
        else:
            judge.task = root
            if isinstance(action, Tick):
                yield from self._tick(action)
            elif isinstance(action, Wait):
                yield from waiting.pause(judge, state.now_s + action.seconds)
            elif action is not None and not isinstance(action, Node) and not state.offline:
                self._checker = self._checker or Checker(judge)
                self._windows_s |= {action.window_s} if len(self._windows_s) < 16 else set()
                yield from self._checker.run(action)

    def _bracket(self, bracket: Bracket) -> Waiting[None]:
        """The output may come at any point of the operand's steps, and its deadline runs from their last event."""
        task, judge = bracket.task, self._judge
        if bracket.opens:
            owed = [Answer(0, 1)] if task.output and not task.forbidden else []
            self._brackets += (opened := Watch(task, Trial(Shape.PROPER, task.events * 2), owed),)
            judge.arm(opened, self._state.now_s)
            return
        watch, self._brackets = self._brackets[-1], self._brackets[:-1]
        judge.arm(watch, max(judge.sent_s or 0, watch.sent_s[0]))
        judge.task, is_loose = task, len(self._brackets) < self._loose
        self._loose = min(self._loose, len(self._brackets))
        self.all_answered |= yield from waiting.conclude(judge, watch, judge.misheard, judged=not is_loose)

    def _tick(self, tick: Tick) -> Waiting[None]:
        judge, state, sender, checks = self._judge, self._state, self._sender, self._judge.program.checks
        state.doing, self.all_answered, start_s = tick.symbol, False, state.now_s
        judged = any((event.modality, event.name) in judge.runnable.checked_events for event in tick.events)
        ticked_s = self._ticked_s = self._ticked_s or deque(maxlen=256)
        if judged:  # five ticks are exactly one window by default, which would decide nothing, so such a tick waits
            windows_s = {each.settings.window_s for each in checks}
            margin_s = max(judge.program.settings.margin_s, min(judge.lag_s, judge.program.tick_s / 2))
            for edge_s in sorted(at_s + window_s for window_s in windows_s | self._windows_s for at_s in ticked_s):
                start_s = edge_s + margin_s if abs(start_s - edge_s) < margin_s else start_s
        if tick.events:
            judge.release_claims()
        for event in tick.events:
            [block], handling = (yield from when_ready(judge, self._person.render, event)), sender.handling(event)
            if len(block.samples) > 1:  # a raw stream cannot lie in the past, so the tick waits for it
                start_s = state.now_s + block.duration_s
            if handling is not CLEAN:
                judge.allow_for_error()
                sender.stamp(event, block.samples[-1], handling, start_s)
            if not handling.lost:
                start_s = yield from sender.act(event, None, handling, block, start_s + handling.hold_s)
        if judged:
            ticked_s.append(start_s)
        yield from waiting.pause(judge, start_s + judge.program.tick_s)
        if tick.events:
            yield from waiting.await_tick(judge, start_s)
        self._script.answer, judge.last_output = judge.last_output, ""
