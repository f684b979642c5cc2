"""What the broker retains: an output's first value, and its last, which a device that comes later must find."""

import math
from typing import Any

from tutti_agents.judge import waiting
from tutti_agents.judge.beside import Place
from tutti_agents.judge.commands import Fetch, Waiting
from tutti_agents.judge.judge import Judge
from tutti_agents.judge.verdicts import Defect, Violation
from tutti_agents.program import Property, show

_TRIES = 4
_NOT_STORED = ("output", "topic", "properties")


def retained_task(output: str) -> str:
    """That its checks are counted under."""
    return f"retained {output}"


def _fetch(judge: Judge) -> Waiting[dict[Place, dict[str, Any]]]:
    judge.commands.append(asked := Fetch())
    while asked.answer is None:
        judge.check()
        yield math.inf
    return {(role, name, topic): fields for role, name, topic, fields in asked.answer.values}


def take_first_values(judge: Judge) -> Waiting[None]:
    """They run handlers, and answer nothing."""
    assert judge.beside is not None
    for place, fields in (yield from _fetch(judge)).items():
        if place not in judge.beside.latest:
            judge.output(place[0], place[1], fields, judge.state.now_s, False)
    judge.check()


def require_last_values(judge: Judge) -> Waiting[None]:
    """A broker may be slow to store a value, or the application may change it meanwhile, so it has several tries."""
    beside = judge.beside
    assert beside is not None
    unmet = {place: dict[str, Any]() for place in beside.latest if not beside.is_deaf()}
    for tries in range(_TRIES if unmet else 0):
        yield from waiting.pause(judge, judge.state.now_s + tries * judge.program.settings.deadline_s / _TRIES)
        before, stored = beside.latest.copy(), (yield from _fetch(judge))
        yield from waiting.confirm(judge)  # so that what was stored has also been heard
        for place in list(unmet):
            unmet[place] = stored.get(place, {})
            heard = [_value(each[place]) for each in (before, beside.latest) if place in each]
            # An empty payload clears what was retained.
            is_clear = not unmet[place] and (place not in beside.latest or [*heard[-1].values()] == [""])
            if is_clear or (unmet[place] and _value(unmet[place]) in heard):
                del unmet[place]
                judge.count(retained_task(place[1]), Property.RESPONSE)
            elif unmet[place] and heard[0] != heard[-1]:  # it changes faster than it can be fetched
                del unmet[place]
        if not unmet:
            return
    for (role, name, topic), found in unmet.items():
        expected = f"the last `{name}`, {show(_value(beside.latest[role, name, topic]), 80)}, to be retained"
        got = f"a new subscription to `{topic[:100]}` found {show(_value(found), 80) if found else 'nothing'}"
        judge.fail(Violation(Property.RESPONSE, retained_task(name), 0, Defect.UNTRUE, expected, got, output=name))


def _value(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in _NOT_STORED}
