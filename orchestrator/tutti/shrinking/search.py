"""Plays candidates side by side, and goes on from each that fails in the same way and is simpler."""

import asyncio
import math
import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, count
from random import Random
from typing import Any

import orjson

from tutti.language.compiler import Compiled
from tutti.results import findings
from tutti.results.summary import Recurrence, Shrunk
from tutti.shrinking import window
from tutti.shrinking.candidates import EXTRAS, FRESH, Ways, candidates, note_ways
from tutti.shrinking.playback import Replay
from tutti.shrinking.player import CasePlayer, is_alike
from tutti_agents.choices import Case
from tutti_agents.judge import Result
from tutti_agents.wire import CONTROL

_TRIES = 5
_SEARCH_SHARE = 0.7  # of the time; the rest is for measuring the window
_TRACE_SHOWN = 40


def _events(result: Result) -> list[str]:
    return [each.modality for each in result.trace if each.sent and each.modality != CONTROL]


def describe(model: Compiled, case: Case, failure: Result, window_s: float | None = None, **rest: Any) -> Shrunk:
    finding, events = findings.of_result(model.source, failure, _TRACE_SHOWN), _events(failure)
    window_ms = finding.demand and finding.demand.window_ms
    return Shrunk(
        **finding.model_dump(include={"property", "task", "message", "expected", "got", "trace", "demand"}),
        tasks=case.tasks(),
        events=len(events),
        modalities=sorted(set(events)),
        measured_window_ms=None if window_s is None else round(window_s * 1000),
        modelled_window_ms=round(window_ms[1] - window_ms[0]) if window_ms else None,
        needs=[extra for extra in EXTRAS if getattr(case, extra)],
        case=case,
        **rest,
    )


class Search:
    """If the application dies under it, `run` can be called again."""

    def __init__(
        self, kind: str, case: Case, model: Compiled, outputs: Collection[str] = (), deadly: Collection[str] = ()
    ) -> None:
        """`outputs` are those that the failure has been seen with, and `deadly` tasks that can kill the application."""
        self._kind, self._case, self._model, self._outputs = kind, case, model, outputs
        self._avoided = set(deadly) - set(case.tasks())
        self._order = {name: position for position, name in enumerate(model.program.tasks)}
        self._failure: Result | None = None  # of the case
        self._most_tasks = math.inf
        self._ways = Ways(list)
        self._random, self._salts = Random(case.seed), count()
        self._tried: set[int] = set()
        self._played = 0
        self._fresh = iter(range(FRESH))
        self._queue = chain([case] * _TRIES, self._new_candidates())

    def simplicity(self, case: Case, result: Result) -> tuple[object, ...]:
        """Lower is simpler. The last part only settles ties, by the order in which the model declares its tasks."""
        events, extras = _events(result), [getattr(case, extra) for extra in reversed(EXTRAS)]
        order = [self._order.get(task, -1) for task in case.tasks()]
        return len(order), len(set(events)), len(events), sum(extras), extras, -len(case.spared), len(case.steps), order

    async def run(self, rehearsal: CasePlayer, budget_s: float, width: int) -> tuple[Shrunk | None, Recurrence]:
        """With None if the failure never came back."""
        self._rehearsal, began_s = rehearsal, time.monotonic()
        complete = await self._descend(began_s + _SEARCH_SHARE * budget_s, width)
        if (failure := self._failure) is None:
            return None, Recurrence(came_back=0, tries=_TRIES * complete)
        case, play = self._case, self._rehearsal.play
        # Once alone, in case it needs other sessions beside it, which a failure of fusion hardly does.
        has_gap = failure.violation and failure.violation.sketch and failure.violation.sketch.has_gap
        again = [] if has_gap else [await play(Replay(case))]
        window_s, *others = await asyncio.gather(
            window.measure(self._rehearsal, case, failure, began_s + budget_s),
            *(play(Replay(case)) for _ in range(_TRIES - len(again))),
        )
        decided = [each for each in (*again, *others) if isinstance(each, Result) and not each.cause]
        recurrence = Recurrence(came_back=sum(is_alike(each, failure) for each in decided), tries=len(decided))
        window_s = window_s if isinstance(window_s, float) else None
        facts = {"recurrence": recurrence, "candidates": self._played, "complete": complete}
        return describe(self._model, case, failure, window_s, **facts), recurrence

    async def _descend(self, until_s: float, width: int) -> bool:
        playing: dict[asyncio.Task[Result], Case] = {}
        try:
            while time.monotonic() < until_s:
                while len(playing) < width and (case := next(self._queue, None)):
                    cue = Replay(
                        case, salt=next(self._salts), most_tasks=lambda: self._most_tasks, avoided=self._avoided
                    )
                    playing[asyncio.create_task(self._rehearsal.play(cue))] = case
                if not playing:
                    return True
                await asyncio.wait(playing, timeout=0.1, return_when=asyncio.FIRST_COMPLETED)
                for task in [task for task in playing if task.done()]:
                    self._consider(playing.pop(task), task.result())
            self._most_tasks = -1  # each ends after its present step, and leaves its identity clean
            for task, case in playing.items():
                self._consider(case, await task)
            return False
        finally:
            for task in playing:
                task.cancel()

    def _consider(self, tried: Case, result: Result) -> None:
        self._played += 1
        note_ways(self._ways, result.steps)
        case = replace(tried, steps=result.steps, row=result.row)
        if not result.steps or not self._is_sought(result):
            return
        if self._failure is None or self.simplicity(case, result) < self.simplicity(self._case, self._failure):
            self._case, self._failure = case, result
            if len(case.tasks()) < self._most_tasks:
                self._fresh = iter(range(FRESH))
            self._most_tasks, self._queue = min(self._most_tasks, len(case.tasks())), chain(self._new_candidates())

    def _is_sought(self, result: Result) -> bool:
        if self._failure is not None or result.violation is None:
            return self._failure is not None and is_alike(result, self._failure)
        return result.kind() == self._kind and (not self._outputs or result.violation.output in self._outputs)

    def _new_candidates(self) -> Iterator[Case]:
        for case in candidates(self._case, self._ways, self._random, self._fresh) if self._case.steps else ():
            text = orjson.dumps(case)
            if b"null" in text or hash(text) not in self._tried:  # new draws are never the same twice
                self._tried.add(hash(text))
                yield case
