"""The course of one scenario, from the handshake to a verdict, and the errands that are run around that."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tutti_agents.choices import STREAMS, Cue, Numbers, Progress, Recording, Steerer, Stream, generator
from tutti_agents.judge import (
    ABANDONED,
    HALTED,
    Beside,
    Defect,
    Halt,
    Job,
    Judge,
    Record,
    Release,
    Result,
    Verdict,
    Violation,
    Waiting,
    closing,
    retained,
    waiting,
)
from tutti_agents.judge.commands import Rejoin
from tutti_agents.program import MAX_ROWS, numbering_of
from tutti_agents.scenario.rounds import Rounds
from tutti_agents.scenario.terms import Shared
from tutti_agents.totals import Sums, beat_key, check_key, coverage
from tutti_agents.user import TASKS_KEPT, Injector, Person, Player, Script, Sender, Sensors, Visitor, ideal
from tutti_agents.wire import READY, START, STOP, Errand, Errands

# How much is remembered: rows of `trace`, tasks, messages of a finding's trace, and bytes of the record.
_MEMORY, _LASTING_MEMORY = (MAX_ROWS, TASKS_KEPT, 500, 256_000), (1000, 50, 40, 16_000)
_PASSES_RECORDED = 100  # on each worker
_WARINESS = 3  # after a doubt, gaps keep this many times as far from a window's edge as the worker lags
_NO_REPLY: dict[str, Any] = {}
Recorder = Callable[[Progress], Recording] | None  # makes a recording other than the usual one


class Course:
    rules: Waiting[None] | None = None  # what watches its `whenever` rules
    disruptions: tuple[str, ...] = ()
    result: Result | None = None  # the latest verdict, but for those of errands
    is_reset: bool | None = None  # whether the `reset` is known to have arrived, once one has been sent
    calm_s = 0.0  # until when the latest errand on its identities may be answered, if a device is to hear that
    _visitor: Visitor | None = None
    _unsure_until_s = 0.0  # until when a reply to this scenario may still come
    _linger_until_s = 0.0
    _playing = _cut_short = _has_failed = False

    def __init__(self, shared: Shared, job: Job, name: str, cue: Cue | None, record: Recorder) -> None:
        terms, runnable, case = shared.terms, shared.runnable, cue and cue.case
        self._shared, self.job, self.name, self.cue, lasts = shared, job, name, cue, terms.lasting_s is not None
        self._row = row = (case and case.row) or (terms.rows[job.scenario % len(terms.rows)] if terms.rows else None)
        rows_kept, tasks_kept, shown, most_bytes = _LASTING_MEMORY if lasts else _MEMORY
        self.record = Record(shown, most_bytes, shared.primer)
        self.state = state = runnable.new_state(case.seed if case else terms.seed, job.scenario, terms.body, rows_kept)
        max_steps = max(terms.max_steps, len(case.steps) - 1 if case else 0)
        self.script = Script(runnable, state, max_steps, max_steps if runnable.offline else tasks_kept)
        record = record or (cue.recording if cue else partial(Steerer, costs=shared.costs) if terms.steered else None)
        self.recording = (record or Recording)(state)
        simulators = row.simulators(terms.simulators) if row else terms.simulators
        self._person = Person(state, runnable.routines, simulators if not case or case.noise else ideal(simulators))
        if shared.has_threads and any(each.level == "device" for each in simulators.values()):
            self._person.defers = True
        self.judge = judge = Judge(runnable, state, [], strict=shared.errands is None, follows=lasts)
        judge.schemas = terms.schemas
        faults = terms.faults if not case or case.faults else None
        judge.stamped = terms.stamped and not faults  # an event that is held up is stamped before it leaves
        injector = Injector(faults, generator(state.seed, job.scenario, Stream.FAULTS), shared.sums) if faults else None
        if faults and any(each.hardware for each in faults.values()):
            self._person.hardware = Sensors(
                faults, state.seed << 64 | job.scenario, case.spared if case else (), shared.sums
            )
        self.sender = Sender(judge, self._person, injector)
        self.player = Player(self.sender, self._person, self.script, self.recording, shared.acts)
        if row is not None:
            state.params, judge.kept = row.params, dict.fromkeys(each.output for each in row.expectations)
            self.player.covered.append(coverage.row(row.name))
        if terms.exploring:
            self._visitor = Visitor(terms.exploring, self.sender, self._person, shared.troubles, shared.sums)
        state.doing, program = judge.task.name, runnable.program
        is_device = bool(program.answers or program.beats)
        heard = (
            terms.retained | terms.common | (program.unsolicited if is_device else program.unsolicited & terms.schemas)
        )
        if is_device or heard or terms.drops or any(rule.is_timed for rule in program.rules):
            judge.beside = Beside((), program.outputs if program.stands_in else heard, terms.retained)
        if program.answers and shared.acts:
            state.on_answer = self.sender.answer

    def around(self, work: Callable[["Course"], Waiting[Result]]) -> Waiting[None]:
        """The verdict comes last, when the scenario's sessions are closed and its identities can be used again."""
        try:
            try:
                self.judge.run(self._shared.runnable.begin)
                result = yield from work(self)
            finally:
                self.sender.turn, self.rules = self.sender.turn + 1, None
                self.sender.agenda.clear()
                self.sender.owed, self.state.on_answer = (), None
                self.recording.close(truncated=self.script.truncated)
                stops = [self.sender.notify(role, STOP, {}) for role in self.sender.open_roles]
            while stops and stops[-1].left_s is None:
                yield math.inf
            if self.judge.over:
                result = yield from self._linger(result)
        finally:
            self.state.close()
        result.sent_s = self.judge.sent_s or result.sent_s
        self.judge.commands.append(result)

    def play(self) -> Waiting[Result]:
        judge, errands, self._playing = self.judge, self._shared.errands, True
        with judge:
            yield from self._walk()
        self._playing, self.rules = False, None
        self.sender.fall_silent()
        if self.state.offline:
            return Result(self.job, self.name, Verdict.PASSED)
        yield from waiting.rule_out_own_faults(judge)
        result = self.result = self._conclude()
        if self._has_failed and result.verdict is not Verdict.FAILED:
            result.verdict, result.disrupted, result.excused = Verdict.FAILED, False, False
        if judge.follows or result.verdict is not Verdict.INCONCLUSIVE:
            self._count()
        answered = result.verdict is Verdict.PASSED and not result.excused and self.player.all_answered
        if not answered or judge.program.streams or judge.program.rules or judge.program.answers:
            owed_s = min(judge.owed_until_s(), self.state.now_s + self._shared.rest_s())
            self._unsure_until_s = max(owed_s, self.state.now_s + judge.program.settings.deadline_s)
        linger_s = self.cue.case.linger_s if self.cue else self._shared.terms.linger_s
        if errands and errands.reset and HALTED not in self.disruptions:
            self._count_failure("resets", (yield from self._reset(errands.reset)))
        elif linger_s and result.verdict is Verdict.PASSED and not (self._shared.tears_down or self._visitor):
            judge.violation, judge.over, self._linger_until_s = None, True, self.state.now_s + linger_s
        if errands:  # under the native protocol, no later scenario can get its replies
            yield from self._rest()
        return result

    def prepare(self) -> Waiting[Result]:
        """Set its identities up, and probe. If that fails, it lasts until it is time to try again."""
        errands = self._shared.errands or Errands()
        yield from self._run_errand(errands.setup, is_followed=bool(errands.ready.tasks))
        result = yield from self._run_errand(errands.ready)
        yield from self._reset(errands.reset) if errands.ready else ()
        if result.verdict is not Verdict.PASSED:
            self._unsure_until_s = max(self._unsure_until_s, self.state.started_s + errands.ready_every_s)
        yield from self._rest()
        return result

    def rest(self) -> Waiting[Result]:
        """In place of a scenario that was cut off, with its worker or the broker."""
        self._unsure_until_s = self.state.now_s + self._shared.rest_s()
        yield from self._rest()
        return Result(self.job, self.name, Verdict.PASSED)

    def reset(self) -> Waiting[Result]:
        """In place of one that did not arrive. The variables of the scenario that it followed are gone."""
        result = yield from self._reset((self._shared.errands or Errands()).reset)
        yield from self._rest()
        return result

    def tear_down(self) -> Waiting[Result]:
        result = yield from self._run_errand((self._shared.errands or Errands()).teardown)
        self._count_failure("teardowns", result)
        return result

    def note_lag(self, lag_s: float) -> None:
        """A case is played as it was drawn."""
        if self.cue is None:
            self.judge.lag_s = lag_s * _WARINESS if self.job.attempt else lag_s

    def stow(self) -> None:
        """Before a long wait. Where waits are short, it is only about to linger, which is not worth the CPU."""
        if self.state.source is not Numbers and self.judge.over:
            return
        self.record.compress()
        self.state.reply = _NO_REPLY  # only a handler reads it
        if self.state.source is Numbers and numbering_of(self._shared.runnable).has_room():
            self.recording.settle(self._place_of)
        for numbers in (self._person.noise, *(getattr(self.state, name).numbers for name in STREAMS)):
            if isinstance(numbers, Numbers):
                numbers.shed()

    def stop(self) -> None:
        """The run's time is up."""
        if self._playing:
            self.script.stop()
            self._cut_short = not self.judge.follows
            if (beside := self.judge.beside) is not None:
                beside.unheard, beside.stays = frozenset(), False
        elif self.result is not None:
            ended_s = self.result.began_s + self.result.duration_s
            self._linger_until_s = min(self._linger_until_s, ended_s + self.judge.program.settings.deadline_s)

    def _linger(self, result: Result) -> Waiting[Result]:
        """Of a pass, until a late output overturns it. A disruption ends the wait, and no more."""
        judge, self.sender.is_closed = self.judge, True
        self.sender.turn += 1
        judge.commands.append(Release())
        while self.state.now_s < self._linger_until_s and not judge.halted():
            yield self._linger_until_s
        if judge.violation is not None:
            yield from waiting.rule_out_own_faults(judge)
            result = self.result = self._conclude()
        return result

    def _walk(self) -> Waiting[None]:
        judge, state, program, root = self.judge, self.state, self.judge.program, self.judge.task
        judge.check()
        if judge.strict and self._shared.acts:
            yield from self._greet()
        if judge.beside and judge.beside.retained:
            yield from retained.take_first_values(judge)
        self.recording.end("", None)
        if self.recording.is_over:
            self.script.stop()
        for stream in program.streams if self._shared.acts else ():
            self.sender.stream(stream, state.now_s)
        if state.offline:
            yield from [0.0] * 2 * len(self.sender.agenda)  # with no clock, each has only its first reading
            yield from self.player.follow(self.script.actions())
            for number in range(len(program.answers) * self._shared.previews):
                self.sender.answer(number, 0.0)
            yield from self.sender.await_answers()
            return
        self._watch()
        if self.calm_s:
            yield from waiting.pause(judge, self.calm_s)
            yield from waiting.confirm(judge)
        yield from self._last() if judge.follows else self.player.follow(self.script.actions())
        if self._visitor is not None:
            yield from self._visitor.explore(self.script, self.cue.path if self.cue else ())
        yield from self._settle()
        judge.count_assertions()
        judge.task = root
        # A case that stops half-way is no whole scenario, and owes nothing that only a whole one does.
        halfway = self.cue is not None and self.script.truncated and state.step < self._shared.terms.max_steps
        if judge.beside and judge.beside.retained and not judge.halted():
            yield from retained.require_last_values(judge)
        if not self._cut_short and not halfway:
            judge.run(self._shared.runnable.closing)
            if self._row is not None and self._row.expectations and not self.script.truncated:
                yield from closing.judge_row(judge, self._row)
            if self._shared.consults and not judge.halted():
                yield from closing.consult(judge, self.script.tasks, self.record.trace(state.started_s))
        if program.beats:
            yield from self._see_beats_out()

    def _see_beats_out(self) -> Waiting[None]:
        lasted_s, sums = self.state.now_s - self.state.started_s, self._shared.sums
        for rule in () if self.cue else self.judge.program.beats:
            sums.seen.add(beat_key(rule.expected, is_long_enough=lasted_s > rule.within_s))
        self.sender.fall_silent()
        yield from waiting.stay_for_beats(self.judge)

    def _watch(self) -> None:
        judge, program = self.judge, self.judge.program
        if (program.rules or program.beats) and not program.stands_in:
            self.rules = waiting.watch_rules(judge)
            if any(rule.is_timed for rule in program.rules):
                self.rules = waiting.watch_clock(judge, self.rules)
            if judge.beside is not None:
                judge.beside.beats = program.beats
                judge.await_beats()

    def _settle(self) -> Waiting[None]:
        """What is owed is still waited for, with the streams running, but nothing new is owed."""
        judge, sender = self.judge, self.sender
        if sender.owed or sender.unmade:
            yield from sender.await_answers()
        judge.arming, now_s = False, self.state.now_s
        judge.owed[:] = [(rule, deadline) for rule, deadline in judge.owed if rule.condition or deadline.due_s < now_s]
        yield from waiting.pause(judge, math.inf, lambda: not judge.owed)
        yield from waiting.confirm(judge)  # one round trip more, in which an output too many can still arrive
        if sender.owed or sender.unmade:
            yield from sender.await_answers()

    def _greet(self) -> Waiting[None]:
        """The handshake can fail a scenario but is not counted as a check: alone, it has tested nothing."""
        judge, roles = self.judge, self.judge.program.roles
        self.sender.open_roles = tuple(judge.unready)
        for role in judge.unready:
            send = self.sender.notify(role, START, {"role": roles[role], "scenario": self.name} if roles else {})
        while send.left_s is None:
            yield math.inf
        if not self.state.offline and not judge.program.stands_in:
            yield from waiting.require(judge, judge.task, f"`{READY}` for `{START}`", lambda: not judge.unready)

    def _last(self) -> Waiting[None]:
        rounds = Rounds(self.judge, self._count)
        actions = rounds.actions(self.script, self.player, self.recording, self.record, self._shared.terms, self.cue)
        while True:
            with contextlib.suppress(Halt):
                yield from self.player.follow(actions)
                return
            rounds.weigh()
            yield from self._get_over_it()
            rounds.start_afresh()

    def _get_over_it(self) -> Waiting[None]:
        """Halts if the scenario cannot go on."""
        judge, sums = self.judge, self._shared.sums
        yield from waiting.rule_out_own_faults(judge)
        result = self.result = self._conclude()
        if judge.disrupted or result.verdict is Verdict.ERRORED or (self.cue and self.cue.case.steps):
            raise Halt
        if result.verdict is Verdict.INCONCLUSIVE:
            sums.doubted_checks[result.cause] += 1
            sums.undecided.update(result.undecided)
        elif result.excused:
            sums.counts["excused checks"] += 1
        elif self._shared.terms.keep_going:
            result.interim = self._has_failed = True
            judge.commands.append(result)
        else:
            raise Halt
        self.sender.turn += 1
        yield from waiting.come_to_rest(judge)
        self.player.loosen_brackets()

    def _run_errand(self, errand: Errand, *, is_followed: bool = False) -> Waiting[Result]:
        """With the variables as the scenario has left them. Each task is tried, even if one before it failed.

        It `is_followed` if an exchange comes next, whose answers show that any to this one have come.
        """
        if self.judge.error is not None and not self.state.variables:
            return self._conclude()
        self.sender.injector, self.record.whole, first = None, False, None
        self._hand_over()
        roles = range(max(1, len(self.judge.program.roles)))
        notices = [self.sender.notify(role, name, {}) for name in errand.send for role in roles]
        while notices and notices[-1].left_s is None:
            yield math.inf
        for task in errand.tasks:
            self._hand_over(keeping_doubt=True)
            self.player = Player(self.sender, self._person, self.script, Recording(self.state))
            with self.judge:
                yield from self.player.follow(self.script.errand([task]))
                yield from self.sender.await_answers()
            if (result := self._conclude()).verdict is not Verdict.PASSED:
                first = first or result
        yield from waiting.confirm(self.judge)
        is_answered = self.player.all_answered if errand.tasks else not errand.send
        until_s = self.state.now_s + self.judge.program.settings.deadline_s
        if first is not None or not (is_answered or is_followed or self._listens_first()):
            self._unsure_until_s = until_s
        elif not (is_answered or is_followed or self.judge.program.stands_in):
            self.calm_s = until_s
        return first or Result(self.job, self.name, Verdict.PASSED)

    def _listens_first(self) -> bool:
        """Whether the next scenario may be there to hear what an errand sets off, as a device is."""
        program = self.judge.program
        return bool(program.answers or program.stands_in or program.unsolicited & self._shared.terms.schemas)

    def _reset(self, errand: Errand) -> Waiting[Result]:
        self.judge.commands.append(Rejoin())
        result = yield from self._run_errand(errand)
        self.is_reset = self.judge.doubt is None
        return result

    def _hand_over(self, *, keeping_doubt: bool = False) -> None:
        """To a judge that knows nothing of what went before, and does not make sure of a missed deadline."""
        old, judge = self.judge, Judge(self._shared.runnable, self.state, self.judge.commands, strict=False)
        judge.sent_s, judge.patient = old.sent_s, False
        judge.beside = old.beside and Beside(early=old.beside.early, deaf_until_s=old.beside.deaf_until_s)
        # A worker that has halted may have no broker left to confirm an errand.
        if (keeping_doubt or HALTED in self.disruptions) and old.disrupted and old.doubt:
            judge.disrupt(old.doubt)
        self.judge = self.sender.judge = judge
        self.sender.turn += 1

    def _rest(self) -> Waiting[None]:
        """Before the identity goes to another scenario, which must not get this one's late replies."""
        if not self.judge.over:
            self._hand_over()
            self.judge.sent_s = self.judge.beside = None  # so it ignores what comes
        while self.state.now_s < self._unsure_until_s and not {ABANDONED, HALTED}.intersection(self.disruptions):
            yield self._unsure_until_s
            if self.state.now_s >= self._unsure_until_s and not self.judge.over:
                yield from waiting.confirm(self.judge)  # the broker may still be holding one

    def _count_failure(self, errands: str, result: Result) -> None:
        if result.verdict in (Verdict.FAILED, Verdict.ERRORED):
            task = f"`{result.violation.task}` " if result.violation else ""
            self._shared.sums.note(f"failed {errands}", f"{task}{result.message()}")

    def _count(self) -> None:
        """A case is not one of the run's scenarios."""
        judge, covered = self.judge, self.player.covered
        sums = Sums() if self.cue else self._shared.sums
        for key, count in judge.passed.items():
            sums.passed_checks[key] += count
        if judge.silences and (judge.outputs or judge.strict):  # silence proves nothing of one that never spoke
            sums.passed_checks.update(judge.silences)
        for task, early in judge.lone_events:
            sums.add_lone_events(task, self.job.scenario, 1, early)
        sums.covered.update(covered)
        for counted in (judge.passed, judge.silences, judge.lone_events, covered):
            counted.clear()

    def _place_of(self, node: Any) -> int:
        runnable = self._shared.runnable
        return numbering_of(runnable).of(node or runnable.nodes.get(runnable.program.root)) or 0

    def _was_deaf(self, violation: Violation) -> bool:
        is_silence = violation.defect is Defect.UNANSWERED and violation.late is None
        return is_silence and self.judge.beside is not None and self.judge.beside.is_deaf()

    def _conclude(self) -> Result:
        judge, state, visitor, cue = self.judge, self.state, self._visitor, self.cue
        truncated, duration_s = self.script.truncated and not self._cut_short, state.now_s - state.started_s
        result = Result(self.job, self.name, Verdict.PASSED, self.script.tasks, truncated, duration_s)
        result.began_s, result.sent_s, result.undecided = state.started_s, judge.sent_s or 0.0, judge.undecided
        if judge.doubt and not judge.is_malformed():
            result.verdict, result.cause, result.disrupted = Verdict.INCONCLUSIVE, judge.doubt, judge.disrupted
            if (watch := judge.watch) is not None and (watch.answers or watch.needs_silence()):
                result.undecided += (check_key(watch.task.name, watch.property),)
                result.owed_s = watch.owed_since_s()
        elif judge.error is not None:
            result.verdict, (result.line, result.cause) = Verdict.ERRORED, judge.error
        elif judge.violation is not None and self._was_deaf(judge.violation):
            result.verdict, result.line = Verdict.ERRORED, judge.violation.line
            result.cause = f"this expects {judge.violation.expected}, but a device that has dropped hears nothing"
        elif judge.violation is not None and judge.misheard and not judge.is_malformed():
            result.excused = True
        elif judge.violation is not None:
            sketch = judge.violation.sketch and judge.violation.sketch.since(state.started_s)
            result.verdict, result.violation = Verdict.FAILED, replace(judge.violation, sketch=sketch)
        notable = result.verdict is not Verdict.PASSED
        if notable or result.excused or next(self._shared.passes) < _PASSES_RECORDED:
            result.record = self.record.packed(self.recording.draws() if self._shared.terms.steered else None)
        if notable:
            result.trace, result.row = self.record.trace(state.started_s), self._row
        if (notable or cue) and not visitor:
            result.steps = self.recording.steps(self.player.unfinished, self._place_of)
        if cue and self.player.measured and (ends_s := self.player.measured.gap_ends_s()):
            cue.sent_gap_s = ends_s[1] - ends_s[0]
        if visitor is not None:
            result.tasks, result.path = list(map(str, visitor.path[:TASKS_KEPT])), visitor.path if notable else None
            result.unanswered_s = visitor.unanswered_s and state.now_s - visitor.unanswered_s
        return result
