"""The thesis's CARE checks: finds the trials in what a procedural model has sent, and puts them to the oracles.

A task tree plans each trial. Ticks send whatever was drawn, so here the trials are read off afterwards. Where
repeated parts leave it open how often an application may act, each reading is accepted.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

from tutti_agents.judge import waiting
from tutti_agents.judge.commands import Measure, Waiting
from tutti_agents.judge.doubt import Facts
from tutti_agents.judge.judge import Judge
from tutti_agents.judge.oracles import Answer, Watch
from tutti_agents.judge.verdicts import Violation
from tutti_agents.program import Check, Entry, Event, Form, Interaction, Shape, Timing, Trial
from tutti_agents.totals import check_key

Sent = tuple[float, Event]
Span = tuple[float, float]


@dataclass(slots=True)
class Judgement:
    watches: list[Watch] = field(default_factory=list)
    violation: Violation | None = None
    names: set[str] | None = None  # for `TestEquivalence`, the outputs that have followed every lone event

    def unanswered(self) -> Watch | None:
        return next((watch for watch in self.watches if watch.owed), None)

    def open_ends_s(self) -> list[Span]:
        """Of each trial that could have had one more output, when it began and when that became overdue."""
        return [(it.sent_s[0], it.closes_s()) for it in self.watches if it.sent_s and (it.owed or it.allowed)]


def own_events(check: Interaction, entries: Sequence[Entry]) -> list[Sent]:
    events = {(event.modality, event.name): event for event in check.events}
    return [(each.at_s, events[each.modality, each.name]) for each in entries if (each.modality, each.name) in events]


def near_the_edge(sent: Sequence[Sent], window_s: float, reach_s: float) -> Iterator[tuple[float, float]]:
    """Pairs of send times that are a window apart, give or take `reach_s`."""
    times = [at_s for at_s, _ in sent]
    for at_s in times:
        first, last = (bisect_left(times, at_s + window_s + side * reach_s) for side in (-1, 1))
        yield from ((at_s, other_s) for other_s in times[first:last] if other_s > at_s)


def read_off(check: Interaction, entries: Sequence[Entry], names: set[str] | None) -> Judgement:
    """`entries` is all that was sent and received since the check last ran."""
    window_s = check.settings.window_s
    keys = {(event.modality, event.name) for event in check.events}
    others = [each for each in entries if each.modality and (each.modality, each.name) not in keys]
    # Another event of the same name may well be a part of the same command.
    namesakes = [each.at_s for each in others if any(each.name == name for _, name in keys)]
    groups = [
        group
        for group in _groups(own_events(check, entries), window_s, from_first=check.form is Form.REDUNDANT)
        if bisect_left(namesakes, group[0][0] - window_s) == bisect_left(namesakes, group[-1][0] + window_s)
    ]
    outputs = [each for each in entries if not each.modality]
    if check.form is Form.EQUIVALENT:
        return _judge_lone_events(check, [group[0] for group in groups if len(group) == 1], outputs, names)
    judgement = Judgement([_watch(check, group) for group in groups])
    answers = [each.at_s for each in outputs if each.name == check.output]
    judgement.violation = _replay(judgement.watches, groups, answers, [each.at_s for each in others])
    return judgement


def _groups(sent: Sequence[Sent], window_s: float, *, from_first: bool) -> list[list[Sent]]:
    groups: list[list[Sent]] = []
    for each in sent:
        if not groups or each[0] - groups[-1][0 if from_first else -1][0] > window_s:
            groups.append([])
        groups[-1].append(each)
    return groups


def _watch(check: Interaction, group: Sequence[Sent]) -> Watch:
    events = tuple(event for _, event in group)
    trial = Trial(Shape.PROPER, events, tuple(at_s - group[0][0] for at_s, _ in group))
    if check.form is Form.REDUNDANT:
        return Watch(check, trial)
    seen: Counter[Event] = Counter()
    chances: list[int] = []  # the events at which the application may act once more
    needed = check.events if check.form is Form.COMPLEMENTARY else check.events[:1]
    for position, event in enumerate(events):
        seen[event] += 1
        if min(seen[part] for part in needed) > len(chances):
            chances.append(position)
    certain = bool(chances) and (check.form is Form.ASSIGNED or trial.offsets_s[chances[0]] <= check.settings.window_s)
    owed = [Answer(chances[0], 0 if check.timing is Timing.LATE else chances[0])] if certain else []
    return Watch(check, trial, owed, chances[certain:])


def _replay(
    watches: Sequence[Watch], groups: Sequence[Sequence[Sent]], answers: Sequence[float], others: Sequence[float]
) -> Violation | None:
    sends = [(at_s, watch) for watch, group in zip(watches, groups, strict=True) for at_s, _ in group]
    begun: list[Watch] = []  # the latest, and those before it that can still be answered
    for at_s, watch in sorted([*sends, *((at_s, None) for at_s in answers)], key=lambda each: (each[0], not each[1])):
        if watch is not None:
            watch.sent_s.append(at_s)
            begun += [watch] * (len(watch.sent_s) == 1)
        elif begun:
            begun = [*(each for each in begun[:-1] if each.could_take(at_s)), begun[-1]]
            takers = [each for each in begun if each.could_take(at_s)]
            taker = next((each for each in takers if each.owed), takers[0] if takers else begun[-1])
            # An output too many may be the answer to some other event that was sent since.
            explained = bisect_left(others, taker.sent_s[0]) < bisect_left(others, at_s)
            if (takers or not explained or taker.deadline()) and (violation := taker.output(taker.task.output, at_s)):
                return violation
    return None


def _judge_lone_events(
    check: Interaction, lone: Sequence[Sent], outputs: Sequence[Entry], names: set[str] | None
) -> Judgement:
    """The check names no output, so it keeps those that have followed every lone event, and needs one of them."""
    judgement = Judgement(names=names)
    times = [each.at_s for each in outputs]
    for (at_s, event), (next_s, _) in pairwise([*lone, (float("inf"), check.events[0])]):
        due_s = at_s + check.settings.window_s + check.settings.deadline_s
        # After the deadline an output can only be late, and after the next lone event it is that one's.
        following = outputs[bisect_right(times, at_s) : bisect_right(times, max(due_s, next_s))]
        fitting = [each for each in following if judgement.names is None or each.name in judgement.names]
        name = fitting[0].name if fitting else min(judgement.names or {""})
        watch = Watch(replace(check, output=name), Trial(Shape.PROPER, (event,)), [Answer(0, 0)])
        watch.sent_s.append(at_s)
        judgement.watches.append(watch)
        if not fitting or (violation := watch.output(name, fitting[0].at_s)):
            judgement.violation = violation if fitting else None
            break
        judgement.names = {each.name for each in fitting if each.at_s <= due_s}
    return judgement


class Checker:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._done: dict[int, int] = {}  # by check, how many entries the history had had when it last ran
        self._open_ends_s: dict[int, list[Span]] = {}
        self._names: dict[int, set[str] | None] = {}

    def run(self, request: Check) -> Waiting[None]:
        judge, state, number, window_s = self._judge, self._judge.state, request.check, request.window_s
        check = judge.program.checks[number]
        check = replace(check, settings=(settings := replace(check.settings, window_s=window_s)))
        if sent := own_events(check, self._unchecked(number)):
            times_s = tuple(at_s for at_s, _ in sent)
            late = check.timing is Timing.LATE and check.form is not Form.EQUIVALENT
            wait_s = settings.deadline_s + window_s * late
            (guard_s,) = (yield from waiting.measure(judge, Measure(times_s[-1], None, times_s[-1:]))).guards_s
            yield from waiting.pause(judge, times_s[-1] + max(wait_s, window_s + max(guard_s, settings.margin_s)))
            # Silence counts only once whatever was on its way has arrived.
            delay = yield from waiting.measure(judge, Measure(state.now_s, None, times_s))
            guards_s = dict(zip(times_s, delay.guards_s, strict=True))
            stamped, edges = judge.stamped and not late, near_the_edge(sent, window_s, max(delay.guards_s))
            for first_s, second_s in edges:
                guard_s = max(guards_s[first_s], guards_s[second_s])
                judge.weigh(Facts(guard_s, second_s - first_s - window_s, stamped=stamped))
            judge.check()
        while True:
            judgement, noted = read_off(check, self._unchecked(number), self._names.get(number)), state.noted
            if judgement.violation is not None:
                yield from self._fail(number, check, judgement, judgement.violation)
            if not ((watch := judgement.unanswered()) and (deadline := watch.deadline())):
                break
            if not (yield from waiting.expect(judge, deadline, lambda: state.noted > noted)):  # noqa: B023
                yield from self._fail(number, check, judgement, watch.missing())
        self._done[number], self._names[number] = state.noted, judgement.names
        self._open_ends_s[number] = judgement.open_ends_s()
        for watch in judgement.watches:
            if watch.answers:
                judge.count(watch.task.name, watch.property)
                judge.unsure = False
            else:
                judge.silences.append(check_key(watch.task.name, watch.property))
            judge.commands += watch.latencies
            yield from waiting.note_lone_event(judge, watch)

    def _fail(self, number: int, check: Interaction, judgement: Judgement, violation: Violation) -> Waiting[None]:
        """As in a task tree, the application's wait for a CPU may have taken a gap over the window's edge."""
        judge, window_s, entries = self._judge, check.settings.window_s, self._unchecked(number)
        judge.violation, sent = violation, own_events(check, entries)
        outputs_s = [each.at_s for each in entries if not each.modality and check.output in (None, each.name)]
        yield from self._weigh_overdue([*self._open_ends_s.get(number, ()), *judgement.open_ends_s()], outputs_s)
        if sent and violation.late is None and not (judge.stamped and check.timing is not Timing.LATE):
            gaps_s = (last_s - first_s for first_s, last_s in near_the_edge(sent, window_s, window_s))
            if (beyond_s := min((abs(gap_s - window_s) for gap_s in gaps_s), default=None)) is not None:
                delay = yield from waiting.delay_since(judge, sent[0][0], sent[-1][0] + beyond_s)
                judge.weigh(Facts(beyond_s=beyond_s, cpu_wait_s=delay.cpu_wait_s))
        judge.check()

    def _weigh_overdue(self, open_ends_s: Sequence[Span], outputs_s: Sequence[float]) -> Waiting[None]:
        """An output that was held up past its trial's end has been taken for a later one's."""
        overdue = [
            (began_s, outputs_s[following] - closes_s)
            for began_s, closes_s in open_ends_s
            if (following := bisect_right(outputs_s, closes_s)) < len(outputs_s)
        ]
        if overdue:
            since_s, late_s = map(min, zip(*overdue, strict=True))
            delay = yield from waiting.delay_since(self._judge, since_s)
            self._judge.weigh(Facts(late_s=late_s, excuse_s=delay.excuse_s))

    def _unchecked(self, number: int) -> list[Entry]:
        state = self._judge.state
        return [*islice(reversed(state.history or ()), state.noted - self._done.get(number, 0))][::-1]
