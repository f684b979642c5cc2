"""What takes time to judge: deadlines, silence, and ruling out that Tutti, the broker or the machine was to blame."""

import math
from collections.abc import Callable
from dataclasses import replace

from tutti_agents.judge.commands import Knock, Latency, Measure, Waiting
from tutti_agents.judge.doubt import GUARD_FLOOR_S, LONGEST_EXCUSE_S, Facts, cause_of_doubt
from tutti_agents.judge.judge import Halt, Judge
from tutti_agents.judge.oracles import Watch
from tutti_agents.judge.record import Delay
from tutti_agents.judge.verdicts import Deadline, Defect, Evidence, Violation, in_words
from tutti_agents.program import Form, Property, Rule, Task, Timing
from tutti_agents.totals import check_key

_PLAIN = Form.PLAIN
_POLL_S = 0.025
_CLOCK_S = 0.05
_LINGER_S = 2.0  # at most, for a missing output: "late" tells a tester more than "never"
Done = Callable[[], object]


def pause(judge: Judge, until_s: float, done: Done = bool) -> Waiting[None]:
    """With no application there is no clock either, so nothing is waited for."""
    judge.check()
    state = judge.state
    while not done() and state.now_s < until_s and not state.offline:
        yield until_s
        judge.check()


def measure(judge: Judge, asked: Measure) -> Waiting[Delay]:
    """An attempt in doubt does not wait for the answer."""
    if judge.doubt is None:
        judge.commands.append(asked)
    while asked.answer is None and judge.doubt is None:
        yield math.inf
    return asked.answer or Delay(judge.state.now_s, 0, guards_s=(GUARD_FLOOR_S,) * len(asked.sent_s))


def confirm(judge: Judge) -> Waiting[Delay]:
    """Wait until the broker is known to have handled all that was sent."""
    return measure(judge, Measure(judge.state.now_s))


def delay_since(judge: Judge, since_s: float, cpu_until_s: float = math.inf) -> Waiting[Delay]:
    return measure(judge, Measure(judge.state.now_s, since_s, (), True, cpu_until_s))


def expect(judge: Judge, deadline: Deadline, done: Done, *, poll: bool = False) -> Waiting[bool]:
    """Wait for `done`. False only if the application, and nothing else, has let the deadline pass."""
    state = judge.state
    judge.check()
    while not done() and state.now_s < deadline.due_s and not state.offline:  # a device's answer may put it off
        yield from pause(judge, min(deadline.due_s, state.now_s + _POLL_S if poll else math.inf), done)
    while not done() and judge.patient:
        asked_s = state.now_s
        delay = yield from delay_since(judge, deadline.since_s)
        judge.check()
        if state.now_s < (due_s := deadline.due_s):
            yield from pause(judge, due_s, done)
        elif asked_s < due_s + delay.excuse_s:
            judge.weigh(Facts(excused_for_s=asked_s - due_s))
            if judge.strict and (delay.heard_s or 0) <= due_s:  # a prompt answer shows that this is no stall
                judge.commands.append(Knock())
            linger_s = max(delay.excuse_s, min(due_s - deadline.since_s, _LINGER_S))
            yield from pause(judge, due_s + min(linger_s, LONGEST_EXCUSE_S), done)
        elif not judge.strict or (delay.heard_s or 0) > due_s:
            break
        else:
            judge.commands.append(Knock())
            yield from pause(judge, state.now_s + _POLL_S, done)
    return bool(done())


def require(judge: Judge, task: Task, wanted: str, done: Done, *, poll: bool = False) -> Waiting[None]:
    """Within the model's deadline from now."""
    now_s, deadline_s = judge.state.now_s, judge.program.settings.deadline_s
    came = yield from expect(judge, deadline := judge.deadline(now_s, deadline_s), done, poll=poll)
    if not came or judge.last_output_s > deadline.due_s:
        judge.commands += [Latency(now_s, judge.last_output_s, 0.0, overdue=True)] * came
        got = f"it was {in_words(judge.last_output_s - deadline.due_s)} late" if came else "that did not happen"
        late, expected = (deadline, judge.last_output_s) if came else None, f"{wanted} within {in_words(deadline_s)}"
        judge.fail(Violation(Property.RESPONSE, task.name, task.line, Defect.UNANSWERED, expected, got, late))


