"""Lets a scenario wait while something slow is made for an event, such as the sound of words that nobody foresaw."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from tutti_agents.judge import Judge, Waiting
from tutti_agents.program import Event
from tutti_simulators.simulator import Block


class Unready(Exception):
    """Once `work` has been done, `resume` gives what was asked for."""

    def __init__(self, work: Callable[[], object], resume: Callable[[], Any]) -> None:
        self.work, self.resume = work, resume


@dataclass(slots=True)
class Make:
    """Do the work away from the worker's loop, and then tell the scenario that it is `made`."""

    work: Callable[[], object]
    then: Callable[[], None]


def defer(judge: Judge, unready: Unready, use: Callable[[Any], None]) -> None:
    judge.commands.append(Make(unready.work, partial(_resume, judge, unready.resume, use)))


def _resume(judge: Judge, resume: Callable[[], Any], use: Callable[[Any], None]) -> None:
    with judge:
        try:
            use(resume())
        except Unready as unready:
            defer(judge, unready, use)


def when_ready(judge: Judge, render: Callable[[Event], Block], *events: Event) -> Waiting[list[Block]]:
    blocks: list[Block] = []
    for count, event in enumerate(events, 1):
        try:
            blocks.append(render(event))
        except Unready as unready:
            defer(judge, unready, blocks.append)
        while len(blocks) < count:
            judge.check()
            yield math.inf
    return blocks
