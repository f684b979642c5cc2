"""Shrinks a scenario that kills the application. Candidates race, as the first to kill it ends all the others."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from random import Random

import orjson

from tutti.shrinking.candidates import FRESH, Ways, calmed, candidates, note_ways, plain
from tutti.shrinking.suspects import Suspect, narrow
from tutti_agents.choices import Case, Step

Race = Callable[[Sequence[Case], float], list[Suspect] | None]  # a trial, with the most tasks that a case may perform
_MOST_OPERANDS = 6


def _events(suspect: Suspect) -> int:
    return sum(each.sent for each in suspect.result.trace)


def _size(suspect: Suspect) -> tuple[int, int]:
    return len(suspect.case.tasks()), _events(suspect)


def _sparser(case: Case) -> Iterator[Case]:
    """With as few events as can be, and each choice of them in the last step: after not probing, a trial picks one."""
    start, *earlier, last = case.steps if len(case.steps) > 1 else case.steps * 2
    for before in dict.fromkeys((False, any(step.draws.get("fusion") for step in earlier))):
        for fusion in ([0.0, float(pick)] for pick in range(_MOST_OPERANDS)):
            changed = replace(last, draws=last.draws | {"fusion": fusion, "timing": []})
            yield replace(case, steps=(start, *(earlier if before else plain(tuple(earlier))), changed))


class FatalSearch:
    def __init__(self, trial: Race, culprit: Suspect, others: Iterable[Case] = ()) -> None:
        """`others` are any cases of the model, for the ways to their tasks."""
        self._trial, self.best, self.played = trial, culprit, 0
        self._ways, self._random, self._tried = Ways(list), Random(culprit.case.seed), set[bytes]()
        for case in others:
            note_ways(self._ways, case.steps)

    def run(self, width: int, until_s: float) -> bool:
        """False if the time ran out."""
        queue = self._shorter()
        while time.monotonic() < until_s and (batch := list(islice(queue, width))):
            if self._take_first(batch, len(self.best.case.tasks()) - 1, until_s):
                queue = self._shorter()
        calm, most_tasks = calmed(self.best.case), len(self.best.case.tasks())
        events = Counter(each.step for each in self.best.result.trace if each.sent)
        sparse = list(islice(_sparser(calm), width)) if max(events.values(), default=0) > 1 else []
        if not self._take_first(sparse, most_tasks, until_s) and calm != self.best.case:
            self._take_first([calm], most_tasks, until_s)
        *before, last = self.best.case.steps or (Step(""),)
        if (
            sum(each.sent and each.task == last.task for each in self.best.result.trace) > 2
        ):  # another task may do as much with fewer
            ways = ((task, way) for task, known in self._ways.items() if task != last.task for way in known[:2])
            others = [replace(calm, steps=(*before, Step(task, {"tasks": way, "values": None}))) for task, way in ways]
            self._take_first(others[:width], most_tasks, until_s)
        return time.monotonic() < until_s

    def _take_first(self, cases: Sequence[Case], most_tasks: int, until_s: float) -> bool:
        """Whether one of them kills alone, and is the best now."""
        race = partial(self._race, most_tasks=most_tasks)
        deadly = race(cases) if cases and time.monotonic() < until_s else None
        if deadly and len(deadly) > 1:
            deadly = narrow(race, deadly, until_s)
        if not deadly or len(deadly) > 1 or _size(deadly[0]) > _size(self.best):
            return False
        self.best = deadly[0]
        return True

    def _race(self, cases: Sequence[Case], most_tasks: int) -> list[Suspect] | None:
        self.played += len(cases)
        suspects = self._trial(cases, most_tasks)
        for each in suspects or ():
            note_ways(self._ways, each.case.steps)
        return suspects

    def _shorter(self) -> Iterator[Case]:
        """Its beginnings too, as the step that kills need not be the last that it took."""
        case = self.best.case
        note_ways(self._ways, case.steps)
        if not case.tasks():
            return
        cut = [replace(case, steps=case.steps[:end]) for end in range(len(case.steps) - 1, 0, -1)[:3]]
        others = candidates(case, self._ways, self._random, range(FRESH)) if len(case.tasks()) > 1 else ()
        for each in chain(map(calmed, cut), cut, others):
            text = orjson.dumps(each)
            is_new = b"null" in orjson.dumps(each.steps)  # new draws are never the same twice
            is_shorter = is_new or len(each.tasks()) < len(case.tasks())
            if is_shorter and (is_new or text not in self._tried):
                self._tried.add(text)
                yield each