def conclude(judge: Judge, watch: Watch, was_misheard: bool, *, judged: bool = True) -> Waiting[bool]:
    """The trial's events have all left. Returns whether it was a check, and so has had every reply that it will get."""
    task, answered, decides = watch.task, watch.answers, True
    for each in (watch, *watch.others) if watch.others else (watch,):
        answered = answered or each.answers
        while (owed := each.owed) and (deadline := each.deadline()):
            judge.check()
            if judge.state.now_s < deadline.due_s:
                yield deadline.due_s  # nearly always, what comes next is the reply
            if each.owed is owed and not (yield from expect(judge, deadline, lambda: each.owed is not owed)):  # noqa: B023
                judge.fail(each.missing())
    if task.form is not _PLAIN or watch.allowed or ((watch.others or not answered) and watch.needs_silence()):
        yield from note_lone_event(judge, watch)
        judge.commands.append(asked := _gap_measure(watch, watch.quiet_until_s(GUARD_FLOOR_S)))
        while asked.answer is None:
            judge.check()
            yield math.inf
        guard_s, *guards_s = asked.answer.guards_s
        if guard_s > task.settings.margin_s:
            yield from pause(judge, watch.quiet_until_s(guard_s))
        if watch.needs_silence():  # silence counts only once whatever was on its way has arrived
            yield from confirm(judge)
        # In the guard band both answers are right. It gave the one that the model goes on from, which proves nothing.
        decides = not guards_s or cause_of_doubt(watch.facts(max(guards_s), judge.stamped)) is None
    judge.check()
    judge.watch = None
    if task.fused:
        judge.fused, judge.fused_s = task, watch.sent_s[-1]
    if not judged or not (task.output or task.silent):
        return False
    if answered and decides:
        judge.count(task.name, watch.property)
        # The application has done the right thing in spite of the error, so what follows can be judged again.
        judge.misheard, judge.unsure = was_misheard and not judge.follows, False
    elif decides:
        judge.silences.append(check_key(task.name, watch.property))
    elif (key := check_key(task.name, watch.property)) not in judge.undecided:
        judge.undecided += (key,)
    return True


def note_lone_event(judge: Judge, watch: Watch) -> Waiting[None]:
    if watch.answered_s and watch.task.timing is Timing.EARLY and watch.property is Property.EQUIVALENCE:
        window_s, sent_s = watch.task.settings.window_s, watch.sent_s[0]
        early = watch.answered_s[0] < sent_s + window_s - GUARD_FLOOR_S
        if early or (yield from measure(judge, Measure(0, sent_s))).excuse_s < window_s / 2:
            judge.lone_events.append((watch.task.name, early))


def _gap_measure(watch: Watch, not_before_s: float = 0.0) -> Measure:
    """For the guard band of the trial's last event, and then for those of its gap's two."""
    return Measure(watch.sent_s[-1], None, (watch.sent_s[-1], *watch.gap_ends_s()), not_before_s=not_before_s)


def rule_out_own_faults(judge: Judge) -> Waiting[None]:
    """Put the attempt in doubt if Tutti, the broker or a busy machine could have caused what was seen."""
    if judge.doubt or (violation := judge.violation) is None or judge.is_malformed():
        return
    failed_s = judge.state.now_s
    until_s = failed_s + min(judge.task_settings().deadline_s, _LINGER_S)
    while judge.if_answered is not None and judge.state.now_s < until_s and not judge.doubt:
        yield until_s
    judge.if_answered = None
    yield from _confirm_kept_apart(judge, violation)
    if (watch := judge.watch) is not None and watch.trial.gap and violation.evidence() is not Evidence.DEADLINE:
        guards_s = (yield from measure(judge, _gap_measure(watch))).guards_s[1:]
        gap = watch.facts(max(guards_s, default=GUARD_FLOOR_S), judge.stamped)
        if not gap.stamped and gap.beyond_s < math.inf:
            sent_s = watch.gap_ends_s()[gap.beyond_s <= 0]  # of the event whose delay would take the gap over the edge
            gap.cpu_wait_s = (yield from delay_since(judge, sent_s, sent_s + abs(gap.beyond_s))).cpu_wait_s
        judge.weigh(gap)
    facts = Facts(unsure=judge.unsure and not judge.misheard)
    if violation.late is not None:
        deadline, came_s = violation.late
        facts.late_s = came_s - deadline.due_s
        facts.excuse_s = (yield from delay_since(judge, deadline.since_s)).excuse_s
    if (beside := judge.beside) is not None and beside.busy_s and not violation.is_repeat:
        settings = judge.task_settings()
        since_s = failed_s - settings.deadline_s - _LINGER_S
        # What is sent in answer to the very output that failed cannot have caused it.
        recent_s = [start_s for start_s, end_s in beside.busy_s if start_s < failed_s and end_s > since_s]
        if recent_s:  # its cause may have reached the worker late too
            delay = yield from delay_since(judge, min(recent_s))
            facts.answer_over_s = beside.late_s + delay.excuse_s - delay.cpu_wait_s - settings.margin_s
    judge.weigh(facts)


