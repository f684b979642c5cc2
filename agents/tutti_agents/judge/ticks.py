"""Runs a procedural model's CARE checks, each over what its ticks have sent and received since it last ran."""

from dataclasses import replace
from itertools import islice

from tutti_agents.judge import waiting
from tutti_agents.judge.checks import near_the_edge, own_events, read_off
from tutti_agents.judge.commands import Measure, Waiting
from tutti_agents.judge.doubt import Facts
from tutti_agents.judge.judge import Judge
from tutti_agents.program.definitions import Form, Timing
from tutti_agents.program.requests import Check
from tutti_agents.program.state import Entry
from tutti_agents.totals.sums import check_key


class Checker:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._done: dict[int, int] = {}  # by check, how many entries the history had had when it last ran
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
            for first_s, second_s in near_the_edge(sent, window_s, max(delay.guards_s)):
                judge.weigh(Facts(max(guards_s[first_s], guards_s[second_s]), second_s - first_s - window_s))
            judge.check()
        while True:
            judgement, noted = read_off(check, self._unchecked(number), self._names.get(number)), state.noted
            if judgement.violation is not None:
                judge.fail(judgement.violation)
            if not ((watch := judgement.unanswered()) and (deadline := watch.deadline())):
                break
            if not (yield from waiting.expect(judge, deadline, lambda: state.noted > noted)):  # noqa: B023
                judge.fail(watch.missing())
        self._done[number], self._names[number] = state.noted, judgement.names
        for watch in judgement.watches:
            if watch.answers:
                judge.count(watch.task.name, watch.property)
                judge.unsure = False
            else:
                judge.silences.append(check_key(watch.task.name, watch.property))
            judge.commands += watch.latencies
            yield from waiting.note_lone_event(judge, watch)

    def _unchecked(self, number: int) -> list[Entry]:
        state = self._judge.state
        return [*islice(reversed(state.history or ()), state.noted - self._done.get(number, 0))][::-1]
