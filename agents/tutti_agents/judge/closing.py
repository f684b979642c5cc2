"""What is judged when a scenario's tasks are done: its designed case, and the suite's Python oracles."""

import math
from collections.abc import Mapping
from typing import Any

from tutti_agents.choices import Row
from tutti_agents.judge import waiting
from tutti_agents.judge.commands import Consult, Waiting
from tutti_agents.judge.judge import Judge
from tutti_agents.judge.record import Message, Seen, Transcript
from tutti_agents.judge.verdicts import Defect, Violation
from tutti_agents.program import Property, equal, member, show

TASK = "design"  # that its checks are counted under


def consult(judge: Judge, tasks: list[str], trace: list[Message]) -> Waiting[None]:
    messages = [Seen(each.at_s, each.modality, each.name, each.fields(), each.task) for each in trace]
    judge.commands.append(asked := Consult(Transcript(judge.state.index, tasks, messages), []))
    while not asked.answers:
        yield math.inf
    for _, oracle, objection, raised in asked.answers:
        if objection is None:
            judge.count(oracle.rpartition(":")[2], Property.EXPECTATION)
        elif raised:
            judge.blame_model(f"the oracle `{oracle}` raised {objection}", 0)
        else:
            name, expected = oracle.rpartition(":")[2], f"`{oracle}` to hold"
            judge.fail(Violation(Property.EXPECTATION, name, 0, Defect.UNTRUE, expected, objection))


def judge_row(judge: Judge, row: Row) -> Waiting[None]:
    """An output that no interaction waits for still has the model's deadline, counted from the last event."""
    if any(each.output not in judge.runnable.answers for each in row.expectations):
        sent_s = judge.sent_s or judge.state.started_s
        yield from waiting.pause(judge, sent_s + judge.program.settings.deadline_s)
        excuse_s = (yield from waiting.delay_since(judge, sent_s)).excuse_s
        yield from waiting.pause(judge, judge.state.now_s + excuse_s)
    if not judge.settled():
        if violation := _unmet(row, judge.kept):
            judge.fail(violation)
        judge.count(TASK, Property.EXPECTATION)


def _unmet(row: Row, latest: Mapping[str, dict[str, Any] | None]) -> Violation | None:
    """`latest` has the last of each output."""
    for each in row.expectations:
        got: Any = latest.get(each.output)
        for key in each.path:
            got = member(got, key)
        place = ".".join((each.output, *each.path))
        if not each.path and (got is not None) != each.value:
            wanted, seen = (
                (f"the output `{place}`", "none came") if each.value else (f"no output `{place}`", "one came")
            )
        elif each.path and not _is_same(got, each.value):
            wanted = f"`{place}` to be {show(each.value)}"
            seen = f"it was {show(got)}" if latest.get(each.output) is not None else f"no `{each.output}` came"
        else:
            continue
        return Violation(Property.EXPECTATION, TASK, 0, Defect.UNTRUE, f"{wanted} for {row.name}", seen)
    return None


def _is_same(got: Any, wanted: Any) -> bool:
    if isinstance(wanted, float) and type(got) in (int, float):
        return bool(abs(got - wanted) <= 1e-9 * max(1, abs(wanted)))
    return equal(got, wanted)