def _confirm_kept_apart(judge: Judge, violation: Violation) -> Waiting[None]:
    """As `confirm`. An application that got the trial before this one late may still have had its window open."""
    fused_s, clear_s = judge.fused_s, judge.clear_s()
    may_be_fusion = violation.task in judge.program.tasks and not violation.is_repeat and violation.late is None
    if clear_s <= 0 or judge.stamped or not may_be_fusion:
        yield from confirm(judge)
        return
    # A wait before that event counts too, as it leaves a queue for the event to stand in.
    asked = Measure(judge.state.now_s, thorough=True, cpu_since_s=fused_s - clear_s, cpu_until_s=fused_s + clear_s)
    judge.weigh(Facts(clear_s=clear_s, held_up_s=(yield from measure(judge, asked)).cpu_wait_s))


def await_tick(judge: Judge, sent_s: float) -> Waiting[None]:
    """A tick that has had no answer lasts longer by as much as delays could have held one up."""
    if judge.lag_s > GUARD_FLOOR_S and not judge.last_output:
        ended_s, delay = judge.state.now_s, (yield from delay_since(judge, sent_s))
        yield from pause(judge, ended_s + min(delay.excuse_s, LONGEST_EXCUSE_S), lambda: judge.last_output)


def come_to_rest(judge: Judge) -> Waiting[None]:
    """Wait until all that was sent has had every reply that it will get, and start afresh. Halts if it cannot."""
    state, settings, was_in_doubt = judge.state, judge.task_settings(), judge.doubt is not None
    since_s, quiet_s, told = state.now_s, settings.window_s + settings.deadline_s, judge.violation
    until_s = since_s + quiet_s
    while state.now_s < until_s:
        while state.now_s < until_s and not judge.disrupted:
            yield until_s
        judge.doubt = judge.doubt if judge.disrupted else None
        excuse_s = (yield from delay_since(judge, since_s - quiet_s)).excuse_s
        judge.weigh(Facts(excused_for_s=excuse_s))
        if judge.doubt:
            raise Halt
        until_s = since_s + quiet_s + excuse_s
    untold = judge.violation if judge.is_malformed() and judge.violation is not told else None
    judge.start_afresh()
    judge.violation, judge.unsure = untold, was_in_doubt


def watch_rules(judge: Judge) -> Waiting[None]:
    """Holds the application to what each `whenever` makes it owe. It runs beside the tasks, for as long as they do."""

    def earliest() -> object:
        return min(judge.owed, key=lambda each: each[1].due_s, default=None)

    while True:
        while not judge.owed or judge.halted():
            yield math.inf
        rule, deadline = first = min(judge.owed, key=lambda each: each[1].due_s)
        with judge:
            if not (yield from expect(judge, deadline, lambda: earliest() is not first)):  # noqa: B023
                judge.fail(_unpaid(judge, rule, deadline))


def stay_for_beats(judge: Judge) -> Waiting[None]:
    """When all else has been judged."""
    beside, since_s = judge.beside, judge.state.now_s
    if beside is None or not beside.unheard or beside.is_deaf():
        return
    beside.stays = True
    for rule in [each for each in beside.beats if each.output in beside.unheard]:
        deadline = Deadline(since_s, since_s + rule.within_s)
        if not (yield from expect(judge, deadline, lambda: rule.output not in beside.unheard)):  # noqa: B023
            judge.misheard = judge.unsure = False  # it is shared, so nothing that this user sent can explain that
            judge.fail(_unpaid(judge, rule, deadline))
        if beside.stays:
            judge.count(rule.name, Property.RESPONSE)


def _unpaid(judge: Judge, rule: Rule, deadline: Deadline) -> Violation:
    """If time made a condition true, and a message soon made it false, that message may only have been held up."""
    violation = Violation.of_rule(rule, "that did not happen" if rule.condition else "it stayed away")
    fell_s = [at_s for at_s in judge.beside.fell_s.get(rule, ()) if at_s >= deadline.since_s] if judge.beside else []
    if not fell_s:
        return violation
    return replace(violation, late=(Deadline(deadline.since_s - _LINGER_S, deadline.since_s), fell_s[0]))


def watch_clock(judge: Judge, rules: Waiting[None]) -> Waiting[None]:
    """The same, for rules that time alone can change."""
    due_s = judge.state.now_s
    while True:
        if judge.state.now_s >= due_s:
            due_s = judge.state.now_s + _CLOCK_S
            judge.observe(judge.state.now_s)
        yield min(due_s, next(rules))
